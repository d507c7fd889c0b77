//! One sandbox with a harness in it, and its messages sorted by task.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures::StreamExt;
use futures::future::join_all;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::codec::{FramedRead, LinesCodec};

use super::protocol::{
    CallResult, HostMessage, MAX_LINE_LEN, RunnerLine, RunnerMessage, SETUP, VERSION,
};
use super::{EvalJob, Evaluator};
use crate::error::{Error, Result};
use crate::runtime::clock;
use crate::sandbox::{ProcessEnd, ProcessHandle, SandboxProcess, file_messages, python_command};
use crate::text;

/// For the sandbox to start and take in the resources, on a busy machine.
const START_TIMEOUT: Duration = Duration::from_secs(120);

/// `None` once the sandbox has fallen silent.
type Routes = Arc<Mutex<Option<HashMap<u64, mpsc::Sender<RunnerMessage>>>>>;

pub struct SandboxSession {
    orders: mpsc::UnboundedSender<Vec<u8>>,
    routes: Routes,
    next_task: AtomicU64,
    handle: ProcessHandle,
    /// Gives the line that broke the protocol, if one did.
    reader: JoinSet<Option<String>>,
    _writer: JoinSet<()>,
}

/// One task's share of a session.
pub struct TaskChannel<'a> {
    session: &'a SandboxSession,
    pub task: u64,
    reports: mpsc::Receiver<RunnerMessage>,
}

impl SandboxSession {
    pub async fn start(evaluator: &Evaluator) -> Result<Self> {
        let SandboxProcess { stdin, stdout, handle } =
            evaluator.sandbox.start(&python_command("supervisor")).await?;
        let (orders, queue) = mpsc::unbounded_channel();
        let routes = Arc::new(Mutex::new(Some(HashMap::new())));
        let (mut reader, mut writer) = (JoinSet::new(), JoinSet::new());
        reader.spawn(sort_reports(stdout, Arc::clone(&routes)));
        writer.spawn(write_orders(stdin, queue));
        Ok(Self {
            orders,
            routes,
            next_task: AtomicU64::new(SETUP),
            handle,
            reader,
            _writer: writer,
        })
    }

    /// Sends all that a harness gets: its code and packages, the resources and
    /// the train examples. Returns the channel of its setup, unless the runner never answers.
    pub async fn deliver(
        &self,
        evaluator: &Evaluator,
        job: &EvalJob<'_>,
    ) -> Result<Option<TaskChannel<'_>>> {
        let code = job.code;
        let packages = evaluator.packages.of(code, &evaluator.sandbox).await?;
        let mut setup = self.channel();
        self.send(&HostMessage::Hello { version: VERSION });
        let resources = &evaluator.domain.resources;
        for (folder, files) in
            [("harness", code), ("packages", &packages), ("resources", resources)]
        {
            file_messages(folder, files).for_each(|order| self.send(&order));
        }
        self.send(&HostMessage::Learn {
            examples: job.examples(&evaluator.domain),
            command: code.command().ok().flatten(),
        });
        match clock::timeout(START_TIMEOUT, setup.receive()).await {
            Some(Some(RunnerMessage::Hello { version: VERSION })) => Ok(Some(setup)),
            Some(Some(other)) => Err(Error::Fault(format!(
                "the sandbox does not speak protocol {VERSION}: it said {other:?}"
            ))),
            Some(None) | None => Ok(None),
        }
    }

    pub fn channel(&self) -> TaskChannel<'_> {
        let task = self.next_task.fetch_add(1, Ordering::Relaxed);
        let (sender, reports) = mpsc::channel(1);
        if let Some(routes) = self.routes.lock().as_mut() {
            routes.insert(task, sender);
        }
        TaskChannel { session: self, task, reports }
    }

    pub fn is_alive(&self) -> bool {
        self.routes.lock().is_some()
    }

    /// Gives the sandbox up: every channel falls silent.
    pub fn abandon(&self) {
        self.routes.lock().take();
    }

    /// The ending that says most: a loss, else a death.
    pub async fn finish_all(sessions: Vec<Self>) -> ProcessEnd {
        let endings = join_all(
            sessions.into_iter().map(async |session| (session.is_alive(), session.finish().await)),
        )
        .await;
        let telling = endings
            .into_iter()
            .min_by_key(|(was_alive, end)| (!matches!(end, ProcessEnd::Lost(_)), *was_alive));
        telling.map_or(ProcessEnd::Lost("it never started".into()), |(_, ending)| ending)
    }

    async fn finish(mut self) -> ProcessEnd {
        let broken = self.reader.try_join_next().and_then(Result::ok).flatten();
        match (self.handle.finish().await, broken) {
            (ProcessEnd::Exited { stderr, .. }, Some(reason)) => {
                ProcessEnd::Exited { reason, stderr }
            }
            (ending, _) => ending,
        }
    }

    /// Never waits. A sandbox that has stopped reading is found out by its silence.
    fn send(&self, order: &impl Serialize) {
        if let Ok(mut line) = serde_json::to_vec(order) {
            line.push(b'\n');
            let _ = self.orders.send(line);
        }
    }
}

impl TaskChannel<'_> {
    pub fn send(&self, order: &HostMessage<'_>) {
        self.session.send(order);
    }

    pub fn reply(&self, call: u64, result: CallResult) {
        self.send(&HostMessage::Reply { task: self.task, call, result });
    }

    /// `None` once the sandbox is gone.
    pub async fn receive(&mut self) -> Option<RunnerMessage> {
        self.reports.recv().await
    }

    pub fn session(&self) -> &SandboxSession {
        self.session
    }
}

impl Drop for TaskChannel<'_> {
    fn drop(&mut self) {
        if let Some(routes) = self.session.routes.lock().as_mut() {
            routes.remove(&self.task);
        }
    }
}

async fn write_orders(
    mut stdin: impl AsyncWrite + Unpin,
    mut queue: mpsc::UnboundedReceiver<Vec<u8>>,
) {
    while let Some(line) = queue.recv().await {
        if stdin.write_all(&line).await.is_err() || stdin.flush().await.is_err() {
            return;
        }
    }
}

async fn sort_reports(stdout: impl AsyncRead + Unpin, routes: Routes) -> Option<String> {
    let mut lines = FramedRead::new(stdout, LinesCodec::new_with_max_length(MAX_LINE_LEN));
    let broken = loop {
        let Some(Ok(line)) = lines.next().await else { break None };
        let RunnerLine { task, report } =
            match serde_json::from_str(&text::quote_long_integers(&line)) {
                Ok(line) => line,
                Err(cause) => {
                    break Some(format!(
                        "it broke the protocol ({cause}) with: {}",
                        text::headline(&line, 200)
                    ));
                }
            };
        let route = routes.lock().as_ref().and_then(|routes| routes.get(&task).cloned());
        if let Some(route) = route {
            // Its task may have ended meanwhile.
            let _ = route.send(report).await;
        }
    };
    routes.lock().take();
    broken
}
