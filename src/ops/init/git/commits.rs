//! Reads a repository's commits, and lays one out as a task.

use std::fs;
use std::path::Path;

use super::runner::{TestRunner, is_for_tests, is_prose};
use super::task::{DraftTask, DropReason, lines};
use crate::error::{Error, ErrorContext, Result};
use crate::runtime::secrets;
use crate::store::{Git, files};

/// How far back to look.
const MAX_READ: &str = "--max-count=2000";

/// A larger commit is a reorganisation, which no instruction describes well enough.
const MAX_CHANGED: usize = 20;
const MAX_DIFF_LEN: usize = 30_000;

/// They say how the tests are run, so they are put back with the tests.
const RUNNER_SETTINGS: [&str; 8] = [
    "pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
    "package.json",
    "Makefile",
    ".cargo/config",
    ".cargo/config.toml",
];

/// Git, in the repository's own folder, `.git`.
pub struct GitRepository(Git);

pub struct Commit {
    id: String,
    changes: Vec<ChangedFile>,
    code_diff: String,
}

struct ChangedFile {
    path: String,
    is_removed: bool,
}

impl GitRepository {
    pub fn open(path: &Path) -> Result<Self> {
        let found = Git::at(path).ask(&["rev-parse", "--absolute-git-dir"]);
        let unusable =
            |cause| Error::Input(format!("cannot read {} with git: {cause}", path.display()));
        let folder = found.map_err(unusable)?;
        let git =
            Git::at(folder.as_ref()).with("GIT_DIR", folder).with("GIT_LITERAL_PATHSPECS", "1");
        match git.commit_named("HEAD") {
            Some(_) => Ok(Self(git)),
            None => Err(Error::Input(format!("{} has no commit yet", path.display()))),
        }
    }

    /// The ids of all but merges and the first, from the newest.
    pub fn history(&self) -> Result<Vec<String>> {
        let listed =
            self.0.ask(&["rev-list", "--no-merges", "--min-parents=1", MAX_READ, "HEAD"])?;
        Ok(listed.lines().map(str::to_owned).collect())
    }

    /// The inner error says why it is not worth trying.
    pub fn commit(&self, id: String, runner: &TestRunner) -> Result<Result<Commit, DropReason>> {
        let listed =
            self.0.ask(&["diff-tree", "-r", "-z", "--no-commit-id", "--name-status", &id])?;
        let fields: Vec<_> = listed.split('\0').collect();
        let change =
            |pair: &[&str]| ChangedFile { path: pair[1].into(), is_removed: pair[0] == "D" };
        let changes = fields.chunks_exact(2).map(change).collect();
        let commit = Commit { id, changes, code_diff: String::new() };
        let code =
            Vec::from_iter(commit.paths().filter(|path| !is_for_tests(path) && !is_prose(path)));
        let code_diff = match code.len() {
            _ if commit.tests(runner).next().is_none() => return Ok(Err(DropReason::NoTests)),
            0 => return Ok(Err(DropReason::NoCode)),
            _ if commit.changes.len() > MAX_CHANGED => return Ok(Err(DropReason::TooLarge)),
            _ => self.diff(&commit.id, &code)?,
        };
        Ok(match code_diff.len() > MAX_DIFF_LEN {
            true => Err(DropReason::TooLarge),
            false => Ok(Commit { code_diff, ..commit }),
        })
    }

