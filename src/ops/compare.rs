//! `compare`: several harnesses on the same tasks, each paired with the first.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU8;
use std::path::PathBuf;

use serde::Serialize;

use super::session::{EvalOptions, EvalSession};
use crate::error::Result;
use crate::history::HeadToHead;
use crate::runtime::AppContext;
use crate::types::{
    COST_NAMES, Difference, FALSE_DONE, Measurement, Metrics, Spending, Split, TaskResults, Usage,
};

#[derive(Serialize)]
pub struct Comparison {
    pub split: Split,
    /// The task runs that every harness finished. Nothing else is counted.
    pub tasks: usize,
    pub complete: bool,
    pub harnesses: Vec<ComparedHarness>,
    pub test_looks: Option<usize>,
    pub caveats: Vec<String>,
    pub spent: Spending,
}

#[derive(Serialize)]
pub struct ComparedHarness {
    pub harness: String,
    #[serde(flatten)]
    pub scores: ScoreSummary,
    #[serde(flatten)]
    pub breakdown: ScoreBreakdown,
    /// Null for the first.
    pub against_first: Option<PairedResult>,
    pub results: PathBuf,
}

#[derive(Serialize)]
pub struct ScoreSummary {
    #[serde(flatten)]
    pub metrics: Option<Metrics>,
    pub measures: BTreeMap<String, Measurement>,
}

#[derive(Serialize)]
pub struct PairedResult {
    pub wins: usize,
    pub losses: usize,
    pub ties: usize,
    pub differences: BTreeMap<String, Difference>,
}

#[derive(Serialize)]
pub struct ScoreBreakdown {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub by_kind: BTreeMap<String, ScoreSummary>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub by_role: BTreeMap<String, RoleUsage>,
    /// Under hidden tests, the task runs in which it said that it was done and they failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub false_done: Option<usize>,
}

/// Means per task run.
#[derive(Serialize)]
pub struct RoleUsage {
    pub calls: f64,
    pub tokens: f64,
    pub dollars: Option<f64>,
    pub seconds: f64,
}

pub async fn compare(
    context: &AppContext,
    harnesses: Vec<String>,
    split: Split,
    repeats: Option<NonZeroU8>,
    options: &EvalOptions,
) -> Result<Comparison> {
    let session = EvalSession::of_names(&harnesses, repeats, options, context).await?;
    let test_looks = session.look_at(split)?;
    let all = session.score(split, usize::MAX).await?;
    let shared =
        |ours: &TaskResults| all.iter().fold(ours.clone(), |ours, theirs| ours.also_in(theirs));
    let all: Vec<_> = all.iter().map(shared).collect();
    let entry = |(place, harness): (usize, String)| ComparedHarness {
        harness,
        scores: ScoreSummary::of(&all[place]),
        breakdown: ScoreBreakdown::of(&all[place]),
        against_first: (place > 0).then(|| lead(&all[place], &all[0])),
        results: session.folder_of(place).path().to_owned(),
    };
    let tasks = all.first().map_or(0, |results| results.tasks().len());
    Ok(Comparison {
        split,
        tasks,
        complete: tasks == session.evaluator.domain.tasks.of(split).len(),
        harnesses: harnesses.into_iter().enumerate().map(entry).collect(),
        test_looks,
        caveats: session.caveats(split, &all),
        spent: session.evaluator.meter.ledger.spent(),
    })
}

fn lead(ours: &TaskResults, first: &TaskResults) -> PairedResult {
    let paired = HeadToHead::of(ours, first);
    let names = ours.measures().into_keys().chain(COST_NAMES.map(str::to_owned));
    PairedResult {
        wins: paired.wins.len(),
        losses: paired.losses.len(),
        ties: paired.ties,
        differences: names
            .filter_map(|name| Some((name.clone(), ours.difference(first, &name)?)))
            .collect(),
    }
}

impl ScoreSummary {
    fn of(results: &TaskResults) -> Self {
        Self { metrics: results.metrics(), measures: results.measures() }
    }
}

impl ScoreBreakdown {
    pub fn of(results: &TaskResults) -> Self {
        let (tasks, runs) = (results.tasks(), results.tasks().len() as f64);
        let of_kind = |kind: &String| {
            let those = tasks.iter().filter(|task| task.kind.as_ref() == Some(kind));
            (kind.clone(), ScoreSummary::of(&TaskResults::new(those.cloned().collect())))
        };
        let kinds: BTreeSet<_> = tasks.iter().filter_map(|task| task.kind.as_ref()).collect();
        let mut totals = BTreeMap::<_, Usage>::new();
        for (role, usage) in tasks.iter().flat_map(|task| &task.roles) {
            *totals.entry(role.clone()).or_default() += *usage;
        }
        let share = |total: Usage| RoleUsage {
            calls: total.calls as f64 / runs,
            tokens: total.tokens as f64 / runs,
            dollars: total.dollars.map(|dollars| dollars / runs),
            seconds: total.seconds / runs,
        };
        let claims = tasks.iter().filter_map(|task| task.metrics.get(FALSE_DONE));
        Self {
            by_kind: kinds.into_iter().map(of_kind).collect(),
            by_role: totals.into_iter().map(|(role, total)| (role, share(total))).collect(),
            false_done: claims.map(|&claim| claim as usize).reduce(|sum, more| sum + more),
        }
    }
}
