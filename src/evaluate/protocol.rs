//! The lines that pass between the host and a sandbox; see `docs/protocol.md`.

use base64::prelude::{BASE64_STANDARD, Engine};
use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::store::{Code, FailureKind, Knob};

pub const VERSION: u32 = 1;

/// The task number of loading a harness and its `learn`.
pub const SETUP: u64 = 0;

/// Above the runner's own limit, so that an honest runner never meets it.
pub const LONGEST_LINE: usize = 8 << 20;

const FILE_CHUNK: usize = 1 << 20;

static RUNNER: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/docker/runner");

/// The command that starts a module of the runner, with the whole source in an argument.
pub fn python_command(module: &str) -> Vec<String> {
    let modules = RUNNER
        .files()
        .filter_map(|file| Some((file.path().to_str()?.to_owned(), file.contents_utf8()?.into())));
    let modules = Value::Object(modules.collect::<Map<_, _>>()).to_string();
    [
        "python3",
        "-s",
        "-B",
        "-u",
        "-X",
        "utf8",
        "-c",
        include_str!("../../docker/runner/boot.py"),
        module,
        &modules,
    ]
    .map(String::from)
    .into()
}

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Order<'a> {
    Hello {
        version: u32,
    },
    File {
        path: String,
        data: String,
        executable: bool,
    },
    Learn {
        examples: Vec<Value>,
        /// Of a harness in another language.
        command: Option<Vec<String>>,
    },
    Solve {
        task: u64,
        input: &'a Value,
        seed: u32,
    },
    Reply {
        task: u64,
        call: u64,
        #[serde(flatten)]
        result: Returned,
    },
    Kill {
        task: u64,
    },
}

impl Order<'_> {
    /// Those that put `files` in a folder of the sandbox.
    pub fn files<'a>(folder: &'a str, files: &'a Code) -> impl Iterator<Item = Order<'a>> {
        files.files().flat_map(move |(name, file)| {
            let empty = file.bytes.is_empty().then_some(&[][..]);
            file.bytes.chunks(FILE_CHUNK).chain(empty).map(move |chunk| Order::File {
                path: format!("{folder}/{name}"),
                data: BASE64_STANDARD.encode(chunk),
                executable: file.executable,
            })
        })
    }
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Returned {
    Error(String),
    #[serde(untagged)]
    Reply(Value),
}

/// What a task took of its sandbox.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
pub struct Load {
    pub cpu_seconds: f64,
    /// Of memory, at its peak.
    pub bytes: u64,
}

/// A line from the sandbox. Nothing in it is trusted.
#[derive(Debug, Deserialize)]
pub struct Line {
    #[serde(default)]
    pub task: u64,
    #[serde(flatten)]
    pub report: Report,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Report {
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
    /// An action in the task's environment.
    Act {
        call: u64,
        request: Value,
    },
    Log {
        value: Value,
    },
    Knob(Knob),
    /// Comes just before the task's ending.
    Load(Load),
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
    use crate::evaluate::workshop::Action;
    use crate::mangle::mangled;

    fn lines() -> impl Strategy<Value = String> {
        let call = json!({"id": "a", "function": {"name": "f", "arguments": "{}"}});
        let messages = json!([{"role": "user", "content": [{"text": "é"}]}, {"role": "assistant", "tool_calls": [call]}]);
        let lines = [
            json!({"type": "call", "task": 1, "call": 0, "role": "r", "request": {"messages": messages, "max_tokens": 9, "temperature": 0.5, "stop": ["x"]}}),
            json!({"type": "act", "task": 1, "call": 0, "request": {"action": "exec", "command": "ls", "timeout": 1.5}}),
            json!({"type": "knob", "name": "k", "value": 1, "choices": [1, 2]}),
            json!({"type": "failed", "task": 1, "kind": "crash", "error": "no"}),
        ];
        prop::sample::select(lines.map(|line| line.to_string()).to_vec()).prop_flat_map(mangled)
    }

    proptest! {
        #[test]
        fn no_line_gets_a_request_past_the_allowed(line in lines()) {
            match serde_json::from_str(&line).map(|line: Line| line.report) {
                Ok(Report::Call { request, .. }) => {
                    let limits = crate::domain::Limits::default();
                    if let Ok(request) = crate::evaluate::call::request(request, (None, None), &limits) {
                        prop_assert!((1..=limits.longest_reply()).contains(&request.max_tokens));
                        prop_assert!(request.temperature.is_some_and(|it| (0.0..=2.0).contains(&it)));
                        prop_assert!(!request.messages.is_empty() && request.stop.len() <= 4);
                    }
                }
                Ok(Report::Act { request, .. }) => drop(Action::deserialize(request)),
                _ => {}
            }
        }
    }
}
