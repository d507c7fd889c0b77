//! Gets one judge's marks for one answer.
//!
//! An answer may be what keeps a judge from marking, so that must not help it. But a judge that
//! cannot mark a reference answer either is at fault, and stops the run.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::config::Rubric;
use crate::dataset::Task;
use crate::error::{Error, Result};
use crate::model::{
    CallError, CallOrigin, FinishReason, Message, Model, ModelRequest, Reply, Request, last_object,
    without_thinking,
};
use crate::scoring::scorer::ScoringServices;
use crate::text;
use crate::types::Split;

const TOP_MARK: f64 = 10.0;

/// A judge that is cut off by the first gets the next.
const REPLY_TOKENS: [u32; 3] = [1024, 4096, 16_384];

const AGAIN: &str =
    "That was not the JSON object, with a mark from 0 to 10 for each criterion. Give it alone.";

#[derive(Deserialize)]
struct JudgeReply {
    #[serde(default)]
    reason: Value,
    marks: HashMap<String, Value>,
}

pub struct JudgeOpinion {
    pub marks: Result<Vec<f64>, WhyUnmarked>,
    pub reason: String,
    pub dollars: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum WhyUnmarked {
    /// It read the case, and gave a mark that is not from 0 to 10.
    OffScale,
    /// Its provider's policy forbids this case.
    Refused,
    Unreadable,
}

pub struct Judge<'a> {
    pub services: &'a ScoringServices<'a>,
    pub model: &'a Model,
    pub rubric: &'a Rubric,
    pub rules: &'a str,
    pub origin: CallOrigin<'a>,
}

impl Judge<'_> {
    pub async fn opinion(&self, task: &Task, answer: &Value) -> Result<JudgeOpinion> {
        let first = self.ask(task, answer, true).await?;
        let Err(unmarked) = first.marks else { return Ok(first) };
        let other =
            || self.services.tasks.of(Split::Search).iter().find(|other| other.input != task.input);
        let control =
            if unmarked == WhyUnmarked::OffScale { other().unwrap_or(task) } else { task };
        let reference = Some(control.expected.clone()).filter(|expected| !expected.is_null());
        // A stored reply shows nothing of whether the judge works now.
        let may_be_outage = unmarked == WhyUnmarked::Unreadable;
        let reference = reference.unwrap_or("I do not know.".into());
        let checked = self.ask(control, &reference, !may_be_outage).await?;
        if checked.marks.is_err() {
            return Err(Error::Fault(format!(
                "the judge cannot mark task {}, whatever the answer: {}; fix its settings under \
                 [evaluator.judge], or name another model",
                control.id,
                text::headline(&checked.reason, 400)
            )));
        }
        let dollars = first.dollars + checked.dollars;
        if !may_be_outage {
            return Ok(JudgeOpinion { dollars, ..first });
        }
        // Last, so that a judge that has only just recovered blames no one.
        let again = self.ask(task, answer, true).await?;
        Ok(JudgeOpinion { dollars: dollars + again.dollars, ..again })
    }

    async fn ask(&self, task: &Task, answer: &Value, uses_cache: bool) -> Result<JudgeOpinion> {
        let spec = self.model.spec();
        let case = json!({"input": task.input, "reference": task.expected, "answer": answer});
        let mut fitting =
            REPLY_TOKENS.into_iter().map(|tokens| tokens.min(spec.longest_reply.unwrap_or(tokens)));
        let max_tokens = spec.max_tokens.or(fitting.next()).unwrap_or(REPLY_TOKENS[0]);
        let mut longer = fitting.filter(|_| spec.max_tokens.is_none());
        let mut request = Request {
            messages: vec![
                Message::System { content: self.rules.to_owned() },
                Message::user(format!("{case:#}")),
            ],
            max_tokens,
            temperature: spec.temperature.or(Some(0.0)),
            ..Request::default()
        };
        let (mut dollars, mut may_ask_again) = (0.0, true);
        loop {
            let is_of_use = |reply: &Reply| {
                uses_cache && (reply.finish != FinishReason::Done || self.read(reply).is_ok())
            };
            let asked = self.services.cache.call_keeping(
                self.model,
                ModelRequest::Built(request.clone()),
                self.origin,
                is_of_use,
            );
            let reply = match asked.await {
                Ok(reply) => reply,
                Err(CallError::Stop(reason)) => return Err(reason),
                // Some models take no system message.
                Err(CallError::Refused(_)) if request.messages[0].role() == "system" => {
                    request
                        .messages
                        .splice(..2, [Message::user(format!("{}\n\n{case:#}", self.rules))]);
                    continue;
                }
                Err(refusal) => {
                    return Ok(JudgeOpinion {
                        marks: Err(WhyUnmarked::Unreadable),
                        reason: refusal.to_string(),
                        dollars,
                    });
                }
            };
            dollars += reply.dollars.unwrap_or(0.0);
            match (self.read(&reply), reply.finish) {
                (Ok((marks, reason)), _) => {
                    return Ok(JudgeOpinion { marks: Ok(marks), reason, dollars });
                }
                (_, FinishReason::Length) if let Some(more) = longer.next() => {
                    request.max_tokens = more
                }
                (_, FinishReason::Done) if std::mem::take(&mut may_ask_again) => {
                    request.messages.extend([Message::Assistant(reply.turn), Message::user(AGAIN)]);
                }
                (Err(unmarked), finish) => {
                    let how =
                        if finish == FinishReason::Length { " within its max_tokens" } else { "" };
                    let reason =
                        format!("{} gave no marks{how}: {}", spec.name, reply.turn.content);
                    return Ok(JudgeOpinion { marks: Err(unmarked), reason, dollars });
                }
            }
        }
    }

    /// A mark from 0 to 1 for each criterion, and the reason.
    fn read(&self, reply: &Reply) -> Result<(Vec<f64>, String), WhyUnmarked> {
        if reply.finish == FinishReason::Refused {
            return Err(WhyUnmarked::Refused);
        }
        let verdict = last_object(without_thinking(&reply.turn.content, &[])).ok();
        let JudgeReply { reason, marks } = verdict
            .filter(|_| reply.finish == FinishReason::Done)
            .ok_or(WhyUnmarked::Unreadable)?;
        let mark = |name: &String| {
            let (_, mark) =
                marks.iter().find(|(given, _)| text::loosen(given) == text::loosen(name))?;
            text::of_value(mark).trim().trim_end_matches("/10").parse::<f64>().ok()
        };
        let share = |name| match mark(name).ok_or(WhyUnmarked::Unreadable)? {
            mark @ 0.0..=TOP_MARK => Ok(mark / TOP_MARK),
            _ => Err(WhyUnmarked::OffScale),
        };
        let shares = self.rubric.criteria.iter().map(|criterion| share(&criterion.name));
        Ok((shares.collect::<Result<_, _>>()?, reason.as_str().unwrap_or_default().to_owned()))
    }
}
