//! `show`: all that is known of one candidate, or of its work on one task.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::evaluate::trajectory;
use crate::ops::names::{CandidateName, open_candidate};
use crate::results::held_out_metrics;
use crate::runtime::Project;
use crate::types::{Adjudication, Candidate, Metrics, Split, TaskResult};

#[derive(Serialize)]
pub struct CandidateView {
    #[serde(flatten)]
    pub candidate: Candidate,
    pub validation: Option<Metrics>,
    pub test: Option<Metrics>,
    /// Of its iteration.
    pub adjudication: Option<Adjudication>,
    pub path: PathBuf,
}

#[derive(Serialize)]
pub struct TaskTrace {
    #[serde(flatten)]
    pub result: TaskResult,
    pub trace: Vec<Value>,
}

pub fn show_candidate(
    project: &Project,
    run: Option<&str>,
    name: CandidateName,
) -> Result<CandidateView> {
    let (run, _, candidate) = &open_candidate(project, run, name)?;
    let manifest = run.manifest()?;
    Ok(CandidateView {
        validation: held_out_metrics(run, &manifest, candidate, Split::Validation)?,
        test: held_out_metrics(run, &manifest, candidate, Split::Test)?,
        adjudication: run.iteration(candidate.iteration)?.and_then(|plan| plan.adjudication),
        path: run.candidate_path(candidate),
        candidate: candidate.clone(),
    })
}

/// `task` is the id of a search task.
pub fn show_task(
    project: &Project,
    run: Option<&str>,
    name: CandidateName,
    task: &str,
) -> Result<TaskTrace> {
    let (run, history, candidate) = &open_candidate(project, run, name)?;
    let (id, results) = (candidate.candidate_id, history.results(candidate)?);
    let result = results.tasks().iter().find(|result| result.id == task).ok_or_else(|| {
        Error::Input(match results.tasks().first() {
            Some(first) => format!(
                "{id} ran no search task `{task}`; its first is `{}`, and `metaharness failures {id}` \
                 lists those that it missed",
                first.id
            ),
            None => format!("{id} has been scored on no task; leave out --task to see why"),
        })
    })?;
    let trace =
        trajectory::entries(&run.results_folder(candidate, Split::Search).trace_path(task))?;
    Ok(TaskTrace { result: result.clone(), trace })
}
