//! Finds the commits of a repository that change both code and tests, and lays each out as a task.

use std::path::Path;

use crate::error::{Error, Result};
use crate::store::{Git, files};

/// How far back to look.
const MAX_READ: &str = "--max-count=2000";

/// A larger commit is a reorganisation, which no message describes well enough.
const MAX_CHANGED: usize = 20;

const TEST_FOLDERS: [&str; 4] = ["test", "tests", "spec", "__tests__"];
const PYTEST_SETTINGS: [&str; 4] = ["pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"];
const PROSE: [&str; 3] = ["md", "rst", "txt"];

/// Git, in the repository's own folder, `.git`.
pub struct GitRepository(Git);

pub struct Commit {
    id: String,
    message: String,
    changes: Vec<ChangedFile>,
}

struct ChangedFile {
    path: String,
    status: char,
}

impl GitRepository {
    pub fn open(path: &Path) -> Result<Self> {
        let found = Git::at(path).ask(&["rev-parse", "--absolute-git-dir"]);
        let unusable =
            |cause| Error::Input(format!("cannot read {} with git: {cause}", path.display()));
        let folder = found.map_err(unusable)?;
        Ok(Self(Git::at(folder.as_ref()).with("GIT_DIR", folder)))
    }

    /// The newest first.
    pub fn commits_with_tests(&self, most: usize) -> Result<Vec<Commit>> {
        let mut found = Vec::new();
        for id in
            self.0.ask(&["rev-list", "--no-merges", "--min-parents=1", MAX_READ, "HEAD"])?.lines()
        {
            let listed =
                self.0.ask(&["diff-tree", "-r", "-z", "--no-commit-id", "--name-status", id])?;
            let fields: Vec<_> = listed.split('\0').collect();
            let change = |pair: &[&str]| {
                Some(ChangedFile { path: pair[1].into(), status: pair[0].chars().next()? })
            };
            let changes: Vec<_> = fields.chunks_exact(2).filter_map(change).collect();
            let mut commit = Commit { id: id.to_owned(), message: String::new(), changes };
            if commit.changes.len() <= MAX_CHANGED
                && commit.changes_code()
                && commit.tests().next().is_some()
            {
                commit.message = self.0.ask(&[
                    "show",
                    "--no-patch",
                    "--no-show-signature",
                    "--format=%B",
                    id,
                ])?;
                found.push(commit);
            }
            if found.len() >= most {
                break;
            }
        }
        Ok(found)
    }

    /// All but `task.toml`. The environment is the parent's files, with no history.
    pub fn lay_out(&self, commit: &Commit, task: &Path) -> Result<()> {
        self.0.check_out(&format!("{}^", commit.id), None, &task.join("environment"))?;
        let all = self.0.ask(&["ls-tree", "-r", "-z", "--full-tree", "--name-only", &commit.id])?;
        let tests = all
            .split_terminator('\0')
            .filter(|path| is_for_tests(path) || PYTEST_SETTINGS.contains(path));
        self.0.check_out(&commit.id, Some(tests.collect()), &task.join("tests/files"))?;
        files::write(&task.join("tests/run.txt"), lines(commit.tests()))?;

        let code = commit.changes.iter().filter(|file| !is_for_tests(&file.path));
        let paths = |is_removed| {
            code.clone()
                .filter(move |file| (file.status == 'D') == is_removed)
                .map(|file| &*file.path)
        };
        self.0.check_out(&commit.id, Some(paths(false).collect()), &task.join("solution/files"))?;
        files::write(&task.join("solution/removed.txt"), lines(paths(true)))?;
        files::write(&task.join("solution/solve.sh"), include_str!("templates/commits/solve.sh"))?;
        files::write(&task.join("instruction.md"), commit.instruction())
    }

    /// A file as it is now, or nothing.
    pub fn latest(&self, path: &str) -> String {
        self.0.ask(&["cat-file", "blob", &format!("HEAD:{path}")]).unwrap_or_default()
    }
}

impl Commit {
    pub fn name(&self) -> &str {
        &self.id[..12]
    }

    /// A guess, from the first line of its message.
    pub fn kind(&self) -> &'static str {
        let subject = self.message.lines().next().unwrap_or_default().to_lowercase();
        if ["fix", "bug"].iter().any(|word| subject.contains(word)) { "bug-fix" } else { "feature" }
    }

    fn changes_code(&self) -> bool {
        let is_prose = |path: &str| {
            Path::new(path)
                .extension()
                .is_none_or(|extension| PROSE.iter().any(|name| extension == *name))
        };
        self.changes.iter().any(|file| !is_for_tests(&file.path) && !is_prose(&file.path))
    }

    /// The test files that it adds or changes.
    fn tests(&self) -> impl Iterator<Item = &str> {
        self.changes
            .iter()
            .filter(|file| file.status != 'D' && is_a_test(&file.path))
            .map(|file| &*file.path)
    }

    fn instruction(&self) -> String {
        let is_trailer = |line: &&str| {
            line.split_once(": ").is_some_and(|(key, _)| key.to_lowercase().ends_with("-by"))
        };
        let message = lines(self.message.lines().filter(|line| !is_trailer(line)));
        format!("Make this change to the repository in the working folder.\n\n{}\n", message.trim())
    }
}

fn is_a_test(path: &str) -> bool {
    let stem = Path::new(path).file_stem().unwrap_or_default().to_string_lossy();
    let is_data = Path::new(path)
        .extension()
        .is_none_or(|extension| PROSE.iter().chain(&["json"]).any(|name| extension == *name));
    let is_named = stem.starts_with("test_")
        || ["_test", ".test", "_spec", ".spec"].iter().any(|end| stem.ends_with(end));
    !is_data && (is_named || TEST_FOLDERS.contains(&&*stem))
}

fn is_for_tests(path: &str) -> bool {
    is_a_test(path)
        || path.split('/').any(|part| TEST_FOLDERS.contains(&part) || part == "conftest.py")
}

fn lines<'a>(items: impl Iterator<Item = &'a str>) -> String {
    items.flat_map(|item| [item, "\n"]).collect()
}
