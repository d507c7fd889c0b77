//! The lines that pass between the host and a sandbox; see `docs/protocol.md`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::types::{FailureKind, Knob, ServiceAddress};

pub const VERSION: u32 = 1;

/// The task number of loading a harness and its `learn`.
pub const SETUP: u64 = 0;

/// Above the runner's own limit, so that an honest runner never meets it.
pub const MAX_LINE_LEN: usize = 40 << 20;

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum HostMessage {
    Hello {
        version: u32,
    },
    Learn {
        examples: Vec<Value>,
        /// Of a harness in another language.
        command: Option<Vec<String>>,
        /// How to start it, if it is an app.
        app: Option<Value>,
        services: ServicesOrder,
    },
    Solve {
        task: u64,
        input: Value,
        seed: u32,
    },
    Reply {
        task: u64,
        call: u64,
        #[serde(flatten)]
        result: CallResult,
    },
    Kill {
        task: u64,
    },
}

#[derive(Debug, Serialize)]
pub struct ServicesOrder {
    /// `sandbox.allow_hosts`.
    pub hosts: Vec<ServiceAddress>,
    /// The sandbox has a network of its own.
    pub is_isolated: bool,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CallResult {
    Error(String),
    #[serde(untagged)]
    Reply(Value),
}

#[derive(Debug, Deserialize)]
pub struct HttpRequest {
    pub method: String,
    pub path: String,
    pub body: String,
    /// The `anthropic-beta` header.
    pub betas: Option<String>,
    /// The model that it names must be on the menu, even where that has only one.
    #[serde(default)]
    pub is_strict: bool,
}

/// What a task took of its sandbox.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
pub struct ResourceUse {
    pub cpu_seconds: f64,
    /// Of memory, at its peak.
    pub bytes: u64,
}

/// A line from the sandbox. Nothing in it is trusted.
#[derive(Debug, Deserialize)]
pub struct RunnerLine {
    #[serde(default)]
    pub task: u64,
    #[serde(flatten)]
    pub report: RunnerMessage,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum RunnerMessage {
    /// The files have arrived. What goes wrong from here on is the harness's doing.
    Hello {
        version: u32,
    },
    Call {
        call: u64,
        request: Value,
        /// The part of the harness that is calling, for the accounts.
        role: Option<String>,
    },
    /// A request to the sandbox's HTTP endpoint.
    Http {
        call: u64,
        request: HttpRequest,
    },
    /// Asks for the contents of a train example's file.
    File {
        call: u64,
        url: String,
    },
    /// An action in the task's environment.
    Act {
        call: u64,
        request: Value,
    },
    /// On a connection to one of `sandbox.allow_hosts`.
    Service {
        call: u64,
        request: Value,
    },
    Log {
        value: Value,
    },
    Knob(Knob),
    /// Comes just before the task's ending.
    Load(ResourceUse),
    Output {
        text: String,
    },
    Answer {
        answer: Value,
    },
    Failed {
        kind: FailureKind,
        error: String,
    },
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::config::TaskLimits;
    use crate::containers::ContainerAction;
    use crate::fuzz::mutated;

    fn lines() -> impl Strategy<Value = String> {
        let call = json!({"id": "a", "function": {"name": "f", "arguments": "{}"}});
        let messages = json!([{"role": "user", "content": [{"text": "é"}]}, {"role": "assistant", "tool_calls": [call]}]);
        let lines = [
            json!({"type": "call", "task": 1, "call": 0, "role": "r", "request": {"messages": messages, "max_tokens": 9, "temperature": 0.5, "stop": ["x"]}}),
            json!({"type": "act", "task": 1, "call": 0, "request": {"action": "exec", "command": "ls", "timeout": 1.5}}),
            json!({"type": "knob", "name": "k", "value": 1, "choices": [1, 2]}),
            json!({"type": "failed", "task": 1, "kind": "crash", "error": "no"}),
        ];
        prop::sample::select(lines.map(|line| line.to_string()).to_vec()).prop_flat_map(mutated)
    }

    proptest! {
        #[test]
        fn no_line_gets_a_request_past_the_allowed(line in lines()) {
            match serde_json::from_str(&line).map(|line: RunnerLine| line.report) {
                Ok(RunnerMessage::Call { request, .. }) => {
                    let limits = TaskLimits::default();
                    if let Ok(request) = crate::evaluate::call::request(&request, (None, None), &limits) {
                        prop_assert!((1..=limits.longest_reply()).contains(&request.max_tokens));
                        prop_assert!(request.temperature.is_some_and(|temperature| (0.0..=2.0).contains(&temperature)));
                        prop_assert!(!request.messages.is_empty() && request.stop.len() <= 4);
                    }
                }
                Ok(RunnerMessage::Act { request, .. }) => drop(ContainerAction::deserialize(request)),
                _ => {}
            }
        }
    }
}
