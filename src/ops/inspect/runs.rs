//! `runs`: a line for each run in the project.

use jiff::Timestamp;
use serde::Serialize;

use crate::error::Result;
use crate::history::History;
use crate::results::{RunProgress, RunState, Standings};
use crate::runtime::AppContext;
use crate::store::Run;
use crate::types::{CandidateId, Gain};

#[derive(Serialize)]
pub struct RunListing {
    pub run: String,
    pub created: Timestamp,
    #[serde(flatten)]
    pub progress: RunProgress,
    pub candidates: usize,
    pub winner: Option<CandidateId>,
    /// The winner's score on the validation tasks.
    pub validation: Option<f64>,
    pub gain: Option<Gain>,
    pub dollars: Option<f64>,
}

/// Oldest first.
pub fn list_runs(context: &AppContext) -> Result<Vec<RunListing>> {
    // One damaged run must not hide the others.
    let warn = |run: &Run, error| {
        context.events.warn(format!("run `{}` is left out: {error}", run.name()))
    };
    let runs = Run::all(&context.project)?;
    Ok(runs.iter().filter_map(|run| list(run).map_err(|error| warn(run, error)).ok()).collect())
}

fn list(run: &Run) -> Result<RunListing> {
    let (manifest, progress) = (run.manifest()?, RunProgress::of(run)?);
    // The summary is as of the last stop. Without it, the sum is as of the last outcome.
    let (all, winner, gain, dollars) =
        match run.summary()?.filter(|_| progress.state == RunState::Stopped) {
            Some(summary) => {
                let gain = summary.gain.filter(|_| summary.winner != summary.baseline);
                (summary.candidates, summary.winner, gain, summary.spent.total.dollars)
            }
            None => {
                let standings = Standings::recall(run, &manifest, &History::load(run)?)?;
                let (winner, last) = (standings.winner(), progress.milestones.last());
                (standings.all, winner, None, last.and_then(|milestone| milestone.dollars))
            }
        };
    let standing = all.iter().find(|standing| Some(standing.candidate_id) == winner);
    Ok(RunListing {
        run: run.name().to_owned(),
        created: manifest.created,
        progress,
        candidates: all.len(),
        winner,
        validation: standing.and_then(|winner| Some(winner.validation.as_ref()?.score)),
        gain,
        dollars,
    })
}
