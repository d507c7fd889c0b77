//! The control: the seed with majority voting, at what the winner costs. Sampling alone often matches a search.

use crate::error::{Error, Result};
use crate::evaluate::EvalJob;
use crate::search::CandidateRunner;
use crate::store::FileTree;
use crate::types::{Candidate, ControlPlan, Split, Stage, TaskResults};

/// Fewer make no majority.
const MIN_VOTES: usize = 3;

/// Scores it on the test tasks, which the winner and the baseline have run.
pub async fn score(
    runner: CandidateRunner<'_>,
    winner: &Candidate,
    baseline: &Candidate,
) -> Result<()> {
    let CandidateRunner { record, evaluator } = runner;
    let (domain, seeds) = (&evaluator.domain, record.results(baseline, Split::Test)?);
    let mut code = record.run.code(baseline)?;
    if domain.config.app.is_some()
        || code.get(FileTree::ENTRY).is_none()
        || domain.has_environments()
    {
        record.meter.events.warn(
            "there is no control: votes need a seed's `Harness`, and answers that are values",
        );
        return Ok(());
    }
    let measure = if record.manifest.weighs("dollars") { "dollars" } else { "tokens" };
    let cost = |results: &TaskResults| {
        results.metrics().and_then(|metrics| metrics.get(measure)).filter(|cost| *cost > 0.0)
    };
    let ratio = cost(&record.results(winner, Split::Test)?)
        .zip(cost(&seeds))
        .map_or(1.0, |(ours, seeds)| ours / seeds);
    // One task's limits cover all of its votes.
    let limits = &domain.config.limits;
    let allowed = seeds.tasks().iter().map(|task| {
        (limits.calls_per_task / task.usage.calls.max(1))
            .min(limits.tokens_per_task / task.usage.tokens.max(1))
    });
    let wanted = if ratio > 1.0 { MIN_VOTES.max(ratio.ceil() as usize) } else { 1 };
    let votes = allowed.fold(wanted, |votes, most| votes.min(most as usize)).max(1);
    let plan = ControlPlan { seed: baseline.candidate_id, winner: winner.candidate_id, votes };
    record.run.save_control(&plan)?;

    code = code.renamed(FileTree::ENTRY, "control_seed.py");
    code.insert(FileTree::ENTRY, include_str!("majority_vote.py"));
    code.insert("control_votes.txt", votes.to_string());
    let job = EvalJob {
        subject: "the control".to_owned(),
        code: &code,
        stage: Stage::Test,
        split: Split::Test,
        tasks: &domain.tasks.shuffled(Split::Test),
        folder: record.run.control_folder(&plan),
        scoring: Some(runner.seed_evidence(Split::Test)?),
    };
    match evaluator.evaluate(job).await {
        Err(spent @ Error::Spent(_)) => {
            record.meter.events.warn(format!("the control is not tested in full, because {spent}"));
            Ok(())
        }
        other => other.map(drop),
    }
}
