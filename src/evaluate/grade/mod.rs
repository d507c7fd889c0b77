//! Scores an answer, outside the sandbox that gave it.
//!
//! When scoring fails, the answer is blamed only if a control shows that the evaluator works: it
//! scores a good answer to the same task. Otherwise the run stops, and no score is recorded.

mod apart;
mod judge;

use std::time::Duration;

use serde_json::Value;

use self::apart::{Apart, Verdict};
use super::{Bench, Scoring};
use crate::domain::{Command, Method, Task};
use crate::error::{Error, Result};
use crate::model::Origin;
use crate::scoring::imported::{Imported, Unscored};
use crate::scoring::{Grade, unit_tests};
use crate::store::{Failure, FailureKind};
use crate::text;

impl Bench {
    /// The inner error is the candidate's: the evaluator works, but not on this answer.
    pub async fn grade(
        &self,
        task: &Task,
        answer: &Value,
        scoring: &Scoring,
        origin: Origin<'_>,
    ) -> Result<Result<Grade, Failure>> {
        match &self.domain.evaluator.method {
            Method::Rule(rule) => Ok(Ok(rule.grade(answer, &task.expected))),
            Method::Command(command) => self.run_command(command, task, answer, scoring).await,
            Method::Tests => self.run_unit_tests(task, answer).await.map(Ok),
            Method::Imported(imported) => self.run_imported(imported, task, answer, scoring).await,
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

    async fn run_command(
        &self,
        command: &Command,
        task: &Task,
        answer: &Value,
        scoring: &Scoring,
    ) -> Result<Result<Grade, Failure>> {
        if let Ok(grade) = self.contention.shared(command.run(task, answer)).await.0? {
            return Ok(Ok(grade));
        }
        let again = async {
            let works = command_works(command, task, scoring).await?;
            // Last, so that an evaluator that has only just recovered blames no one.
            Result::<_>::Ok((works, command.run(task, answer).await?))
        };
        match self.contention.alone(again).await? {
            (_, Ok(grade)) => Ok(Ok(grade)),
            (true, Err(problem)) => Ok(Err(Failure::new(
                FailureKind::BadOutput,
                format!("the evaluator could not score this answer: {problem}"),
            ))),
            (false, Err(problem)) => Err(Error::Fault(format!(
                "the evaluator `{command}` failed on task {}, and scored no good answer to it either; mend it. {problem}",
                task.id
            ))),
        }
    }

    async fn run_unit_tests(&self, task: &Task, answer: &Value) -> Result<Grade> {
        let job = unit_tests::job(&task.input, &task.expected, answer);
        let apart = Apart { judge: "tester", job, folders: &[], limit: self.scoring_timeout() };
        let verdict =
            self.contention.settle(async || apart.run(&self.sandbox).await, Result::is_err);
        match verdict.await? {
            Ok(Verdict { said, .. }) => Grade::read(&said).ok_or_else(|| {
                let problem = text::of_value(&said["broken"]);
                Error::Input(format!(
                    "the tests of task {} cannot be used: {problem}; mend them",
                    task.id
                ))
            }),
            Err(why) => Ok(Grade {
                metrics: [("tests_passed".to_owned(), 0.0)].into(),
                feedback: Some(why),
                ..Grade::default()
            }),
        }
    }

    async fn run_imported(
        &self,
        imported: &Imported,
        task: &Task,
        answer: &Value,
        scoring: &Scoring,
    ) -> Result<Result<Grade, Failure>> {
        let (files, name) = (imported.files(), imported.tool.evaluator());
        let packages = self.packages.of(&files, &self.sandbox).await?;
        let control = scoring.scored_answers.get(&task.id);
        let control = control.or(scoring.known_good.as_ref().map(|known| &known.answer));
        let run = async |answer: &Value| {
            let folders = &[("problem", &files), ("packages", &*packages)];
            let apart = Apart {
                judge: "grader",
                job: imported.job(answer),
                folders,
                limit: self.scoring_timeout(),
            };
            let Verdict { said, seconds } = match apart.run(&self.sandbox).await? {
                Ok(verdict) => verdict,
                Err(why) => return Ok(Err(why)),
            };
            match Imported::read_verdict(&said) {
                Ok(grade) => Ok(Ok(Grade { seconds, ..grade })),
                Err(Unscored::Evaluator(problem)) if control.is_none() => {
                    Err(Error::Input(format!("{name} cannot be used: {problem}")))
                }
                Err(Unscored::Evaluator(problem) | Unscored::Program(problem)) => Ok(Err(problem)),
            }
        };
        // Alone, since such evaluators often time the program, and always limit its time.
        let problem = match self.contention.alone(run(answer)).await? {
            Ok(grade) => return Ok(Ok(grade)),
            Err(problem) => problem,
        };
        if let Some(control) = control
            && let Err(problem) = self.contention.alone(run(control)).await?
        {
            return Err(Error::Fault(format!(
                "{name} now fails on a seed's program too; mend it. {problem}"
            )));
        }
        Ok(Err(Failure::new(FailureKind::Crash, problem)))
    }

    fn scoring_timeout(&self) -> Duration {
        let config = &self.domain.config;
        config.evaluator.timeout.unwrap_or(config.sandbox.task_timeout)
    }
}

/// Whether the evaluator can score this task now, by the best evidence that there is.
async fn command_works(command: &Command, task: &Task, scoring: &Scoring) -> Result<bool> {
    let scores = async |task: &Task, answer: &Value| Ok(command.run(task, answer).await?.is_ok());
    if let Some(answer) = scoring.scored_answers.get(&task.id) {
        return scores(task, answer).await;
    }
    let has_expected = !task.expected.is_null();
    if has_expected && scores(task, &task.expected).await? {
        return Ok(true);
    }
    // Another task can vouch for this one only if expected values are no answers at all.
    let Some(known) = &scoring.known_good else { return Ok(false) };
    let expects_answers = has_expected && scores(&known.task, &known.task.expected).await?;
    Ok(!expects_answers && scores(&known.task, &known.answer).await?)
}
