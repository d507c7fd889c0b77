//! A task whose expected value is Python that tests the answer, as HumanEval and MBPP write them.

use serde_json::{Value, json};

use super::alternatives;
use crate::text::{self, regex};

/// Columns that published data sets keep beside their tests, and that the tests need.
const ENTRY_POINT: &str = "entry_point";
const SETUP: [&str; 2] = ["test_imports", "test_setup_code"];

/// The expected value of a row with these tests: the tests alone, unless the row has more for them.
pub fn with_companions<'a>(tests: Value, column: impl Fn(&str) -> Option<&'a Value>) -> Value {
    let setup = SETUP.iter().filter_map(|name| column(name)).flat_map(alternatives);
    let setup: Vec<_> = setup.filter(|code| !text::of_value(code).trim().is_empty()).collect();
    match column(ENTRY_POINT) {
        None if setup.is_empty() => tests,
        entry_point => json!({"tests": tests, "setup": setup, ENTRY_POINT: entry_point}),
    }
}

pub fn objection(expected: &Value) -> Option<&'static str> {
    let checks = regex!(r"(?m)^[^#\n]*(?:assert|\braises?\b|\bfail|\bexit\()");
    let is_checking = sources(expected).iter().any(|source| checks.is_match(source));
    (!is_checking)
        .then_some("asserts nothing, so any code would pass; write tests, or remove the row")
}

/// What `tester.py` is sent.
pub fn job(input: &Value, expected: &Value, answer: &Value) -> Value {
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
    listed
        .unwrap_or_else(|| alternatives(tests).iter().map(|it| text::of_value(it).into()).collect())
}
