//! A provider on loopback that answers as a test tells it to, and keeps a bill.

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::{HeaderMap, Response, Uri};
use parking_lot::{Condvar, Mutex};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};

/// A request as the provider saw it.
#[derive(Debug, Clone)]
pub struct Call {
    /// From zero, in order of arrival.
    pub number: usize,
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Call {
    pub fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().map_or(&[], Vec::as_slice)
    }

    /// The text of the last message.
    pub fn last(&self) -> &str {
        self.messages().last().and_then(|it| it["content"].as_str()).unwrap_or_default()
    }

    pub fn count(&self, role: &str) -> usize {
        self.messages().iter().filter(|message| message["role"] == role).count()
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.body.to_string().contains(text)
    }

    pub fn is_agent(&self) -> bool {
        self.body["tools"].is_array()
    }

    /// Whether it is from the proposer, the reviewer or the adjudicator.
    pub fn is_from(&self, agent: &str) -> bool {
        self.is_agent() && self.messages()[0].to_string().contains(&format!("You are the {agent}"))
    }

    /// The number of the first candidate that the agent's task names.
    pub fn candidate(&self) -> usize {
        let (_, rest) =
            self.messages()[1]["content"].as_str().unwrap().split_once("candidate-").unwrap();
        rest.split(|c: char| !c.is_ascii_digit()).next().unwrap().parse().unwrap()
    }
}

#[derive(Debug, Clone)]
pub enum Reply {
    /// A chat completion's message and finish reason, streamed if that was asked for.
    Said(Value, &'static str),
    Raw {
        status: u16,
        headers: Vec<(&'static str, String)>,
        body: String,
    },
}

impl Reply {
    pub fn text(content: impl Into<String>) -> Self {
        Self::Said(json!({"content": content.into()}), "stop")
    }

    pub fn tools(calls: impl IntoIterator<Item = (&'static str, Value)>) -> Self {
        let call = |(index, (name, arguments)): (usize, (&str, Value))| {
            let function = json!({"name": name, "arguments": arguments.to_string()});
            json!({"index": index, "id": format!("call-{index}"), "function": function})
        };
        let calls: Value = calls.into_iter().enumerate().map(call).collect();
        Self::Said(json!({"tool_calls": calls}), "tool_calls")
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::Raw { status, headers: Vec::new(), body: body.to_string() }
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::json(status, json!({"error": {"code": status, "message": message}}))
    }

    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        let body = events.into_iter().map(|event| format!("data: {event}\n\n")).collect();
        Self::Raw { status: 200, headers: vec![("content-type", "text/event-stream".into())], body }
    }

    pub fn with_header(mut self, name: &'static str, value: &str) -> Self {
        if let Self::Raw { headers, .. } = &mut self {
            headers.push((name, value.to_owned()));
        }
        self
    }
}

#[derive(Default)]
struct Received {
    calls: Vec<Call>,
    /// Dollars per million tokens, in and out.
    price: (f64, f64),
    bill: f64,
}

pub struct Mock {
    pub url: String,
    received: Arc<Mutex<Received>>,
    runtime: Option<Runtime>,
}

impl Mock {
    /// `script` runs on a thread of its own for each call, so it may block.
    pub fn start(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        let (received, script) = (Arc::<Mutex<Received>>::default(), Arc::new(script));
        let shared = Arc::clone(&received);
        let serve = move |uri: Uri, headers: HeaderMap, body: Bytes| async move {
            let call = {
                let calls = &mut shared.lock().calls;
                let body = serde_json::from_slice(&body).unwrap_or_default();
                calls.push(Call { number: calls.len(), path: uri.path().into(), headers, body });
                calls[calls.len() - 1].clone()
            };
            let answer = move || respond(script(&call), &call, &shared);
            tokio::task::spawn_blocking(answer).await.unwrap()
        };
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(serve)).into_future());
        Self { url, received, runtime: Some(runtime) }
    }

    pub fn charge(&self, input: f64, output: f64) {
        self.received.lock().price = (input, output);
    }

    pub fn bill(&self) -> f64 {
        self.received.lock().bill
    }

    pub fn calls(&self) -> Vec<Call> {
        self.received.lock().calls.clone()
    }

    pub fn calls_from(&self, agent: &str) -> Vec<Call> {
        self.calls().into_iter().filter(|call| call.is_from(agent)).collect()
    }

    pub fn count(&self) -> usize {
        self.received.lock().calls.len()
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        // A script may still be waiting at a gate.
        self.runtime.take().unwrap().shutdown_background();
    }
}

fn respond(reply: Reply, call: &Call, received: &Mutex<Received>) -> Response<String> {
    let (mut message, finish) = match reply {
        Reply::Said(message, finish) => (message, finish),
        Reply::Raw { status, headers, body } => {
            let response = Response::builder().status(status);
            let response =
                headers.into_iter().fold(response, |it, (name, value)| it.header(name, value));
            return response.body(body).unwrap();
        }
    };
    let input = call.body["messages"].to_string().len() / 4;
    let output = (message.to_string().len() / 4)
        .min(call.body["max_tokens"].as_u64().unwrap_or(u64::MAX) as usize);
    {
        let received = &mut *received.lock();
        received.bill += (input as f64 * received.price.0 + output as f64 * received.price.1) / 1e6;
    }
    message["role"] = "assistant".into();
    let usage = json!({"prompt_tokens": input, "completion_tokens": output});
    let reply = match call.body["stream"] == true {
        true => Reply::events([
            json!({"choices": [{"delta": message}]}),
            json!({"choices": [{"delta": {}, "finish_reason": finish}]}),
            json!({"choices": [], "usage": usage}),
        ]),
        false => Reply::json(
            200,
            json!({"choices": [{"message": message, "finish_reason": finish}], "usage": usage}),
        ),
    };
    respond(reply, call, received)
}

/// Holds a script's call, so that a test can act at a known point of a run.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<GateState>, Condvar)>);

#[derive(Default)]
struct GateState {
    is_reached: bool,
    is_open: bool,
}

impl Gate {
    pub fn pass(&self) {
        let mut state = self.0.0.lock();
        state.is_reached = true;
        self.0.1.wait_while(&mut state, |state| !state.is_open);
    }

    pub fn await_arrival(&self) {
        super::wait_until("a call reaches the gate", || self.0.0.lock().is_reached);
    }

    pub fn open(&self) {
        self.0.0.lock().is_open = true;
        self.0.1.notify_all();
    }

    pub fn is_open(&self) -> bool {
        self.0.0.lock().is_open
    }
}
