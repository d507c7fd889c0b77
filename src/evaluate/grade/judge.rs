//! Has models mark an answer against the rubric.

use std::collections::HashMap;

use futures::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::domain::{Grade, Rubric, Task};
use crate::error::{Result, gather};
use crate::evaluate::Bench;
use crate::model::{CallError, Finish, Message, Model, Origin, Request, last_object};
use crate::{template, text};

/// The metric that holds what judging an answer cost. It is no part of the harness's own cost.
pub const JUDGE_DOLLARS: &str = "judge_dollars";

const TOP_MARK: f64 = 10.0;
const REPLY_TOKENS: u32 = 1024;
const AGAIN: &str =
    "That was not the JSON object, with a mark from 0 to 10 for each criterion. Give it alone.";

#[derive(Deserialize)]
struct Verdict {
    #[serde(default)]
    reason: String,
    marks: HashMap<String, f64>,
}

#[derive(Default)]
struct Opinion {
    /// `None` if the judge gave none that could be read.
    marks: Option<Vec<f64>>,
    reason: String,
    dollars: f64,
}

pub async fn grade(
    bench: &Bench,
    rubric: &Rubric,
    task: &Task,
    answer: &Value,
    origin: Origin<'_>,
) -> Result<Grade> {
    let rules = template::render(include_str!("judge.md"), &json!({"criteria": rubric.criteria}))?;
    let case = json!({"input": task.input, "reference": task.expected, "answer": answer});
    let messages = [Message::System { content: rules }, Message::user(format!("{case:#}"))];
    // One model named twice is two judges, and is asked twice.
    let ask = |(repeat, judge)| ask(bench, judge, rubric, &messages, Origin { repeat, ..origin });
    let opinions = gather(join_all(bench.judges.iter().enumerate().map(ask)).await)?;

    // An answer may be what made the judge ramble, so rambling must not help it.
    let nothing = vec![0.0; rubric.criteria.len()];
    let marks: Vec<_> =
        opinions.iter().map(|it| it.marks.clone().unwrap_or(nothing.clone())).collect();
    let mut grade = rubric.grade(&marks);
    let unread = opinions.iter().any(|it| it.marks.is_none());
    grade.metrics.insert("judge_unreadable".to_owned(), unread.into());
    grade.metrics.insert(JUDGE_DOLLARS.to_owned(), opinions.iter().map(|it| it.dollars).sum());
    let reasons = opinions.iter().map(|it| text::headline(&it.reason, 1_000));
    grade.feedback = Some(reasons.chain(grade.feedback).collect::<Vec<_>>().join("\n"));
    Ok(grade)
}

async fn ask(
    bench: &Bench,
    judge: &Model,
    rubric: &Rubric,
    messages: &[Message],
    origin: Origin<'_>,
) -> Result<Opinion> {
    let mut request = Request {
        messages: messages.to_vec(),
        max_tokens: judge.spec().max_tokens.unwrap_or(REPLY_TOKENS),
        temperature: judge.spec().temperature.or(Some(0.0)),
        ..Request::default()
    };
    let mut opinion = Opinion::default();
    for _ in 0..2 {
        let reply = match bench.cache.call(judge, request.clone(), origin).await {
            Ok(reply) => reply,
            Err(CallError::Stop(reason)) => return Err(reason),
            Err(refusal) => return Ok(Opinion { reason: refusal.to_string(), ..opinion }),
        };
        opinion.dollars += reply.dollars.unwrap_or(0.0);
        match read(&reply.turn.content, rubric).filter(|_| reply.finish == Finish::Done) {
            Some((marks, reason)) => return Ok(Opinion { marks: Some(marks), reason, ..opinion }),
            None => {
                opinion.reason =
                    format!("{} gave no marks: {}", judge.spec().name, reply.turn.content)
            }
        }
        request.messages.extend([Message::Assistant(reply.turn), Message::user(AGAIN)]);
    }
    Ok(opinion)
}

fn read(reply: &str, rubric: &Rubric) -> Option<(Vec<f64>, String)> {
    let Verdict { reason, marks } = last_object(reply).ok()?;
    let mark = |name: &String| marks.get(name).filter(|mark| (0.0..=TOP_MARK).contains(*mark));
    let marks = rubric.criteria.iter().map(|criterion| Some(mark(&criterion.name)? / TOP_MARK));
    Some((marks.collect::<Option<_>>()?, reason))
}
