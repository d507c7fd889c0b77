//! A task's own tests, run on what the harness left in its container.

use async_trait::async_trait;
use serde_json::Value;

use super::scorer::{Scorer, ScorerIdentity, ScoringCase, ScoringServices};
use crate::containers::{OracleRuns, TestEnvironment};
use crate::error::{Error, Result};
use crate::types::{FALSE_DONE, Failure, FailureKind, Grade, Graded, ROUNDS};

pub struct HiddenTestScorer(pub TestEnvironment);

#[async_trait(?Send)]
impl Scorer for HiddenTestScorer {
    /// Tests that give no reward are the candidate's doing only if they give one without its work.
    async fn grade(&self, case: ScoringCase<'_>, services: &ScoringServices<'_>) -> Result<Graded> {
        let (Some(containers), Some(task), Some(submission)) =
            (services.containers, &case.task.environment, case.submission)
        else {
            return Ok(Err(Failure::new(
                FailureKind::BadOutput,
                "this task has no environment to test",
            )));
        };
        let may_be_crowded_out =
            |tested: &Graded| tested.as_ref().map_or(true, |grade| grade.is_late);
        let test = async || containers.test(task, submission).await;
        let tested = services.contention.settle(test, may_be_crowded_out).await?;
        if let Err(failure) = &tested
            && let OracleRuns { untouched: Err(_), reference: None | Some(Err(_)), .. } =
                containers.prove(task).await?
        {
            return Err(Error::Fault(format!(
                "the tests of {} give no reward, whatever the work; fix them. {failure}",
                task.path.display()
            )));
        }
        Ok(tested.map(|grade| with_claims(grade, case.answer)))
    }

    fn describe(&self) -> String {
        "by hidden tests, which run on the working folder after the harness has returned".into()
    }

    fn identity(&self) -> ScorerIdentity {
        ScorerIdentity::of(self.0.identity())
    }

    fn environment(&self) -> Option<&TestEnvironment> {
        Some(&self.0)
    }
}

/// Adds what the harness said of its own work. To answer is to say "done", unless it says not.
fn with_claims(mut grade: Grade, answer: &Value) -> Grade {
    let is_mistaken = answer["done"] != false && grade.score < 1.0;
    grade.metrics.insert(FALSE_DONE.into(), is_mistaken.into());
    grade.metrics.extend(answer["rounds"].as_f64().map(|count| (ROUNDS.into(), count)));
    grade
}
