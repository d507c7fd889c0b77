//! One HTTP exchange with a provider.
//!
//! Each API is a [`WireFormat`]: four pure functions over JSON, lenient with
//! what they are sent. Retrying and metering happen above, in the gateway.

mod anthropic;
mod chat;
mod failure;
mod quirks;
mod responses;

use std::borrow::Cow;
use std::time::Duration;

use eventsource_stream::Eventsource;
use futures::{Stream, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Response, redirect};
use serde_json::Value;

pub use self::failure::{FailureBilling, ProviderError, ProviderErrorKind};
use self::quirks::ProviderQuirks;
pub use self::responses::MIN_OUTPUT_TOKENS;
use super::message::{AssistantTurn, FinishReason, Listener, Request, StreamDelta, TokenCounts};
use super::spec::{Endpoint, ModelSpec, Provider, ProviderApi};
use crate::error::{Error, ErrorContext, Result, with_causes};
use crate::runtime::{EventSink, redact};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// A stream spends some 300 bytes on each token.
const MAX_REPLY_SIZE: usize = 64 << 20;

/// A reply as the provider gave it.
#[derive(Debug, PartialEq)]
pub struct ProviderReply {
    pub turn: AssistantTurn,
    pub finish: FinishReason,
    pub bill: Option<BilledUsage>,
    pub served_by: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct BilledUsage {
    pub tokens: TokenCounts,
    /// Where the provider reports it.
    pub dollars: Option<f64>,
}

struct WireFormat {
    path: &'static str,
    body: fn(&ModelSpec, &Request, ProviderQuirks) -> Value,
    /// What one event of a stream adds to the reply.
    piece: fn(&Value) -> Option<StreamDelta<'_>>,
    /// Puts a stream's events together as the body that would have come whole;
    /// `None` if the stream was cut short.
    join: fn(&[Value]) -> Option<Value>,
    read: fn(&Value) -> Result<ProviderReply, ProviderError>,
}

pub struct RemoteModel {
    client: Client,
    quirks: Mutex<ProviderQuirks>,
}

impl RemoteModel {
    pub fn new(spec: &ModelSpec) -> Result<Self> {
        Ok(Self {
            client: client(&spec.endpoint)?,
            quirks: Mutex::new(ProviderQuirks::expected_of(spec)),
        })
    }

    pub async fn send(
        &self,
        spec: &ModelSpec,
        request: &Request,
        events: &EventSink,
        listener: &Listener,
    ) -> Result<ProviderReply, ProviderError> {
        let used = *self.quirks.lock();
        self.exchange(spec, request, used, listener).await.map_err(|mut failure| {
            // Providers quote a key that they refuse, and messages go on record.
            failure.message = redact::all(&failure.message).into_owned();
            if failure.kind == ProviderErrorKind::Rejected {
                let mut quirks = self.quirks.lock();
                if *quirks == used
                    && let Some(change) = quirks.learn(request, &failure.message)
                {
                    events.notice(format!("{} {change}", spec.name));
                }
                failure.adapted = *quirks != used;
            }
            failure
        })
    }

    async fn exchange(
        &self,
        spec: &ModelSpec,
        request: &Request,
        quirks: ProviderQuirks,
        listener: &Listener,
    ) -> Result<ProviderReply, ProviderError> {
        let dialect = match quirks.api {
            ProviderApi::Chat => chat::DIALECT,
            ProviderApi::Responses => responses::DIALECT,
            ProviderApi::Messages => anthropic::DIALECT,
        };
        let mut body = (dialect.body)(spec, request, quirks);
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
            fields
                .iter_mut()
                .filter(|(name, _)| *name != "model")
                .for_each(|(_, field)| strike_keys(field));
        }
        // The timeout covers the whole reply: keep-alives would reset any other kind.
        let post =
            self.client.post(spec.endpoint.url(dialect.path)).timeout(spec.timeout).json(&body);
        let response = post.send().await.map_err(ProviderError::of_transport)?;
        let (status, headers) = (response.status(), response.headers().clone());
        if !status.is_success() {
            return Err(ProviderError::of_status(
                status,
                &headers,
                &whole(response).await.unwrap_or_default(),
            ));
        }
        let is_stream = headers
            .get(CONTENT_TYPE)
            .is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
        let body = if is_stream {
            let hear = |event: &Value| (dialect.piece)(event).into_iter().for_each(listener);
            let joined = (dialect.join)(&stream(response, hear).await?);
            joined.ok_or_else(|| ProviderError::cut("the reply was cut off midway"))?
        } else {
            let text = whole(response).await?;
            serde_json::from_str(&text).map_err(|_| ProviderError::unreadable(&text))?
        };
        (dialect.read)(&body)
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

/// The data of each event. The chat API's closing `[DONE]` becomes a null.
async fn stream(response: Response, hear: impl Fn(&Value)) -> Result<Vec<Value>, ProviderError> {
    let mut events = Vec::new();
    let mut source = capped(response).eventsource();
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
    Ok(events)
}

/// Agents stream, as a long silent reply can be dropped on the way. A harness's
/// replies are short, and whole ones always come with their bill.
fn streams(request: &Request) -> bool {
    !request.tools.is_empty()
}

/// The items of what may be an array.
pub fn items(value: &Value) -> std::slice::Iter<'_, Value> {
    value.as_array().map(|items| items.iter()).unwrap_or_default()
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
