//! Runs a harness on tasks, in a sandbox, and has its answers scored outside.
//!
//! An [`Evaluator`] holds what all evaluations share, and an [`EvalJob`] is one harness on one set of
//! tasks. An `evaluation` keeps sandboxes going until each task of a job has a result. A `session` is
//! one sandbox, whose messages go over a `link`, and an `attempt` is one task within it. Its `calls` go
//! to the models on the `menu`, and its other connections to `services`. A *trace* is all that happened in an attempt,
//! and its `trajectory` is that for a reader.

mod attachments;
mod attempt;
mod builder;
mod call;
mod calls;
mod direct;
mod evaluation;
mod link;
mod menu;
mod protocol;
mod services;
mod session;
mod solve;
mod trace;
pub mod trajectory;
mod workspace;

use std::collections::HashSet;

use serde_json::{Value, json};

pub use self::builder::EvaluatorBuilder;
pub use self::call::REPLY_TOKENS;
pub use self::direct::DirectCalls;
use self::evaluation::Evaluation;
use self::menu::ModelMenu;
pub use self::workspace::FinishedWork;
use crate::containers::TaskContainers;
use crate::dataset::Task;
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::model::{CallError, CallOrigin, CostMeter, Model, ModelRequest, ReplyCache};
use crate::runtime::ContentionGuard;
use crate::sandbox::{PythonPackages, Sandbox};
use crate::scoring::{ScorerControls, ScoringCase, ScoringServices};
use crate::store::{AttachmentStore, FileTree, Journal, ResultsFolder, files};
use crate::types::{Attachment, Graded, SandboxKind, Split, Stage, TaskResult, TaskResults};

pub struct Evaluator {
    pub domain: Domain,
    pub sandbox: Sandbox,
    /// For tasks with an environment.
    pub containers: Option<TaskContainers>,
    pub menu: ModelMenu,
    /// Those of `[evaluator.judge]`.
    pub judges: Vec<Model>,
    pub packages: PythonPackages,
    pub cache: ReplyCache,
    pub meter: CostMeter,
    pub contention: ContentionGuard,
    attachments: AttachmentStore,
    train_files: HashSet<Attachment>,
}

/// One harness on one set of tasks.
#[derive(Clone)]
pub struct EvalJob<'a> {
    /// What events call the harness.
    pub subject: String,
    pub code: &'a FileTree,
    pub stage: Stage,
    pub split: Split,
    pub tasks: &'a [Task],
    pub folder: ResultsFolder,
    /// `None` runs the tasks only to see whether they fail.
    pub scoring: Option<ScorerControls>,
}

/// How many of a job's leading tasks are wanted, given the results so far.
pub type TaskQuota<'a> = &'a dyn Fn() -> Result<usize>;

impl Evaluator {
    /// Removes the containers that are left of this evaluator's work.
    pub async fn sweep(&self) -> Result<()> {
        self.sweep_after(self.sandbox.owner()).await
    }

    pub async fn sweep_after(&self, owner: &str) -> Result<()> {
        if let Some(containers) = &self.containers {
            containers.environments.sweep(owner).await?;
        }
        self.sandbox.sweep(owner).await.map(drop)
    }

    /// What `ctx.chat` would return for one prompt. A refusal is an [`Error::Input`].
    pub async fn ask(
        &self,
        prompt: &str,
        max_tokens: Option<u32>,
        origin: CallOrigin<'_>,
    ) -> Result<Value> {
        let model = self.menu.pick(None, false, true).map_err(Error::Input)?;
        let asked =
            json!({"messages": [{"role": "user", "content": prompt}], "max_tokens": max_tokens});
        let usual = (model.spec().max_tokens, model.spec().temperature);
        let request =
            call::request(&asked, usual, &self.domain.config.limits).map_err(Error::Input)?;
        match self.cache.call(model, ModelRequest::Built(request.clone()), origin).await {
            Ok(reply) => Ok(call::returned(&request, &reply)),
            Err(CallError::Stop(reason)) => Err(reason),
            Err(refusal) => Err(Error::Input(refusal.to_string())),
        }
    }

    /// Scores one answer.
    pub async fn grade(&self, case: ScoringCase<'_>) -> Result<Graded> {
        let config = &self.domain.config;
        let services = ScoringServices {
            sandbox: &self.sandbox,
            packages: &self.packages,
            containers: self.containers.as_ref(),
            contention: &self.contention,
            judges: &self.judges,
            cache: &self.cache,
            tasks: &self.domain.tasks,
            timeout: config.evaluator.timeout.unwrap_or(config.sandbox.task_timeout),
        };
        self.domain.scorer.grade(case, &services).await
    }

    /// Runs the tasks that the job's folder has no result for. If it stops
    /// early, every task that finished is kept there.
    pub async fn evaluate(&self, job: EvalJob<'_>) -> Result<TaskResults> {
        self.evaluate_on(job, None).await
    }

    /// The same, with this model answering in place of every language model.
    pub async fn evaluate_on(
        &self,
        job: EvalJob<'_>,
        model: Option<&Model>,
    ) -> Result<TaskResults> {
        let all = job.tasks.len();
        self.run(job, &|| Ok(all), model).await
    }

    /// For only as many of the leading tasks as `pace` wants. It is asked again whenever those are
    /// done, and all run in one sandbox.
    pub async fn evaluate_paced(
        &self,
        job: EvalJob<'_>,
        pace: TaskQuota<'_>,
    ) -> Result<TaskResults> {
        self.run(job, pace, None).await
    }

    /// Whether a sandbox has a loopback of its own.
    fn is_isolated(&self) -> bool {
        self.sandbox.description().kind != SandboxKind::None
    }

    #[tracing::instrument(name = "candidate", skip_all, fields(id = job.subject, stage = %job.stage))]
    async fn run(
        &self,
        job: EvalJob<'_>,
        pace: TaskQuota<'_>,
        only_model: Option<&Model>,
    ) -> Result<TaskResults> {
        if let Some(scoring) = &job.scoring {
            rescore_failures(&job.folder, scoring.failure_score)?;
        }
        let (journal, done) = Journal::<TaskResult>::open(&job.folder.scores_path())?;
        let done = done.into_iter().map(|result| result.id).collect();
        let evaluation = Evaluation::new(self, &job, pace, only_model, journal, done);
        // A job with no tasks still loads the harness.
        if evaluation.enlist(pace()?) || job.tasks.is_empty() {
            Box::pin(evaluation.run()).await?;
        }
        job.folder.results()
    }
}

impl EvalJob<'_> {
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
