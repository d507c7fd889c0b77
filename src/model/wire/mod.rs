//! One HTTP exchange with a provider.
//!
//! Each API is a [`WireFormat`]: pure functions over JSON, lenient with what they are sent. Retrying
//! and metering happen above, in `send`.

mod anthropic;
mod chat;
mod embeddings;
mod failure;
mod responses;

use std::borrow::Cow;
use std::time::Duration;

use eventsource_stream::Eventsource;
use futures::{Stream, StreamExt, TryStreamExt};
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Body, Client, RequestBuilder, Response, redirect};
use serde_json::{Value, json};

pub use self::failure::{FailureBilling, ProviderError, ProviderErrorKind};
use super::endpoint::Endpoint;
pub use super::message::items;
use super::message::{
    AssistantTurn, FinishReason, HttpReply, Listener, Request, StreamDelta, TokenCounts,
};
use super::provider::Provider;
use super::proxied::ProxiedRequest;
use super::quirks::{MIN_CAP, Quirk, Quirks};
use super::request::ModelRequest;
use super::spec::ModelSpec;
use crate::error::{Error, ErrorContext, Result, with_causes};
use crate::runtime::{Project, redact};
use crate::store::AttachmentStore;
use crate::types::ProviderApi;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// A stream spends some 300 bytes on each token.
const MAX_REPLY_SIZE: usize = 64 << 20;

/// A larger request goes as a stream, which is freed once it is sent and not when the reply comes.
const MAX_KEPT_BODY: usize = 256 << 10;

/// What is read from a reply.
#[derive(Debug, PartialEq)]
pub struct ProviderReply {
    pub turn: AssistantTurn,
    pub finish: FinishReason,
    pub bill: Option<BilledUsage>,
    pub served_by: Option<String>,
    pub http: Option<Box<HttpReply>>,
    pub ids: Vec<String>,
}

