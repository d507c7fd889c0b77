//! A running sandbox, whatever its back end, and the ways that it can end.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::io::InspectReader;

use super::capture::OutputCapture;
use crate::error::{Error, Result};

/// A process closes its streams a moment before its exit can be seen. Killing
/// it in between would hide why it ended.
const EXIT_GRACE: Duration = Duration::from_secs(2);

/// Bounds the wait for last words: with no sandbox, a stray process may hold
/// a stream open for ever.
pub(super) const DRAIN_GRACE: Duration = Duration::from_secs(1);

/// The capacity of a kernel pipe, which a remote sandbox's streams stand in for.
pub(super) const PIPE_CAPACITY: usize = 64 * 1024;

/// Enough for a long traceback.
const STDERR_CAP: usize = 8 * 1024;

/// A command that is running in a sandbox.
pub struct SandboxProcess {
    /// Dropping this ends the command's input.
    pub stdin: Pin<Box<dyn AsyncWrite + Send>>,
    /// Untrusted, and of any length.
    pub stdout: Pin<Box<dyn AsyncRead + Send>>,
    /// Dropping this kills the command.
    pub handle: ProcessHandle,
}

/// Owns a sandbox, and kills everything in it when dropped.
pub struct ProcessHandle {
    running: Box<dyn RunningProcess>,
    stdout_closed: Arc<AtomicBool>,
    stderr: StderrTail,
}

/// How a sandbox ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ProcessEnd {
    /// By the code's own doing, or because it was finished while still running.
    Exited {
        /// Such as "exit status 1" or "killed: out of memory".
        reason: String,
        /// The last of its standard error.
        stderr: String,
    },
    /// Taken away from outside, which says nothing about the code.
    Lost(String),
}

/// What each back end does for a process that it has started.
#[async_trait]
pub(super) trait RunningProcess: Send {
    /// Waits until the command has exited, or is lost. Safe to cancel.
    async fn exited(&mut self);

    async fn stop(self: Box<Self>) -> ExitCause;

    /// Limits that the back end was given and says it will not enforce.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }
}

/// The tail of standard error, and the task that keeps reading it.
pub(super) struct StderrTail {
    tail: OutputCapture,
    reader: JoinSet<()>,
}

impl StderrTail {
    pub fn read_by<F>(read: impl FnOnce(OutputCapture) -> F) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let tail = OutputCapture::new(0, STDERR_CAP);
        let mut reader = JoinSet::new();
        reader.spawn(read(tail.clone()));
        Self { tail, reader }
    }

    pub async fn text(mut self) -> String {
        let _ = timeout(DRAIN_GRACE, self.reader.join_next()).await;
        self.tail.text()
    }
}

/// What a back end knows of an ending.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub(super) enum ExitCause {
    #[error("exit status {0}")]
    Status(i32),
    #[error("killed by {}", signal_name(*.0))]
    Signal(i32),
    #[error("killed: out of memory")]
    OutOfMemory,
    #[error("killed, possibly for lack of memory")]
    Killed,
    #[error("killed: too many processes")]
    TooManyProcesses,
    #[error("stopped while still running")]
    Stopped,
    #[error("{0}")]
    Lost(String),
}

fn signal_name(number: i32) -> String {
    Signal::try_from(number).map_or_else(|_| format!("signal {number}"), |name| name.to_string())
}

impl SandboxProcess {
    pub(super) fn new(
        stdin: impl AsyncWrite + Send + 'static,
        stdout: impl AsyncRead + Send + 'static,
        stderr: StderrTail,
        running: impl RunningProcess + 'static,
    ) -> Self {
        let stdout_closed = Arc::new(AtomicBool::new(false));
        let closed = Arc::clone(&stdout_closed);
        let stdout = InspectReader::new(stdout, move |read: &[u8]| {
            closed.store(read.is_empty(), Ordering::Relaxed);
        });
        Self {
            stdin: Box::pin(stdin),
            stdout: Box::pin(stdout),
            handle: ProcessHandle { running: Box::new(running), stdout_closed, stderr },
        }
    }

    /// Requires the command to exit with status 0, given no input.
    pub(super) async fn succeed_within(self, deadline: Duration) -> Result<()> {
        let mut handle = self.handle;
        drop(self.stdin);
        let _ = timeout(deadline, handle.exited()).await;
        let (outcome, stderr) = handle.stop().await;
        match (outcome, stderr.trim()) {
            (ExitCause::Status(0), _) => Ok(()),
            (outcome, "") => Err(Error::Fault(outcome.to_string())),
            (outcome, stderr) => Err(Error::Fault(format!("{stderr} ({outcome})"))),
        }
    }
}

impl ProcessHandle {
    /// Waits briefly for an exit if stdout has closed, kills whatever still
    /// runs, cleans up, and says how it ended.
    pub async fn finish(mut self) -> ProcessEnd {
        if self.stdout_closed.load(Ordering::Relaxed) {
            let _ = timeout(EXIT_GRACE, self.exited()).await;
        }
        match self.stop().await {
            (ExitCause::Lost(reason), _) => ProcessEnd::Lost(reason),
            (outcome, stderr) => ProcessEnd::Exited { reason: outcome.to_string(), stderr },
        }
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        self.running.warnings()
    }

    pub(super) async fn exited(&mut self) {
        self.running.exited().await;
    }

    /// Ends the sandbox now, and returns the last of its standard error too.
    pub(super) async fn stop(self) -> (ExitCause, String) {
        (self.running.stop().await, self.stderr.text().await)
    }
}
