//! `diff`: what changed in the code, and what it did to the search tasks.

use serde::Serialize;

use crate::error::Result;
use crate::history::HeadToHead;
use crate::ops::names::{CandidateName, open_run};
use crate::runtime::Project;
use crate::types::{CandidateId, Difference, TaskResult};

#[derive(Serialize)]
pub struct CandidateDiff {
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
) -> Result<CandidateDiff> {
    let (run, archive) = open_run(project, run)?;
    let resolve = |name: CandidateName| name.resolve(&run, &archive);
    let (from, to) = archive.ends(resolve(one)?, other.map(resolve).transpose()?)?;
    let before = from.map(|from| archive.results(from)).transpose()?.unwrap_or_default();
    let after = archive.results(to)?;
    let paired = HeadToHead::of(&after, &before);
    let ids = |pairs: &[(&TaskResult, _)]| pairs.iter().map(|(task, _)| task.id.clone()).collect();
    Ok(CandidateDiff {
        from: from.map(|from| from.candidate_id),
        to: to.candidate_id,
        lead: paired.lead,
        wins: ids(&paired.wins),
        losses: ids(&paired.losses),
        patch: archive.diff(from, to)?,
        tally: paired.describe(),
    })
}
