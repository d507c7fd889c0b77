//! Runs an answer's code against a task's tests.
//!
//! The two never share a sandbox. The tests call the answer through the host,
//! only plain values cross, and the verdict is read from the tests' side alone.

use futures::StreamExt;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio_util::codec::{FramedRead, LinesCodec};

use crate::domain::{Grade, Task, alternatives};
use crate::error::{Error, Result};
use crate::evaluate::Bench;
use crate::evaluate::protocol::{LONGEST_LINE, python_command};
use crate::sandbox::{Ending, Process};
use crate::text;

pub async fn grade(bench: &Bench, task: &Task, answer: &Value) -> Result<Grade> {
    let (tester, tested) = (python_command("tester"), python_command("tested"));
    let (mut tests, mut code) =
        tokio::try_join!(bench.sandbox.start(&tester), bench.sandbox.start(&tested))?;
    let limit =
        bench.domain.config.evaluator.timeout.unwrap_or(bench.domain.config.sandbox.task_timeout);
    let verdict = tokio::time::timeout(limit, relay(&mut tests, &mut code, task, answer)).await;
    let mut last_words = String::new();
    for Process { handle, .. } in [tests, code] {
        match handle.finish().await {
            Ending::Lost(reason) => {
                return Err(Error::Fault(format!("lost a sandbox of the unit tests: {reason}")));
            }
            Ending::Exited { stderr, .. } => last_words += &stderr,
        }
    }
    let failed = |why: String| Grade {
        metrics: [("tests_passed".to_owned(), 0.0)].into(),
        feedback: Some(why),
        ..Grade::default()
    };
    Ok(match verdict {
        Ok(Some(grade)) => grade,
        Ok(None) => {
            failed(format!("It ended before its tests did. {}", text::gist(&last_words, 1_000)))
        }
        Err(_) => failed(format!("The tests ran for over {}.", humantime::format_duration(limit))),
    })
}

/// `None` if either side falls silent.
async fn relay(
    tests: &mut Process,
    code: &mut Process,
    task: &Task,
    answer: &Value,
) -> Option<Grade> {
    let lines = |stream| FramedRead::new(stream, LinesCodec::new_with_max_length(LONGEST_LINE));
    let (mut from_tests, mut from_code) = (lines(&mut tests.stdout), lines(&mut code.stdout));
    let sources: Vec<_> = alternatives(&task.expected).iter().map(text::of_value).collect();
    let mut to_tests = json!({"tests": sources, "code": text::of_value(answer)}).to_string();
    loop {
        tests.stdin.write_all((to_tests + "\n").as_bytes()).await.ok()?;
        tests.stdin.flush().await.ok()?;
        let line = from_tests.next().await?.ok()?;
        if let Some(verdict) = serde_json::from_str::<Value>(&line).ok()?.get("verdict") {
            return Grade::read(verdict);
        }
        code.stdin.write_all((line + "\n").as_bytes()).await.ok()?;
        code.stdin.flush().await.ok()?;
        to_tests = from_code.next().await?.ok()?;
    }
}
