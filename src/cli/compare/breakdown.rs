//! Renders where a harness's score and spending come from: by kind of task, and by its own roles.

use super::cell;
use crate::cli::output::table;
use crate::ops::{ComparedHarness, ScoreSummary};
use crate::types::COST_NAMES;

/// Each part that any harness has.
pub fn render(entries: &[ComparedHarness], columns: &[&str], runs: usize) -> Vec<String> {
    let (mut kinds, mut roles, mut claims) = (Vec::new(), Vec::new(), Vec::new());
    for ComparedHarness { harness, breakdown, .. } in entries {
        for (kind, scores) in &breakdown.by_kind {
            let runs = scores.metrics.as_ref().map_or(0, |metrics| metrics.tasks);
            let names = vec![kind.clone(), harness.clone(), runs.to_string()];
            kinds.push([names, scores.cells(columns)].concat());
        }
        for (role, usage) in &breakdown.by_role {
            let costs = COST_NAMES.into_iter().zip([
                Some(usage.tokens),
                usage.dollars,
                Some(usage.seconds),
            ]);
            let names = [harness.clone(), role.clone(), format!("{:.1}", usage.calls)];
            roles.push(
                names.into_iter().chain(costs.map(|(name, value)| cell(name, value))).collect(),
            );
        }
        claims.extend(breakdown.false_done.map(|count| format!("{harness} {count} of {runs}")));
    }
    kinds.sort_by(|one, other| one[0].cmp(&other[0]));
    let mut parts = Vec::new();
    if !claims.is_empty() {
        parts.push(format!("\nSaid \"done\" while the tests failed: {}.", claims.join(", ")));
    }
    if !kinds.is_empty() {
        let header = [&["kind", "harness", "runs"], &*ScoreSummary::header(columns)].concat();
        parts.push(format!("\n{}", table(&header, 2, kinds)));
    }
    if !roles.is_empty() {
        let header = [&["harness", "role", "calls"][..], &COST_NAMES].concat();
        parts.push(format!("\n{}", table(&header, 2, roles)));
    }
    parts
}
