//! Guesses at what a search will cost, for use before it has measured anything.

use std::collections::BTreeMap;

use super::strategy::{FINISH_TASKS, SearchMeans};
use crate::config::ModelRoles;
use crate::domain::Domain;
use crate::model::{BYTES_PER_TOKEN, ModelSpec};
use crate::stats::mean;
use crate::types::{JUDGE_DOLLARS, Manifest, Metrics, ProposerKind, RunOptions, Split};

/// Guesses, in tokens read and written, for use before anything is measured.
const PROPOSAL: (f64, f64) = (150_000.0, 6_000.0);
const REWRITE: (f64, f64) = (12_000.0, 4_000.0);
const REVIEW: (f64, f64) = (20_000.0, 1_000.0);
const TASK_BESIDE_INPUT: (f64, f64) = (200.0, 30.0);

/// For a coding assistant, whose price we do not know.
const OUTSIDE_PROPOSAL_DOLLARS: f64 = 0.5;

/// In dollars, with its judging.
pub fn cost_of_a_task(metrics: &Metrics) -> f64 {
    metrics.dollars.unwrap_or(0.0) + metrics.get(JUDGE_DOLLARS).unwrap_or(0.0)
}

/// A guess at what the agents cost for one candidate, in dollars.
pub fn cost_of_a_proposal(roles: &ModelRoles) -> f64 {
    let tokens = if roles.kind == ProposerKind::Rewrite { REWRITE } else { PROPOSAL };
    let outside = if roles.kind.properties().is_paid { OUTSIDE_PROPOSAL_DOLLARS } else { 0.0 };
    cost(&roles.proposer, tokens) + outside + cost(&roles.reviewer, REVIEW)
}

/// What a whole search has for its proposals. `costs` are of a task run and of a proposal, in dollars.
pub fn means_of(
    options: &RunOptions,
    budget: Option<f64>,
    tasks: &BTreeMap<Split, usize>,
    costs: (f64, f64),
) -> SearchMeans {
    let (size, (task_dollars, proposal_dollars)) =
        (|split| tasks.get(&split).copied().unwrap_or(0), costs);
    let siblings = options.proposals_each_iteration();
    // The winner and the seed are compared, and then tested.
    let finish = 2.0 * size(Split::Validation).min(FINISH_TASKS) as f64;
    SearchMeans {
        task_runs: options.max_task_runs.map(|cap| cap as f64 - finish),
        dollars: budget.map(|cap| cap - task_dollars * (finish + 2.0 * size(Split::Test) as f64)),
        proposals: options.iterations.map(|iterations| iterations.saturating_mul(siblings)),
        task_dollars,
        proposal_dollars,
        siblings,
        search_tasks: size(Split::Search),
        validation_tasks: size(Split::Validation),
    }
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
    let means = means_of(
        &manifest.options,
        Some(budget),
        &manifest.tasks,
        (task, cost_of_a_proposal(roles)),
    );
    let is_short = means.race_if_better().is_none_or(|pace| pace.proposals < 2.0);
    (proposal > 0.0 && manifest.options.iterations != Some(0) && is_short && budget < fixed + 2.0 * proposal).then(|| {
        format!(
            "the budget of ${budget} may cover one proposal at most: at a guess, the seeds and the \
             test cost ${fixed:.4}, and each proposal ${proposal:.4}. Raise --budget for a real search"
        )
    })
}
