//! Figures with their intervals: of one harness, and of one against another.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::results::{TaskResult, TaskResults};
use super::summary::Difference;
use crate::stats::interval::Estimate;
use crate::stats::{bootstrap, exact, macro_f1, noninferiority, wilson};
use crate::text;

pub const MACRO_F1: &str = "macro_f1";
/// What judging an answer cost. It is no part of the harness's own cost.
pub const JUDGE_DOLLARS: &str = "judge_dollars";
/// Under hidden tests: 1 where the harness said that it was done, and they failed.
pub const FALSE_DONE: &str = "false_done";
/// Under hidden tests: the harness's own count of its rounds of work.
pub const ROUNDS: &str = "rounds";

/// A figure with its 95% interval, which takes two groups or more.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Measurement {
    pub value: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

impl Measurement {
    fn new(value: f64, interval: Option<Interval>) -> Self {
        let (low, high) = interval.unzip();
        Self { value, low, high }
    }
}

/// The expected label and the given one.
type Labels = (String, String);

type Interval = (f64, f64);

impl TaskResult {
    fn labels(&self) -> Labels {
        let given = self.label.clone().unwrap_or_default();
        // Of several acceptable labels, the one that was given, else the first.
        let expected = self.expected.get(0).unwrap_or(&self.expected);
        match self.label.is_some() && self.score == 1.0 {
            true => (given.clone(), given),
            false => (text::label(&text::of_value(expected)), given),
        }
    }
}

fn f1_of<'a>(labels: impl IntoIterator<Item = &'a Labels>) -> Option<f64> {
    macro_f1(labels.into_iter().map(|(expected, given)| (expected.as_str(), given.as_str())))
}

/// No resample holds a mistake that no task showed, so a perfect macro-F1 would seem certain. Its
/// interval therefore reaches at least as far as accuracy's, which lies `shift` below it.
fn widened(own: Option<Interval>, shift: f64, accuracy: Option<Interval>) -> Option<Interval> {
    own.zip(accuracy).map(|(own, least)| (own.0.min(least.0 + shift), own.1.max(least.1 + shift)))
}

fn within_unit((low, high): Interval) -> Interval {
    (low.max(0.0), high.min(1.0))
}

impl TaskResults {
    /// `None` unless the `label` scorer scored these.
    fn labels(&self) -> Option<Vec<Labels>> {
        self.tasks().iter().find(|task| task.label.is_some())?;
        Some(self.tasks().iter().map(TaskResult::labels).collect())
    }

    pub(super) fn macro_f1(&self) -> Option<f64> {
        f1_of(&self.labels()?)
    }

    /// What always giving the commonest label would score. `None` unless the `label` scorer scored these.
    pub fn majority_score(&self) -> Option<f64> {
        let mut counts = BTreeMap::<_, usize>::new();
        for (expected, _) in self.labels()? {
            *counts.entry(expected).or_default() += 1;
        }
        Some(counts.into_values().max()? as f64 / self.tasks().len() as f64)
    }

    /// The score and each of the evaluator's metrics.
    pub fn measures(&self) -> BTreeMap<String, Measurement> {
        let metrics = self.metrics().into_iter().flat_map(|metrics| metrics.custom.into_keys());
        let names = metrics.chain(["score".to_owned()]);
        names.filter_map(|name| Some((name.clone(), self.measure(&name)?))).collect()
    }

