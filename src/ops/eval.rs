//! `eval`: one harness on one split, outside any run.

use std::collections::BTreeMap;
use std::num::NonZeroU8;
use std::path::PathBuf;

use serde::Serialize;

use super::ci::BuildCondition;
use super::session::{EvalOptions, EvalSession};
use crate::error::Result;
use crate::runtime::AppContext;
use crate::types::{Measurement, Metrics, Spending, Split, TaskResults};

#[derive(Serialize)]
pub struct EvalReport {
    pub harness: String,
    pub split: Split,
    /// Absent if the budget ended first.
    #[serde(flatten)]
    pub metrics: Option<Metrics>,
    pub measures: BTreeMap<String, Measurement>,
    pub complete: bool,
    pub first_failure: Option<String>,
    /// The folder of its scores and traces.
    pub results: PathBuf,
    pub test_looks: Option<usize>,
    pub caveats: Vec<String>,
    pub spent: Spending,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<BuildCondition>,
    #[serde(skip)]
    pub by_task: TaskResults,
}

/// With no `harness`, of the app or the first seed.
pub async fn evaluate(
    context: &AppContext,
    harness: Option<String>,
    split: Split,
    repeats: Option<NonZeroU8>,
    options: &EvalOptions,
) -> Result<EvalReport> {
    let session = EvalSession::of_names(harness.as_slice(), repeats, options, context).await?;
    let test_looks = session.look_at(split)?;
    let results = session.score(split, usize::MAX).await?.pop().unwrap_or_default();
    let complete = results.tasks().len() == session.evaluator.domain.tasks.of(split).len();
    Ok(EvalReport {
        harness: session.harnesses[0].name.clone(),
        split,
        metrics: results.metrics().filter(|_| complete),
        measures: if complete { results.measures() } else { BTreeMap::new() },
        complete,
        first_failure: results
            .tasks()
            .iter()
            .find_map(|task| Some(task.failure.as_ref()?.to_string())),
        results: session.path().to_owned(),
        test_looks,
        caveats: session.caveats(split, std::slice::from_ref(&results)),
        spent: session.evaluator.meter.ledger.spent(),
        conditions: Vec::new(),
        by_task: results,
    })
}
