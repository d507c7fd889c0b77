//! Scores an answer, outside the sandbox that gave it.

mod judge;
mod unit_tests;

use serde_json::Value;

pub use self::judge::JUDGE_DOLLARS;
use super::Bench;
use crate::domain::{Grade, KnownGood, Method, Task};
use crate::error::Result;
use crate::model::Origin;
use crate::store::{Failure, FailureKind};

impl Bench {
    /// The inner error is the candidate's: the evaluator works, but not on this answer.
    pub async fn grade(
        &self,
        task: &Task,
        answer: &Value,
        known: Option<&KnownGood>,
        origin: Origin<'_>,
    ) -> Result<Result<Grade, Failure>> {
        match &self.domain.evaluator.method {
            Method::Rule(rule) => Ok(Ok(rule.grade(answer, &task.expected))),
            Method::Command(command) => command.grade(task, answer, known).await,
            Method::Tests => unit_tests::grade(self, task, answer).await.map(Ok),
            Method::HiddenTests(_) => Ok(Err(Failure::new(
                FailureKind::BadOutput,
                "this task has no environment to test",
            ))),
            Method::Judge(rubric, check) => {
                let mut grade = judge::grade(self, rubric, task, answer, origin).await?;
                if check.as_ref().is_some_and(|it| it.grade(answer, &task.expected).score < 1.0) {
                    grade.score = grade.score.min(rubric.cap);
                    grade
                        .feedback
                        .get_or_insert_default()
                        .push_str("\nIt fails the objective check.");
                }
                Ok(Ok(grade))
            }
            Method::Reported => Ok(Grade::read(answer).ok_or_else(|| {
                Failure::new(FailureKind::BadOutput, "the answer is not {\"score\": NUMBER}")
            })),
        }
    }
}
