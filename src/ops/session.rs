//! Scores harnesses outside any run, for `eval`, `compare`, `check` and `answer --harness`.

use std::num::NonZeroU8;
use std::path::{Path, PathBuf};

use super::names::{find_harnesses, locate_domain};
use crate::config::Settings;
use crate::dataset::Task;
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::evaluate::{EvalJob, Evaluator, EvaluatorBuilder};
use crate::hash;
use crate::model::{CostMeter, Ledger, ReplyCache, SpendingCaps};
use crate::results::{alias_caveat, incident_caveats, service_caveats};
use crate::runtime::{AppContext, Project};
use crate::scoring::ScorerControls;
use crate::search::setup_caveats;
use crate::store::{ActivityLock, FileTree, ResultsFolder, files, looks};
use crate::types::{
    Budget, Caveat, Event, ModelChoice, RunOptions, Split, Stage, TaskResults, sentences,
};

/// Several harnesses take turns over this many blocks of tasks. So a provider's
/// slow hour falls on all alike, and a budget's end leaves tasks that all have run.
const BLOCKS: usize = 4;

pub struct NamedHarness {
    pub name: String,
    pub code: FileTree,
    /// The key under `[models]` of a model that answers in place of every language model.
    pub model: Option<String>,
}

impl NamedHarness {
    pub fn new(name: String, code: FileTree) -> Self {
        Self { name, code, model: None }
    }
}

#[derive(Clone)]
pub struct EvalOptions {
    /// As `--domain` takes it.
    pub domain: Option<String>,
    pub models: ModelChoice,
    pub budget: Budget,
    pub no_docker: bool,
    pub no_cache: bool,
}

pub struct EvalSession {
    pub evaluator: Evaluator,
    pub harnesses: Vec<NamedHarness>,
    project: Project,
    setup_caveats: Vec<Caveat>,
    folder: PathBuf,
    _activity: ActivityLock,
}

impl EvalSession {
    /// Of the harnesses that `names` stand for, or else of the first seed, with each task run `repeats` times.
    pub async fn of_names(
        names: &[String],
        repeats: Option<NonZeroU8>,
        options: &EvalOptions,
        context: &AppContext,
    ) -> Result<Self> {
        let source = locate_domain(context, options.domain.as_deref())?;
        let domain = Domain::repeated(&context.project, &source, repeats)?;
        let harnesses = find_harnesses(&context.project, names, &domain)?;
        Self::open(domain, harnesses, options, context).await
    }

    pub async fn open(
        domain: Domain,
        harnesses: Vec<NamedHarness>,
        options: &EvalOptions,
        context: &AppContext,
    ) -> Result<Self> {
        Self::open_in(None, domain, harnesses, options, context).await
    }

    /// Work that can be resumed has a `home`, which keeps its replies and its spending.
    pub async fn open_in(
        home: Option<&Path>,
        mut domain: Domain,
        harnesses: Vec<NamedHarness>,
        options: &EvalOptions,
        context: &AppContext,
    ) -> Result<Self> {
        let EvalOptions { models, budget, no_docker, no_cache, .. } = options.clone();
        let options = RunOptions { models, budget, no_docker, no_cache, ..RunOptions::default() };
        let (project, settings) =
            (&context.project, Settings::for_scoring(&domain.config, options, &context.env).await?);
        domain.weigh_dollars_if_prices_differ(&settings.models);
        let id = format!(
            "{}-{:08x}",
            jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"),
            fastrand::u32(..)
        );
        let activity = ActivityLock::acquire(project, &id)?;
        let code = harnesses.iter().map(|harness| &harness.code);
        let builder = EvaluatorBuilder::open(domain, &settings, code, &id, context).await?;
        let usual = files::state_folder(project)?.join("evals").join(&id);
        let folder = home.map_or(usual, Path::to_owned);
        let cache = if no_cache || home.is_some() {
            ReplyCache::private(folder.join("cache"))
        } else {
            ReplyCache::shared(project)?
        };
        let caps = SpendingCaps { dollars: settings.budget, task_runs: None };
        let ledger = match home {
            Some(home) => Ledger::open(&home.join("ledger.jsonl"), caps)?,
            None => Ledger::in_memory(caps),
        };
        let caveats = setup_caveats(
            &builder.domain,
            &settings.models,
            &builder.sandbox,
            &context.binary,
            Vec::new(),
        );
        let evaluator = builder.build(cache, CostMeter::new(ledger, context));
        for killed in ActivityLock::abandoned(project)? {
            evaluator.sweep_after(&killed.name()).await?;
        }
        Ok(Self {
            evaluator,
            harnesses,
            project: project.clone(),
            setup_caveats: caveats,
            folder,
            _activity: activity,
        })
    }

    pub fn path(&self) -> &Path {
        &self.folder
    }

    pub fn folder_of(&self, place: usize) -> ResultsFolder {
        ResultsFolder::new(match self.harnesses.len() {
            1 => self.folder.clone(),
            _ => self.folder.join((place + 1).to_string()),
        })
    }

