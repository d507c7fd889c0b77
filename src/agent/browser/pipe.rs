//! The DevTools protocol over a pair of pipes: JSON messages, each ended by a zero byte.
//!
//! A debugging port would be open to every user of the machine. A pipe is not,
//! and Chromium exits when it closes, so none outlives a killed process.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures::StreamExt;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

use super::BrowserError;
use crate::error::Result;

const TIMEOUT: Duration = Duration::from_secs(45);

/// A screenshot comes as one message.
const MAX_MESSAGE_SIZE: usize = 128 << 20;

/// `None` once Chromium has gone.
type PendingCommands = Mutex<Option<HashMap<u64, oneshot::Sender<Value>>>>;

/// Talks to the browser itself, or to one of its tabs.
#[derive(Clone)]
pub struct DevToolsPipe {
    outbox: mpsc::UnboundedSender<Vec<u8>>,
    waiting: Arc<PendingCommands>,
    next_id: Arc<AtomicU64>,
    session: Option<String>,
}

impl DevToolsPipe {
    /// `on_event` hears each message that answers no call.
    pub fn open(
        mut input: ChildStdin,
        output: ChildStdout,
        tasks: &mut JoinSet<()>,
        on_event: impl Fn(&Self, &Value) + Send + 'static,
    ) -> Self {
        let (outbox, mut queue) = mpsc::unbounded_channel::<Vec<u8>>();
        let waiting = Arc::new(Mutex::new(Some(HashMap::new())));
        let pipe = Self { outbox, waiting, next_id: Arc::default(), session: None };
        tasks.spawn(async move {
            while let Some(message) = queue.recv().await
                && input.write_all(&message).await.is_ok()
            {}
        });
        tasks.spawn(pipe.clone().listen(output, on_event));
        pipe
    }

    pub fn to_tab(&self, session: &Value) -> Self {
        Self { session: session.as_str().map(str::to_owned), ..self.clone() }
    }

    pub async fn call(&self, method: &str, params: Value) -> Result<Value, BrowserError> {
        let (sender, reply) = oneshot::channel();
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        self.waiting.lock().as_mut().ok_or(BrowserError::Gone)?.insert(id, sender);
        self.send(id, method, params);
        let reply = tokio::time::timeout(TIMEOUT, reply).await.map_err(|_| BrowserError::Stuck)?;
        let mut reply = reply.map_err(|_| BrowserError::Gone)?;
        match reply["error"]["message"].as_str() {
            Some(message) => Err(BrowserError::Refused(message.to_owned())),
            None => Ok(reply["result"].take()),
        }
    }

    /// A call whose outcome does not matter.
    pub fn tell(&self, method: &str, params: Value) {
        self.send(self.next_id.fetch_add(1, Ordering::Relaxed), method, params);
    }

    fn send(&self, id: u64, method: &str, params: Value) {
        let mut message = json!({"id": id, "method": method, "params": params});
        if let Some(session) = &self.session {
            message["sessionId"] = json!(session);
        }
        // If Chromium has gone, the reader finds out.
        let _ = self.outbox.send(format!("{message}\0").into_bytes());
    }

    async fn listen(self, output: ChildStdout, on_event: impl Fn(&Self, &Value)) {
        let codec = AnyDelimiterCodec::new_with_max_length(vec![0], vec![0], MAX_MESSAGE_SIZE);
        let mut frames = FramedRead::new(output, codec);
        while let Some(Ok(frame)) = frames.next().await {
            let message: Value = serde_json::from_slice(&frame).unwrap_or_default();
            let Some(id) = message["id"].as_u64() else {
                on_event(&self.to_tab(&message["sessionId"]), &message);
                continue;
            };
            if let Some(caller) = self.waiting.lock().as_mut().and_then(|all| all.remove(&id)) {
                let _ = caller.send(message);
            }
        }
        self.waiting.lock().take();
    }
}
