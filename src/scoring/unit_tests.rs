//! A task whose expected value is Python that tests the answer, as HumanEval and MBPP write them.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::expected::alternatives;
use super::scorer::{Scorer, ScorerIdentity, ScorerProperties, ScoringCase, ScoringServices};
use crate::dataset::{ExpectedValueRules, Row};
use crate::error::{Error, Result};
use crate::sandbox::{PairResult, SandboxPair};
use crate::text::{self, regex};
use crate::types::{Grade, Graded, TaskResult};

/// Columns that published data sets keep beside their tests, and that the tests need.
const ENTRY_POINT: &str = "entry_point";
const SETUP: [&str; 2] = ["test_imports", "test_setup_code"];

pub struct UnitTestScorer;

#[async_trait(?Send)]
impl Scorer for UnitTestScorer {
    async fn grade(&self, case: ScoringCase<'_>, services: &ScoringServices<'_>) -> Result<Graded> {
        let ScoringCase { task, answer, .. } = case;
        let job = job(&task.input, &task.expected, answer);
        let pair = SandboxPair { judge: "tester", job, folders: &[], limit: services.timeout };
        let verdict =
            services.contention.settle(async || pair.run(services.sandbox).await, Result::is_err);
        let grade = match verdict.await? {
            Ok(PairResult { said, .. }) => Grade::read(&said).ok_or_else(|| {
                let problem = text::of_value(&said["broken"]);
                Error::Input(format!(
                    "the tests of task {} cannot be used: {problem}; fix them",
                    task.id
                ))
            }),
            Err(why) => Ok(Grade {
                metrics: [("tests_passed".to_owned(), 0.0)].into(),
                feedback: Some(why),
                ..Grade::default()
            }),
        };
        grade.map(Ok)
    }

    fn describe(&self) -> String {
        "the answer is Python code; 1 if it passes all the task's unit tests, else 0".into()
    }

    fn identity(&self) -> ScorerIdentity {
        ScorerIdentity::of("tests")
    }

    fn expectations(&self) -> &dyn ExpectedValueRules {
        self
    }

    fn properties(&self) -> ScorerProperties {
        ScorerProperties { is_bounded: true, takes_text: true, ..ScorerProperties::default() }
    }

    fn change_since_revision_0(&self, _: &TaskResult) -> Option<&'static str> {
        Some("the `tests` scorer has changed")
    }
}

impl ExpectedValueRules for UnitTestScorer {
    fn are_required(&self) -> bool {
        true
    }

    fn complete(&self, tests: Value, row: &Row) -> Value {
        let setup = SETUP.iter().filter_map(|name| row.get(name)).flat_map(alternatives);
        let setup: Vec<_> = setup.filter(|code| !text::of_value(code).trim().is_empty()).collect();
        match row.get(ENTRY_POINT) {
            None if setup.is_empty() => tests,
            entry_point => json!({"tests": tests, "setup": setup, ENTRY_POINT: entry_point}),
        }
    }

    fn objection(&self, expected: &Value) -> Option<&'static str> {
        let checks = regex!(r"(?m)^[^#\n]*(?:assert|\braises?\b|\bfail|\bexit\()");
        let is_checking = sources(expected).iter().any(|source| checks.is_match(source));
        (!is_checking)
            .then_some("asserts nothing, so any code would pass; write tests, or remove the row")
    }
}

/// What `tester.py` is sent.
fn job(input: &Value, expected: &Value, answer: &Value) -> Value {
    json!({
        "input": input,
        "tests": sources(expected),
        "setup": expected["setup"].as_array().cloned().unwrap_or_default(),
        "entry_point": expected[ENTRY_POINT],
        "code": text::of_value(answer),
    })
}

fn sources(expected: &Value) -> Vec<String> {
    let tests = expected.get("tests").unwrap_or(expected);
    // In a table's cell a list is text, which as Python would be a statement that does nothing.
    let listed = tests.as_str().and_then(|cell| serde_json::from_str::<Vec<String>>(cell).ok());
    listed.unwrap_or_else(|| {
        alternatives(tests).iter().map(|test| text::of_value(test).into()).collect()
    })
}
