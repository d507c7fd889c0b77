//! `export`: a candidate taken out of its run, as a folder that runs alone or as a patch.

mod folder;
mod settings;

use std::path::{Path, PathBuf};

use self::folder::{StandaloneFiles, standalone};
use super::change::ChosenCandidate;
use crate::error::{Error, Result};
use crate::store::files::{self, Durability};

pub struct ExportedFolder {
    /// The script that runs it. An app is exported as it is, with none.
    pub entry: Option<PathBuf>,
    /// Its model ran inside metaharness, so the folder has no address to call.
    pub needs_server: bool,
}

impl ChosenCandidate {
    pub fn write_patch(&self, to: &Path) -> Result<()> {
        let to = self.run.project().path(to);
        refuse_existing(&to)?;
        files::write(&to, self.patch()?)
    }

    /// `to` may be an empty folder.
    pub fn write_folder(&self, to: &Path) -> Result<ExportedFolder> {
        let to = self.run.project().path(to);
        if !(to.is_dir() && to.file_name().is_some() && files::list(&to)?.is_empty()) {
            refuse_existing(&to)?;
        }
        if self.run.manifest()?.app.is_some() {
            self.run.code(&self.candidate)?.write(&to, Durability::Kill)?;
            return Ok(ExportedFolder { entry: None, needs_server: false });
        }
        let StandaloneFiles { files, entry, needs_server } =
            standalone(&self.run, &self.candidate)?;
        files.write(&to, Durability::Kill)?;
        Ok(ExportedFolder { entry: Some(to.join(entry)), needs_server })
    }
}

fn refuse_existing(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Ok(_) => Err(Error::Input(format!(
            "{} exists, and export never overwrites; give --to a new name",
            path.display()
        ))),
        Err(_) => Ok(()),
    }
}
