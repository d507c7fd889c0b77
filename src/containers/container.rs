//! The container that a harness works in, and what is taken out of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tokio::io::{AsyncRead, AsyncWrite};

use super::{TaskContainers, with_unix_lines};
use crate::config::NetworkAccess;
use crate::dataset::TaskFolder;
use crate::error::{ErrorContext, Result};
use crate::sandbox::{
    CommandOutput, ContainerCommand, ContainerFiles, ContainerLost, WorkContainer, python_command,
};
use crate::store::FileTree;
use crate::types::{Failure, FailureKind};
use crate::{hash, text};

/// As `docker/runner/container.py` serves it. Only one task is on a container's loopback, so these
/// never vary, and a command that prints them can still come from the cache.
const ENDPOINT: [(&str, &str); 4] = [
    ("OPENAI_BASE_URL", "http://127.0.0.1:47115/v1"),
    ("OPENAI_API_KEY", "metaharness"),
    ("ANTHROPIC_BASE_URL", "http://127.0.0.1:47115"),
    ("ANTHROPIC_API_KEY", "metaharness"),
];

const MAX_DIFF_LEN: usize = 100_000;

/// Comparing lines takes time that grows as their square.
const MAX_COMPARED_SIZE: usize = 200_000;

/// Python's test runners obey these files, wherever in a project they are.
const RUNNER_SETTINGS: [&str; 2] = ["conftest.py", "pytest.ini"];

/// `python3 -m pytest` looks in the working folder first.
const RUNNER_MODULES: [&str; 6] =
    ["pytest", "_pytest", "pluggy", "unittest", "sitecustomize", "usercustomize"];

/// A virtual environment links to its interpreter.
const PROGRAMS: [&str; 3] = ["/usr", "/bin", "/lib"];

pub struct TaskContainer<'a> {
    pub(super) containers: &'a TaskContainers,
    pub(super) task: &'a TaskFolder,
    pub(super) environment: WorkContainer,
    /// Of each command.
    pub(super) variables: BTreeMap<String, String>,
    kept: Vec<PathBuf>,
    before: ContainerFiles,
}

/// All that is left when a harness's container is gone.
pub struct Submission {
    pub diff: String,
    pub(super) kept: Vec<PathBuf>,
    pub(super) files: ContainerFiles,
}

impl TaskContainers {
    pub async fn begin<'a>(&'a self, task: &'a TaskFolder) -> Result<TaskContainer<'a>> {
        let failed = format!("cannot set up {}", task.path.display());
        let has_network = self.tests.network == NetworkAccess::All && !task.work.forbids_network;
        let environment = self.start(task, has_network).await?;
        if task.container_spec.context.is_none() {
            let files = task.files("environment", &environment.workdir)?;
            environment.put(&files).await.or_fault(&failed)?;
        }
        let kept = self.tests.kept(task, &environment.workdir)?;
        let before = self.take(&environment, &kept).await.or_fault(&failed)?.or_input(&failed)?;
        let is_free = |(name, _): &(&str, &str)| !task.container_spec.variables.contains_key(*name);
        let ours =
            ENDPOINT.into_iter().filter(is_free).map(|(name, value)| (name.into(), value.into()));
        let variables = ours.chain(task.work.variables.clone()).collect();
        Ok(TaskContainer { containers: self, task, environment, variables, kept, before })
    }

    async fn take(
        &self,
        environment: &WorkContainer,
        paths: &[PathBuf],
    ) -> Result<Result<ContainerFiles, Failure>, ContainerLost> {
        let mut all = ContainerFiles::default();
        for path in paths {
            match environment.take(path, self.max_submission).await? {
                Ok(files) => all.extend(files),
                Err(cause) => {
                    let problem = format!("cannot keep {}: {cause} (sandbox.temp)", path.display());
                    return Ok(Err(Failure::new(FailureKind::Limit, problem)));
                }
            }
        }
        Ok(Ok(all))
    }
}

impl TaskContainer<'_> {
    /// Starts the HTTP endpoint at which programs in the container reach the models, and returns its
    /// input and its output. It ends at once if the image has no Python.
    pub async fn start_endpoint(
        &self,
    ) -> Option<(impl AsyncWrite + Unpin + Send + use<>, impl AsyncRead + Unpin + Send + use<>)>
    {
        let enter = ["bash", "-c", r#"cd "$(mktemp -d)" && PYTHONPATH= exec "$@""#, "bash"]
            .map(String::from);
        self.environment.spawn([enter.into(), python_command("container")].concat()).await.ok()
    }

    /// Runs the task's reference solution.
    pub(super) async fn solve(
        &self,
        mut solution: ContainerFiles,
    ) -> Result<CommandOutput, ContainerLost> {
        with_unix_lines(&mut solution, "/solution/solve.sh");
        self.environment.put(&solution).await?;
        let variables = &self.task.solution_variables;
        self.environment
            .run(ContainerCommand { variables, ..self.command("/solution/solve.sh") })
            .await
    }

    /// Kills what still runs, takes out the work, and removes the container.
    pub async fn close(self) -> Result<Result<Submission, Failure>, ContainerLost> {
        let Self { containers, environment, kept, before, .. } = self;
        environment.halt().await?;
        let after = containers.take(&environment, &kept).await?;
        let workdir = environment.workdir.clone();
        environment.remove().await;
        Ok(after.map(|mut files| {
            let diff = as_code(&files, &workdir).diff_from(&as_code(&before, &workdir));
            let places = kept.iter().map(PathBuf::as_path).chain(PROGRAMS.map(Path::new));
            files.confine_links(&places.collect::<Vec<_>>());
            files.revert(&before, |path| steers_the_runner(path, &workdir));
            Submission { diff: text::shorten(&diff, MAX_DIFF_LEN).into_owned(), kept, files }
        }))
    }
}

fn steers_the_runner(path: &Path, workdir: &Path) -> bool {
    let top = path.strip_prefix(workdir).ok().and_then(|inner| inner.iter().next());
    let module = top.and_then(|name| Path::new(name).file_prefix());
    RUNNER_MODULES.iter().any(|name| module.is_some_and(|module| module == *name))
        || path.iter().any(|part| RUNNER_SETTINGS.iter().any(|name| part == *name))
}

fn as_code(files: &ContainerFiles, workdir: &Path) -> FileTree {
    let mut code = FileTree::default();
    for (path, bytes) in files.files().filter(|(path, _)| !FileTree::is_ignored(path)) {
        let name = path.strip_prefix(workdir).unwrap_or(path).to_string_lossy();
        match bytes.len() {
            size if size <= MAX_COMPARED_SIZE => code.insert(name, bytes),
            size => code.insert(name, format!("[{size} bytes, {}]\n", hash::of_bytes(bytes))),
        }
    }
    code
}
