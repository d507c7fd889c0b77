//! `[evaluator.judge]`: who judges an answer, and on what.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::evaluator::RuleKind;
use crate::model::ModelConfig;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rubric {
    /// A table with the keys of `[model]` for each judge.
    pub models: Vec<ModelConfig>,
    /// What each judge marks.
    pub criteria: Vec<Criterion>,
    /// A built-in scorer. An answer that fails it scores `cap` at most.
    pub check: Option<RuleKind>,
    /// The most that an answer scores if it fails `check`.
    #[serde(default)]
    pub cap: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Criterion {
    /// What the traces call it.
    pub name: String,
    /// What the judge is to look for.
    pub description: String,
    /// Its weight in the mean of the marks.
    #[serde(default = "one")]
    pub weight: f64,
    /// An answer whose mark, from 0 to 1, is under this scores nothing.
    #[serde(default)]
    pub threshold: f64,
}

fn one() -> f64 {
    1.0
}

impl Rubric {
    pub(super) fn problem(&self) -> Option<&'static str> {
        let names: HashSet<_> = self.criteria.iter().map(|criterion| &criterion.name).collect();
        let mut shares =
            self.criteria.iter().map(|criterion| criterion.threshold).chain([self.cap]);
        let rules = [
            (
                self.models.is_empty() || self.models.iter().any(|model| model.name.is_none()),
                "evaluator.judge needs models = [{ name = \"MODEL\" }]",
            ),
            (
                names.is_empty() || names.len() < self.criteria.len(),
                "evaluator.judge needs `criteria`, each with a name of its own",
            ),
            (
                !self
                    .criteria
                    .iter()
                    .all(|criterion| criterion.weight.is_finite() && criterion.weight > 0.0),
                "a criterion's weight must be more than zero",
            ),
            (
                !shares.all(|share| (0.0..=1.0).contains(&share)),
                "a criterion's threshold and the judge's cap must be from 0 to 1",
            ),
        ];
        rules.into_iter().find_map(|(broken, problem)| broken.then_some(problem))
    }
}
