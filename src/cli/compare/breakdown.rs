//! Where a harness's score and spending come from: by kind of task, and by its own roles.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{COSTS, Entry, Scores, cell};
use crate::cli::output::table;
use crate::store::{FALSE_DONE, Results, Usage};

#[derive(Serialize)]
pub struct Breakdown {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    by_kind: BTreeMap<String, Scores>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    by_role: BTreeMap<String, Share>,
    /// Under hidden tests, the task runs in which it said that it was done and they failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    false_done: Option<usize>,
}

/// Means per task run.
#[derive(Serialize)]
struct Share {
    calls: f64,
    tokens: f64,
    dollars: Option<f64>,
    seconds: f64,
}

impl Breakdown {
    pub fn of(results: &Results) -> Self {
        let (tasks, runs) = (results.tasks(), results.tasks().len() as f64);
        let of_kind = |kind: &String| {
            let those = tasks.iter().filter(|task| task.kind.as_ref() == Some(kind));
            (kind.clone(), Scores::of(&Results::new(those.cloned().collect())))
        };
        let kinds: BTreeSet<_> = tasks.iter().filter_map(|task| task.kind.as_ref()).collect();
        let mut totals = BTreeMap::<_, Usage>::new();
        for (role, usage) in tasks.iter().flat_map(|task| &task.roles) {
            *totals.entry(role.clone()).or_default() += *usage;
        }
        let share = |total: Usage| Share {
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

/// Each part that any harness has.
pub fn render(entries: &[Entry], columns: &[&str], runs: usize) -> Vec<String> {
    let (mut kinds, mut roles, mut claims) = (Vec::new(), Vec::new(), Vec::new());
    for Entry { harness, breakdown, .. } in entries {
        for (kind, scores) in &breakdown.by_kind {
            let runs = scores.figures.as_ref().map_or(0, |figures| figures.tasks);
            let names = vec![kind.clone(), harness.clone(), runs.to_string()];
            kinds.push([names, scores.cells(columns)].concat());
        }
        for (role, it) in &breakdown.by_role {
            let costs = COSTS.into_iter().zip([Some(it.tokens), it.dollars, Some(it.seconds)]);
            let names = [harness.clone(), role.clone(), format!("{:.1}", it.calls)];
            roles.push(names.into_iter().chain(costs.map(|(name, it)| cell(name, it))).collect());
        }
        claims.extend(breakdown.false_done.map(|count| format!("{harness} {count} of {runs}")));
    }
    kinds.sort_by(|one, other| one[0].cmp(&other[0]));
    let mut parts = Vec::new();
    if !claims.is_empty() {
        parts.push(format!("\nSaid \"done\" while the tests failed: {}.", claims.join(", ")));
    }
    if !kinds.is_empty() {
        let header = [&["kind", "harness", "runs"], &*Scores::header(columns)].concat();
        parts.push(format!("\n{}", table(&header, 2, kinds)));
    }
    if !roles.is_empty() {
        let header = [&["harness", "role", "calls"][..], &COSTS].concat();
        parts.push(format!("\n{}", table(&header, 2, roles)));
    }
    parts
}
