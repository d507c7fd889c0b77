//! `[evaluator]`, key for key, and the name of each scorer.

use std::num::NonZeroU8;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use super::rubric::Rubric;
use crate::error::Result;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EvaluatorConfig {
    /// A built-in scorer: `exact`, `contains`, `f1`, `label`, `set`, `number`, `regex`, `json`,
    /// `tests`, `hidden_tests`, `judge`, `openevolve`, `shinka` or `reported`.
    #[schemars(with = "Option<String>")]
    pub scorer: Option<ScorerKind>,
    /// A program of your own that scores an answer, in place of `scorer`.
    pub command: Vec<String>,
    /// The score of a task that crashed or timed out. By default, 0, or the seeds' worst task score
    /// where that is lower.
    pub failure_score: Option<f64>,
    /// How long scoring one answer may take. By default, 2 minutes for a `command`, else
    /// `sandbox.task_timeout`.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "Option<String>")]
    pub timeout: Option<Duration>,
    /// How often each task is run. By default, once.
    pub repeats: Option<NonZeroU8>,
    /// A regular expression that picks the part of an answer to score.
    pub pattern: Option<String>,
    /// How far off a number may be.
    pub tolerance: f64,
    /// How far off a number may be, as a share of the expected one.
    pub relative_tolerance: f64,
    /// The fields that the `json` scorer compares. By default, all that are expected.
    pub fields: Vec<String>,
    /// Whether letter case counts, for `exact`, `contains` and `json`.
    pub case_sensitive: bool,
    /// How `number` reads `1,234` and `1.234`.
    pub decimal_mark: Option<DecimalMark>,
    /// Which of an imported evaluator's metrics is the score.
    pub metric: Option<String>,
    /// For the `judge` scorer: which models judge an answer, and on what.
    pub judge: Option<Rubric>,
}

impl EvaluatorConfig {
    pub fn repeats(&self) -> usize {
        self.repeats.map_or(1, |times| times.get().into())
    }
}

/// The value of `evaluator.scorer`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum ScorerKind {
    Rule(RuleKind),
    Tests,
    HiddenTests,
    Judge,
    Imported(ImportedTool),
    Reported,
}

impl TryFrom<String> for ScorerKind {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match name.as_str() {
            "tests" => Ok(Self::Tests),
            "hidden_tests" => Ok(Self::HiddenTests),
            "judge" => Ok(Self::Judge),
            "openevolve" => Ok(Self::Imported(ImportedTool::OpenEvolve)),
            "shinka" => Ok(Self::Imported(ImportedTool::Shinka)),
            "reported" => Ok(Self::Reported),
            other => RuleKind::deserialize(other.into_deserializer()).map(Self::Rule).map_err(
                |unknown: serde::de::value::Error| {
                    format!("{unknown}, `tests`, `hidden_tests`, `judge`, `openevolve`, `shinka`, `reported`")
                },
            ),
        }
    }
}

/// The scorers that need nothing but the two answers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RuleKind {
    Exact,
    Contains,
    F1,
    Label,
    Set,
    Number,
    Regex,
    Json,
}

/// How to read `1,234` and `1.234`. Other forms, such as `1,5` and `1.234,56`, show their mark.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum DecimalMark {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

/// A tool whose evaluators can be used as they are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ImportedTool {
    OpenEvolve,
    Shinka,
}
