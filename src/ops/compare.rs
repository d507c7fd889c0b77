//! `compare`: several harnesses, or one on several models, on the same tasks, each paired with the first.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU8;
use std::path::PathBuf;

use serde::Serialize;

use super::ci::BuildCondition;
use super::names::{find_harnesses, locate_domain};
use super::session::{EvalOptions, EvalSession, NamedHarness};
use crate::config::DEFAULT_MODEL_KEY;
use crate::domain::Domain;
use crate::error::{Error, Result};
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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<BuildCondition>,
}

#[derive(Serialize)]
pub struct ComparedHarness {
    /// Under `--models`, the model as it was given.
    pub harness: String,
    /// Under `--models`, its full name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(flatten)]
    pub scores: ScoreSummary,
    #[serde(flatten)]
    pub breakdown: ScoreBreakdown,
    /// Null for the first.
    pub against_first: Option<PairedResult>,
    #[serde(flatten)]
    pub cost: RequestCost,
    pub results: PathBuf,
    #[serde(skip)]
    pub by_task: TaskResults,
}

/// What a task takes, as whoever serves it would ask.
#[derive(Serialize)]
pub struct RequestCost {
    /// `None` where a price is unknown.
    pub dollars_per_1000: Option<f64>,
    pub median_seconds: Option<f64>,
    pub p95_seconds: Option<f64>,
}

impl RequestCost {
    pub fn of(results: &TaskResults) -> Self {
        Self {
            dollars_per_1000: results.metrics().as_ref().and_then(Metrics::dollars_per_1000),
            median_seconds: results.seconds_at(0.5),
            p95_seconds: results.seconds_at(0.95),
        }
    }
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

/// With `models`, one harness runs on each of those: by default the app or the first seed.
pub async fn compare(
    context: &AppContext,
    harnesses: &[String],
    models: &[String],
    split: Split,
    repeats: Option<NonZeroU8>,
    options: &EvalOptions,
) -> Result<Comparison> {
    let session = match (harnesses.len(), models) {
        (2.., []) => EvalSession::of_names(harnesses, repeats, options, context).await?,
        (0 | 1, [_, ..]) => on_each_model(harnesses, models, repeats, options, context).await?,
        _ => {
            return Err(Error::Input(
                "name two harnesses or more; or name one at most, and pass --models".into(),
            ));
        }
    };
    let test_looks = session.look_at(split)?;
    let all = session.score(split, usize::MAX).await?;
    let shared =
        |ours: &TaskResults| all.iter().fold(ours.clone(), |ours, theirs| ours.also_in(theirs));
    let all: Vec<_> = all.iter().map(shared).collect();
    let model = |key: &String| Some(session.evaluator.menu.other(key)?.spec().name.clone());
    let entry = |(place, harness): (usize, &NamedHarness)| ComparedHarness {
        harness: harness.name.clone(),
        model: harness.model.as_ref().and_then(model),
        cost: RequestCost::of(&all[place]),
        by_task: all[place].clone(),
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
        harnesses: session.harnesses.iter().enumerate().map(entry).collect(),
        test_looks,
        caveats: session.caveats(split, &all),
        spent: session.evaluator.meter.ledger.spent(),
        conditions: Vec::new(),
    })
}

/// One model alone is compared with the fixed one.
async fn on_each_model(
    harness: &[String],
    models: &[String],
    repeats: Option<NonZeroU8>,
    options: &EvalOptions,
    context: &AppContext,
) -> Result<EvalSession> {
    let source = locate_domain(context, options.domain.as_deref())?;
    let mut domain = Domain::repeated(&context.project, &source, repeats)?;
    let code = find_harnesses(&context.project, harness, &domain)?.swap_remove(0).code;
    let first = (models.len() == 1).then(|| DEFAULT_MODEL_KEY.to_owned());
    let names =
        Vec::from_iter(first.into_iter().chain(models.iter().map(|it| it.trim().to_owned())));
    let mut options = options.clone();
    domain.config.add_to_menu(&names, options.models.fixed.take().as_deref())?;
    let entry = |name: String| NamedHarness { model: Some(name.clone()), name, code: code.clone() };
    EvalSession::open(domain, names.into_iter().map(entry).collect(), &options, context).await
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
