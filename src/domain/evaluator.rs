//! How a domain's answers are scored.

use std::path::Path;

use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde_json::{Value, json};

use super::command::Command;
use super::config::Config;
use super::environment::HiddenTests;
use super::rubric::Rubric;
use super::tasks::Task;
use crate::error::Result;
use crate::hash;
use crate::scoring::imported::{self, Imported};
use crate::scoring::{Comparison, Rule, unit_tests};

/// The value of `evaluator.scorer`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Scorer {
    Compare(Comparison),
    Tests,
    HiddenTests,
    Judge,
    Imported(imported::Tool),
    Reported,
}

impl TryFrom<String> for Scorer {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match name.as_str() {
            "tests" => Ok(Self::Tests),
            "hidden_tests" => Ok(Self::HiddenTests),
            "judge" => Ok(Self::Judge),
            "openevolve" => Ok(Self::Imported(imported::Tool::OpenEvolve)),
            "shinka" => Ok(Self::Imported(imported::Tool::Shinka)),
            "reported" => Ok(Self::Reported),
            other => Comparison::deserialize(other.into_deserializer()).map(Self::Compare).map_err(
                |unknown: serde::de::value::Error| {
                    format!("{unknown}, `tests`, `hidden_tests`, `judge`, `openevolve`, `shinka`, `reported`")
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
    /// The answer is a program, which another tool's evaluator tries out.
    Imported(Imported),
    /// The answer is its own grade.
    Reported,
}

/// An answer that the evaluator has scored before.
#[derive(Debug, Clone)]
pub struct KnownGood {
    pub task: Task,
    pub answer: Value,
}

impl Evaluator {
    pub(super) fn new(domain: &Config, folder: &Path) -> Result<Self> {
        let config = &domain.evaluator;
        let rule = |comparison| Rule::new(comparison, config.rule_options(domain.tasks.as_ref()));
        let method = match (config.scorer, &config.judge) {
            (Some(Scorer::Compare(comparison)), _) => Method::Rule(rule(comparison)?),
            (Some(Scorer::Tests), _) => Method::Tests,
            (Some(Scorer::HiddenTests), _) => {
                Method::HiddenTests(HiddenTests::new(&domain.environment, folder)?)
            }
            (Some(Scorer::Imported(tool)), _) => {
                let (seed, limit) = (folder.join(&domain.seeds[0]), domain.limits.harness_size);
                Method::Imported(Imported::read(tool, &seed, limit, config.metric.clone())?)
            }
            (Some(Scorer::Reported), _) => Method::Reported,
            (_, Some(rubric)) => Method::Judge(rubric.clone(), rubric.check.map(rule).transpose()?),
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
        match self.method {
            Method::Tests => unit_tests::objection(expected),
            _ => self.rule()?.objection(expected),
        }
    }

    /// The labels that a task's expected answer names, where answers are labels.
    pub fn labels(&self, task: &Task) -> Vec<String> {
        self.rule().map(|rule| rule.labels(&task.expected)).unwrap_or_default()
    }

    pub fn hash(&self) -> String {
        let method = match &self.method {
            Method::Rule(_) => json!("rule"),
            Method::Command(command) => command.identity().clone(),
            Method::Tests => json!("tests"),
            Method::HiddenTests(tests) => tests.identity(),
            Method::Imported(imported) => imported.identity(),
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
            Method::Imported(imported) => format!(
                "by {}, which runs apart from the program and calls it there",
                imported.tool.evaluator()
            ),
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