    fn measure(&self, name: &str) -> Option<Measurement> {
        if let Some(value) = self.macro_f1().filter(|_| name == MACRO_F1) {
            let labels: Vec<_> = self.tasks().iter().map(TaskResult::labels).collect();
            let grouped = self.tasks().iter().map(|task| task.group.as_str()).zip(&labels);
            let interval = bootstrap(grouped, |drawn| f1_of(drawn.iter().copied()));
            let accuracy = self.measure("score")?;
            let interval =
                widened(interval, value - accuracy.value, accuracy.low.zip(accuracy.high));
            return Some(Measurement::new(value, interval.map(within_unit)));
        }
        let values = self
            .tasks()
            .iter()
            .filter_map(|result| Some((result.group.as_str(), result.figure(name)?)));
        let estimate = Estimate::of(values.clone())?;
        let is_share = ![JUDGE_DOLLARS, ROUNDS].contains(&name)
            && values.clone().all(|(_, value)| value == 0.0 || value == 1.0);
        let interval = match is_share && estimate.groups > 1 {
            true => Some(wilson(estimate, values.count())),
            false if self.is_bounded(name) => estimate.interval().map(within_unit),
            false => estimate.interval(),
        };
        Some(Measurement::new(estimate.mean, interval))
    }

    /// Whether this figure runs from 0 to 1. An interval then stops at what is possible.
    fn is_bounded(&self, name: &str) -> bool {
        let in_unit = |task: &TaskResult| (0.0..=1.0).contains(&task.score);
        ["score", MACRO_F1].contains(&name) && self.tasks().iter().all(in_unit)
    }

    /// Ours minus `other`'s, on the tasks that both ran.
    pub fn difference(&self, other: &Self, name: &str) -> Option<Difference> {
        let mut difference = self.unbounded_difference(other, name)?;
        if self.is_bounded(name) && other.is_bounded(name) {
            difference.low = difference.low.map(|low| low.max(-1.0));
            difference.high = difference.high.map(|high| high.min(1.0));
        }
        Some(difference)
    }

    /// The most by which our score may trail `other`'s, as a negative number, or the least that it leads.
    pub fn least_lead(&self, other: &Self) -> Option<f64> {
        let scores = || self.tasks().iter().chain(other.tasks()).map(|task| task.score);
        let span = scores().fold(1.0, f64::max) - scores().fold(0.0, f64::min);
        noninferiority::lower_bound(&self.differences(other, |task| Some(task.score)), span)
    }

    fn unbounded_difference(&self, other: &Self, name: &str) -> Option<Difference> {
        if name != MACRO_F1 || self.macro_f1().is_none() {
            let differences = self.differences(other, |task| task.figure(name));
            let lead = Estimate::of(differences.iter().copied())?;
            if name == "score" && lead.is_tie() {
                // A tie on these tasks does not show that the two would tie on all others.
                let span = self.tasks().iter().map(|task| task.score.abs()).fold(1.0, f64::max);
                let reach = lead.missed() * span;
                return Some(Difference { delta: 0.0, low: Some(-reach), high: Some(reach) });
            }
            let (low, high) = exact::interval(&differences).unzip();
            return Some(Difference { delta: lead.mean, low, high });
        }
        let paired =
            self.pairs(other).map(|(ours, theirs)| (ours, [ours.labels(), theirs.labels()]));
        let paired: Vec<_> = paired.collect();
        let lead = |drawn: &[&[Labels; 2]]| {
            Some(
                f1_of(drawn.iter().map(|pair| &pair[0]))?
                    - f1_of(drawn.iter().map(|pair| &pair[1]))?,
            )
        };
        let grouped = paired.iter().map(|(task, labels)| (task.group.as_str(), labels));
        let delta = lead(&grouped.clone().map(|(_, labels)| labels).collect::<Vec<_>>())?;
        let differing = grouped.clone().filter(|(_, [ours, theirs])| ours != theirs);
        let differing: BTreeSet<_> = differing.map(|(group, _)| group).collect();
        let interval = bootstrap(grouped, lead).map(|(low, high)| {
            match differing.len() < exact::MIN_DIFFERING {
                true => (low.min(0.0), high.max(0.0)),
                false => (low, high),
            }
        });
        let accuracy = self.unbounded_difference(other, "score")?;
        let (low, high) =
            widened(interval, delta - accuracy.delta, accuracy.low.zip(accuracy.high)).unzip();
        Some(Difference { delta, low, high })
    }
}
