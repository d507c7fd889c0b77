//! `diff`: what changed in the code, and what it did to the search tasks.

use serde::Serialize;

use crate::error::Result;
use crate::history::HeadToHead;
use crate::ops::names::{CandidateName, open_run};
use crate::runtime::Project;
use crate::types::{CandidateId, Difference, TaskResult};

#[derive(Serialize)]
pub struct CandidateComparison {
    pub from: Option<CandidateId>,
    pub to: CandidateId,
    /// `to`'s search score minus `from`'s, paired by task.
    pub lead: Option<Difference>,
    pub wins: Vec<String>,
    pub losses: Vec<String>,
    pub patch: String,
    /// The wins and losses in words. `None` if the two ran no task in common.
    #[serde(skip)]
    pub tally: Option<String>,
}

/// From `one` to `other`, or else from `one`'s parent to `one`.
pub fn diff(
    project: &Project,
    run: Option<&str>,
    one: CandidateName,
    other: Option<CandidateName>,
) -> Result<CandidateComparison> {
    let (run, history) = open_run(project, run)?;
    let resolve = |name: CandidateName| name.resolve(&run, &history);
    let (from, to) = history.ends(resolve(one)?, other.map(resolve).transpose()?)?;
    let before = from.map(|from| history.results(from)).transpose()?.unwrap_or_default();
    let after = history.results(to)?;
    let paired = HeadToHead::of(&after, &before);
    let ids = |pairs: &[(&TaskResult, _)]| pairs.iter().map(|(task, _)| task.id.clone()).collect();
    Ok(CandidateComparison {
        from: from.map(|from| from.candidate_id),
        to: to.candidate_id,
        lead: paired.lead,
        wins: ids(&paired.wins),
        losses: ids(&paired.losses),
        patch: history.diff(from, to)?,
        tally: paired.describe(),
    })
}
