//! Iteration 0: the harnesses that the user gave.

use super::estimate::cost_of_a_task;
use super::gate2::Gate2;
use super::race::RaceGates;
use super::record::RunRecord;
use super::runner::CandidateRunner;
use super::start::StartingPoint;
use super::strategy::BATCH;
use crate::dataset::Task;
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::results::unusable_replies;
use crate::store::Run;
use crate::store::files::{self, Durability};
use crate::text;
use crate::types::{Candidate, CandidateId, Manifest, Outcome, RacePlan, Split, Stage};

/// In a race, what the seeds run before the first proposers read their traces.
const FIRST_TASKS: usize = 2 * BATCH;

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

/// Takes each seed through both gates. There is nothing to propose, check or review. If the first
/// few tasks show that the caps call for a race, the seeds run no more than those, and race each other.
pub async fn score_seeds(
    runner: CandidateRunner<'_>,
    gate2: &Gate2<'_>,
    race: Option<RaceGates<'_>>,
) -> Result<()> {
    let record = runner.record;
    let history = record.history();
    let unscored: Vec<_> = history.seeds().filter(|seed| !seed.is_settled()).collect();
    let mut first_tasks = runner.evaluator.domain.tasks.shuffled(Split::Search);
    first_tasks.truncate(FIRST_TASKS);
    let first_ids = Vec::from_iter(first_tasks.into_iter().map(|task| task.id));
    let first_results = || {
        let results = record.results(history.get(CandidateId::FIRST_SEED)?, Split::Search)?;
        Result::<_>::Ok(results.on(first_ids.iter().map(String::as_str)).metrics())
    };
    let pace = || {
        let cost = first_results()?.as_ref().map_or(0.0, cost_of_a_task);
        Result::<_>::Ok(race.and_then(|race| race.budget.means_at_start(cost).race_if_better()))
    };
    // A task's cost decides only under a budget, and is not known before any has run.
    let quota = || {
        let is_unknown = race.is_some()
            && record.manifest.budget.is_some()
            && first_results()?.is_none_or(|it| it.tasks < first_ids.len());
        Ok(if record.is_race() || is_unknown || pace()?.is_some() {
            FIRST_TASKS
        } else {
            usize::MAX
        })
    };
    let folder = |seed| record.run.results_folder(seed, Split::Search);
    for seed in &unscored {
        runner.score_some(seed, Stage::Gate1, &folder(seed), &quota).await?;
        if let Some(failure) = folder(seed).setup()?.failure {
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
        let tasks = &runner.evaluator.domain.tasks.shuffled(Split::Search);
        let results = runner.score_on(seed, Stage::Gate1, tasks, &quota).await?;
        let is_partial = results.tasks().len() < tasks.len() || pace()?.is_some();
        if let Some(rating) =
            results.metrics().filter(|_| is_partial && seed.candidate_id == CandidateId::FIRST_SEED)
        {
            record.save_rating(seed.candidate_id, rating)?;
        }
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
    for seed in history.seeds().filter(|seed| seed.is(Outcome::Scored)) {
        match race.filter(|_| record.is_race()) {
            None => gate2.verify(seed.candidate_id).await?,
            Some(_) if seed.candidate_id == CandidateId::FIRST_SEED => {
                record.settle(seed.clone(), Outcome::Verified, None)?
            }
            Some(race) => {
                let price = pace()?.map_or(0.0, |pace| pace.price);
                let plan =
                    RacePlan { screen: first_ids.clone(), read: Vec::new(), price, held_back: 0 };
                race.race(seed.clone(), &plan).await?;
            }
        }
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
