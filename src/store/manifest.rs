//! `run.json`: what a run was asked to do, and on what.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Constraint, Split};

/// The version of everything in a run's folder.
pub const FORMAT_VERSION: u32 = 1;

/// Raised when a release would split the same files otherwise. A run keeps the splits it began with.
pub const SPLIT_REVISION: u32 = 1;

/// Raised when a release would score some answer otherwise. A run then goes on only if its own
/// scores are not among those.
pub const SCORING_REVISION: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    #[serde(default)]
    pub split_revision: u32,
    #[serde(default)]
    pub scoring_revision: u32,
    /// Random. It labels the run's containers, as names repeat across folders.
    pub id: String,
    pub created: Timestamp,
    pub domain: DomainSource,
    pub settings: Options,
    /// Everything that a score depends on, by the name that a refusal uses. A
    /// run goes on only while all of it is unchanged.
    pub hashes: BTreeMap<String, String>,
    /// The hash of each seed. Seeds are copied in, so a later edit is not used.
    pub seeds: Vec<String>,
    /// The number of tasks in each split.
    pub tasks: BTreeMap<Split, usize>,
    pub objectives: Objectives,
    #[serde(default)]
    pub constraints: Vec<Constraint>,
    /// The most tokens that a harness gets in one reply.
    #[serde(default)]
    pub longest_reply: Option<u32>,
    /// `select.margin`.
    pub margin: f64,
    /// The fixed model and its sampling.
    pub model: Value,
    /// Of the fixed model, at the last start.
    #[serde(default)]
    pub price: Option<Price>,
    /// The kind of proposer, and each agent's model, at the last start.
    pub agents: Value,
    pub sandbox: Value,
    /// The cap in force, in dollars.
    pub budget: Option<f64>,
    /// Whatever a reader of the result should know that weakens it.
    pub caveats: Vec<String>,
}

impl Manifest {
    /// These settings, for the run that `earlier` began.
    pub fn continuing(self, earlier: Self) -> Self {
        let Self { id, created, seeds, caveats, split_revision, .. } = earlier;
        Self { id, created, seeds, caveats, split_revision, ..self }
    }

    /// A caveat stays for the life of the run, since its scores do.
    pub fn add_caveats(&mut self, caveats: impl IntoIterator<Item = String>) {
        for caveat in caveats {
            if !self.caveats.contains(&caveat) {
                self.caveats.push(caveat);
            }
        }
    }

    pub fn size(&self, split: Split) -> usize {
        self.tasks.get(&split).copied().unwrap_or(0)
    }

    /// Whether an objective or a constraint is about this figure.
    pub fn weighs(&self, figure: &str) -> bool {
        self.objectives.contains_key(figure)
            || self.constraints.iter().any(|it| it.figure == figure)
    }

    pub fn test_hash(&self) -> &str {
        self.hashes.get("test tasks").map_or("", String::as_str)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DomainSource {
    Bundled(String),
    File(PathBuf),
}

/// What the command line asked for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    pub goal: Option<String>,
    pub iterations: usize,
    pub candidates: usize,
    pub target_score: Option<f64>,
    pub budget: Budget,
    pub max_task_runs: Option<u64>,
    #[serde(with = "humantime_serde")]
    pub max_time: Option<Duration>,
    pub models: ModelChoice,
    /// The run whose frontier gave the seeds.
    pub from: Option<String>,
    pub no_docker: bool,
    pub no_web: bool,
    pub no_cache: bool,
    pub no_test: bool,
    pub approve: bool,
    pub proposer: Option<ProposerKind>,
    pub tries: Option<usize>,
    /// Candidates that the tuner adds to each iteration.
    pub polish: usize,
    pub patience: Option<NonZeroUsize>,
    pub no_cuts: bool,
    pub no_review: bool,
    pub no_adjudicator: bool,
    pub history: Sight,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum ProposerKind {
    Agent,
    Tuner,
    Command,
    Claude,
    Codex,
    Manual,
    /// The known changes of `calibrate`.
    #[value(skip)]
    #[schemars(skip)]
    Calibration,
}

/// How much of the history the proposers see.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Sight {
    /// `--independent`: the seeds' code, and nothing of any other candidate.
    #[value(skip)]
    Nothing,
    /// Each candidate's code and mean figures
    Scores,
    /// Those, and a digest of its mistakes
    Summary,
    /// Every trace
    Full,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            goal: None,
            iterations: 5,
            candidates: 2,
            target_score: None,
            budget: Budget::Default,
            max_task_runs: None,
            max_time: None,
            models: ModelChoice::default(),
            from: None,
            no_docker: false,
            no_web: false,
            no_cache: false,
            no_test: false,
            approve: false,
            proposer: None,
            tries: None,
            polish: 0,
            patience: None,
            no_cuts: false,
            no_review: false,
            no_adjudicator: false,
            history: Sight::Full,
        }
    }
}

/// Flags that win over the domain file's models.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelChoice {
    pub agents: Option<String>,
    pub fixed: Option<String>,
    pub prices: BTreeMap<String, Price>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Budget {
    /// Ten dollars where any model is paid.
    Default,
    None,
    Dollars(f64),
}

/// Dollars per million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    /// For input that the provider reads from its prompt cache.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cached_input: Option<f64>,
}

impl Price {
    pub const FREE: Self = Self { input: 0.0, output: 0.0, cached_input: None };

    pub fn is_free(self) -> bool {
        self.input == 0.0 && self.output == 0.0
    }

    pub fn is_valid(self) -> bool {
        let mut rates = [self.input, self.output].into_iter().chain(self.cached_input);
        rates.all(|rate| rate.is_finite() && rate >= 0.0)
    }
}

pub type Objectives = BTreeMap<String, Direction>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Max,
    Min,
}

impl Direction {
    /// `value` on a scale where higher is better. A missing one is the worst.
    pub fn merit(self, value: Option<f64>) -> f64 {
        match (self, value) {
            (Self::Max, Some(value)) => value,
            (Self::Min, Some(value)) => -value,
            (_, None) => f64::NEG_INFINITY,
        }
    }
}
