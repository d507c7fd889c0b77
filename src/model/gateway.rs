//! The path of every call: throttle, checkpoint, reserve, send, settle, retry.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use super::in_process::InProcess;
use super::ledger::{Ledger, Reservation};
use super::message::{
    AssistantTurn, BYTES_PER_TOKEN, FinishReason, Listener, Message, Reply, Request, StreamDelta,
    TokenCounts,
};
use super::retry::RetryPolicy;
use super::spec::{ModelSpec, Provider};
use super::thinking::without_thinking;
use super::throttle::Throttle;
use super::wire::{
    BilledUsage, FailureBilling, ProviderError, ProviderErrorKind, ProviderReply, RemoteModel,
};
use super::{catalog, pricing};
use crate::error::{Error, Result};
use crate::runtime::{AppContext, EventSink, RunControl};
use crate::types::{Event, Stage};

/// A blank reply is more often a server's slip than the model's answer.
const BLANK_RETRIES: usize = 2;

/// A server that took this many seconds to fail may have done the work, and billed it.
const SLOW_FAILURE: f64 = 10.0;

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
    TooLong(String),
    /// The provider works, and will not answer this request.
    #[error("the model refused the request: {0}")]
    Refused(String),
    /// Not the caller's doing.
    #[error(transparent)]
    Stop(#[from] Error),
}

/// A model that is ready for calls, apart from the meter that they will pass.
pub struct ModelConnection {
    spec: ModelSpec,
    transport: Transport,
    throttle: Throttle,
    /// The most by which a bill has passed our bound, as with a fee per
    /// request. Later calls reserve that much more.
    surcharge: Mutex<f64>,
    /// The model's name with the digest of its weights, where the server tells it.
    digest: Option<String>,
}

enum Transport {
    Remote(RemoteModel),
    InProcess(InProcess),
}

impl ModelConnection {
    pub fn spec(&self) -> &ModelSpec {
        &self.spec
    }

    /// Downloads and loads an embedded model. A remote one is not called.
    pub async fn open(spec: ModelSpec, context: &AppContext) -> Result<Arc<Self>> {
        let transport = match spec.endpoint.provider {
            Provider::Embedded => Transport::InProcess(InProcess::load(&spec.id, context).await?),
            _ => Transport::Remote(RemoteModel::new(&spec)?),
        };
        let throttle = Throttle::new(spec.concurrency);
        Ok(Arc::new(Self {
            digest: catalog::digest(&spec).await,
            spec,
            transport,
            throttle,
            surcharge: Mutex::new(0.0),
        }))
    }
}

#[derive(Clone)]
pub struct Model {
    connection: Arc<ModelConnection>,
    meter: CostMeter,
    listener: Arc<Listener>,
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

    /// What `request` reserves.
    pub fn most(&self, request: &Request) -> Option<f64> {
        Some(pricing::most(self.spec(), request)? + *self.connection.surcharge.lock())
    }

    pub(super) fn digest(&self) -> Option<&str> {
        self.connection.digest.as_deref()
    }

    pub async fn call(&self, request: &Request, stage: Stage) -> Result<Reply, CallError> {
        match self.call_or_billed_refusal(request, stage).await? {
            Reply { finish: FinishReason::Refused, turn, .. } => {
                Err(CallError::Refused(turn.content))
            }
            reply => Ok(reply),
        }
    }

