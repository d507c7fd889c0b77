//! One task's connections to the services of `sandbox.allow_hosts`.
//!
//! Bytes pass as they are, so any protocol works. An *exchange* is what the harness sends on a
//! connection and what comes back before it sends again: for HTTP, one request.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::rc::Rc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::future::LocalBoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use serde::Deserialize;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::protocol::CallResult;
use super::trace::{Trace, TraceStep};
use crate::error::{Error, Result};
use crate::text::regex;
use crate::types::ServiceAddress;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_CONNECTIONS: usize = 64;
const CHUNK: usize = 64 << 10;

/// Of each side of an exchange, the trace keeps this many bytes.
const TRACED: usize = 4_000;

#[derive(Debug, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
enum ServiceRequest {
    Open {
        address: ServiceAddress,
    },
    Read {
        connection: u64,
    },
    /// No data means that the harness will send no more.
    Write {
        connection: u64,
        data: String,
    },
    Close {
        connection: u64,
    },
}

/// What came of a request, with its number.
pub struct ServiceProgress<'a>(u64, ServiceEvent<'a>);

enum ServiceEvent<'a> {
    Opened(&'a ServiceAddress, io::Result<TcpStream>),
    Read(u64, Vec<u8>),
    Written(io::Result<()>),
}

type PendingRequests<'a> = FuturesUnordered<LocalBoxFuture<'a, ServiceProgress<'a>>>;

struct ServiceConnection<'a> {
    address: &'a ServiceAddress,
    reader: Rc<Mutex<OwnedReadHalf>>,
    writer: Rc<Mutex<OwnedWriteHalf>>,
    closed: CancellationToken,
    sent: Vec<u8>,
    received: Vec<u8>,
}

#[derive(Default)]
pub struct TaskServices<'a> {
    allowed: &'a [ServiceAddress],
    /// By the number of the request that opened each.
    connections: HashMap<u64, ServiceConnection<'a>>,
    opening: PendingRequests<'a>,
    moving: PendingRequests<'a>,
    /// Those whose latest answer was that they are busy or down, with its first line.
    unavailable: BTreeMap<&'a ServiceAddress, String>,
    pub requests: BTreeMap<String, usize>,
}

impl<'a> TaskServices<'a> {
    pub fn new(allowed: &'a [ServiceAddress]) -> Self {
        Self { allowed, ..Self::default() }
    }

    /// The reply, if there is one at once. The others come from [`next`](Self::next).
    pub fn begin(
        &mut self,
        call: u64,
        asked: &serde_json::Value,
        trace: &mut Trace,
    ) -> Option<CallResult> {
        let request = ServiceRequest::deserialize(asked).map_err(|cause| cause.to_string());
        let begun = request.and_then(|request| self.admit(call, request, trace));
        begun.unwrap_or_else(|error| Some(CallResult::Error(error)))
    }

    /// The error is for the harness.
    fn admit(
        &mut self,
        call: u64,
        request: ServiceRequest,
        trace: &mut Trace,
    ) -> Result<Option<CallResult>, String> {
        const CLOSED: &str = "that connection is closed";
        if self.moving.len() > 4 * MAX_CONNECTIONS {
            return Err("too many reads and writes are waiting".to_owned());
        }
        match request {
            ServiceRequest::Open { address } => self.open(call, &address, trace)?,
            ServiceRequest::Read { connection: number } => {
                let connection = self.connections.get(&number).ok_or(CLOSED)?;
                let read = connection.read().map(move |data| ServiceEvent::Read(number, data));
                self.moving.push(read.map(move |event| ServiceProgress(call, event)).boxed_local());
            }
            ServiceRequest::Write { connection, data } => {
                let data = BASE64_STANDARD.decode(data).map_err(|cause| cause.to_string())?;
                let connection = self.connections.get_mut(&connection).ok_or(CLOSED)?;
                if !data.is_empty() {
                    connection.trace_if_answered(trace);
                    let is_new = connection.sent.is_empty();
                    *self.requests.entry(connection.address.to_string()).or_default() +=
                        usize::from(is_new);
                    keep(&mut connection.sent, &data);
                }
                let written = connection.write(data).map(ServiceEvent::Written);
                self.moving
                    .push(written.map(move |event| ServiceProgress(call, event)).boxed_local());
            }
            ServiceRequest::Close { connection } => {
                let mut connection = self.connections.remove(&connection).ok_or(CLOSED)?;
                connection.closed.cancel();
                connection.trace(trace);
                return Ok(Some(CallResult::Reply(json!({}))));
            }
        }
        Ok(None)
    }

    fn open(&mut self, call: u64, asked: &ServiceAddress, trace: &mut Trace) -> Result<(), String> {
        let Some(address) = self.allowed.iter().find(|allowed| *allowed == asked) else {
            let error = format!("{asked} is not in sandbox.allow_hosts");
            trace.log(TraceStep::Refused { request: json!(asked), error: error.clone() });
            return Err(error);
        };
        if self.connections.len() + self.opening.len() >= MAX_CONNECTIONS {
            return Err(format!("at most {MAX_CONNECTIONS} connections may be open at once"));
        }
        let connect = async move {
            let connect = TcpStream::connect(address.to_string());
            let stream = tokio::time::timeout(CONNECT_TIMEOUT, connect).await;
            let stream = stream.unwrap_or_else(|late| Err(late.into()));
            ServiceProgress(call, ServiceEvent::Opened(address, stream))
        };
        self.opening.push(connect.boxed_local());
        Ok(())
    }

