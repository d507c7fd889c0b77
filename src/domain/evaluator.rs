//! Scores an answer, and tells a bad answer from a broken evaluator.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use super::command::Command;
use super::config::EvaluatorConfig;
use super::scorer::Scorer;
use super::tasks::{Task, Tasks};
use crate::error::{Error, Result};
use crate::hash;
use crate::store::{Failure, FailureKind};

pub struct Evaluator {
    method: Method,
    failure_score: Option<f64>,
}

enum Method {
    Scorer(Scorer),
    Command(Command),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Grade {
    pub score: f64,
    pub metrics: BTreeMap<String, f64>,
    pub feedback: Option<String>,
}

/// An answer that the evaluator has scored before.
#[derive(Debug, Clone)]
pub struct KnownGood {
    pub task: Task,
    pub answer: Value,
}

impl Evaluator {
    pub(super) fn new(config: &EvaluatorConfig, folder: &Path) -> Result<Self> {
        let method = match config.scorer {
            Some(scorer) => Method::Scorer(scorer),
            None => Method::Command(Command::new(&config.command, folder, config.timeout)?),
        };
        Ok(Self { method, failure_score: config.failure_score })
    }

    /// Only a command can do without expected answers.
    pub(super) fn accepts(&self, tasks: &Tasks) -> Result<()> {
        match (&self.method, &tasks.unlabelled) {
            (Method::Scorer(_), Some(problem)) => Err(Error::Input(problem.clone())),
            _ => Ok(()),
        }
    }

    pub fn hash(&self) -> String {
        let method = match &self.method {
            Method::Scorer(scorer) => json!(scorer),
            Method::Command(command) => command.identity().clone(),
        };
        hash::of_json(&json!([method, self.failure_score]))
    }

    /// How answers are scored, for the agents.
    pub fn describe(&self) -> &'static str {
        match self.method {
            Method::Scorer(Scorer::Exact) => {
                "1 if the answer equals the expected one, letter case and white space aside, else 0"
            }
            Method::Scorer(Scorer::Contains) => {
                "1 if the expected text stands in the answer as whole words, else 0"
            }
            Method::Scorer(Scorer::F1) => {
                "word-overlap F1 with the expected answer, ignoring case, punctuation and articles"
            }
            Method::Command(_) => "by the user's own program, whose feedback is in the traces",
        }
    }

    /// What a failed task scores. Where scores can be negative, crashing must
    /// not beat answering.
    pub fn failure_score(&self, seeds_scores: impl Iterator<Item = f64>) -> f64 {
        self.failure_score.unwrap_or_else(|| seeds_scores.fold(0.0, f64::min))
    }

    pub async fn grade(
        &self,
        task: &Task,
        answer: &Value,
        known: Option<&KnownGood>,
    ) -> Result<Result<Grade, Failure>> {
        let command = match &self.method {
            Method::Scorer(scorer) => {
                return Ok(Ok(Grade {
                    score: scorer.score(answer, &task.expected),
                    ..Grade::default()
                }));
            }
            Method::Command(command) => command,
        };
        if let Ok(grade) = command.grade(task, answer).await? {
            return Ok(Ok(grade));
        }
        let expected = Some((task, &task.expected)).filter(|(_, expected)| !expected.is_null());
        let mut works = false;
        for (task, answer) in
            expected.into_iter().chain(known.map(|known| (&known.task, &known.answer)))
        {
            works = works || command.grade(task, answer).await?.is_ok();
        }
        // Tried again last, so that an evaluator that has only just recovered blames no one.
        match command.grade(task, answer).await? {
            Ok(grade) => Ok(Ok(grade)),
            Err(problem) if works => Ok(Err(Failure::new(
                FailureKind::BadOutput,
                format!("the evaluator could not score this answer: {problem}"),
            ))),
            Err(problem) => Err(Error::Fault(format!(
                "the evaluator `{command}` failed on task {}, and scored no good answer either; mend it. {problem}",
                task.id
            ))),
        }
    }
}
