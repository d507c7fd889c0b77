//! `--client`: how the Python package drives a command.
//!
//! Each line on stderr is then a JSON object with an `event`: one of those of `events.jsonl`, or a
//! `line` or an `error` with the `text` that a terminal would get. Both sides ship in one wheel, so
//! this is no public format.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::exit::Exit;
use super::flags::EvalFlags;
use super::output;
use crate::error::{ErrorContext, Result};
use crate::ops;
use crate::runtime::{AppContext, Env, redact};

/// Through it, the flag reaches the test's process too.
pub const VARIABLE: &str = "METAHARNESS_CLIENT";

/// There is one stderr.
static IS_LISTENING: AtomicBool = AtomicBool::new(false);

pub fn start(env: &Env) {
    IS_LISTENING.store(env.shell(VARIABLE).is_some(), Ordering::Relaxed);
}

pub fn is_listening() -> bool {
    IS_LISTENING.load(Ordering::Relaxed)
}

pub fn send(event: &impl Serialize) {
    let line = json!(event).to_string();
    // Work goes on if no one is there to read it.
    let _ = io::stderr().write_all(format!("{}\n", redact::keys(&line)).as_bytes());
}

pub fn send_text(kind: &str, text: &str) {
    send(&json!({"event": kind, "text": text}));
}

/// The end of stdin means that the client is dead, and no orphan may go on spending.
pub fn end_with_client() {
    std::thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        std::process::exit(Exit::Interrupted as i32);
    });
}

/// For `metaharness.testing`: answers each line of stdin, a model call, with a line.
pub async fn answer_calls(flags: EvalFlags, context: &AppContext) -> Result<Exit> {
    let models = ops::LentModels::open(context, &flags.options()).await?;
    let mut calls = models.calls();
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    while let Some(line) = lines.next_line().await.or_input("cannot read a call")? {
        output::write(&format!("{}\n", calls.answer(&line).await?))?;
    }
    Ok(Exit::Done)
}
