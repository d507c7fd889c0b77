//! What the seeds have shown of the scorer: its controls, and what a failure should score.

use std::collections::HashMap;

use serde_json::Value;

use crate::config::EvaluatorConfig;
use crate::dataset::Task;
use crate::types::{TaskResult, TaskResults};

/// What the seeds have shown of the scorer.
#[derive(Debug, Clone)]
pub struct ScorerControls {
    /// What a failed task scores. Where scores can be negative, crashing must not beat answering.
    pub failure_score: f64,
    pub(super) known_good: Option<KnownGoodAnswer>,
    /// What it has scored before on the tasks at hand, by their ids.
    pub(super) scored_answers: HashMap<String, Value>,
}

impl ScorerControls {
    pub fn from_seeds(config: &EvaluatorConfig, seeds: &[TaskResults]) -> Self {
        let mut scored =
            seeds.iter().flat_map(TaskResults::tasks).filter(|result| result.failure.is_none());
        let failure_score = config
            .failure_score
            .unwrap_or_else(|| scored.clone().map(|result| result.score).fold(0.0, f64::min));
        let known_good = scored.next().cloned().map(
            |TaskResult { id, group, input, expected, answer, .. }| KnownGoodAnswer {
                task: Task { id, group, input, expected, round: 0, environment: None },
                answer,
            },
        );
        Self { failure_score, known_good, scored_answers: HashMap::new() }
    }

    /// `results` are of the split that is about to be scored.
    pub fn knowing(self, results: &[TaskResults]) -> Self {
        let scored =
            results.iter().flat_map(TaskResults::tasks).filter(|result| result.failure.is_none());
        Self {
            scored_answers: scored
                .map(|result| (result.id.clone(), result.answer.clone()))
                .collect(),
            ..self
        }
    }
}

/// An answer that the scorer has scored before.
#[derive(Debug, Clone)]
pub struct KnownGoodAnswer {
    pub task: Task,
    pub answer: Value,
}
