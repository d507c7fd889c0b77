//! Conditions on the result of `eval` or `compare`, by which a build passes or fails.

use serde::Serialize;

use super::compare::{ComparedHarness, Comparison};
use super::eval::EvalReport;
use crate::results::Significance;
use crate::stats::interval::ROUNDING;

const INCOMPLETE: &str = "the budget ended before the last task";

#[derive(Serialize)]
pub struct BuildCondition {
    pub name: String,
    pub passed: bool,
    pub detail: String,
}

impl EvalReport {
    pub fn require_score(&mut self, least: f64) {
        let score = self.metrics.as_ref().map(|metrics| metrics.score);
        self.conditions.push(BuildCondition {
            name: format!("{} must score {least} or more", self.harness),
            passed: score.is_some_and(|score| score >= least - ROUNDING),
            detail: score.map_or(INCOMPLETE.to_owned(), |score| format!("it scores {score:.4}")),
        });
    }
}

impl Comparison {
    /// A harness has regressed if it is significantly worse than the first, or if its mean score is
    /// lower by more than `most_drop`.
    pub fn require_no_regression(&mut self, most_drop: Option<f64>) {
        let Some((first, others)) = self.harnesses.split_first() else { return };
        let condition = |other: &ComparedHarness| {
            let name = format!("{} must not regress from {}", other.harness, first.harness);
            let lead = other.against_first.as_ref().and_then(|lead| lead.differences.get("score"));
            let Some(lead) = lead.filter(|_| self.complete) else {
                return BuildCondition { name, passed: false, detail: INCOMPLETE.to_owned() };
            };
            let (passed, why) = match most_drop {
                _ if Significance::of(lead) == Significance::Worse => {
                    (false, "a significant drop".into())
                }
                Some(most) if lead.delta < -most - ROUNDING => {
                    (false, format!("a drop of over {most}"))
                }
                _ => (true, "no significant drop".into()),
            };
            BuildCondition {
                name,
                passed,
                detail: format!("its score differs by {}: {why}", lead.shown(3)),
            }
        };
        self.conditions = others.iter().map(condition).collect();
    }
}
