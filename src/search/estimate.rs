//! Guesses at what a search will cost, for use before it has measured anything.

use crate::config::ModelRoles;
use crate::domain::Domain;
use crate::model::{BYTES_PER_TOKEN, ModelSpec};
use crate::stats::mean;
use crate::types::{JUDGE_DOLLARS, Manifest, Metrics, Split};

/// Guesses, in tokens read and written, for use before anything is measured.
const PROPOSAL: (f64, f64) = (150_000.0, 6_000.0);
const REVIEW: (f64, f64) = (20_000.0, 1_000.0);
const TASK_BESIDE_INPUT: (f64, f64) = (200.0, 30.0);

/// In dollars, with its judging.
pub fn cost_of_a_task(metrics: &Metrics) -> f64 {
    metrics.dollars.unwrap_or(0.0) + metrics.get(JUDGE_DOLLARS).unwrap_or(0.0)
}

/// A guess at what the agents cost for one candidate, in dollars.
pub fn cost_of_a_proposal(roles: &ModelRoles) -> f64 {
    cost(&roles.proposer, PROPOSAL) + cost(&roles.reviewer, REVIEW)
}

fn cost(spec: &Option<ModelSpec>, (input, output): (f64, f64)) -> f64 {
    let price = spec.as_ref().and_then(|spec| spec.price.as_ref());
    price.map_or(0.0, |price| (input * price.input + output * price.output) / 1e6)
}

/// A warning, if the budget looks too small for a search.
pub fn too_small(manifest: &Manifest, roles: &ModelRoles, domain: &Domain) -> Option<String> {
    let budget = manifest.budget?;
    let size = |split| domain.tasks.of(split).len() as f64;
    let bytes =
        domain.tasks.of(Split::Search).iter().map(|task| task.input.to_string().len() as f64);
    let input = mean(bytes)? / BYTES_PER_TOKEN as f64;
    let task = cost(&roles.fixed, (input + TASK_BESIDE_INPUT.0, TASK_BESIDE_INPUT.1));
    let gates = task * (size(Split::Search) + size(Split::Validation));
    let fixed = gates * manifest.seeds.len() as f64 + 2.0 * task * size(Split::Test);
    let proposal = cost_of_a_proposal(roles) + gates;
    let planned = manifest.options.iterations.saturating_mul(manifest.options.candidates) as f64;
    (proposal > 0.0 && planned > 0.0 && budget < fixed + 2.0 * proposal).then(|| {
        format!(
            "the budget of ${budget} may cover one proposal at most: at a guess, the seeds and the \
             test cost ${fixed:.4}, and each proposal ${proposal:.4}. Raise --budget for a real search"
        )
    })
}
