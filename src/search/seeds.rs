//! Iteration 0: the harnesses that the user gave.

use super::estimate::cost_of_a_task;
use super::gate2::Gate2;
use super::race::RaceGates;
use super::record::RunRecord;
use super::runner::CandidateRunner;
use super::start::StartingPoint;
use super::strategy::{BATCH, RacePace};
use crate::dataset::Task;
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::results::{TASKS_TO_GIVE_UP, unusable_replies};
use crate::store::files::{self, Durability};
use crate::store::{Run, StoredCode};
use crate::text;
use crate::types::{Candidate, CandidateId, Manifest, Metrics, Outcome, RacePlan, Split, Stage};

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
    if let Some(app) = domain.app_files()? {
        app.files.write(&history.join(StoredCode::APP), Durability::PowerCut)?;
    }
    for (number, (origin, code)) in start.seeds.iter().enumerate() {
        let seed = Candidate::seed(CandidateId(number), origin, code.hash());
        run.stored_code(&seed).save(code)?;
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
    let tasks = runner.evaluator.domain.tasks.shuffled(Split::Search);
    let (record, seeds) = (runner.record, SeedScoring { runner, race, tasks });
    let history = record.history();
    let unscored: Vec<_> = history.seeds().filter(|seed| !seed.is_settled()).collect();
    for seed in &unscored {
        seeds.run(seed).await?;
    }
    // What a failed task scores is known only now that every seed has run.
    for seed in unscored {
        seeds.settle(seed).await?;
    }
    let history = record.history();
    let is_app = record.manifest.app.is_some();
    let reasons = history.seeds().map(|seed| unusable_replies(seed.search.as_ref()?, is_app));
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
                let price = seeds.pace()?.map_or(0.0, |pace| pace.price);
                let screen = seeds.first_ids().map(str::to_owned).collect();
                let plan = RacePlan { screen, read: Vec::new(), price, held_back: 0 };
                race.race(seed.clone(), &plan).await?;
            }
        }
    }
    record.publish()
}

/// Gate 1, for seeds.
struct SeedScoring<'a> {
    runner: CandidateRunner<'a>,
    race: Option<RaceGates<'a>>,
    /// The search tasks, in the order that they run.
    tasks: Vec<Task>,
}

impl SeedScoring<'_> {
    async fn run(&self, seed: &Candidate) -> Result<()> {
        let record = self.runner.record;
        let folder = record.run.results_folder(seed, Split::Search);
        self.runner.score_some(seed, Stage::Gate1, &folder, &|| self.quota()).await?;
        let Some(failure) = folder.setup()?.failure else { return Ok(()) };
        let origin = seed.seed_origin();
        let why = format!("the seed {origin} does not load; fix it and start again:\n{failure}");
        discard_run(record, why)
    }

    async fn settle(&self, seed: &Candidate) -> Result<()> {
        let record = self.runner.record;
        let results =
            self.runner.score_on(seed, Stage::Gate1, &self.tasks, &|| self.quota()).await?;
        let is_partial = results.tasks().len() < self.tasks.len() || self.pace()?.is_some();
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
        record.settle(seed, Outcome::Scored, None)
    }

    /// How many of the tasks each seed is to run, by what is known so far.
    fn quota(&self) -> Result<usize> {
        let (record, first) = (self.runner.record, self.first_metrics()?);
        // A task's cost decides only under a budget, and is not known before any has run.
        let is_unknown = self.race.is_some()
            && record.manifest.budget.is_some()
            && first.as_ref().is_none_or(|it| it.tasks < self.first_ids().count());
        let first = first.filter(|it| it.tasks >= FIRST_TASKS);
        Ok(match first.and_then(|it| unusable_replies(&it, record.manifest.app.is_some())) {
            _ if !record.is_race() && !is_unknown && self.pace()?.is_none() => usize::MAX,
            Some(_) => TASKS_TO_GIVE_UP,
            None => FIRST_TASKS,
        })
    }

    fn pace(&self) -> Result<Option<RacePace>> {
        let cost = self.first_metrics()?.as_ref().map_or(0.0, cost_of_a_task);
        Ok(self.race.and_then(|race| race.budget.means_at_start(cost).race_if_better()))
    }

    /// Of the first seed, on the first tasks.
    fn first_metrics(&self) -> Result<Option<Metrics>> {
        let record = self.runner.record;
        let results = record.results(&record.candidate(CandidateId::FIRST_SEED)?, Split::Search)?;
        Ok(results.on(self.first_ids()).metrics())
    }

    fn first_ids(&self) -> impl Iterator<Item = &str> {
        self.tasks.iter().take(FIRST_TASKS).map(|task| task.id.as_str())
    }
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
                 the evaluator returned; fix [objectives] or `constraints`"
            ),
        },
    )
}

/// The run holds its own copy of what is wrong, so it could never go on.
fn discard_run(record: &RunRecord, why: String) -> Result<()> {
    files::remove_folder(record.run.path())?;
    Err(Error::Input(why))
}
