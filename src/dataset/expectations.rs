//! What a scorer needs of the expected values, so that a bad row is refused before any task runs.

use serde_json::Value;

use super::read::Row;

/// By default a scorer needs none, and takes any.
pub trait ExpectedValueRules {
    /// Whether each row must have one.
    fn are_required(&self) -> bool {
        false
    }

    /// What an empty cell means, if it is an answer.
    fn if_empty(&self) -> Option<Value> {
        None
    }

    /// The expected value, with whatever else its row holds for the scorer.
    fn complete(&self, expected: Value, _row: &Row) -> Value {
        expected
    }

    /// Why no answer could be scored against `expected`, if that is so.
    fn objection(&self, _expected: &Value) -> Option<&'static str> {
        None
    }

    /// What only a whole file's expected values show to be wrong: the place of one, and why.
    fn objection_among(&self, _expected: &[&Value]) -> Option<(usize, String)> {
        None
    }

    /// The labels that `expected` names, where answers are labels. Each gets a row in train.
    fn labels(&self, _expected: &Value) -> Vec<String> {
        Vec::new()
    }
}

/// Of a scorer that is given the expected value as it stands, if there is one.
pub struct NoExpectedValueRules;

impl ExpectedValueRules for NoExpectedValueRules {}
