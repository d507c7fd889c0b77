//! Questions that need only `history/`, and so may be asked by an agent.
//!
//! A [`HistoryQuery`] is put to a [`HistoryFolder`]. A *miss* is a task on which a candidate crashed or
//! fell short of full marks.

mod head_to_head;
mod misses;
mod query;
mod unsolved;

use std::path::{Path, PathBuf};

use serde::Deserialize;

pub use self::head_to_head::HeadToHead;
pub use self::misses::{MissedTask, full_marks, misses};
pub use self::query::{HistoryQuery, QueryAnswer};
use super::{History, ranked};
use crate::error::{Error, Result};
use crate::store::{FileTree, ResultsFolder, StoredCode, files};
use crate::types::{Candidate, CandidateId, Outcome, TaskResults};

/// A history folder on its own, with no run around it.
pub struct HistoryFolder {
    folder: PathBuf,
    history: History,
}

impl HistoryFolder {
    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self { folder: folder.to_owned(), history: History::read(folder)? })
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn get(&self, id: CandidateId) -> Result<&Candidate> {
        self.history.get(id).map_err(|_| {
            let last = self.history.all().last().map(|last| last.candidate_id);
            let hint = last.map_or(String::new(), |last| format!("; the last is {last}"));
            Error::Input(format!("this run has no {id}{hint}"))
        })
    }

    /// Its results on the search tasks so far.
    pub fn results(&self, candidate: &Candidate) -> Result<TaskResults> {
        self.results_folder(candidate).results()
    }

    /// Those that may be built on, best search score first.
    pub fn top(&self) -> Vec<&Candidate> {
        let sound =
            self.history.all().iter().filter(|candidate| {
                candidate.is(Outcome::Scored) || candidate.is(Outcome::Verified)
            });
        let ranking =
            ranked(sound.filter_map(|candidate| Some((candidate, candidate.search.as_ref()?))));
        ranking.into_iter().map(|(candidate, _)| candidate).collect()
    }

    /// As it was last published: the objectives that define it are not in the history.
    pub fn frontier(&self) -> Result<Vec<&Candidate>> {
        #[derive(Deserialize)]
        struct Line {
            candidate_id: CandidateId,
        }
        let lines: Option<Vec<Line>> = files::read_json(&self.folder.join("frontier.json"))?;
        lines.iter().flatten().map(|line| self.get(line.candidate_id)).collect()
    }

    /// The two ends of a comparison, older first: `one` and `other`, or else
    /// `one`'s parent and `one`. A seed has no parent.
    pub fn ends(
        &self,
        one: CandidateId,
        other: Option<CandidateId>,
    ) -> Result<(Option<&Candidate>, &Candidate)> {
        let one = self.get(one)?;
        Ok(match other {
            Some(other) => (Some(one), self.get(other)?),
            None => (one.parent.map(|parent| self.get(parent)).transpose()?, one),
        })
    }

    /// The patch that turns `from`, or an empty folder, into `to`.
    pub fn diff(&self, from: Option<&Candidate>, to: &Candidate) -> Result<String> {
        let old = from.map(|from| self.code(from)).transpose()?;
        Ok(self.code(to)?.diff_from(&old.unwrap_or_default()))
    }

    fn code(&self, candidate: &Candidate) -> Result<FileTree> {
        let stored = StoredCode::of(&self.folder, candidate);
        if !stored.folder().exists() {
            let why = match candidate.outcome() {
                Some(outcome) => format!("it is {outcome}"),
                None => "it is still being written".to_owned(),
            };
            let id = candidate.candidate_id;
            return Err(Error::Input(format!("the history holds no code of {id}: {why}")));
        }
        stored.load()
    }

    fn results_folder(&self, candidate: &Candidate) -> ResultsFolder {
        ResultsFolder::new(self.folder.join(candidate.folder()))
    }
}
