//! Which candidate goes to gate 2 at the end, and what its results there mean.

use crate::history::History;
use crate::stats::confirm;
use crate::types::{CandidateId, Objectives, Outcome, TaskResult, TaskResults};

pub struct GateResults {
    pub search: TaskResults,
    pub validation: TaskResults,
}

/// The best on the frontier that gate 2 has not seen.
pub fn next_to_verify(
    history: &History,
    objectives: &Objectives,
    tried: &[CandidateId],
) -> Option<CandidateId> {
    let waiting =
        history.frontier(objectives).into_iter().filter(|candidate| candidate.is(Outcome::Scored));
    waiting.map(|candidate| candidate.candidate_id).find(|id| !tried.contains(id))
}

/// Why a candidate's search result is not to be believed, if it is not.
pub fn doubt(ours: &GateResults, first_seed: &GateResults) -> Option<&'static str> {
    let score = |task: &TaskResult| Some(task.score);
    let before = ours.search.paired_diff(&first_seed.search, score);
    let after = ours.validation.paired_diff(&first_seed.validation, score);
    if before.zip(after).is_some_and(|(before, after)| confirm::lead_fell(before, after)) {
        return Some("its lead over the first seed fell on validation by more than noise explains");
    }
    fails_more(&ours.validation, &first_seed.validation)
        .then_some("it failed on clearly more validation tasks than the first seed")
}

pub fn fails_more(ours: &TaskResults, theirs: &TaskResults) -> bool {
    let failed = |task: &TaskResult| Some(f64::from(task.failure.is_some()));
    ours.paired_diff(theirs, failed).is_some_and(confirm::clearly_more)
}