impl ProviderReply {
    pub fn new(turn: AssistantTurn, finish: FinishReason, bill: Option<BilledUsage>) -> Self {
        Self { turn, finish, bill, served_by: None, http: None, ids: Vec::new() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct BilledUsage {
    pub tokens: TokenCounts,
    /// Where the provider reports it.
    pub dollars: Option<f64>,
}

/// A request on its way, with all that shapes it.
#[derive(Clone, Copy)]
pub struct Outgoing<'a> {
    pub spec: &'a ModelSpec,
    pub request: &'a ModelRequest,
    pub room: u32,
    pub quirks: &'a Quirks,
}

struct WireFormat {
    body: fn(Outgoing<'_>, &Request) -> Value,
    /// What one event of a stream adds to the reply.
    piece: fn(&Value) -> Option<StreamDelta<'_>>,
    /// Puts a stream's events together as the body that would have come whole;
    /// `None` if the stream was cut short.
    join: fn(&[Value]) -> Option<Value>,
    read: fn(&Value) -> Result<ProviderReply, ProviderError>,
}

pub struct RemoteModel {
    client: Client,
    attachments: AttachmentStore,
}

impl Outgoing<'_> {
    fn api(self) -> ProviderApi {
        self.request.api().unwrap_or(self.quirks.api(self.spec.api()))
    }

    fn format(self) -> WireFormat {
        match self.api() {
            ProviderApi::Chat => chat::FORMAT,
            ProviderApi::Responses => responses::FORMAT,
            ProviderApi::Messages => anthropic::FORMAT,
            ProviderApi::Embeddings => embeddings::FORMAT,
        }
    }

    fn cap(self, request: &Request) -> u32 {
        let has_floor = self.quirks.has(Quirk::NeedsMinCap) || self.api() == ProviderApi::Responses;
        request.max_tokens.saturating_add(self.room).max(if has_floor { MIN_CAP } else { 0 })
    }

    fn temperature(self, request: &Request) -> Option<f64> {
        request.temperature.filter(|_| !self.quirks.has(Quirk::NoTemperature))
    }

    fn stop(self, request: &Request) -> Option<&[String]> {
        Some(&request.stop[..]).filter(|stop| !stop.is_empty() && !self.quirks.has(Quirk::NoStop))
    }

    fn streams(self, request: &Request) -> bool {
        request.streams && !self.quirks.has(Quirk::NoStreams)
    }

    /// A stream of chat completions has no bill unless it asks for one. So a paid model is asked, and
    /// the event that brings the bill is kept from the app.
    fn adds_bill(self, request: &ProxiedRequest) -> bool {
        request.api == ProviderApi::Chat
            && request.streams()
            && request.body["stream_options"]["include_usage"] != true
            && self.spec.is_paid()
            && self.spec.endpoint.provider != Provider::OpenRouter
    }

    fn body(self) -> Value {
        match self.request {
            ModelRequest::Built(request) => {
                let mut body = (self.format().body)(self, request);
                let effort =
                    request.reasoning_effort.as_ref().or(self.spec.reasoning_effort.as_ref());
                if let Some((name, value)) =
                    effort_fields(self.spec, self.api(), effort.map(String::as_str))
                {
                    body[name] = value;
                }
                body.as_object_mut()
                    .into_iter()
                    .for_each(|fields| fields.retain(|_, value| !value.is_null()));
                body
            }
            ModelRequest::Proxied(request) => {
                let mut body = request.body.clone();
                if self.room > 0 {
                    body[self.quirks.cap_field(request.api)] = self.room.into();
                }
                if self.adds_bill(request) {
                    body["stream_options"] = json!({"include_usage": true});
                }
                body
            }
        }
    }
}

/// What `reasoning_effort` comes to in an API.
pub fn effort_fields(
    spec: &ModelSpec,
    api: ProviderApi,
    effort: Option<&str>,
) -> Option<(&'static str, Value)> {
    Some(match (api, effort?) {
        (ProviderApi::Messages, "none") => ("thinking", json!({"type": "disabled"})),
        (ProviderApi::Messages, "minimal") => ("output_config", json!({"effort": "low"})),
        (ProviderApi::Messages, effort) => ("output_config", json!({"effort": effort})),
        (ProviderApi::Chat, effort) if spec.endpoint.provider != Provider::OpenRouter => {
            ("reasoning_effort", effort.into())
        }
        (_, effort) => ("reasoning", json!({"effort": effort})),
    })
}

impl RemoteModel {
    pub fn new(spec: &ModelSpec, project: &Project) -> Result<Self> {
        Ok(Self { client: client(&spec.endpoint)?, attachments: AttachmentStore::of(project) })
    }

    pub async fn send(
        &self,
        outgoing: Outgoing<'_>,
        listener: &Listener,
    ) -> Result<Result<ProviderReply, ProviderError>> {
        let exchange = exchange(self.post(outgoing)?, outgoing, listener).await;
        Ok(exchange.map_err(|mut failure| {
            // Providers quote a key that they refuse, and messages go on record.
            let bodies = failure.http.iter_mut().map(|http| &mut http.body);
            for text in bodies.chain([&mut failure.message]) {
                *text = redact::all(text).into_owned();
            }
            failure
        }))
    }

    fn post(&self, outgoing: Outgoing<'_>) -> Result<RequestBuilder> {
        let mut body = outgoing.body();
        let fields = body.as_object_mut().into_iter().flatten();
        fields.filter(|(name, _)| *name != "model").for_each(|(_, field)| strike_keys(field));
        self.attachments.inline(&mut body)?;
        let bytes = serde_json::to_vec(&body).or_fault("cannot encode a request")?;
        // The timeout covers the whole reply: keep-alives would reset any other kind.
        let mut post = (self.client.post(outgoing.spec.endpoint.url(outgoing.api().path())))
            .timeout(outgoing.spec.timeout)
            .header(CONTENT_TYPE, "application/json")
            .header(CONTENT_LENGTH, bytes.len());
        if let ModelRequest::Proxied(ProxiedRequest { betas: Some(betas), .. }) = outgoing.request {
            post = post.header("anthropic-beta", betas);
        }
        Ok(post.body(match bytes.len() > MAX_KEPT_BODY {
            true => Body::wrap_stream(futures::stream::iter([Ok::<_, Error>(bytes)])),
            false => bytes.into(),
        }))
    }
}

async fn exchange(
    post: RequestBuilder,
    outgoing: Outgoing<'_>,
    listener: &Listener,
) -> Result<ProviderReply, ProviderError> {
    let response = post.send().await.map_err(ProviderError::of_transport)?;
    let (status, headers, format) =
        (response.status(), response.headers().clone(), outgoing.format());
    let content_type = headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    let content_type = content_type.unwrap_or("application/json");
    let (read, body) = if !status.is_success() {
        let text = whole(response).await.unwrap_or_default();
        (Err(ProviderError::of_status(status, &headers, &text)), text)
    } else if content_type.starts_with("text/event-stream") {
        let hear = |event: &Value| (format.piece)(event).into_iter().for_each(listener);
        let (events, text) = stream(response, hear).await?;
        let joined = (format.join)(&events)
            .ok_or_else(|| ProviderError::cut("the reply was cut off midway"))?;
        ((format.read)(&joined), text)
    } else {
        let text = whole(response).await?;
        let parsed = serde_json::from_str(&text).map_err(|_| ProviderError::unreadable(&text))?;
        ((format.read)(&parsed), text)
    };
    let ModelRequest::Proxied(request) = outgoing.request else { return read };
    let body = if outgoing.adds_bill(request) { chat::without_bill(&body) } else { body };
    let body = redact::keys(&body).into_owned();
    let http = Some(Box::new(HttpReply {
        status: status.as_u16(),
        content_type: content_type.into(),
        body,
    }));
    match read {
        Ok(reply) => Ok(ProviderReply { http, ..reply }),
        Err(failure) => Err(ProviderError { http, ..failure }),
    }
}

fn strike_keys(value: &mut Value) {
    match value {
        Value::String(text) if let Cow::Owned(struck) = redact::keys(text) => *text = struck,
        Value::Array(items) => items.iter_mut().for_each(strike_keys),
        Value::Object(fields) => fields.values_mut().for_each(strike_keys),
        _ => {}
    }
}

/// A client that presents the endpoint's key, and never follows a redirect with it.
pub fn client(endpoint: &Endpoint) -> Result<Client> {
    let mut headers = endpoint.headers.clone();
    if endpoint.provider == Provider::Anthropic {
        headers.push(("anthropic-version", "2023-06-01".to_owned()));
        headers.extend(endpoint.key.clone().map(|key| ("x-api-key", key)));
    } else {
        headers.extend(endpoint.key.as_ref().map(|key| ("authorization", format!("Bearer {key}"))));
    }
    let headers = headers.iter().map(|(name, value)| {
        let header = HeaderName::try_from(*name).ok().zip(HeaderValue::try_from(value).ok());
        header.ok_or_else(|| {
            Error::Input(format!("the variable for the {name} header holds a control character"))
        })
    });
    let builder = Client::builder()
        .default_headers(headers.collect::<Result<HeaderMap>>()?)
        .user_agent(concat!("metaharness/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(redirect::Policy::none());
    let builder = if endpoint.is_loopback() { builder.no_proxy() } else { builder };
    builder.build().or_fault("cannot set up an HTTP client")
}

fn capped(response: Response) -> impl Stream<Item = Result<Vec<u8>, ProviderError>> {
    let mut size = 0;
    response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(ProviderError::of_transport)?;
        size += chunk.len();
        if size > MAX_REPLY_SIZE {
            Err(ProviderError::cut("the reply is too large"))
        } else {
            Ok(chunk.into())
        }
    })
}

async fn whole(response: Response) -> Result<String, ProviderError> {
    Ok(String::from_utf8_lossy(&capped(response).try_concat().await?).into_owned())
}

/// The data of each event, and the text of all. The chat API's closing `[DONE]` becomes a null.
async fn stream(
    response: Response,
    hear: impl Fn(&Value),
) -> Result<(Vec<Value>, String), ProviderError> {
    let (mut events, mut bytes) = (Vec::new(), Vec::new());
    let mut source =
        capped(response).inspect_ok(|chunk| bytes.extend_from_slice(chunk)).eventsource();
    while let Some(event) =
        source.try_next().await.map_err(|cause| ProviderError::cut(with_causes(&cause)))?
    {
        match event.data.trim() {
            "" => {}
            "[DONE]" => {
                events.push(Value::Null);
                break;
            }
            data => {
                let event =
                    serde_json::from_str(data).map_err(|_| ProviderError::unreadable(data))?;
                hear(&event);
                events.push(event);
            }
        }
    }
    drop(source);
    Ok((events, String::from_utf8_lossy(&bytes).into_owned()))
}

/// Whether the provider's record of a turn still says what its text and calls do. A harness may have
/// edited those, and a stop sequence may have cut the text.
fn is_intact<'a>(
    turn: &AssistantTurn,
    texts: impl Iterator<Item = &'a Value>,
    call_ids: impl Iterator<Item = &'a Value>,
) -> bool {
    texts.map(text).collect::<String>() == turn.content
        && call_ids.map(text).eq(turn.tool_calls.iter().map(|call| call.id.as_str()))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Adds a streamed piece to the string under `key`.
fn extend(object: &mut Value, key: &str, piece: &Value) {
    let (Some(fields), Some(piece)) = (object.as_object_mut(), piece.as_str()) else { return };
    match fields.get_mut(key) {
        Some(Value::String(whole)) => whole.push_str(piece),
        _ => drop(fields.insert(key.to_owned(), piece.into())),
    }
}

fn non_empty<T>(items: Vec<T>) -> Option<Vec<T>> {
    Some(items).filter(|items| !items.is_empty())
}