    /// All but its settings and its instruction. The environment is the parent's files, with no history.
    pub fn lay_out(&self, commit: Commit, runner: &TestRunner, tasks: &Path) -> Result<DraftTask> {
        let (id, folder) = (&commit.id, tasks.join(&commit.id[..12]));
        self.lay_out_environment(&format!("{id}^"), &folder)?;
        self.lay_out_tests(id, lines(commit.tests(runner)), &folder)?;
        let code = commit.changes.iter().filter(|file| !is_for_tests(&file.path));
        let paths = |is_removed| {
            code.clone().filter(move |file| file.is_removed == is_removed).map(|file| &*file.path)
        };
        self.0.check_out(id, Some(paths(false).collect()), &folder.join("solution/files"))?;
        write_solver(&folder, lines(paths(true)))?;
        let message =
            self.0.ask(&["show", "--no-patch", "--no-show-signature", "--format=%B", id])?;
        let subject = message.lines().next().unwrap_or_default().to_lowercase();
        let is_trailer = |line: &&str| {
            line.split_once(": ").is_some_and(|(key, _)| key.to_lowercase().ends_with("-by"))
        };
        Ok(DraftTask {
            folder,
            kind: if ["fix", "bug"].iter().any(|it| subject.contains(it)) {
                "bug-fix"
            } else {
                "feature"
            },
            message: Some(
                lines(message.lines().filter(|line| !is_trailer(line))).trim().to_owned(),
            ),
            tests_diff: self
                .diff(id, &Vec::from_iter(commit.paths().filter(|it| is_for_tests(it))))?,
            code_diff: commit.code_diff,
            ..DraftTask::default()
        })
    }

    /// The latest code with all of its tests, and nothing to solve.
    pub fn lay_out_latest(
        &self,
        name: &str,
        runner: &TestRunner,
        tasks: &Path,
    ) -> Result<DraftTask> {
        let folder = tasks.join(name);
        self.lay_out_environment("HEAD", &folder)?;
        let tests = self.files("HEAD")?.into_iter().filter(|path| runner.is_a_test(path));
        self.lay_out_tests("HEAD", lines(tests), &folder)?;
        write_solver(&folder, String::new())?;
        files::write(&folder.join("instruction.md"), name)?;
        Ok(DraftTask { folder, kind: "planted-fault", ..DraftTask::default() })
    }

    pub fn files(&self, commit: &str) -> Result<Vec<String>> {
        let all = self.0.ask(&["ls-tree", "-r", "-z", "--full-tree", "--name-only", commit])?;
        Ok(all.split_terminator('\0').map(str::to_owned).collect())
    }

    /// A file as it is now, or nothing.
    pub fn latest(&self, path: &str) -> String {
        self.0.ask(&["cat-file", "blob", &format!("HEAD:{path}")]).unwrap_or_default()
    }

    /// Without the secrets that were committed. Those among the tests are fixtures.
    fn lay_out_environment(&self, commit: &str, task: &Path) -> Result<()> {
        let folder = task.join("environment");
        self.0.check_out(commit, None, &folder)?;
        for name in self.files(commit)?.into_iter().filter(|name| !is_for_tests(name)) {
            let (name, path) = (Path::new(&name), folder.join(&name));
            if path.symlink_metadata().is_ok_and(|entry| entry.is_file())
                && (secrets::is_secret_path(name)
                    || secrets::is_secret_content(name, &fs::read(&path).or_cannot("read", &path)?))
            {
                fs::remove_file(&path).or_cannot("remove", &path)?;
            }
        }
        Ok(())
    }

    /// `run` lists those that are run.
    fn lay_out_tests(&self, commit: &str, run: String, task: &Path) -> Result<()> {
        let all = self.files(commit)?;
        let tests = all
            .iter()
            .map(String::as_str)
            .filter(|it| is_for_tests(it) || RUNNER_SETTINGS.contains(it));
        self.0.check_out(commit, Some(tests.collect()), &task.join("tests/files"))?;
        files::write(&task.join("tests/run.txt"), run)
    }

    fn diff(&self, id: &str, paths: &[&str]) -> Result<String> {
        self.0.ask(&[&["diff-tree", "-p", "-U10", "--no-commit-id", id, "--"], paths].concat())
    }
}

impl Commit {
    fn paths(&self) -> impl Iterator<Item = &str> {
        self.changes.iter().map(|file| &*file.path)
    }

    /// The test files that it adds or changes.
    fn tests(&self, runner: &TestRunner) -> impl Iterator<Item = &str> {
        let kept = self.changes.iter().filter(|file| !file.is_removed);
        kept.map(|file| &*file.path).filter(|path| runner.is_a_test(path))
    }
}

fn write_solver(task: &Path, removed: String) -> Result<()> {
    files::write(&task.join("solution/removed.txt"), removed)?;
    files::write(&task.join("solution/solve.sh"), include_str!("templates/solve.sh"))
}
