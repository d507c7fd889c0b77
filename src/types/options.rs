//! What the command line asked of a run. The run stores it, so that it resumes alike.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::price::Price;
use super::proposer::ProposerKind;

/// What the command line asked for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunOptions {
    pub goal: Option<String>,
    /// `None` is `auto`: as many as the caps pay for.
    pub iterations: Option<usize>,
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
    /// Candidates that are written in one request, beside the others of each iteration.
    pub rewrites: usize,
    /// Test the seed with majority voting too.
    pub control: bool,
    pub no_restarts: bool,
    pub no_lessons: bool,
    pub patience: Option<NonZeroUsize>,
    pub no_cuts: bool,
    pub no_review: bool,
    pub no_adjudicator: bool,
    pub history: HistoryAccess,
}

impl RunOptions {
    pub const DEFAULT_ITERATIONS: usize = 5;

    pub fn proposals_each_iteration(&self) -> usize {
        self.candidates + self.rewrites + self.polish
    }
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            goal: None,
            iterations: Some(Self::DEFAULT_ITERATIONS),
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
            rewrites: 0,
            control: false,
            no_restarts: false,
            no_lessons: false,
            patience: None,
            no_cuts: false,
            no_review: false,
            no_adjudicator: false,
            history: HistoryAccess::Full,
        }
    }
}

/// How much of the history the proposers see.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum HistoryAccess {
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
