//! What came of running a harness on tasks.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::measures::MACRO_F1;
use crate::stats::interval::Estimate;
use crate::stats::mean;

/// What a harness's calls cost. A cached call counts
/// in full, so that the order of candidates cannot change their ranking.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub calls: u64,
    pub tokens: u64,
    /// `None` where the price is unknown.
    pub dollars: Option<f64>,
    pub seconds: f64,
}

impl Default for Usage {
    fn default() -> Self {
        Self { calls: 0, tokens: 0, dollars: Some(0.0), seconds: 0.0 }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.calls += more.calls;
        self.tokens += more.tokens;
        self.dollars = self.dollars.zip(more.dollars).map(|(sum, more)| sum + more);
        self.seconds += more.seconds;
    }
}

/// A candidate's own failure. It leaves a trace and scores the failure score.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    Crash,
    Timeout,
    /// It passed a per-task cap on calls, tokens or dollars.
    Limit,
    /// Its answer, or what it sent the host, could not be used.
    BadOutput,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}

/// Something besides the harness's answer that bears on a task's figures.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Incident {
    /// The server counted far fewer tokens than a prompt has.
    TruncatedPrompt,
    /// The provider would not answer a request, however often it was asked.
    RefusedRequest,
    /// A reply had no text, or nothing but thinking.
    EmptyReply,
    /// A reply ran into its `max_tokens`.
    CutOff,
    /// A reply came with no count of its tokens, so they are estimated.
    Uncounted,
    /// The embedded embedding model answered, where the harness named another.
    StandInEmbeddings,
    /// A judge that marks other answers gave this one no marks.
    Unmarked,
    /// The tests ran in the container that the harness had worked in.
    SharedContainer,
}

/// A setting that a harness declared with `ctx.knob`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Knob {
    pub name: String,
    pub value: Value,
    pub choices: Vec<Value>,
}

/// `setup.json`: how loading the harness and its `learn` went.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct HarnessSetup {
    pub failure: Option<Failure>,
    pub knobs: Vec<Knob>,
    pub usage: Usage,
}

/// One line of `scores.jsonl`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TaskResult {
    pub id: String,
    pub score: f64,
    pub answer: Value,
    pub expected: Value,
    pub input: Value,
    pub failure: Option<Failure>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub feedback: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metrics: BTreeMap<String, f64>,
    /// The label that the answer names, under the `label` scorer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The answer is not to be found in the model's replies.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unaided: bool,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub incidents: BTreeSet<Incident>,
    /// What an app's requests called a model that has another name.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub aliases: BTreeSet<String>,
    /// How many it sent to each of `sandbox.allow_hosts`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub requests: BTreeMap<String, usize>,
    #[serde(flatten)]
    pub usage: Usage,
    /// The share of `usage` of each `role` that the harness named in its calls.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub roles: BTreeMap<String, Usage>,
    /// The category of a task that is a folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    pub group: String,
}

impl TaskResult {
    /// This task's value for an objective.
    pub fn figure(&self, name: &str) -> Option<f64> {
        match name {
            "score" => Some(self.score),
            "tokens" => Some(self.usage.tokens as f64),
            "dollars" => self.usage.dollars,
            "seconds" => Some(self.usage.seconds),
            metric => self.metrics.get(metric).copied(),
        }
    }
}

/// The metrics that say what a task costs.
pub const COST_NAMES: [&str; 3] = ["tokens", "dollars", "seconds"];

/// Means per task over one split.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Metrics {
    pub score: f64,
    /// The standard error of `score`.
    pub score_error: Option<f64>,
    pub tokens: f64,
    pub dollars: Option<f64>,
    pub seconds: f64,
    /// The scorer's own, by name.
    #[serde(rename = "metrics", default, skip_serializing_if = "BTreeMap::is_empty")]
    pub custom: BTreeMap<String, f64>,
    pub tasks: usize,
    pub failures: usize,
    /// How many tasks met each.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub incidents: BTreeMap<Incident, usize>,
    /// What an app's requests called a model that has another name.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub aliases: BTreeSet<String>,
    /// How many all the tasks sent to each of `sandbox.allow_hosts`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub requests: BTreeMap<String, usize>,
}

impl Metrics {
    pub fn get(&self, name: &str) -> Option<f64> {
        match name {
            "score" => Some(self.score),
            "tokens" => Some(self.tokens),
            "dollars" => self.dollars,
            "seconds" => Some(self.seconds),
            metric => self.custom.get(metric).copied(),
        }
    }

