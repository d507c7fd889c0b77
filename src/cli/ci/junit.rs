//! JUnit XML: a suite for the conditions, and one for each harness's tasks.

use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment};
use serde::Serialize;
use serde_json::json;

use super::CiResult;
use crate::cli::output::escape_control;
use crate::error::{ErrorContext, Result};
use crate::history::full_marks;
use crate::ops::BuildCondition;
use crate::stats::interval::ROUNDING;
use crate::text;
use crate::types::{Split, TaskResult, TaskResults};

const MAX_VALUE_LEN: usize = 1_000;

#[derive(Serialize)]
struct JunitSuite {
    name: String,
    cases: Vec<JunitCase>,
}

#[derive(Default, Serialize)]
struct JunitCase {
    name: String,
    seconds: f64,
    /// Why it failed, if it did.
    message: Option<String>,
    detail: String,
}

pub fn render(result: &CiResult<'_>) -> Result<String> {
    let condition = |BuildCondition { name, passed, detail }: &BuildCondition| JunitCase {
        name: plain(name),
        message: (!passed).then(|| plain(detail)),
        ..JunitCase::default()
    };
    let conditions = JunitSuite {
        name: "conditions".into(),
        cases: result.conditions.iter().map(condition).collect(),
    };
    let harnesses = match result.harnesses.as_slice() {
        [(_, first), others @ ..] if !others.is_empty() => Vec::from_iter(
            others.iter().map(|(name, ours)| suite(name, ours, Some(first), result.split)),
        ),
        alone => {
            Vec::from_iter(alone.iter().map(|(name, ours)| suite(name, ours, None, result.split)))
        }
    };
    let suites =
        Vec::from_iter([conditions].into_iter().chain(harnesses).filter(|it| !it.cases.is_empty()));
    let mut templates = Environment::new();
    templates.set_auto_escape_callback(|_| AutoEscape::Html);
    let xml = templates.render_str(include_str!("junit.xml"), Serde(&json!({"suites": suites})));
    xml.map(|xml| xml + "\n").or_fault("cannot write JUnit XML")
}

/// A task fails if it scores under full marks or, in a comparison, under the first harness.
fn suite(name: &str, ours: &TaskResults, first: Option<&TaskResults>, split: Split) -> JunitSuite {
    let top = full_marks(ours.tasks().iter().map(|task| task.score));
    let case = |(task, bar): (&TaskResult, f64)| JunitCase {
        name: plain(&task.id),
        seconds: task.usage.seconds,
        message: (task.score < bar - ROUNDING)
            .then(|| format!("it scores {}, under {bar}", task.score)),
        // Many read a build's results, and agents among them.
        detail: if split < Split::Validation { plain(&detail(task)) } else { String::new() },
    };
    let cases = match first {
        Some(first) => ours.pairs(first).map(|(task, theirs)| case((task, theirs.score))).collect(),
        None => ours.tasks().iter().map(|task| case((task, top))).collect(),
    };
    JunitSuite { name: plain(name), cases }
}

fn detail(task: &TaskResult) -> String {
    let shown = |value| text::shorten(&text::of_value(value), MAX_VALUE_LEN).into_owned();
    let outcome = task.failure.as_ref().map_or_else(|| shown(&task.answer), ToString::to_string);
    format!("Input: {}\nExpected: {}\nGot: {outcome}", shown(&task.input), shown(&task.expected))
}

/// XML has no way to write most control characters, nor these two.
fn plain(text: &str) -> String {
    escape_control(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
