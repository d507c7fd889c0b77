//! A harness whose answer is its own grade.

use async_trait::async_trait;

use super::scorer::{Scorer, ScorerIdentity, ScorerProperties, ScoringCase, ScoringServices};
use crate::error::Result;
use crate::types::{Failure, FailureKind, Grade, Graded};

pub struct ReportedScorer;

#[async_trait(?Send)]
impl Scorer for ReportedScorer {
    async fn grade(&self, case: ScoringCase<'_>, _: &ScoringServices<'_>) -> Result<Graded> {
        let unreadable =
            || Failure::new(FailureKind::BadOutput, "the answer is not {\"score\": NUMBER}");
        Ok(Grade::read(case.answer).ok_or_else(unreadable))
    }

    fn describe(&self) -> String {
        "by the frozen evaluator in the harness's own folder".into()
    }

    fn identity(&self) -> ScorerIdentity {
        ScorerIdentity::of("reported")
    }

    fn properties(&self) -> ScorerProperties {
        ScorerProperties { is_self_reported: true, ..ScorerProperties::default() }
    }
}
