//! Runs a harness on tasks, in a sandbox, and scores it outside.
//!
//! A [`Bench`] holds what all evaluations share. An `evaluation` keeps a
//! sandbox going until each task has a result, a `session` is one sandbox's
//! stream of messages, and an `attempt` is one task within it. A task with an
//! environment also gets a container from the `workshop`.

mod attempt;
mod call;
mod contention;
mod evaluation;
mod grade;
mod packages;
mod protocol;
mod session;
mod solve;
mod trace;
mod workshop;

use std::collections::HashMap;

use serde_json::Value;

pub use self::call::REPLY_TOKENS;
pub use self::contention::Contention;
use self::evaluation::Evaluation;
pub use self::packages::Packages;
pub use self::workshop::{Proof, Workshop};
use crate::domain::{Domain, KnownGood, Task};
use crate::error::Result;
use crate::model::{Cache, Meter, Model};
use crate::sandbox::Sandbox;
use crate::store::{Code, Journal, Results, ResultsFolder, Split, Stage, TaskResult, files};

pub struct Bench {
    pub domain: Domain,
    pub sandbox: Sandbox,
    /// For tasks with an environment.
    pub workshop: Option<Workshop>,
    /// `None` for a domain whose harnesses call no model.
    pub model: Option<Model>,
    /// Those of `[evaluator.judge]`.
    pub judges: Vec<Model>,
    pub packages: Packages,
    pub cache: Cache,
    pub meter: Meter,
    pub contention: Contention,
}

/// One harness on one set of tasks.
#[derive(Clone)]
pub struct Job<'a> {
    /// What events call the harness.
    pub subject: String,
    pub code: &'a Code,
    pub stage: Stage,
    pub split: Split,
    pub tasks: &'a [Task],
    pub folder: ResultsFolder,
    /// `None` runs the tasks only to see whether they fail.
    pub scoring: Option<Scoring>,
}

pub type Pace<'a> = &'a dyn Fn() -> Result<usize>;

/// What the seeds have shown of the evaluator.
#[derive(Debug, Clone)]
pub struct Scoring {
    failure_score: f64,
    known_good: Option<KnownGood>,
    /// What it has scored before on the tasks at hand, by their ids.
    scored_answers: HashMap<String, Value>,
}

impl Scoring {
    pub fn from_seeds(domain: &Domain, seeds: &[Results]) -> Self {
        let mut scored =
            seeds.iter().flat_map(Results::tasks).filter(|result| result.failure.is_none());
        let failure_score =
            domain.evaluator.failure_score(scored.clone().map(|result| result.score));
        let known_good = scored.next().cloned().map(
            |TaskResult { id, group, input, expected, answer, .. }| KnownGood {
                task: Task { id, group, input, expected, round: 0, environment: None },
                answer,
            },
        );
        Self { failure_score, known_good, scored_answers: HashMap::new() }
    }

    /// `results` are of the split that is about to be scored.
    pub fn knowing(self, results: &[Results]) -> Self {
        let scored = results.iter().flat_map(Results::tasks).filter(|it| it.failure.is_none());
        Self {
            scored_answers: scored.map(|it| (it.id.clone(), it.answer.clone())).collect(),
            ..self
        }
    }
}

impl Bench {
    /// Removes the containers that are left of this bench's work.
    pub async fn sweep(&self) -> Result<()> {
        self.sweep_after(self.sandbox.owner()).await
    }

    pub async fn sweep_after(&self, owner: &str) -> Result<()> {
        if let Some(workshop) = &self.workshop {
            workshop.environments.sweep(owner).await?;
        }
        self.sandbox.sweep(owner).await.map(drop)
    }

    /// Runs the tasks that the job's folder has no result for. If it stops
    /// early, every task that finished is kept there.
    pub async fn evaluate(&self, job: Job<'_>) -> Result<Results> {
        let all = job.tasks.len();
        self.evaluate_paced(job, &|| Ok(all)).await
    }

    /// The same, for only as many of the leading tasks as `pace` wants. It is
    /// asked again whenever those are done, and all run in one sandbox.
    pub async fn evaluate_paced(&self, job: Job<'_>, pace: Pace<'_>) -> Result<Results> {
        if let Some(scoring) = &job.scoring {
            rescore_failures(&job.folder, scoring.failure_score)?;
        }
        let (journal, done) = Journal::<TaskResult>::open(&job.folder.scores_path())?;
        let done = done.into_iter().map(|result| result.id).collect();
        let evaluation = Evaluation::new(self, &job, pace, journal, done);
        // A job with no tasks still loads the harness.
        if evaluation.enlist(pace()?) || job.tasks.is_empty() {
            Box::pin(evaluation.run()).await?;
        }
        job.folder.results()
    }
}

impl Job<'_> {
    /// What `learn` gets. A harness that is scored on train examples must not have seen them.
    fn examples(&self, domain: &Domain) -> Vec<Value> {
        let withholds =
            self.split == Split::Train && self.scoring.is_some() && self.stage != Stage::Eval;
        let is_given = |example: &&Task| {
            !withholds || self.tasks.iter().all(|task| task.group != example.group)
        };
        domain.tasks.of(Split::Train).iter().filter(is_given).map(Task::example).collect()
    }
}

/// A seed can fail on a task before the seeds' worst score is known.
fn rescore_failures(folder: &ResultsFolder, score: f64) -> Result<()> {
    let mut results = Journal::<TaskResult>::read(&folder.scores_path())?;
    let stale =
        results.iter_mut().filter(|result| result.failure.is_some() && result.score != score);
    match stale.map(|result| result.score = score).count() {
        0 => Ok(()),
        _ => files::write_lines(&folder.scores_path(), results),
    }
}
