//! Runs an answer's code, and the code that judges it, in two sandboxes.
//!
//! The judge calls the answer through the host, only plain values cross, and the verdict is read
//! from the judge's side alone. So the answer can neither read its tests nor patch its evaluator.

use std::time::{Duration, Instant};

use futures::StreamExt;
use serde::Serialize;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio_util::codec::{FramedRead, LinesCodec};

use super::harness::Sandbox;
use super::process::{ProcessEnd, SandboxProcess};
use super::runner::{file_messages, python_command};
use crate::error::{Error, Result};
use crate::runtime::clock;
use crate::store::FileTree;
use crate::text;

/// A value may be a large array.
const MAX_LINE_LEN: usize = 128 << 20;

/// For the sandboxes to take in their files, on a busy machine.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(300);

pub struct SandboxPair<'a> {
    /// The runner's module that judges.
    pub judge: &'static str,
    pub job: Value,
    /// Folders that both sandboxes get.
    pub folders: &'a [(&'a str, &'a FileTree)],
    pub limit: Duration,
}

/// What the judge said, and how long it took.
pub struct PairResult {
    pub said: Value,
    pub seconds: f64,
}

impl SandboxPair<'_> {
    /// The inner error says why no verdict came.
    pub async fn run(&self, sandbox: &Sandbox) -> Result<Result<PairResult, String>> {
        let commands = [self.judge, "tested"].map(python_command);
        let (mut judge, mut answer) =
            tokio::try_join!(sandbox.start(&commands[0]), sandbox.start(&commands[1]))?;
        let delivered = async { tokio::join!(self.deliver(&mut judge), self.deliver(&mut answer)) };
        let is_ready =
            clock::timeout(DELIVERY_TIMEOUT, delivered).await == Some((Some(()), Some(())));
        let began = Instant::now();
        let said = clock::timeout(self.limit, relay(&mut judge, &mut answer, &self.job)).await;
        let seconds = began.elapsed().as_secs_f64();
        let mut last_words = String::new();
        for SandboxProcess { handle, .. } in [judge, answer] {
            match handle.finish().await {
                ProcessEnd::Lost(reason) => {
                    return Err(Error::Fault(format!("lost a sandbox while scoring: {reason}")));
                }
                ProcessEnd::Exited { stderr, .. } => last_words += &stderr,
            }
        }
        let last_words = text::gist(&last_words, 1_000);
        Ok(match said {
            _ if !is_ready => {
                return Err(Error::Fault(format!(
                    "a sandbox for scoring did not take its files: {last_words}"
                )));
            }
            Some(Some(said)) => Ok(PairResult { said, seconds }),
            Some(None) => Err(format!("It ended before it was scored. {last_words}")),
            None => Err(format!("It ran for over {}.", humantime::format_duration(self.limit))),
        })
    }

    async fn deliver(&self, process: &mut SandboxProcess) -> Option<()> {
        for order in self.folders.iter().flat_map(|(folder, files)| file_messages(folder, files)) {
            send(&mut process.stdin, &order).await?;
        }
        Some(())
    }
}

/// `None` if either side falls silent.
async fn relay(
    judge: &mut SandboxProcess,
    answer: &mut SandboxProcess,
    job: &Value,
) -> Option<Value> {
    send(&mut judge.stdin, job).await?;
    let is_verdict = |line: &str| line.starts_with("{\"verdict\"");
    let line = tokio::select! {
        verdict = pass_on(&mut judge.stdout, &mut answer.stdin, is_verdict) => verdict?,
        _ = pass_on(&mut answer.stdout, &mut judge.stdin, |_| false) => return None,
    };
    serde_json::from_str::<Value>(&line).ok()?.get_mut("verdict").map(Value::take)
}

/// Copies lines, up to the one that `is_last` picks.
async fn pass_on(
    from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    is_last: impl Fn(&str) -> bool,
) -> Option<String> {
    let mut lines = FramedRead::new(from, LinesCodec::new_with_max_length(MAX_LINE_LEN));
    loop {
        match lines.next().await?.ok()? {
            line if is_last(&line) => return Some(line),
            line => write_line(&mut to, line).await?,
        }
    }
}

async fn send(to: impl AsyncWrite + Unpin, message: &impl Serialize) -> Option<()> {
    write_line(to, serde_json::to_string(message).ok()?).await
}

async fn write_line(mut to: impl AsyncWrite + Unpin, line: String) -> Option<()> {
    to.write_all((line + "\n").as_bytes()).await.ok()?;
    to.flush().await.ok()
}
