//! What a search tries to raise or lower: the score, a cost, or a metric of the scorer's.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Objectives = BTreeMap<String, ObjectiveDirection>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ObjectiveDirection {
    Max,
    Min,
}

impl ObjectiveDirection {
    /// `value` on a scale where higher is better. A missing one is the worst.
    pub fn merit(self, value: Option<f64>) -> f64 {
        match (self, value) {
            (Self::Max, Some(value)) => value,
            (Self::Min, Some(value)) => -value,
            (_, None) => f64::NEG_INFINITY,
        }
    }
}