    /// A refusal that was paid for comes as a reply, so that it can be counted and cached.
    #[tracing::instrument(name = "call", skip_all, fields(model = self.spec().name, %stage))]
    pub(super) async fn call_or_billed_refusal(
        &self,
        request: &Request,
        stage: Stage,
    ) -> Result<Reply, CallError> {
        let mut sent = self.persist(request, stage, self.spec().retries).await?;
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
            sent = self.persist(request, stage, self.spec().retries.min(1)).await?;
        }
        if let Err(ProviderError {
            kind: ProviderErrorKind::Empty,
            charge: FailureBilling::Billed(bill),
            message,
            ..
        }) = sent
        {
            let dollars = bill.dollars.or_else(|| pricing::cost(self.spec(), bill.tokens));
            return Ok(Reply::refusal(message, bill.tokens, dollars));
        }
        sent.map_err(|failure| match failure.kind {
            ProviderErrorKind::TooLong => CallError::TooLong(failure.message),
            ProviderErrorKind::Refused | ProviderErrorKind::Rejected | ProviderErrorKind::Empty => {
                CallError::Refused(failure.message)
            }
            ProviderErrorKind::Transient
            | ProviderErrorKind::RateLimited
            | ProviderErrorKind::Final => self.fault(&failure).into(),
        })
    }

    /// The smallest call that shows whether the model works.
    pub async fn ping(&self, stage: Stage) -> Result<Reply> {
        let request = Request {
            messages: vec![Message::user("Say OK.")],
            max_tokens: 16,
            ..Request::default()
        };
        match self.persist(&request, stage, self.spec().retries).await? {
            Ok(reply) if self.is_slip(&request, &reply) => {
                Err(self
                    .fault(&ProviderError::new(ProviderErrorKind::Empty, "its replies are blank")))
            }
            sent => sent.map_err(|failure| self.fault(&failure)),
        }
    }

    async fn persist(
        &self,
        request: &Request,
        stage: Stage,
        retries: usize,
    ) -> Result<Result<Reply, ProviderError>> {
        let (mut patience, mut blanks) = (RetryPolicy::new(retries), 0..BLANK_RETRIES.min(retries));
        let mut costly_failures = Vec::new();
        loop {
            let failure = match (self.attempt(request, stage).await, costly_failures.as_slice()) {
                (Ok(Ok(reply)), _) if self.is_slip(request, &reply) && blanks.next().is_some() => {
                    continue;
                }
                (Ok(Ok(reply)), _) => return Ok(Ok(reply)),
                (Ok(Err(failure)), _) => failure,
                // An outage used the budget up, and must not pass for the planned end of a search.
                (Err(Error::Spent(_)), [_, .., failure]) => return Err(self.fault(failure)),
                (Err(error), _) => return Err(error),
            };
            if failure.charge == FailureBilling::Unknown {
                costly_failures.push(failure.clone());
            }
            if failure.adapted {
                continue;
            }
            let Some(wait) = patience.after(&failure) else { return Ok(Err(failure)) };
            let model = self.spec().name.clone();
            self.meter.events.emit(Event::Retry {
                model,
                cause: failure.message,
                seconds: wait.as_secs_f64(),
            });
            tokio::select! {
                () = tokio::time::sleep(wait) => {}
                reason = self.meter.control.stopped() => return Err(reason),
            }
        }
    }

    /// An agent's loop deals with a blank reply itself, and a stop sequence may explain one.
    fn is_slip(&self, request: &Request, reply: &Reply) -> bool {
        let is_blank = reply.finish == FinishReason::Done && reply.turn == AssistantTurn::default();
        let is_remote = matches!(self.connection.transport, Transport::Remote(_));
        is_blank && is_remote && request.tools.is_empty() && request.stop.is_empty()
    }

    async fn attempt(
        &self,
        request: &Request,
        stage: Stage,
    ) -> Result<Result<Reply, ProviderError>> {
        let place = self.connection.throttle.enter().await;
        self.meter.control.checkpoint().await?;
        let reservation =
            self.meter.ledger.reserve(&self.spec().name, stage, self.most(request)).await?;
        tracing::debug!(request = %serde_json::json!(request), "sending");
        let began = Instant::now();
        let sent = match &self.connection.transport {
            Transport::Remote(remote) => {
                remote.send(self.spec(), request, &self.meter.events, &*self.listener).await
            }
            Transport::InProcess(engine) => engine.send(request).await,
        };
        let seconds = began.elapsed().as_secs_f64();
        match sent {
            Ok(answer) => {
                place.succeeded();
                let reply = self.accept(request, answer, reservation, seconds);
                tracing::info!(seconds, tokens = reply.tokens.total(), finish = ?reply.finish, "answered");
                tracing::debug!(text = reply.turn.content, "reply");
                Ok(Ok(reply))
            }
            Err(ProviderError {
                kind: ProviderErrorKind::Refused,
                charge: FailureBilling::Billed(bill),
                message,
                ..
            }) => {
                let dollars = self.settle(request, bill, reservation);
                Ok(Ok(Reply { seconds, ..Reply::refusal(message, bill.tokens, dollars) }))
            }
            Err(mut failure) => {
                tracing::info!(seconds, kind = ?failure.kind, %failure, "failed");
                let is_slow = matches!(failure.status, Some(500 | 502)) && seconds > SLOW_FAILURE;
                if is_slow && failure.charge == FailureBilling::Nothing {
                    failure.charge = FailureBilling::Unknown;
                }
                if failure.kind == ProviderErrorKind::RateLimited {
                    place.rate_limited();
                }
                match failure.charge {
                    FailureBilling::Nothing => reservation.release()?,
                    FailureBilling::Unknown => drop(reservation),
                    FailureBilling::Billed(bill) => _ = self.settle(request, bill, reservation),
                }
                Ok(Err(failure))
            }
        }
    }

    fn accept(
        &self,
        request: &Request,
        answer: ProviderReply,
        reservation: Reservation<'_>,
        seconds: f64,
    ) -> Reply {
        let ProviderReply { mut turn, finish, bill, served_by } = answer;
        let (tokens, dollars) = match bill {
            Some(bill) => (bill.tokens, self.settle(request, bill, reservation)),
            // The harness is ranked on an estimate; the budget keeps the bound.
            None => {
                let input = request.estimated_tokens();
                let output = Message::Assistant(turn.clone()).bytes() / BYTES_PER_TOKEN;
                let tokens = TokenCounts { input, output, ..TokenCounts::default() };
                reservation.settle(self.most(request), tokens.total());
                (tokens, pricing::cost(self.spec(), tokens))
            }
        };
        // Some models take no stop sequences.
        let said = without_thinking(&turn.content, &request.messages);
        let end =
            request.stop.iter().filter_map(|stop| said.find(stop)).min().unwrap_or(said.len());
        turn.content.truncate(turn.content.len() - said.len() + end);
        let served_by = self.digest().map(str::to_owned).or(served_by);
        Reply { turn, finish, tokens, dollars, seconds, served_by }
    }

    fn settle(
        &self,
        request: &Request,
        bill: BilledUsage,
        reservation: Reservation<'_>,
    ) -> Option<f64> {
        let dollars = bill.dollars.or_else(|| pricing::cost(self.spec(), bill.tokens));
        if let Some((billed, bound)) = dollars.zip(pricing::most(self.spec(), request)) {
            let mut surcharge = self.connection.surcharge.lock();
            *surcharge = surcharge.max(billed - bound);
        }
        reservation.settle(dollars, bill.tokens.total());
        dollars
    }

    fn fault(&self, failure: &ProviderError) -> Error {
        let spec = self.spec();
        let place = spec.address().map_or(String::new(), |address| format!(" at {address}"));
        let next = match (failure.status, failure.kind) {
            (Some(401 | 403), _) => spec.endpoint.key_advice(),
            (Some(404), _) => {
                "check the model's name and address; `metaharness models` lists the names".into()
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
