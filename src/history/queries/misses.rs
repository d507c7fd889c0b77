//! The tasks that a candidate got wrong or failed on, and what they have in common.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fmt;

use serde::Serialize;

use crate::stats::interval::ROUNDING;
use crate::text;
use crate::types::{FailureKind, TaskResult, TaskResults};

const MAX_CAUSE_LEN: usize = 160;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MissKind {
    Crash,
    Timeout,
    Limit,
    BadOutput,
    /// It answered with nothing.
    Empty,
    Wrong,
    /// It earned part of the marks.
    Partial,
}

impl fmt::Display for MissKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct MissedTask<'a> {
    pub kind: MissKind,
    #[serde(flatten)]
    pub task: &'a TaskResult,
}

pub struct MissGroup<'a> {
    pub kind: MissKind,
    /// The error, or the mistake, that they share.
    pub cause: Option<String>,
    pub tasks: Vec<&'a TaskResult>,
}

/// What a right answer scores: 1, unless an evaluator has a scale of its own,
/// whose top is known only as the best score seen.
pub fn full_marks(scores: impl IntoIterator<Item = f64>) -> f64 {
    let (low, high) = scores
        .into_iter()
        .fold((f64::MAX, f64::MIN), |(low, high), score| (low.min(score), high.max(score)));
    if low >= 0.0 && high <= 1.0 { 1.0 } else { high }
}

/// The tasks that failed or scored under `below` (by default, full marks), worst first.
pub fn misses(results: &TaskResults, below: Option<f64>) -> Vec<MissedTask<'_>> {
    let tasks = results.tasks();
    let below = below.unwrap_or_else(|| full_marks(tasks.iter().map(|task| task.score)));
    let missed =
        tasks.iter().filter(|result| result.failure.is_some() || result.score < below - ROUNDING);
    let mut misses: Vec<_> = missed.map(|task| MissedTask { kind: kind(task), task }).collect();
    misses.sort_by(|a, b| a.kind.cmp(&b.kind).then(a.task.score.total_cmp(&b.task.score)));
    misses
}

/// Largest first. Failures group by their error, and wrong answers by a
/// mistake that repeats, as one label taken for another does.
pub fn grouped<'a>(misses: &[MissedTask<'a>]) -> Vec<MissGroup<'a>> {
    let causes: Vec<_> = misses.iter().map(|miss| cause(miss.task)).collect();
    let mut counts = HashMap::<&str, usize>::new();
    causes.iter().for_each(|cause| *counts.entry(cause).or_default() += 1);
    let mut groups = BTreeMap::new();
    for (&MissedTask { kind, task }, cause) in misses.iter().zip(&causes) {
        let repeats = kind != MissKind::Empty && counts[cause.as_str()] > 1;
        let cause = (task.failure.is_some() || repeats).then(|| cause.clone());
        // Errors that differ only in a number, such as an index, are one error.
        let key = cause.as_ref().map(|cause| match task.failure {
            Some(_) => cause.replace(|c: char| c.is_ascii_digit(), ""),
            None => cause.clone(),
        });
        let group =
            groups.entry((kind, key)).or_insert(MissGroup { kind, cause, tasks: Vec::new() });
        group.tasks.push(task);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|group| Reverse(group.tasks.len()));
    groups
}

impl MissedTask<'_> {
    /// The answer, or the error that took its place.
    pub fn said(&self) -> String {
        said(self.task)
    }
}

pub(super) fn said(task: &TaskResult) -> String {
    match &task.failure {
        // A traceback names its error last.
        Some(failure) => failure.message.trim().lines().last().unwrap_or_default().to_owned(),
        None => text::of_value(&task.answer).into_owned(),
    }
}

fn kind(task: &TaskResult) -> MissKind {
    match task.failure.as_ref().map(|failure| failure.kind) {
        Some(FailureKind::Crash) => MissKind::Crash,
        Some(FailureKind::Timeout) => MissKind::Timeout,
        Some(FailureKind::Limit) => MissKind::Limit,
        Some(FailureKind::BadOutput) => MissKind::BadOutput,
        None if task.answer.is_null() || text::of_value(&task.answer).trim().is_empty() => {
            MissKind::Empty
        }
        None if task.score > 0.0 => MissKind::Partial,
        None => MissKind::Wrong,
    }
}

fn cause(task: &TaskResult) -> String {
    let said = text::headline(&said(task), MAX_CAUSE_LEN);
    if task.failure.is_some() {
        return said;
    }
    let expected = text::headline(&text::of_value(&task.expected), MAX_CAUSE_LEN);
    format!("answered `{said}` for `{expected}`")
}

#[cfg(test)]
mod tests {
    use super::full_marks;

    #[test]
    fn full_marks_follow_the_evaluators_scale() {
        assert_eq!(full_marks([0.0, 0.4]), 1.0);
        assert_eq!(full_marks([0.0, 3.0, 5.0]), 5.0);
        assert_eq!(full_marks([-8.0, -0.5]), -0.5);
    }
}
