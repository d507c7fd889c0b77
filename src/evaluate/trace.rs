//! `traces/<task>.jsonl`: what happened in one task, written by the host.

use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

use super::protocol::CallResult;
use super::trajectory;
use crate::containers::ContainerAction;
use crate::error::Result;
use crate::model::{ModelRequest, Reply};
use crate::runtime::redact;
use crate::store::files::Durability;
use crate::text;
use crate::types::{Failure, ProviderApi};

/// A harness can log without end. Its calls are capped elsewhere.
const MAX_LOGGED_BYTES: usize = 1 << 20;

/// Actions have room of their own, so that logs cannot push them out.
const MAX_ACTED_BYTES: usize = 8 << 20;

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum TraceStep {
    Task {
        id: String,
        input: Value,
        expected: Value,
    },
    Call {
        model: String,
        /// Of a request that came over HTTP, and is in that API's own form.
        #[serde(skip_serializing_if = "Option::is_none")]
        api: Option<ProviderApi>,
        request: Value,
        reply: Box<Reply>,
        #[serde(skip_serializing_if = "Option::is_none")]
        role: Option<String>,
    },
    /// In the task's environment.
    Act {
        #[serde(flatten)]
        action: ContainerAction,
        #[serde(flatten)]
        result: CallResult,
    },
    /// What the harness changed there.
    Diff {
        text: String,
    },
    /// To one of `sandbox.allow_hosts`: the start of each side.
    Request {
        address: String,
        sent: String,
        received: String,
    },
    Refused {
        request: Value,
        error: String,
    },
    Log {
        value: Value,
    },
    /// What the harness printed.
    Output {
        text: String,
    },
    Result {
        answer: Value,
        score: f64,
        failure: Option<Failure>,
        feedback: Option<String>,
    },
}

impl TraceStep {
    pub fn call(model: &str, request: ModelRequest, reply: Reply, role: Option<String>) -> Self {
        let api = request.api();
        let request = match request {
            ModelRequest::Built(request) => json!(request),
            ModelRequest::Proxied(request) => request.body,
        };
        Self::Call { model: model.to_owned(), api, request, reply: reply.into(), role }
    }
}

#[derive(Debug, Default)]
pub struct Trace {
    steps: Vec<TraceStep>,
    logged_bytes: usize,
    acted_bytes: usize,
}

impl Trace {
    pub fn push(&mut self, step: TraceStep) {
        self.steps.push(step);
    }

    /// Adds a step whose size and number are up to the harness.
    pub fn log(&mut self, step: TraceStep) {
        let (used, most, what) = match step {
            TraceStep::Act { .. } | TraceStep::Request { .. } => {
                (&mut self.acted_bytes, MAX_ACTED_BYTES, "actions")
            }
            _ => (&mut self.logged_bytes, MAX_LOGGED_BYTES, "logs"),
        };
        if *used > most {
            return;
        }
        *used += serde_json::to_vec(&step).map_or(0, |bytes| bytes.len());
        let note =
            || format!("[later {what} are left out: a trace keeps {} MB of them]", most >> 20);
        self.steps.push(if *used > most { TraceStep::Log { value: note().into() } } else { step });
    }

    /// Whether the model's replies have at least half of the words of `answer`.
    pub fn replies_hold(&self, answer: &Value) -> bool {
        let replies = self.steps.iter().filter_map(|step| match step {
            TraceStep::Call { reply, .. } => {
                Some(json!(reply.turn.tool_calls).to_string() + &reply.turn.content)
            }
            _ => None,
        });
        let (said, answer) =
            (replies.collect::<String>().to_lowercase(), text::of_value(answer).to_lowercase());
        // An answer may be as long as a file, and its start tells enough.
        let words: Vec<_> = answer
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .take(50)
            .collect();
        2 * words.iter().filter(|word| said.contains(*word)).count() >= words.len()
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// For a reader who would lose the thread where each request repeats all before it.
    pub fn save_trajectory(&self, path: &Path, instruction: &Value) -> Result<()> {
        let steps = Vec::from_iter(self.steps.iter().map(|step| json!(step)));
        Durability::Kill
            .write(path, redact::keys(&trajectory::as_markdown(instruction, &steps)).as_bytes())
    }

    pub fn save(self, path: &Path, first: Option<TraceStep>) -> Result<()> {
        Durability::Kill.write_lines(path, first.into_iter().chain(self.steps))
    }
}
