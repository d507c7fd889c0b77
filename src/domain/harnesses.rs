//! Reads the user's harnesses: seeds, an app, or whatever else they name.

use std::path::{Path, PathBuf};

use super::{Domain, app};
use crate::error::{Error, ErrorContext, Result};
use crate::sandbox::Requirements;
use crate::store::{FileTree, Git};

impl Domain {
    /// Each seed, with the name that the domain file gives it.
    pub fn seeds(&self) -> Result<Vec<(String, FileTree)>> {
        let read = |name: &PathBuf| {
            let code = self
                .read_harness(&self.folder.join(name), &format!("the seed {}", name.display()))?;
            Ok((name.display().to_string(), code))
        };
        let seeds = match self.app_files()? {
            Some(app) => vec![(app::SEED_NAME.to_owned(), app.files.clone())],
            None => self.config.seeds.iter().map(read).collect::<Result<Vec<_>>>()?,
        };
        let absent = |name: &&String| seeds.iter().all(|(_, code)| code.get(name).is_none());
        match self.config.frozen.iter().find(absent) {
            Some(name) => Err(Error::Input(format!(
                "`frozen` names {name}, which no seed holds; write its path within the seed"
            ))),
            None => Ok(seeds),
        }
    }

    /// A folder, or one Python file. For an app, another copy of it or of its prompt.
    pub fn read_harness(&self, path: &Path, what: &str) -> Result<FileTree> {
        let real = path
            .canonicalize()
            .or_input(format_args!("cannot find {what} at {}", path.display()))?;
        if let Some(app) = &self.config.app {
            return Ok(self.read_app(app, &real)?.files);
        }
        let limit = self.config.limits.harness_size;
        let entry = if real.is_file() { FileTree::ENTRY } else { "" };
        let code = FileTree::import(&real, entry, limit, &self.private_within(&real));
        self.checked(code.or_input(format_args!("cannot use {what}"))?, what)
    }

    /// The app or the first seed, as a commit of the domain's repository has it.
    pub fn read_revision(&self, commit: &str, what: &str) -> Result<FileTree> {
        if let Some(app) = &self.config.app {
            let copy = Git::at(&self.app_folder()?).folder_at(commit)?;
            return self.read_app_revision(app, copy.path());
        }
        let seed = self.folder.join(self.config.seeds.first().map_or(Path::new(""), |seed| seed));
        let (folder, name) = match seed.parent().zip(seed.file_name()) {
            Some((parent, name)) if seed.is_file() => (parent, Path::new(name)),
            _ => (&*seed, Path::new("")),
        };
        self.read_harness(&Git::at(folder).folder_at(commit)?.path().join(name), what)
    }

    /// The private paths, and where a copy of the app's or the domain's folder at `root` would have them.
    pub(super) fn private_within(&self, root: &Path) -> Vec<PathBuf> {
        let original = self.root();
        let copy = |path: &PathBuf| Some(root.join(path.strip_prefix(&original).ok()?));
        let is_copy = |path: &PathBuf| !root.starts_with(&original) && path.exists();
        self.private.iter().filter_map(copy).filter(is_copy).chain(self.private.clone()).collect()
    }

    pub(super) fn checked(&self, code: FileTree, what: &str) -> Result<FileTree> {
        match self.why_unrunnable(&code) {
            Some(problem) => Err(Error::Input(format!("{what} {problem}"))),
            None => self.refuse_answers_in_seed(&code, what).map(|()| code),
        }
    }

    /// What these files lack to be a harness here, written to follow their name.
    pub fn why_unrunnable(&self, code: &FileTree) -> Option<String> {
        match &self.config.app {
            Some(app) => self.why_no_app(app, code),
            None => code.command().err(),
        }
    }

    /// The Python packages that a harness needs.
    pub fn requirements(&self, code: &FileTree) -> Result<Option<Requirements>> {
        match &self.config.app {
            // Its packages are in the task's container.
            Some(_) if self.config.coding_agent().is_some() => Ok(None),
            Some(app) => app::requirements(app, code),
            None => Ok(Requirements::listed_in(code)),
        }
    }
}
