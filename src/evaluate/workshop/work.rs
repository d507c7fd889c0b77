//! The container that a harness works in, and what is taken out of it.

use std::path::{Path, PathBuf};

use super::{Workshop, with_unix_lines};
use crate::domain::{Network, TaskFolder};
use crate::error::{Context, Result};
use crate::sandbox::{Command, Environment, Lost, Ran, Tree};
use crate::store::{Code, Failure, FailureKind};
use crate::{hash, text};

const LONGEST_DIFF: usize = 100_000;

/// Comparing lines takes time that grows as their square.
const LARGEST_COMPARED: usize = 200_000;

/// Python's test runners obey these files, wherever in a project they are.
const RUNNER_SETTINGS: [&str; 2] = ["conftest.py", "pytest.ini"];

/// `python3 -m pytest` looks in the working folder first.
const RUNNER_MODULES: [&str; 6] =
    ["pytest", "_pytest", "pluggy", "unittest", "sitecustomize", "usercustomize"];

/// A virtual environment links to its interpreter.
const PROGRAMS: [&str; 3] = ["/usr", "/bin", "/lib"];

pub struct Workplace<'a> {
    pub(super) workshop: &'a Workshop,
    pub(super) task: &'a TaskFolder,
    pub(super) environment: Environment,
    kept: Vec<PathBuf>,
    before: Tree,
}

/// All that is left when a harness's container is gone.
pub struct Work {
    pub diff: String,
    pub(super) kept: Vec<PathBuf>,
    pub(super) files: Tree,
}

impl Workshop {
    pub async fn begin<'a>(&'a self, task: &'a TaskFolder) -> Result<Workplace<'a>> {
        let failed = format!("cannot set up {}", task.path.display());
        let has_network = self.tests.network == Network::All && !task.work.forbids_network;
        let environment = self.start(task, has_network).await?;
        if task.blueprint.context.is_none() {
            let files = task.files("environment", &environment.workdir)?;
            environment.put(&files).await.or_fault(&failed)?;
        }
        let kept = self.tests.kept(task, &environment.workdir)?;
        let before = self.take(&environment, &kept).await.or_fault(&failed)?.or_input(&failed)?;
        Ok(Workplace { workshop: self, task, environment, kept, before })
    }

    async fn take(
        &self,
        environment: &Environment,
        paths: &[PathBuf],
    ) -> Result<Result<Tree, Failure>, Lost> {
        let mut all = Tree::default();
        for path in paths {
            match environment.take(path, self.largest_work).await? {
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

impl Workplace<'_> {
    /// Runs the task's reference solution.
    pub(super) async fn solve(&self, mut solution: Tree) -> Result<Ran, Lost> {
        with_unix_lines(&mut solution, "/solution/solve.sh");
        self.environment.put(&solution).await?;
        let variables = &self.task.solution_variables;
        self.environment.run(Command { variables, ..self.command("/solution/solve.sh") }).await
    }

    /// Kills what still runs, takes out the work, and removes the container.
    pub async fn close(self) -> Result<Result<Work, Failure>, Lost> {
        let Self { workshop, environment, kept, before, .. } = self;
        environment.halt().await?;
        let after = workshop.take(&environment, &kept).await?;
        let workdir = environment.workdir.clone();
        environment.remove().await;
        Ok(after.map(|mut files| {
            let diff = as_code(&files, &workdir).diff_from(&as_code(&before, &workdir));
            let places = kept.iter().map(PathBuf::as_path).chain(PROGRAMS.map(Path::new));
            files.confine_links(&places.collect::<Vec<_>>());
            files.revert(&before, |path| steers_the_runner(path, &workdir));
            Work { diff: text::shorten(&diff, LONGEST_DIFF).into_owned(), kept, files }
        }))
    }
}

fn steers_the_runner(path: &Path, workdir: &Path) -> bool {
    let top = path.strip_prefix(workdir).ok().and_then(|inner| inner.iter().next());
    let module = top.and_then(|name| Path::new(name).file_prefix());
    RUNNER_MODULES.iter().any(|name| module.is_some_and(|module| module == *name))
        || path.iter().any(|part| RUNNER_SETTINGS.iter().any(|name| part == *name))
}

fn as_code(files: &Tree, workdir: &Path) -> Code {
    let mut code = Code::default();
    for (path, bytes) in files.files().filter(|(path, _)| !Code::is_litter(path)) {
        let name = path.strip_prefix(workdir).unwrap_or(path).to_string_lossy();
        match bytes.len() {
            size if size <= LARGEST_COMPARED => code.insert(name, bytes),
            size => code.insert(name, format!("[{size} bytes, {}]\n", hash::of_bytes(bytes))),
        }
    }
    code
}
