//! `[evaluator.judge]`: what a model judge is asked, and how its marks make a score.

use std::collections::{BTreeMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::ModelConfig;
use crate::scoring::{Comparison, Grade};
use crate::stats::mean;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rubric {
    /// One for each judge.
    pub models: Vec<ModelConfig>,
    pub criteria: Vec<Criterion>,
    /// An objective scorer. An answer that fails it scores `cap` at most.
    pub check: Option<Comparison>,
    #[serde(default)]
    pub cap: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Criterion {
    pub name: String,
    pub description: String,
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
        let names: HashSet<_> = self.criteria.iter().map(|it| &it.name).collect();
        let mut shares = self.criteria.iter().map(|it| it.threshold).chain([self.cap]);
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
                !self.criteria.iter().all(|it| it.weight.is_finite() && it.weight > 0.0),
                "a criterion's weight must be more than zero",
            ),
            (
                !shares.all(|share| (0.0..=1.0).contains(&share)),
                "a criterion's threshold and the judge's cap must be from 0 to 1",
            ),
        ];
        rules.into_iter().find_map(|(broken, problem)| broken.then_some(problem))
    }

    /// `marks` holds, for each judge, a mark from 0 to 1 for each criterion.
    pub fn grade(&self, marks: &[Vec<f64>]) -> Grade {
        let (mut metrics, mut earned, mut missed) = (BTreeMap::new(), 0.0, Vec::new());
        for (place, criterion) in self.criteria.iter().enumerate() {
            let mark = mean(marks.iter().map(|marks| marks[place])).unwrap_or(0.0);
            metrics.insert(format!("judge.{}", criterion.name), mark);
            earned += criterion.weight * mark;
            missed.extend((mark < criterion.threshold).then_some(criterion.name.as_str()));
        }
        metrics.extend(agreement(marks).map(|it| ("judge_agreement".to_owned(), it)));
        let possible: f64 = self.criteria.iter().map(|it| it.weight).sum();
        let (score, feedback) = match missed.as_slice() {
            [] => (earned / possible, None),
            names => (0.0, Some(format!("Under the threshold: {}.", names.join(", ")))),
        };
        Grade { score, metrics, feedback, ..Grade::default() }
    }
}

/// One less the mean gap between two judges' marks. `None` of a single judge.
fn agreement(marks: &[Vec<f64>]) -> Option<f64> {
    let pairs = (0..marks.len()).flat_map(|one| (0..one).map(move |other| (one, other)));
    let gaps = pairs.flat_map(|(one, other)| marks[one].iter().zip(&marks[other]));
    mean(gaps.map(|(one, other)| 1.0 - (one - other).abs()))
}
