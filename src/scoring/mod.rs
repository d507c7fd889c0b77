//! How an answer becomes a score.
//!
//! A [`Rule`] compares an answer with the expected one, and needs nothing else. Every scorer,
//! rule or not, gives a [`Grade`].

pub mod imported;
mod rules;
pub mod unit_tests;

use std::collections::BTreeMap;

use serde_json::Value;

pub use self::rules::{
    Comparison, DecimalMark, Rule, RuleOptions, alternatives, holds_number, labels_in, object,
};
use crate::store::Incident;
use crate::text;

const LONGEST_FEEDBACK: usize = 8_000;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Grade {
    pub score: f64,
    pub metrics: BTreeMap<String, f64>,
    pub feedback: Option<String>,
    /// The label that the answer names, for macro-F1.
    pub label: Option<String>,
    /// Where the answer is a program: how long it ran for its evaluator.
    pub seconds: f64,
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
            metrics: metrics.filter_map(|(name, it)| Some((name.clone(), number(it)?))).collect(),
            feedback: feedback
                .map(|it| text::shorten(&text::of_value(it), LONGEST_FEEDBACK).into()),
            ..Self::default()
        })
    }
}