    /// Counts a look, if this is the test set, and says how many there have been.
    pub fn look_at(&self, split: Split) -> Result<Option<usize>> {
        let tasks = &self.evaluator.domain.tasks;
        let hash = (split == Split::Test).then(|| tasks.hash(split));
        let look = |hash: String| {
            looks::register(&self.project, &hash, tasks.test_fingerprints())?;
            looks::record(&self.project, &hash, &self.folder.to_string_lossy())
                .and_then(|()| looks::count(&self.project, &hash))
        };
        hash.map(look).transpose()
    }

    /// What weakens these results on `split`.
    pub fn caveats(&self, split: Split, results: &[TaskResults]) -> Vec<String> {
        let metrics: Vec<_> = results.iter().filter_map(TaskResults::metrics).collect();
        let held = (split >= Split::Validation).then(|| self.answers_held());
        let applies = |caveat: &&Caveat| match caveat {
            Caveat::SharedInputs { split: shared, .. } => *shared == split,
            Caveat::Exposed { .. } => split == Split::Test,
            _ => true,
        };
        let of_setup = self.setup_caveats.iter().filter(applies).cloned();
        let services = service_caveats(&self.evaluator.domain.config.sandbox.allow_hosts, &metrics);
        let of_results = [incident_caveats(&metrics), services, held.unwrap_or_default()];
        sentences(of_setup.chain(of_results.concat()).chain(alias_caveat(&metrics)))
    }

    pub(super) fn answers_held(&self) -> Vec<Caveat> {
        let harnesses = self.harnesses.iter().map(|harness| (harness.name.as_str(), &harness.code));
        self.evaluator.domain.answers_held(harnesses)
    }

    /// Each harness's results on up to `most` tasks. They are fewer if the budget ends first.
    pub async fn score(&self, split: Split, most: usize) -> Result<Vec<TaskResults>> {
        let mut tasks = self.evaluator.domain.tasks.shuffled(split);
        tasks.truncate(most);
        if tasks.is_empty() {
            return Err(Error::Input(format!(
                "this domain has no {split} tasks; choose another --split"
            )));
        }
        let scored = self.evaluator.meter.control.guard(self.take_turns(split, &tasks)).await;
        self.evaluator.sweep().await?;
        match scored {
            Ok(()) | Err(Error::Spent(_)) => self.results(),
            Err(error) => Err(error),
        }
    }

    /// What the first harness makes of inputs that have no expected answer.
    pub async fn answer(&self, tasks: &[Task]) -> Result<TaskResults> {
        let (NamedHarness { name, code, .. }, folder) = (&self.harnesses[0], self.folder_of(0));
        let job = EvalJob {
            subject: name.clone(),
            code,
            stage: Stage::Answer,
            split: Split::Train,
            tasks,
            folder,
            scoring: None,
        };
        let answered = self.evaluator.meter.control.guard(self.evaluator.evaluate(job)).await;
        self.evaluator.sweep().await?;
        match answered {
            Err(Error::Spent(_)) => self.folder_of(0).results(),
            other => other,
        }
    }

    async fn take_turns(&self, split: Split, tasks: &[Task]) -> Result<()> {
        let blocks = if self.harnesses.len() > 1 { BLOCKS } else { 1 };
        let mut order: Vec<_> = (0..self.harnesses.len()).collect();
        for block in 1..=blocks {
            order.sort_by_key(|place| hash::to_number(&format!("{block}/{place}")));
            for &place in &order {
                self.evaluate(place, split, &tasks[..(tasks.len() * block).div_ceil(blocks)])
                    .await?;
            }
        }
        // They stand in for the seeds: this pass only scores failures by the worst answer of any.
        for place in 0..self.harnesses.len() {
            if let Some(metrics) = self.evaluate(place, split, tasks).await?.metrics() {
                let subject = self.harnesses[place].name.clone();
                self.evaluator.meter.events.emit(Event::Evaluated {
                    subject,
                    stage: Stage::Eval,
                    metrics,
                });
            }
        }
        Ok(())
    }

    async fn evaluate(&self, place: usize, split: Split, tasks: &[Task]) -> Result<TaskResults> {
        let (NamedHarness { name, code, model }, folder) =
            (&self.harnesses[place], self.folder_of(place));
        if !folder.scores_path().exists() {
            self.evaluator.meter.events.stage(name, Stage::Eval);
        }
        let so_far = self.results()?;
        let scoring = Some(
            ScorerControls::from_seeds(&self.evaluator.domain.config.evaluator, &so_far)
                .knowing(&so_far),
        );
        let job = EvalJob {
            subject: name.clone(),
            code,
            stage: Stage::Eval,
            split,
            tasks,
            folder: folder.clone(),
            scoring,
        };
        let model = model.as_ref().and_then(|key| self.evaluator.menu.other(key));
        let results = self.evaluator.evaluate_on(job, model).await?;
        match folder.setup()?.failure {
            Some(failure) => Err(Error::Input(format!("{name} does not load:\n{failure}"))),
            None => Ok(results),
        }
    }

    fn results(&self) -> Result<Vec<TaskResults>> {
        (0..self.harnesses.len()).map(|place| self.folder_of(place).results()).collect()
    }
}
