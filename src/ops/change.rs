//! What a candidate changes in the user's own files, for `apply` and `export --patch`.

use std::path::{Path, PathBuf};

use super::names::find_candidate;
use crate::error::Result;
use crate::history::History;
use crate::runtime::AppContext;
use crate::store::{FileTree, Run};
use crate::types::{Candidate, DomainSource, Outcome};

/// A candidate that is to be shipped.
pub struct ChosenCandidate {
    pub run: Run,
    pub candidate: Candidate,
}

/// With files under the names that the user knows them by.
pub(super) struct CandidateChange {
    pub old: FileTree,
    pub new: FileTree,
    /// Where the user has them, if these would work there.
    pub folder: Option<PathBuf>,
}

impl ChosenCandidate {
    /// `name` is `RUN`, `RUN:CANDIDATE` or `CANDIDATE`: by default the winner, of the latest run.
    pub fn find(context: &AppContext, name: Option<&str>, run: Option<&str>) -> Result<Self> {
        let (run, candidate) = find_candidate(&context.project, name, run)?;
        if !candidate.is(Outcome::Verified) {
            let id = candidate.candidate_id;
            context.events.warn(format!(
                "{id} has not passed validation; `metaharness show {id}` says how far it came"
            ));
        }
        Ok(Self { run, candidate })
    }

    pub fn patch(&self) -> Result<Vec<u8>> {
        let CandidateChange { old, new, .. } = self.change()?;
        new.patch_from(&old)
    }

    /// From the app, or from the seed that it descends from.
    pub(super) fn change(&self) -> Result<CandidateChange> {
        let (run, manifest) = (&self.run, self.run.manifest()?);
        let near = match &manifest.domain {
            DomainSource::File(file) => Some(run.project().path(file).with_file_name("")),
            DomainSource::Bundled(_) => None,
        };
        let new = run.code(&self.candidate)?;
        if let Some(old) = run.app(&manifest)? {
            let folder =
                near.map(|near| manifest.app_folder.iter().fold(near, |near, it| near.join(it)));
            return Ok(CandidateChange { old, new, folder });
        }
        let history = History::load(run)?;
        let seed = history.lineage(&self.candidate)?[0];
        let (old, origin) = (run.code(seed)?, Path::new(seed.seed_origin()));
        let path = near.filter(|_| manifest.options.from.is_none()).map(|near| near.join(origin));
        let is_one_file =
            origin.extension().is_some_and(|it| it == "py") && old.files().count() == 1;
        let Some(name) = origin.file_name().and_then(|name| name.to_str()).filter(|_| is_one_file)
        else {
            return Ok(CandidateChange { old, new, folder: path });
        };
        // Files beside a seed that is one file are no part of it.
        let folder = path.filter(|_| new.files().count() == 1).map(|path| path.with_file_name(""));
        let [old, new] = [old, new].map(|code| code.renamed(FileTree::ENTRY, name));
        Ok(CandidateChange { old, new, folder })
    }
}
