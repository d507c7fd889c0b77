//! `export`: a candidate taken out of its run, as a folder that runs alone or as a patch.

mod folder;
mod settings;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use self::folder::{StandaloneFiles, standalone};
use super::names::find_candidate;
use crate::error::{Error, Result};
use crate::history::History;
use crate::runtime::AppContext;
use crate::store::files::{self, Durability};
use crate::store::{FileTree, Run};
use crate::types::{Candidate, Outcome};

/// A candidate that is to be exported.
pub struct CandidateExport {
    pub run: Run,
    pub candidate: Candidate,
}

pub struct ExportedFolder {
    /// The script that runs it.
    pub entry: PathBuf,
    /// Its model ran inside metaharness, so the folder has no address to call.
    pub needs_server: bool,
}

impl CandidateExport {
    /// `name` is `RUN`, `RUN:CANDIDATE` or `CANDIDATE`: by default the winner, of the latest run.
    pub fn find(context: &AppContext, name: Option<&str>, run: Option<&str>) -> Result<Self> {
        let (run, candidate) = find_candidate(&context.project, name, run)?;
        if !candidate.is(Outcome::Verified) {
            let id = candidate.candidate_id;
            context.events.warn(format!(
                "{id} has not passed gate 2; `metaharness show {id}` says how far it came"
            ));
        }
        Ok(Self { run, candidate })
    }

    pub fn patch(&self) -> Result<Vec<u8>> {
        patch_from_seed(&self.run, &self.candidate)
    }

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
        let StandaloneFiles { files, entry, needs_server } =
            standalone(&self.run, &self.candidate)?;
        files.write(&to, Durability::Kill)?;
        Ok(ExportedFolder { entry: to.join(entry), needs_server })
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

/// The changes from the seed that `candidate` descends from.
fn patch_from_seed(run: &Run, candidate: &Candidate) -> Result<Vec<u8>> {
    let history = History::load(run)?;
    let mut seed = candidate;
    while let Some(parent) = seed.parent {
        seed = history.get(parent)?;
    }
    let (old, new) = (run.code(seed)?, run.code(candidate)?);
    // A seed that is one file has its own name for the user.
    let origin = Path::new(seed.seed_origin());
    let is_one_file =
        origin.extension().is_some_and(|extension| extension == "py") && old.files().count() == 1;
    let name = origin
        .file_name()
        .and_then(OsStr::to_str)
        .filter(|_| is_one_file)
        .unwrap_or(FileTree::ENTRY);
    new.renamed(FileTree::ENTRY, name).patch_from(&old.renamed(FileTree::ENTRY, name))
}
