//! `failures`: where a candidate still goes wrong.

use crate::error::{Error, Result};
use crate::history::{MissedTask, misses};
use crate::ops::names::{CandidateName, open_candidate};
use crate::runtime::Project;
use crate::types::{CandidateId, TaskResults};

pub struct CandidateFailures {
    pub run: String,
    pub candidate: CandidateId,
    results: TaskResults,
}

impl CandidateFailures {
    pub fn tasks(&self) -> usize {
        self.results.tasks().len()
    }

    /// The tasks that it crashed on, or scored under `below` on: by default, full marks.
    pub fn misses(&self, below: Option<f64>) -> Vec<MissedTask<'_>> {
        misses(&self.results, below)
    }
}

pub fn failures(
    project: &Project,
    run: Option<&str>,
    name: CandidateName,
) -> Result<CandidateFailures> {
    let (run, history, candidate) = open_candidate(project, run, name)?;
    let (run, results) = (run.name().to_owned(), history.results(&candidate)?);
    let candidate = candidate.candidate_id;
    if results.tasks().is_empty() {
        return Err(Error::Input(format!(
            "{candidate} has been scored on no task; `metaharness show {candidate} --run {run}` says why"
        )));
    }
    Ok(CandidateFailures { run, candidate, results })
}
