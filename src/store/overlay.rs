//! A candidate's code on disk.
//!
//! Its `harness/` holds all of its files, unless the run is of an app. The app is then stored once, in
//! `history/app/`, and `harness/` is an *overlay*: only the files that differ from the app's. Those
//! that the candidate lacks are listed in `removed.json`.

use std::path::{Path, PathBuf};

use super::file_tree::FileTree;
use super::files::{self, Durability};
use crate::error::Result;
use crate::types::Candidate;

const REMOVED: &str = "removed.json";

pub struct StoredCode {
    app: PathBuf,
    candidate: PathBuf,
}

impl StoredCode {
    /// Within a history.
    pub const APP: &str = "app";

    pub fn of(history: &Path, candidate: &Candidate) -> Self {
        Self { app: history.join(Self::APP), candidate: history.join(candidate.folder()) }
    }

    /// `harness/`. A candidate that was refused, or is being written, may have none.
    pub fn folder(&self) -> PathBuf {
        self.candidate.join("harness")
    }

    /// All of its files, with no check of their hash.
    pub fn load(&self) -> Result<FileTree> {
        if !self.folder().exists() {
            return Ok(FileTree::default());
        }
        let removed: Option<Vec<String>> = files::read_json(&self.candidate.join(REMOVED))?;
        let mut code = removed.iter().flatten().fold(self.app()?, |code, name| code.without(name));
        code.extend(FileTree::load(&self.folder())?);
        Ok(code)
    }

    pub fn save(&self, code: &FileTree) -> Result<()> {
        let app = self.app()?;
        let (list, removed) = (self.candidate.join(REMOVED), Vec::from_iter(code.lacks_of(&app)));
        if !removed.is_empty() || list.exists() {
            files::write_json(&list, &removed)?;
        }
        code.changed_from(&app).write(&self.folder(), Durability::PowerCut)
    }

    fn app(&self) -> Result<FileTree> {
        if self.app.exists() { FileTree::load(&self.app) } else { Ok(FileTree::default()) }
    }
}
