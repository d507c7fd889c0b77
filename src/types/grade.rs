//! What a scorer makes of one answer.

use std::collections::BTreeMap;

use serde_json::Value;

use super::results::{Failure, Incident};
use crate::text;

const MAX_FEEDBACK_LEN: usize = 8_000;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Grade {
    pub score: f64,
    pub metrics: BTreeMap<String, f64>,
    pub feedback: Option<String>,
    /// The label that the answer names, for macro-F1.
    pub label: Option<String>,
    /// Where the answer is a program: how long it ran for its evaluator.
    pub seconds: f64,
    /// Its tests were stopped at their time limit.
    pub is_late: bool,
    pub incident: Option<Incident>,
}

impl Grade {
    /// From `{"score", "metrics"?, "feedback"?}`.
    pub fn read(reply: &Value) -> Option<Self> {
        let number = |value: &Value| value.as_f64().or(value.as_bool().map(f64::from));
        let metrics = reply["metrics"].as_object().into_iter().flatten();
        let feedback = reply.get("feedback").filter(|feedback| !feedback.is_null());
        Some(Self {
            score: number(&reply["score"])?,
            metrics: metrics
                .filter_map(|(name, value)| Some((name.clone(), number(value)?)))
                .collect(),
            feedback: feedback
                .map(|said| text::shorten(&text::of_value(said), MAX_FEEDBACK_LEN).into()),
            ..Self::default()
        })
    }
}

/// The error is the candidate's: the scorer works, but not on this answer.
pub type Graded = std::result::Result<Grade, Failure>;
