//! What is left when a harness has returned.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use super::services::RunningServices;
use crate::sandbox::{ContainerFiles, WorkContainer};
use crate::store::FileTree;
use crate::{hash, text};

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

pub struct Submission {
    pub diff: String,
    pub(super) workdir: PathBuf,
    pub(super) kept: Vec<PathBuf>,
    pub(super) files: ContainerFiles,
    /// Where the tests are to run in the harness's own container.
    pub(super) shared: Option<SharedContainer>,
    pub(super) services: RunningServices,
}

pub struct SharedContainer {
    pub container: WorkContainer,
    pub has_internet: Cell<bool>,
}

impl SharedContainer {
    pub fn new(container: WorkContainer, has_internet: bool) -> Self {
        Self { container, has_internet: has_internet.into() }
    }
}

pub struct WorkingFolder {
    pub files: FileTree,
    pub links: Vec<String>,
}

impl Submission {
    pub fn working_folder(&self) -> WorkingFolder {
        let links = self.files.paths().filter(|path| self.files.get(path).is_none());
        let name = |path: &Path| Some(path.strip_prefix(&self.workdir).ok()?.to_str()?.to_owned());
        WorkingFolder {
            files: self.files.tree_at(&self.workdir),
            links: links.filter_map(name).collect(),
        }
    }

    /// Drops the links that could lead to the tests, and undoes what could steer their runner.
    pub(super) fn disarm(&mut self, before: &ContainerFiles) {
        let places = self.kept.iter().map(PathBuf::as_path).chain(PROGRAMS.map(Path::new));
        self.files.confine_links(&places.collect::<Vec<_>>());
        self.files.revert(before, |path| steers_the_runner(path, &self.workdir));
    }
}

pub fn diff(before: &ContainerFiles, after: &ContainerFiles, workdir: &Path) -> String {
    let diff = as_code(after, workdir).diff_from(&as_code(before, workdir));
    text::shorten(&diff, MAX_DIFF_LEN).into_owned()
}

fn steers_the_runner(path: &Path, workdir: &Path) -> bool {
    let top = path.strip_prefix(workdir).ok().and_then(|inner| inner.iter().next());
    let module = top.and_then(|name| Path::new(name).file_prefix());
    RUNNER_MODULES.iter().any(|name| module.is_some_and(|module| module == *name))
        || path.iter().any(|part| RUNNER_SETTINGS.iter().any(|name| part == *name))
}

fn as_code(files: &ContainerFiles, workdir: &Path) -> FileTree {
    let is_built = |path: &Path| {
        // Cargo and others mark their folders of results so.
        path.ancestors().any(|folder| files.get(&folder.join("CACHEDIR.TAG")).is_some())
    };
    let mut code = FileTree::default();
    for (path, bytes) in
        files.files().filter(|(path, _)| !FileTree::is_ignored(path) && !is_built(path))
    {
        let name = path.strip_prefix(workdir).unwrap_or(path).to_string_lossy();
        match bytes.len() {
            size if size <= MAX_COMPARED_SIZE => code.insert(name, bytes),
            size => code.insert(name, format!("[{size} bytes, {}]\n", hash::of_bytes(bytes))),
        }
    }
    code
}
