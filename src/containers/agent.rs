//! A coding agent that the user already runs, at work in a task's container.
//!
//! The candidate is the agent's files: its instructions, skills and settings. They take the place of
//! the task's own files of those names, and are taken away again before the tests.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use super::actions::ActionResult;
use super::container::TaskContainer;
use crate::config::PathGlobs;
use crate::sandbox::{
    CommandOutput, ContainerCommand, ContainerFiles, ContainerLost, WorkContainer,
};
use crate::store::FileTree;

const LAUNCHER: &str = include_str!("../../docker/agent.py");

/// It waits for its model, which is no time of its own. The attempt's clock ends it instead.
const NO_TIMEOUT: Duration = Duration::from_secs(30 * 24 * 60 * 60);

const REMOVING_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_OUTPUT_LEN: usize = 6_000;

pub struct OutsideAgent {
    /// What `docker/agent.py` is told of how to start it.
    pub launch: Value,
    /// The Python packages that hold it, unless the image does.
    pub requirements: Option<String>,
    /// Its files' names.
    pub globs: [PathGlobs; 2],
    /// Those of them that are links, such as `CLAUDE.md` to `AGENTS.md`, with their targets.
    pub links: Vec<(PathBuf, PathBuf)>,
}

impl OutsideAgent {
    /// Whether a path in the container is one of the agent's files.
    pub(super) fn owns(&self, path: &Path, workdir: &Path) -> bool {
        let name = path.strip_prefix(workdir).ok().and_then(Path::to_str);
        name.is_some_and(|name| !name.is_empty() && self.globs.iter().any(|it| it.matches(name)))
    }

    /// `before` is what the container holds.
    pub(super) async fn install(
        &self,
        code: &FileTree,
        container: &WorkContainer,
        before: &ContainerFiles,
    ) -> Result<(), ContainerLost> {
        let workdir = &container.workdir;
        let theirs = before.paths().filter(|path| self.owns(path, workdir));
        let arguments = &Vec::from_iter(theirs.filter_map(Path::to_str));
        let remove = ContainerCommand::new(r#"rm -f -- "$@""#, REMOVING_TIMEOUT);
        container.run(ContainerCommand { arguments, user: Some("0"), ..remove }).await?;
        let mut files = ContainerFiles::default();
        files.add_tree(workdir, code);
        for (name, target) in &self.links {
            files.add_link(workdir.join(name), target.clone());
        }
        container.put(&files).await
    }
}

impl TaskContainer<'_> {
    pub(super) async fn run_agent(&self, instruction: &str) -> Result<ActionResult, ContainerLost> {
        let Some(agent) = &self.containers.agent else {
            return Ok(Err("this domain has no outside agent".to_owned()));
        };
        let mut order = agent.launch.clone();
        order["instruction"] = instruction.into();
        order["skills"] = json!(self.task.skills);
        order["mcp_servers"] = json!(self.task.mcp_servers);
        let order = format!("{order}\n");
        let launch = ContainerCommand {
            arguments: &[LAUNCHER],
            input: order.as_bytes(),
            timeout: NO_TIMEOUT,
            max_output: MAX_OUTPUT_LEN,
            ..self.command(r#"python3 -I -X utf8 -c "$1""#)
        };
        let CommandOutput { output, status } = self.environment.run(launch).await?;
        Ok(Ok(json!({"output": output, "status": status})))
    }
}