    /// `None` if nothing is pending.
    pub async fn next(&mut self) -> Option<ServiceProgress<'a>> {
        futures::stream::select(&mut self.opening, &mut self.moving).next().await
    }

    /// The number of the request, and its reply. A service that cannot be reached stops the run.
    pub fn record(
        &mut self,
        ServiceProgress(call, event): ServiceProgress<'a>,
    ) -> Result<(u64, CallResult)> {
        let reply = match event {
            ServiceEvent::Opened(address, stream) => {
                let stream = stream.and_then(|stream| stream.set_nodelay(true).map(|()| stream));
                let stream = stream.map_err(|cause| outage(address, cause))?;
                self.connections.insert(call, ServiceConnection::new(address, stream));
                json!({"connection": call})
            }
            ServiceEvent::Read(number, data) => {
                self.note_answer(number, &data);
                json!({"data": BASE64_STANDARD.encode(data)})
            }
            ServiceEvent::Written(Ok(())) => json!({}),
            ServiceEvent::Written(Err(cause)) => {
                return Ok((call, CallResult::Error(cause.to_string())));
            }
        };
        Ok((call, CallResult::Reply(reply)))
    }

    fn note_answer(&mut self, number: u64, data: &[u8]) {
        let Some(connection) = self.connections.get_mut(&number) else { return };
        if connection.sent.is_empty() || data.is_empty() {
            return;
        }
        if connection.received.is_empty() {
            let start = String::from_utf8_lossy(data);
            match regex!(r"^HTTP/1\.. (?:429|50[234]).*").find(&start) {
                Some(line) => self.unavailable.insert(connection.address, line.as_str().into()),
                None => self.unavailable.remove(connection.address),
            };
        }
        keep(&mut connection.received, data);
    }

    /// So that the trace has these before the model call that uses them.
    pub fn trace_answered(&mut self, trace: &mut Trace) {
        self.connections.values_mut().for_each(|connection| connection.trace_if_answered(trace));
    }

    /// The task may have given up on a service that is down, and that must not become its score.
    pub async fn finish(&mut self, trace: &mut Trace) -> Result<()> {
        while let Some(opened) = self.opening.next().await {
            self.record(opened)?;
        }
        self.connections.values_mut().for_each(|connection| connection.trace(trace));
        self.unavailable
            .pop_first()
            .map_or(Ok(()), |(address, line)| Err(outage(address, line.trim())))
    }
}

impl<'a> ServiceConnection<'a> {
    fn new(address: &'a ServiceAddress, stream: TcpStream) -> Self {
        let (reader, writer) = stream.into_split();
        Self {
            address,
            reader: Rc::new(Mutex::new(reader)),
            writer: Rc::new(Mutex::new(writer)),
            closed: CancellationToken::new(),
            sent: Vec::new(),
            received: Vec::new(),
        }
    }

    /// Nothing, once the connection has ended in any way.
    fn read(&self) -> impl Future<Output = Vec<u8>> + use<> {
        let (reader, closed) = (Rc::clone(&self.reader), self.closed.clone());
        async move {
            let mut data = Vec::with_capacity(CHUNK);
            closed
                .run_until_cancelled(async { reader.lock().await.read_buf(&mut data).await })
                .await;
            data
        }
    }

    fn write(&self, data: Vec<u8>) -> impl Future<Output = io::Result<()>> + use<> {
        let (writer, closed) = (Rc::clone(&self.writer), self.closed.clone());
        let write = async move {
            let mut writer = writer.lock().await;
            if data.is_empty() { writer.shutdown().await } else { writer.write_all(&data).await }
        };
        closed.run_until_cancelled_owned(write).map(|written| written.unwrap_or(Ok(())))
    }

    fn trace_if_answered(&mut self, trace: &mut Trace) {
        if !self.received.is_empty() {
            self.trace(trace);
        }
    }

    fn trace(&mut self, trace: &mut Trace) {
        let [sent, received] = [&mut self.sent, &mut self.received].map(std::mem::take);
        if !sent.is_empty() {
            let address = self.address.to_string();
            trace.log(TraceStep::Request {
                address,
                sent: shown(&sent),
                received: shown(&received),
            });
        }
    }
}

fn keep(kept: &mut Vec<u8>, data: &[u8]) {
    kept.extend(data.iter().take(TRACED.saturating_sub(kept.len())));
}

fn shown(bytes: &[u8]) -> String {
    let is_tls = matches!(bytes, [0x14..=0x17, 3, ..]);
    if is_tls { "[encrypted]".to_owned() } else { String::from_utf8_lossy(bytes).into_owned() }
}

fn outage(address: &ServiceAddress, cause: impl std::fmt::Display) -> Error {
    Error::Fault(format!(
        "{address}, of sandbox.allow_hosts, is not available ({cause}); start it, and try again"
    ))
}
