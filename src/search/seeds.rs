//! Iteration 0: the harnesses that the user gave.

use super::gate2::Gate2;
use super::record::RunRecord;
use super::runner::CandidateRunner;
use super::start::StartingPoint;
use crate::dataset::Task;
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::results::unusable_replies;
use crate::store::Run;
use crate::store::files::{self, Durability};
use crate::text;
use crate::types::{Candidate, CandidateId, Manifest, Outcome, Split, Stage};

pub fn fill_new_run(
    run: &Run,
    manifest: &Manifest,
    domain: &Domain,
    start: &StartingPoint,
) -> Result<()> {
    let history = run.history_path();
    files::write(&history.join("README.md"), include_str!("prompts/history.md"))?;
    let examples = domain.tasks.of(Split::Train).iter().map(Task::example);
    files::write_lines(&history.join("train.jsonl"), examples)?;
    domain.resources.write(&history.join("resources"), Durability::PowerCut)?;
    if let Some((name, files)) = &start.history {
        files.write(&history.join("earlier").join(name), Durability::Kill)?;
    }
    for (number, (origin, code)) in start.seeds.iter().enumerate() {
        let seed = Candidate::seed(CandidateId(number), origin, code.hash());
        code.write(&run.harness_path(&seed), Durability::PowerCut)?;
        files::write(&run.candidate_path(&seed).join("proposal.md"), &seed.proposal)?;
        run.save_candidate(&seed)?;
    }
    run.save_manifest(manifest)
}

/// Takes each seed through both gates. There is nothing to propose, check or review.
pub async fn score_seeds(runner: CandidateRunner<'_>, gate2: &Gate2<'_>) -> Result<()> {
    let record = runner.record;
    let history = record.history();
    let unscored: Vec<_> = history.seeds().filter(|seed| !seed.is_settled()).collect();
    for seed in &unscored {
        runner.score(seed, Stage::Gate1).await?;
        if let Some(failure) = record.run.results_folder(seed, Split::Search).setup()?.failure {
            let origin = seed.seed_origin();
            return discard_run(
                record,
                format!(
                    "the seed {origin} does not load; mend it and start again:
{failure}"
                ),
            );
        }
    }
    // What a failed task scores is known only now that every seed has run.
    for seed in unscored {
        let results = runner.score(seed, Stage::Gate1).await?;
        let seed = record.with_results(seed.clone(), &results)?;
        let mut failures = results.tasks().iter().filter_map(|task| task.failure.as_ref());
        if let Some(first) = failures.next() {
            record.meter.events.warn(format!(
                "{} failed on {}. The first failure: {first}",
                seed.candidate_id,
                text::count(failures.count() + 1, "search task"),
            ));
        }
        discard_if_objective_is_unknown(record, &seed)?;
        record.settle(seed, Outcome::Scored, None)?;
    }
    let history = record.history();
    let reasons = history.seeds().map(|seed| unusable_replies(seed.search.as_ref()?));
    if let Some(why) = reasons.collect::<Option<Vec<_>>>().and_then(|mut reasons| reasons.pop()) {
        return Err(Error::Input(format!(
            "the seed's score says nothing: {why}. Then start a new run"
        )));
    }
    for seed in history.seeds() {
        gate2.verify(seed.candidate_id).await?;
    }
    record.publish()
}

/// A misspelt objective would tie every candidate, silently.
fn discard_if_objective_is_unknown(record: &RunRecord, seed: &Candidate) -> Result<()> {
    let Some(metrics) = seed.search.as_ref().filter(|metrics| metrics.failures < metrics.tasks)
    else {
        return Ok(());
    };
    let bounded = record.manifest.constraints.iter().map(|constraint| &constraint.figure);
    let mut names = record.manifest.objectives.keys().chain(bounded);
    let Some(name) = names.find(|name| metrics.get(name).is_none()) else {
        return Ok(());
    };
    discard_run(
        record,
        match name.as_str() {
            "dollars" => "the figure `dollars` needs the fixed model's price; pass --price".into(),
            _ => format!(
                "`{name}` is not score, tokens, dollars, seconds or a metric that \
                 the evaluator returned; mend [objectives] or `constraints`"
            ),
        },
    )
}

/// The run holds its own copy of what is wrong, so it could never go on.
fn discard_run(record: &RunRecord, why: String) -> Result<()> {
    files::remove_folder(record.run.path())?;
    Err(Error::Input(why))
}
