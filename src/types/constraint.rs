//! A bound on a figure, such as `tokens <= 500`.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::objective::ObjectiveDirection;
use super::results::Metrics;
use crate::error::Result;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(into = "String", try_from = "String")]
pub struct Constraint {
    pub figure: String,
    /// The side of the bound that is allowed.
    side: ObjectiveDirection,
    bound: f64,
}

impl Constraint {
    /// A figure that is missing meets no bound.
    pub fn is_met(&self, metrics: &Metrics) -> bool {
        self.side.merit(metrics.get(&self.figure)) >= self.side.merit(Some(self.bound))
    }

    fn sign(side: ObjectiveDirection) -> &'static str {
        match side {
            ObjectiveDirection::Max => ">=",
            ObjectiveDirection::Min => "<=",
        }
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.figure, Self::sign(self.side), self.bound)
    }
}

impl From<Constraint> for String {
    fn from(constraint: Constraint) -> Self {
        constraint.to_string()
    }
}

impl TryFrom<String> for Constraint {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parse = |side| {
            let (figure, bound) = text.split_once(Self::sign(side))?;
            let bound = bound.trim().parse().ok().filter(|bound: &f64| bound.is_finite())?;
            Some(Self { figure: figure.trim().to_owned(), side, bound })
        };
        let parsed = parse(ObjectiveDirection::Min).or_else(|| parse(ObjectiveDirection::Max));
        parsed
            .ok_or(format!("`{text}` is no constraint; write one as \"tokens <= 500\", or with >="))
    }
}
