//! The lines that pass between the host and a sandbox; see `docs/protocol.md`.

use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::store::{FailureKind, Knob};

pub const VERSION: u32 = 1;

/// The task number of loading a harness and its `learn`.
pub const SETUP: u64 = 0;

/// Above the runner's own limit, so that an honest runner never meets it.
pub const LONGEST_LINE: usize = 8 << 20;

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

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Returned {
    Error(String),
    #[serde(untagged)]
    Reply(Value),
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