    pub fn dollars_per_1000(&self) -> Option<f64> {
        self.dollars.map(|dollars| 1000.0 * dollars)
    }

    /// Crashing is cheap. Without this rule it would be on every frontier.
    pub fn mostly_failed(&self) -> bool {
        self.failures * 2 > self.tasks
    }
}

/// One harness's results on one split.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TaskResults(Vec<TaskResult>);

impl TaskResults {
    /// Sorts by id: sums of floats must not depend on which task finished first.
    pub fn new(mut tasks: Vec<TaskResult>) -> Self {
        tasks.sort_by(|one, other| one.id.cmp(&other.id));
        Self(tasks)
    }

    pub fn tasks(&self) -> &[TaskResult] {
        &self.0
    }

    /// `None` of no tasks.
    pub fn metrics(&self) -> Option<Metrics> {
        let score = Estimate::of(self.0.iter().map(|task| (task.group.as_str(), task.score)))?;
        let mean_of = |name: &str| mean(self.0.iter().filter_map(|task| task.figure(name)));
        let names: BTreeSet<_> = self.0.iter().flat_map(|task| task.metrics.keys()).collect();
        let priced = self.0.iter().all(|task| task.usage.dollars.is_some());
        let mut incidents = BTreeMap::new();
        for &incident in self.0.iter().flat_map(|task| &task.incidents) {
            *incidents.entry(incident).or_default() += 1;
        }
        let mut requests = BTreeMap::new();
        for (address, count) in self.0.iter().flat_map(|task| &task.requests) {
            *requests.entry(address.clone()).or_default() += count;
        }
        Some(Metrics {
            incidents,
            aliases: self.0.iter().flat_map(|task| task.aliases.clone()).collect(),
            requests,
            score: score.mean,
            score_error: score.error,
            tokens: mean_of("tokens")?,
            dollars: mean_of("dollars").filter(|_| priced),
            seconds: mean_of("seconds")?,
            custom: names
                .into_iter()
                .filter_map(|name| Some((name.clone(), mean_of(name)?)))
                .chain(self.macro_f1().map(|value| (MACRO_F1.to_owned(), value)))
                .collect(),
            tasks: self.0.len(),
            failures: self.0.iter().filter(|task| task.failure.is_some()).count(),
        })
    }

    /// The time within which this share of the tasks ended.
    pub fn seconds_at(&self, share: f64) -> Option<f64> {
        let mut seconds = Vec::from_iter(self.0.iter().map(|task| task.usage.seconds));
        seconds.sort_by(f64::total_cmp);
        let rank = (share * seconds.len() as f64).ceil() as usize;
        seconds.get(rank.saturating_sub(1)).copied()
    }

    /// Each task that both ran: ours, then `other`'s.
    pub fn pairs<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = (&'a TaskResult, &'a TaskResult)> {
        let theirs: HashMap<_, _> = other.0.iter().map(|task| (&task.id, task)).collect();
        self.0.iter().filter_map(move |ours| Some((ours, *theirs.get(&ours.id)?)))
    }

    pub fn has(&self, id: &str) -> bool {
        self.0.binary_search_by(|task| task.id.as_str().cmp(id)).is_ok()
    }

    /// Ours, on the tasks with these ids.
    pub fn on<'a>(&self, ids: impl IntoIterator<Item = &'a str>) -> Self {
        let ids: BTreeSet<_> = ids.into_iter().collect();
        Self(self.0.iter().filter(|task| ids.contains(task.id.as_str())).cloned().collect())
    }

    /// Ours, on the tasks that `other` ran too.
    pub fn also_in(&self, other: &Self) -> Self {
        self.on(other.0.iter().map(|task| task.id.as_str()))
    }

    /// The paired difference in `measure`: ours minus `other`'s.
    pub fn paired_diff(
        &self,
        other: &Self,
        measure: impl Fn(&TaskResult) -> Option<f64>,
    ) -> Option<Estimate> {
        Estimate::of(self.differences(other, measure))
    }

    /// The same for each task, with its group.
    pub(super) fn differences<'a>(
        &'a self,
        other: &'a Self,
        measure: impl Fn(&TaskResult) -> Option<f64>,
    ) -> Vec<(&'a str, f64)> {
        let difference = |(ours, theirs)| Some(measure(ours)? - measure(theirs)?);
        self.pairs(other)
            .filter_map(|pair| Some((pair.0.group.as_str(), difference(pair)?)))
            .collect()
    }
}
