//! How a domain's answers are scored.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde_json::{Value, json};

use super::command::Command;
use super::config::EvaluatorConfig;
use super::environment::{EnvironmentConfig, HiddenTests};
use super::rubric::Rubric;
use super::scorer::{Comparison, Rule};
use super::tasks::Task;
use crate::error::Result;
use crate::{hash, text};

const LONGEST_FEEDBACK: usize = 8_000;

/// The value of `evaluator.scorer`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Scorer {
    Compare(Comparison),
    Tests,
    HiddenTests,
    Judge,
    Reported,
}

impl TryFrom<String> for Scorer {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match name.as_str() {
            "tests" => Ok(Self::Tests),
            "hidden_tests" => Ok(Self::HiddenTests),
            "judge" => Ok(Self::Judge),
            "reported" => Ok(Self::Reported),
            other => Comparison::deserialize(other.into_deserializer()).map(Self::Compare).map_err(
                |unknown: serde::de::value::Error| {
                    format!("{unknown}, `tests`, `hidden_tests`, `judge`, `reported`")
                },
            ),
        }
    }
}

pub struct Evaluator {
    pub method: Method,
    failure_score: Option<f64>,
    repeats: usize,
}

pub enum Method {
    Rule(Rule),
    Command(Command),
    /// The expected value is Python that tests the answer.
    Tests,
    /// Each task is a folder, whose tests are run on what the harness left in its container.
    HiddenTests(HiddenTests),
    /// With its objective check.
    Judge(Rubric, Option<Rule>),
    /// The answer is its own grade: another tool's evaluator runs inside the harness.
    Reported,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Grade {
    pub score: f64,
    pub metrics: BTreeMap<String, f64>,
    pub feedback: Option<String>,
    /// The label that the answer names, for macro-F1.
    pub label: Option<String>,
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
            label: None,
        })
    }
}

/// An answer that the evaluator has scored before.
#[derive(Debug, Clone)]
pub struct KnownGood {
    pub task: Task,
    pub answer: Value,
}

impl Evaluator {
    pub(super) fn new(
        config: &EvaluatorConfig,
        environment: &EnvironmentConfig,
        folder: &Path,
    ) -> Result<Self> {
        let method = match (config.scorer, &config.judge) {
            (Some(Scorer::Compare(comparison)), _) => Method::Rule(Rule::new(comparison, config)?),
            (Some(Scorer::Tests), _) => Method::Tests,
            (Some(Scorer::HiddenTests), _) => {
                Method::HiddenTests(HiddenTests::new(environment, folder)?)
            }
            (Some(Scorer::Reported), _) => Method::Reported,
            (_, Some(rubric)) => {
                let check = rubric.check.map(|comparison| Rule::new(comparison, config));
                Method::Judge(rubric.clone(), check.transpose()?)
            }
            _ => Method::Command(Command::new(&config.command, folder, config.timeout)?),
        };
        Ok(Self { method, failure_score: config.failure_score, repeats: config.repeats() })
    }

    pub fn rule(&self) -> Option<&Rule> {
        match &self.method {
            Method::Rule(rule) | Method::Judge(_, Some(rule)) => Some(rule),
            _ => None,
        }
    }

    pub(super) fn needs_expected(&self) -> bool {
        self.rule().is_some() || matches!(self.method, Method::Tests)
    }

    /// Why no answer could be scored against `expected`, if that is so.
    pub(super) fn objection(&self, expected: &Value) -> Option<&'static str> {
        self.rule()?.objection(expected)
    }

    pub fn hash(&self) -> String {
        let method = match &self.method {
            Method::Rule(_) => json!("rule"),
            Method::Command(command) => command.identity().clone(),
            Method::Tests => json!("tests"),
            Method::HiddenTests(tests) => tests.identity(),
            Method::Reported => json!("reported"),
            Method::Judge(Rubric { models, criteria, cap, .. }, _) => {
                let models =
                    models.iter().map(|it| (&it.name, it.temperature, &it.reasoning_effort));
                json!([models.collect::<Vec<_>>(), criteria, cap])
            }
        };
        let rule = self.rule().map(Rule::identity);
        hash::of_json(&json!([method, rule, self.failure_score, self.repeats]))
    }

    /// How answers are scored, for the agents.
    pub fn describe(&self) -> String {
        match &self.method {
            Method::Rule(rule) => rule.describe(),
            Method::Command(_) => {
                "by the user's own program, whose feedback is in the traces".into()
            }
            Method::Tests => {
                "the answer is Python code; 1 if it passes all the task's unit tests, else 0".into()
            }
            Method::HiddenTests(_) => {
                "by hidden tests, which run on the working folder after the harness has returned"
                    .into()
            }
            Method::Reported => "by the frozen evaluator in the harness's own folder".into(),
            Method::Judge(rubric, check) => {
                let criteria =
                    rubric.criteria.iter().map(|it| format!("{} ({})", it.name, it.description));
                let check = check
                    .iter()
                    .map(|rule| format!("; it must also pass this check: {}", rule.describe()));
                let criteria = criteria.collect::<Vec<_>>().join("; ");
                format!("by a model judge, on {criteria}{}", check.collect::<String>())
            }
        }
    }

    /// What a failed task scores. Where scores can be negative, crashing must
    /// not beat answering.
    pub fn failure_score(&self, seeds_scores: impl Iterator<Item = f64>) -> f64 {
        self.failure_score.unwrap_or_else(|| seeds_scores.fold(0.0, f64::min))
    }
}
