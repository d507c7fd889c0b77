//! `summary.json`, which `--json` prints.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::candidate::{CandidateId, Outcome};
use super::event::Stage;
use super::measures::Measurement;
use super::operator::OperatorOrder;
use super::results::Metrics;
use crate::stats::interval::Estimate;

/// Programs read `summary.json`, so its version moves only when they would misread it.
pub const SUMMARY_VERSION: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    pub version: u32,
    pub run: String,
    pub stopped: StopReason,
    /// Which cap was reached, or what the fault was.
    pub reason: Option<String>,
    pub winner: Option<CandidateId>,
    /// The folder of the winner's code.
    pub winner_path: Option<PathBuf>,
    /// The seed that did best on validation, which `gain` is measured against.
    pub baseline: Option<CandidateId>,
    pub frontier: Vec<CandidateId>,
    pub candidates: Vec<Standing>,
    pub gain: Option<Gain>,
    /// Under `select.margin`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub margin: Option<MarginClaim>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub control: Option<VotingControl>,
    /// The winner's own score and metrics on the test tasks.
    #[serde(default)]
    pub measures: BTreeMap<String, Measurement>,
    /// Zero for a single problem.
    pub test_tasks: usize,
    /// How often this test set has been looked at, from this folder.
    pub test_looks: usize,
    pub spent: Spending,
    pub caveats: Vec<String>,
    pub operator: Vec<OperatorOrder>,
}

impl Summary {
    /// Of a run that never began.
    pub fn of_refusal(run: &str, reason: impl ToString) -> Self {
        Self {
            version: SUMMARY_VERSION,
            run: run.to_owned(),
            stopped: StopReason::Fault,
            reason: Some(reason.to_string()),
            winner: None,
            winner_path: None,
            baseline: None,
            frontier: Vec::new(),
            candidates: Vec::new(),
            gain: None,
            margin: None,
            control: None,
            measures: BTreeMap::new(),
            test_tasks: 0,
            test_looks: 0,
            spent: Spending::default(),
            caveats: Vec::new(),
            operator: Vec::new(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    Iterations,
    Target,
    Budget,
    Operator,
    Fault,
}

/// One candidate. Unless it is `raced`, a split's figures are null until all of its tasks have run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Standing {
    pub candidate_id: CandidateId,
    pub iteration: usize,
    pub parent: Option<CandidateId>,
    pub outcome: Option<Outcome>,
    pub search: Option<Metrics>,
    pub validation: Option<Metrics>,
    pub test: Option<Metrics>,
    /// Its search and validation figures rest on the `tasks` that it has run. Only the finalists'
    /// validation figures are of the same tasks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub raced: bool,
}

/// The baseline with majority voting, at the winner's cost or more, on the test tasks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct VotingControl {
    pub votes: usize,
    pub test: Metrics,
    /// The winner's score less the control's.
    pub lead: Difference,
    /// The interval is above zero.
    pub beaten: bool,
}

/// Which control goes with which winner.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ControlPlan {
    pub seed: CandidateId,
    pub winner: CandidateId,
    pub votes: usize,
}

/// The winner against the baseline, on the test tasks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gain {
    #[serde(flatten)]
    pub score: Difference,
    /// The interval is above zero.
    pub shown: bool,
    pub objectives: BTreeMap<String, Difference>,
    pub tasks: usize,
    pub groups: usize,
}

/// Whether the winner is no worse than the baseline by more than the margin, and how much cheaper it
/// is, on the test tasks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MarginClaim {
    pub margin: f64,
    /// The low end of a 95% interval for the winner's score less the baseline's.
    pub low: f64,
    /// `low` is above `-margin`.
    pub no_worse: bool,
    /// `dollars` or `tokens`.
    pub cost: String,
    /// As a share of the baseline's cost.
    pub saving: Option<Difference>,
    /// The saving's interval is above zero.
    pub cheaper: bool,
}

/// A paired difference with its 95% interval, which takes two groups or more.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    pub delta: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

impl Difference {
    /// "+0.250 (95% interval +0.100 to +0.400)".
    pub fn shown(&self, places: usize) -> String {
        let interval = self.low.zip(self.high);
        let interval = interval
            .map(|(low, high)| format!(" (95% interval {low:+.places$} to {high:+.places$})"));
        format!("{:+.places$}{}", self.delta, interval.unwrap_or_default())
    }
}

impl From<Estimate> for Difference {
    fn from(estimate: Estimate) -> Self {
        let (low, high) = estimate.interval().unzip();
        Self { delta: estimate.mean, low, high }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spending {
    #[serde(flatten)]
    pub total: SpendingTotals,
    pub task_runs: u64,
    pub by_stage: BTreeMap<Stage, SpendingTotals>,
    pub by_model: BTreeMap<String, SpendingTotals>,
}

/// What was billed. Cached calls are counted apart, and cost nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SpendingTotals {
    /// `None` where a price is unknown.
    pub dollars: Option<f64>,
    /// The part of `dollars` for calls whose bill never came (cut off, timed
    /// out, killed), each booked at the most that it could have cost.
    pub assumed_dollars: f64,
    pub calls: u64,
    pub cached_calls: u64,
    pub tokens: u64,
}

impl Default for SpendingTotals {
    fn default() -> Self {
        Self { dollars: Some(0.0), assumed_dollars: 0.0, calls: 0, cached_calls: 0, tokens: 0 }
    }
}
