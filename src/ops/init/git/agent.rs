//! `--agent`: the `[app]` of a coding agent that the user already runs.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use crate::config::{CodingAgent, PathGlobs};
use crate::error::{Error, ErrorContext, Result};
use crate::ops::init::draft::toml;
use crate::runtime::Project;
use crate::store::Git;

pub struct AgentFlags {
    /// An agent's name, or a command.
    pub words: Vec<String>,
    pub editable: Vec<String>,
}

#[derive(Serialize)]
pub struct AgentChoices {
    pub name: Option<CodingAgent>,
    /// Of an agent with no name.
    pub command: Vec<String>,
    /// The repository's, if this is not it.
    pub folder: Option<PathBuf>,
    pub editable: Vec<String>,
    pub include: Vec<String>,
}

impl AgentFlags {
    /// `path` is anywhere in the repository. Its tasks hold the whole, so the agent's files are at its top.
    pub fn choices(&self, project: &Project, path: &Path) -> Result<AgentChoices> {
        let up = Git::at(&project.path(path)).ask(&["rev-parse", "--show-cdup"])?;
        let folder: PathBuf = path.join(up).components().collect();
        let root = project.path(&folder).canonicalize().or_cannot("find", &folder)?;
        let name = CodingAgent::named(&self.words.join(" "));
        let owned = |names: &[&str]| Vec::from_iter(names.iter().map(|name| (*name).to_owned()));
        let mut editable = match (name, &self.editable[..]) {
            (Some(agent), []) => owned(agent.facts().editable),
            (None, []) => {
                return Err(Error::Input(
                    "--agent takes mini-swe-agent, claude-code or codex; for a command of your own, \
                     name the files that it reads, such as --editable AGENTS.md"
                        .into(),
                ));
            }
            (_, globs) => globs.to_vec(),
        };
        PathGlobs::try_from(editable.clone()).map_err(Error::Input)?;
        let usual =
            name.iter().flat_map(|agent| [agent.facts().editable, agent.facts().settings].concat());
        let mut include = Vec::from_iter(usual.map(str::to_owned));
        // Where CLAUDE.md is a link to AGENTS.md, it is AGENTS.md that can change.
        for name in &mut editable {
            let real =
                root.join(&name).canonicalize().ok().filter(|_| root.join(&name).is_symlink());
            if let Some(target) = real.as_ref().and_then(|real| real.strip_prefix(&root).ok()) {
                include.push(std::mem::replace(name, target.to_string_lossy().into_owned()));
            }
        }
        include.retain(|name| !editable.contains(name));
        include.sort();
        include.dedup();
        let folder = Some(folder).filter(|_| project.absolute() != Ok(root));
        let command = if name.is_some() { Vec::new() } else { self.words.clone() };
        Ok(AgentChoices { name, command, folder, editable, include })
    }
}

impl AgentChoices {
    /// The values of `[app]`, each as TOML.
    pub(super) fn table(&self) -> Value {
        json!({
            "agent": self.name.map(|name| toml(name.to_string())),
            "package": self.name.map(|name| name.facts().package),
            "command": toml(self.command.clone()),
            "folder": self.folder.as_ref().map(|folder| toml(&*folder.to_string_lossy())),
            "editable": toml(self.editable.clone()),
            "include": toml(self.include.clone()),
        })
    }
}
