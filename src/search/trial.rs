//! Scores harnesses outside any run, for `eval`, `compare` and `check`.

use std::path::{Path, PathBuf};

use super::{Cast, Host, Rig, cap, caveats};
use crate::domain::{Domain, Task};
use crate::error::{Error, Result};
use crate::evaluate::{Bench, Job, Scoring};
use crate::hash;
use crate::model::{Cache, Caps, Ledger};
use crate::results::caveats::incidents;
use crate::store::{
    Budget, Code, Event, ModelChoice, Presence, Results, ResultsFolder, Split, Stage, files, looks,
};

/// Several harnesses take turns over this many blocks of tasks. So a provider's
/// slow hour falls on all alike, and a budget's end leaves tasks that all have run.
const BLOCKS: usize = 4;

pub struct Entrant {
    pub name: String,
    pub code: Code,
}

pub struct Terms {
    pub models: ModelChoice,
    pub budget: Budget,
    pub no_docker: bool,
    pub no_cache: bool,
}

pub struct Trial {
    pub bench: Bench,
    pub entrants: Vec<Entrant>,
    folder: PathBuf,
    _presence: Presence,
}

impl Trial {
    pub async fn open(
        domain: Domain,
        entrants: Vec<Entrant>,
        terms: &Terms,
        host: &Host,
    ) -> Result<Self> {
        let fixed = Cast::fixed(&domain.config, &terms.models, &host.env).await?;
        let judges = Cast::judges(&domain.config, &terms.models, &host.env).await?;
        let caps =
            Caps { dollars: cap(terms.budget, fixed.iter().chain(&judges))?, task_runs: None };
        let id = format!(
            "{}-{:08x}",
            jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"),
            fastrand::u32(..)
        );
        let presence = Presence::announce(&id)?;
        let rig = Rig::open(domain, fixed, terms.no_docker, &id, host)
            .await?
            .judged_by(&judges, host)
            .await?;
        rig.supply(entrants.iter().map(|it| &it.code), host).await?;
        let folder = files::project_folder()?.join("evals").join(&id);
        let cache =
            if terms.no_cache { Cache::private(folder.join("cache")) } else { Cache::shared()? };
        let bench = rig.bench(cache, host.meter(Ledger::in_memory(caps)));
        for killed in Presence::abandoned()? {
            bench.sweep_after(&killed.name()).await?;
        }
        Ok(Self { bench, entrants, folder, _presence: presence })
    }

    pub fn path(&self) -> &Path {
        &self.folder
    }

    pub fn folder_of(&self, place: usize) -> ResultsFolder {
        ResultsFolder::new(match self.entrants.len() {
            1 => self.folder.clone(),
            _ => self.folder.join((place + 1).to_string()),
        })
    }

    /// Counts a look, if this is the test set, and says how many there have been.
    pub fn look_at(&self, split: Split) -> Result<Option<usize>> {
        let tasks = &self.bench.domain.tasks;
        let hash = (split == Split::Test).then(|| tasks.hash(split));
        let look = |hash: String| {
            looks::register(&hash, tasks.test_fingerprints())?;
            looks::record(&hash, &self.folder.to_string_lossy()).and_then(|()| looks::count(&hash))
        };
        hash.map(look).transpose()
    }

    /// What weakens these results on `split`.
    pub fn caveats(&self, split: Split, results: &[Results]) -> Vec<String> {
        let figures: Vec<_> = results.iter().filter_map(Results::figures).collect();
        let held = (split >= Split::Validation).then(|| self.answers_held());
        incidents(&figures).into_iter().chain(held.into_iter().flatten()).collect()
    }

    pub(super) fn answers_held(&self) -> Vec<String> {
        let harnesses = self.entrants.iter().map(|it| (it.name.as_str(), &it.code));
        caveats::of_answers_held(&self.bench.domain, harnesses)
    }

    /// Each entrant's results on up to `most` tasks. They are fewer if the budget ends first.
    pub async fn score(&self, split: Split, most: usize) -> Result<Vec<Results>> {
        let mut tasks = self.bench.domain.tasks.shuffled(split);
        tasks.truncate(most);
        if tasks.is_empty() {
            return Err(Error::Input(format!(
                "this domain has no {split} tasks; choose another --split"
            )));
        }
        let scored = self.bench.meter.brake.guard(self.take_turns(split, &tasks)).await;
        self.bench.sweep().await?;
        match scored {
            Ok(()) | Err(Error::Spent(_)) => self.results(),
            Err(error) => Err(error),
        }
    }

    /// What the first entrant makes of inputs that have no expected answer.
    pub async fn answer(&self, tasks: &[Task]) -> Result<Results> {
        let (Entrant { name, code }, folder) = (&self.entrants[0], self.folder_of(0));
        let job = Job {
            subject: name.clone(),
            code,
            stage: Stage::Answer,
            split: Split::Train,
            tasks,
            folder,
            scoring: None,
        };
        let answered = self.bench.meter.brake.guard(self.bench.evaluate(job)).await;
        self.bench.sweep().await?;
        match answered {
            Err(Error::Spent(_)) => self.folder_of(0).results(),
            other => other,
        }
    }

    async fn take_turns(&self, split: Split, tasks: &[Task]) -> Result<()> {
        let blocks = if self.entrants.len() > 1 { BLOCKS } else { 1 };
        let mut order: Vec<_> = (0..self.entrants.len()).collect();
        for block in 1..=blocks {
            order.sort_by_key(|place| hash::to_number(&format!("{block}/{place}")));
            for &place in &order {
                self.evaluate(place, split, &tasks[..(tasks.len() * block).div_ceil(blocks)])
                    .await?;
            }
        }
        // They stand in for the seeds: this pass only scores failures by the worst answer of any.
        for place in 0..self.entrants.len() {
            if let Some(figures) = self.evaluate(place, split, tasks).await?.figures() {
                let subject = self.entrants[place].name.clone();
                self.bench.meter.events.emit(Event::Evaluated {
                    subject,
                    stage: Stage::Eval,
                    figures,
                });
            }
        }
        Ok(())
    }

    async fn evaluate(&self, place: usize, split: Split, tasks: &[Task]) -> Result<Results> {
        let (Entrant { name, code }, folder) = (&self.entrants[place], self.folder_of(place));
        if !folder.scores_path().exists() {
            self.bench.meter.events.stage(name, Stage::Eval);
        }
        let so_far = self.results()?;
        let scoring = Some(Scoring::from_seeds(&self.bench.domain, &so_far).knowing(&so_far));
        let job = Job {
            subject: name.clone(),
            code,
            stage: Stage::Eval,
            split,
            tasks,
            folder: folder.clone(),
            scoring,
        };
        let results = self.bench.evaluate(job).await?;
        match folder.setup()?.failure {
            Some(failure) => Err(Error::Input(format!("{name} does not load:\n{failure}"))),
            None => Ok(results),
        }
    }

    fn results(&self) -> Result<Vec<Results>> {
        (0..self.entrants.len()).map(|place| self.folder_of(place).results()).collect()
    }
}
