//! A pair of streams to a runner, and its messages sorted by task.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures::StreamExt;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinSet;
use tokio_util::codec::{FramedRead, LinesCodec};

use super::protocol::{CallResult, HostMessage, MAX_LINE_LEN, RunnerLine, RunnerMessage, SETUP};
use crate::runtime::clock;
use crate::text;

/// How many messages that hold files may wait to be written.
const LARGE_AT_ONCE: usize = 2;

/// A runner that reads nothing for this long is found out by its silence.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(60);

/// `None` once the runner has fallen silent.
type Routes = Arc<Mutex<Option<HashMap<u64, mpsc::Sender<RunnerMessage>>>>>;

/// A line, and its place among the large ones.
type Order = (Vec<u8>, Option<OwnedSemaphorePermit>);

pub struct RunnerLink {
    orders: mpsc::UnboundedSender<Order>,
    large: Arc<Semaphore>,
    routes: Routes,
    next_task: AtomicU64,
    /// Gives the line that broke the protocol, if one did.
    reader: JoinSet<Option<String>>,
    _writer: JoinSet<()>,
}

/// One task's share of a link.
pub struct TaskChannel<'a> {
    link: &'a RunnerLink,
    pub task: u64,
    reports: mpsc::Receiver<RunnerMessage>,
}

impl RunnerLink {
    pub fn new(
        stdin: impl AsyncWrite + Unpin + Send + 'static,
        stdout: impl AsyncRead + Unpin + Send + 'static,
    ) -> Self {
        let (orders, queue) = mpsc::unbounded_channel();
        let routes = Arc::new(Mutex::new(Some(HashMap::new())));
        let (mut reader, mut writer) = (JoinSet::new(), JoinSet::new());
        reader.spawn(sort_reports(stdout, Arc::clone(&routes)));
        writer.spawn(write_orders(stdin, queue));
        Self {
            orders,
            large: Arc::new(Semaphore::new(LARGE_AT_ONCE)),
            routes,
            next_task: AtomicU64::new(SETUP),
            reader,
            _writer: writer,
        }
    }

    pub fn channel(&self) -> TaskChannel<'_> {
        let task = self.next_task.fetch_add(1, Ordering::Relaxed);
        let (sender, reports) = mpsc::channel(1);
        if let Some(routes) = self.routes.lock().as_mut() {
            routes.insert(task, sender);
        }
        TaskChannel { link: self, task, reports }
    }

    pub fn is_alive(&self) -> bool {
        self.routes.lock().is_some()
    }

    /// Gives the runner up: every channel falls silent.
    pub fn abandon(&self) {
        self.routes.lock().take();
    }

    /// How the runner broke the protocol, if it did.
    pub fn breach(&mut self) -> Option<String> {
        self.reader.try_join_next().and_then(Result::ok).flatten()
    }

    /// Never waits. A runner that has stopped reading is found out by its silence.
    pub fn send(&self, order: &impl Serialize) {
        self.send_in_place(order, None);
    }

    /// To be had before a large message is made, so that few are in memory at once.
    pub async fn place_for_large(&self) -> Option<OwnedSemaphorePermit> {
        clock::timeout(QUEUE_TIMEOUT, Arc::clone(&self.large).acquire_owned()).await?.ok()
    }

    pub fn send_in_place(&self, order: &impl Serialize, place: Option<OwnedSemaphorePermit>) {
        if let Ok(mut line) = serde_json::to_vec(order) {
            line.push(b'\n');
            let _ = self.orders.send((line, place));
        }
    }
}

impl TaskChannel<'_> {
    pub fn send(&self, order: &HostMessage) {
        self.link.send(order);
    }

    pub fn reply(&self, call: u64, result: CallResult) {
        self.send(&HostMessage::Reply { task: self.task, call, result });
    }

    /// `None` once the runner is gone.
    pub async fn receive(&mut self) -> Option<RunnerMessage> {
        self.reports.recv().await
    }

    pub fn link(&self) -> &RunnerLink {
        self.link
    }
}

impl Drop for TaskChannel<'_> {
    fn drop(&mut self) {
        if let Some(routes) = self.link.routes.lock().as_mut() {
            routes.remove(&self.task);
        }
    }
}

async fn write_orders(
    mut stdin: impl AsyncWrite + Unpin,
    mut queue: mpsc::UnboundedReceiver<Order>,
) {
    while let Some((line, _place)) = queue.recv().await {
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
