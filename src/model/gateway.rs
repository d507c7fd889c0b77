//! A model behind its meter, and what a failure of a call means.

use std::sync::Arc;

use serde_json::json;

use super::connection::ModelConnection;
use super::ledger::Ledger;
use super::message::{FinishReason, HttpReply, Listener, Message, Reply, Request, StreamDelta};
use super::pricing;
use super::proxied::ProxiedRequest;
use super::quirks::Quirks;
use super::request::ModelRequest;
use super::spec::ModelSpec;
use super::wire::{FailureBilling, ProviderError, ProviderErrorKind};
use crate::error::{Error, Result};
use crate::runtime::{AppContext, EventSink, RunControl};
use crate::types::{ProviderApi, Stage};

/// What all the models of one run share.
#[derive(Clone)]
pub struct CostMeter {
    pub ledger: Arc<Ledger>,
    pub control: RunControl,
    pub events: EventSink,
}

impl CostMeter {
    pub fn new(ledger: Ledger, context: &AppContext) -> Self {
        let AppContext { control, events, .. } = context.clone();
        Self { ledger: Arc::new(ledger), control, events }
    }
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum CallError {
    #[error("the prompt does not fit the model's window: {0}")]
    TooLong(ProviderRefusal),
    /// The provider works, and will not answer this request.
    #[error("the model refused the request: {0}")]
    Refused(ProviderRefusal),
    /// Not the caller's doing.
    #[error(transparent)]
    Stop(#[from] Error),
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ProviderRefusal {
    pub message: String,
    /// For a proxied request.
    pub http: Option<Box<HttpReply>>,
}

#[derive(Clone)]
pub struct Model {
    pub(super) connection: Arc<ModelConnection>,
    pub(super) meter: CostMeter,
    pub(super) listener: Arc<Listener>,
}

impl Model {
    pub fn new(connection: Arc<ModelConnection>, meter: &CostMeter) -> Self {
        Self { connection, meter: meter.clone(), listener: Arc::new(|_| {}) }
    }

    /// `listener` hears each streamed reply as it arrives.
    pub fn heard_by(self, listener: impl Fn(StreamDelta<'_>) + Send + Sync + 'static) -> Self {
        Self { listener: Arc::new(listener), ..self }
    }

    pub fn spec(&self) -> &ModelSpec {
        &self.connection.spec
    }

    pub fn meter(&self) -> &CostMeter {
        &self.meter
    }

    /// Those that are known so far.
    pub fn quirks(&self) -> Quirks {
        self.connection.quirks.lock().clone()
    }

    pub(super) fn digest(&self) -> Option<&str> {
        self.connection.digest.as_deref()
    }

    pub async fn call(&self, request: Request, stage: Stage) -> Result<Reply, CallError> {
        match self.call_or_billed_refusal(&ModelRequest::Built(request), stage).await? {
            Reply { finish: FinishReason::Refused, turn, .. } => {
                Err(CallError::Refused(ProviderRefusal { message: turn.content, http: None }))
            }
            reply => Ok(reply),
        }
    }

    /// A refusal that was paid for comes as a reply, so that it can be counted and cached.
    #[tracing::instrument(name = "call", skip_all, fields(model = self.spec().name, %stage))]
    pub(super) async fn call_or_billed_refusal(
        &self,
        request: &ModelRequest,
        stage: Stage,
    ) -> Result<Reply, CallError> {
        let mut sent = self.send_with_room(request, stage, self.spec().retries).await?;
        // Providers answer 400 to a bad request, but also to a wrong model, to an empty account and
        // during an outage. Only the first may count against a harness: it outlasts a good call.
        let is_doubtful = match &sent {
            Ok(reply) => self.is_slip(request, reply),
            Err(failure) => {
                matches!(failure.kind, ProviderErrorKind::Rejected | ProviderErrorKind::Empty)
            }
        };
        if is_doubtful {
            self.ping(stage).await?;
            sent = self.send_with_room(request, stage, self.spec().retries.min(1)).await?;
        }
        let failure = match sent {
            Ok(reply) => return Ok(reply),
            Err(failure) => failure,
        };
        let refusal = |ProviderError { message, http, .. }| ProviderRefusal { message, http };
        match (failure.kind, failure.charge.clone()) {
            (ProviderErrorKind::Empty, FailureBilling::Billed(bill)) => {
                let dollars = bill.dollars.or_else(|| pricing::cost(self.spec(), bill.tokens));
                Ok(Reply { dollars, ..failure.into_refusal(bill.tokens) })
            }
            (ProviderErrorKind::TooLong, _) => Err(CallError::TooLong(refusal(failure))),
            (
                ProviderErrorKind::Refused | ProviderErrorKind::Rejected | ProviderErrorKind::Empty,
                _,
            ) => Err(CallError::Refused(refusal(failure))),
            (
                ProviderErrorKind::Transient
                | ProviderErrorKind::RateLimited
                | ProviderErrorKind::Final,
                _,
            ) => Err(self.fault(&failure).into()),
        }
    }

    /// The smallest call that shows whether the model works.
    pub async fn ping(&self, stage: Stage) -> Result<Reply> {
        let request = match self.spec().embeds() {
            true => ModelRequest::Proxied(ProxiedRequest::new(
                ProviderApi::Embeddings,
                json!({"model": self.spec().id, "input": "OK"}),
            )),
            false => ModelRequest::Built(Request {
                messages: vec![Message::user("Say OK.")],
                max_tokens: 16,
                ..Request::default()
            }),
        };
        match self.send_with_room(&request, stage, self.spec().retries).await? {
            Ok(reply) if self.is_slip(&request, &reply) => {
                Err(self
                    .fault(&ProviderError::new(ProviderErrorKind::Empty, "its replies are blank")))
            }
            sent => sent.map_err(|failure| self.fault(&failure)),
        }
    }

    pub(super) fn fault(&self, failure: &ProviderError) -> Error {
        let spec = self.spec();
        let place = spec.address().map_or(String::new(), |address| format!(" at {address}"));
        let next = match (failure.status, failure.kind) {
            (Some(401 | 403), _) => spec.endpoint.key_advice(),
            (Some(404), _) => spec.retirement_notice().unwrap_or(
                "check the model's name and address; `metaharness models` lists the names".into(),
            ),
            _ if failure.message.contains("anthropic-workspace-id") => {
                "set ANTHROPIC_WORKSPACE_ID".into()
            }
            (_, ProviderErrorKind::RateLimited) => {
                "wait for the limit to lift, or lower the model's `concurrency`".into()
            }
            (_, ProviderErrorKind::Transient | ProviderErrorKind::Empty) => {
                "check that the provider is up".into()
            }
            _ => "check the model's settings and your account with the provider".into(),
        };
        Error::Fault(format!("{}{place} failed: {}; {next}", spec.name, failure.message))
    }
}
