//! Models mark an answer against a rubric, and their marks make a score.

mod ask;

use std::collections::BTreeMap;

use async_trait::async_trait;
use futures::future::join_all;
use serde_json::{Value, json};

use self::ask::{Judge, JudgeOpinion};
use super::rules::RuleScorer;
use super::scorer::{Scorer, ScorerIdentity, ScorerProperties, ScoringCase, ScoringServices};
use crate::config::{Criterion, Rubric};
use crate::dataset::{ExpectedValueRules, NoExpectedValueRules};
use crate::error::{Result, gather};
use crate::model::CallOrigin;
use crate::stats::mean;
use crate::types::{Grade, Graded, Incident, JUDGE_DOLLARS, TaskResult};
use crate::{template, text};

const FAILED_CHECK: &str = "\nIt fails the objective check.";

pub struct JudgeScorer {
    pub rubric: Rubric,
    /// An answer that fails it scores the rubric's `cap` at most.
    pub check: Option<RuleScorer>,
}

#[async_trait(?Send)]
impl Scorer for JudgeScorer {
    async fn grade(&self, case: ScoringCase<'_>, services: &ScoringServices<'_>) -> Result<Graded> {
        let (ScoringCase { task, answer, origin, .. }, rubric) = (case, &self.rubric);
        let rules =
            &template::render(include_str!("judge.md"), &json!({"criteria": rubric.criteria}))?;
        // One model named twice is two judges, and is asked twice.
        let judge = |(repeat, model)| Judge {
            services,
            model,
            rubric,
            rules,
            origin: CallOrigin { repeat, ..origin },
        };
        let judges: Vec<_> = services.judges.iter().enumerate().map(judge).collect();
        let opinions =
            gather(join_all(judges.iter().map(|judge| judge.opinion(task, answer))).await)?;
        let mut grade = combine(rubric, &opinions);
        if self.fails_check(answer, &task.expected) {
            grade.score = grade.score.min(rubric.cap);
            grade.feedback.get_or_insert_default().push_str(FAILED_CHECK);
        }
        Ok(Ok(grade))
    }

    fn describe(&self) -> String {
        let describe =
            |criterion: &Criterion| format!("{} ({})", criterion.name, criterion.description);
        let criteria = Vec::from_iter(self.rubric.criteria.iter().map(describe)).join("; ");
        let check = self
            .check
            .as_ref()
            .map(|rule| format!("; it must also pass this check: {}", rule.describe()));
        format!("by a model judge, on {criteria}{}", check.unwrap_or_default())
    }

    fn identity(&self) -> ScorerIdentity {
        let Rubric { models, criteria, cap, .. } = &self.rubric;
        let models =
            models.iter().map(|model| (&model.name, model.temperature, &model.reasoning_effort));
        ScorerIdentity {
            method: json!([Vec::from_iter(models), criteria, cap]),
            rule: self.check.as_ref().map(RuleScorer::options_identity),
        }
    }

    fn expectations(&self) -> &dyn ExpectedValueRules {
        self.check.as_ref().map_or(&NoExpectedValueRules, RuleScorer::expectations)
    }

    fn properties(&self) -> ScorerProperties {
        ScorerProperties {
            is_bounded: true,
            takes_text: true,
            expects_itself: true,
            ..ScorerProperties::default()
        }
    }

    fn change_since_revision_0(&self, result: &TaskResult) -> Option<&'static str> {
        let was_capped = result.feedback.as_ref().is_some_and(|said| said.ends_with(FAILED_CHECK));
        let differs = result.figure("judge_unreadable") == Some(1.0)
            || was_capped != self.fails_check(&result.answer, &result.expected);
        differs.then_some("its judge now scores some of its answers otherwise")
    }
}

impl JudgeScorer {
    fn fails_check(&self, answer: &Value, expected: &Value) -> bool {
        self.check.as_ref().is_some_and(|rule| rule.score(answer, expected).score < 1.0)
    }
}

fn combine(rubric: &Rubric, opinions: &[JudgeOpinion]) -> Grade {
    let nothing = vec![0.0; rubric.criteria.len()];
    let marks: Vec<_> =
        opinions.iter().map(|opinion| opinion.marks.clone().unwrap_or(nothing.clone())).collect();
    let mut grade = weigh(rubric, &marks);
    let is_unmarked = opinions.iter().any(|opinion| opinion.marks.is_err());
    grade.incident = is_unmarked.then_some(Incident::Unmarked);
    grade.metrics.insert("judge_unreadable".to_owned(), is_unmarked.into());
    grade
        .metrics
        .insert(JUDGE_DOLLARS.to_owned(), opinions.iter().map(|opinion| opinion.dollars).sum());
    let reasons = opinions.iter().map(|opinion| text::headline(&opinion.reason, 1_000));
    grade.feedback = Some(reasons.chain(grade.feedback).collect::<Vec<_>>().join("\n"));
    grade
}

/// `marks` holds, for each judge, a mark from 0 to 1 for each criterion.
fn weigh(rubric: &Rubric, marks: &[Vec<f64>]) -> Grade {
    let (mut metrics, mut earned, mut missed) = (BTreeMap::new(), 0.0, Vec::new());
    for (place, criterion) in rubric.criteria.iter().enumerate() {
        let mark = mean(marks.iter().map(|marks| marks[place])).unwrap_or(0.0);
        metrics.insert(format!("judge.{}", criterion.name), mark);
        earned += criterion.weight * mark;
        missed.extend((mark < criterion.threshold).then_some(criterion.name.as_str()));
    }
    metrics.extend(agreement(marks).map(|share| ("judge_agreement".to_owned(), share)));
    let possible: f64 = rubric.criteria.iter().map(|criterion| criterion.weight).sum();
    let (score, feedback) = match missed.as_slice() {
        [] => (earned / possible, None),
        names => (0.0, Some(format!("Under the threshold: {}.", names.join(", ")))),
    };
    Grade { score, metrics, feedback, ..Grade::default() }
}

/// One less the mean gap between two judges' marks. `None` of a single judge.
fn agreement(marks: &[Vec<f64>]) -> Option<f64> {
    let pairs = (0..marks.len()).flat_map(|one| (0..one).map(move |other| (one, other)));
    let gaps = pairs.flat_map(|(one, other)| marks[one].iter().zip(&marks[other]));
    mean(gaps.map(|(one, other)| 1.0 - (one - other).abs()))
}
