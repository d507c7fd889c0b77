//! The path of every call: throttle, brake, reserve, send, settle, retry.

use std::sync::{Arc, Once};
use std::time::Instant;

use parking_lot::Mutex;

use super::in_process::InProcess;
use super::ledger::{Ledger, Reservation};
use super::message::{BYTES_PER_TOKEN, Listener, Message, Piece, Reply, Request, Tokens};
use super::retry::Patience;
use super::spec::{Provider, Spec};
use super::tariff;
use super::throttle::Throttle;
use super::wire::{Answer, Bill, Charge, Failure, Kind, Remote};
use crate::brake::Brake;
use crate::error::{Error, Result};
use crate::store::{Event, Events, Stage};

/// English runs at about four bytes a token. Three times that, on a prompt too
/// long for rounding to matter, means that part of it was dropped.
const TRUNCATED_BYTES_PER_TOKEN: u64 = 12;
const TRUNCATED_LEAST_BYTES: u64 = 8_000;

/// What all the models of one run share.
#[derive(Clone)]
pub struct Meter {
    pub ledger: Arc<Ledger>,
    pub brake: Brake,
    pub events: Events,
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
pub struct Connection {
    spec: Spec,
    transport: Transport,
    throttle: Throttle,
    /// The most by which a bill has passed our bound, as with a fee per
    /// request. Later calls reserve that much more.
    surcharge: Mutex<f64>,
    truncation_warning: Once,
}

enum Transport {
    Remote(Remote),
    InProcess(InProcess),
}

impl Connection {
    /// Downloads and loads an embedded model. A remote one is not contacted.
    pub async fn open(spec: Spec, events: &Events) -> Result<Arc<Self>> {
        let transport = match spec.endpoint.provider {
            Provider::Embedded => Transport::InProcess(InProcess::load(&spec.id, events).await?),
            _ => Transport::Remote(Remote::new(&spec)?),
        };
        let throttle = Throttle::new(spec.concurrency);
        Ok(Arc::new(Self {
            spec,
            transport,
            throttle,
            surcharge: Mutex::new(0.0),
            truncation_warning: Once::new(),
        }))
    }
}

#[derive(Clone)]
pub struct Model {
    connection: Arc<Connection>,
    meter: Meter,
    listener: Arc<Listener>,
}

impl Model {
    pub fn new(connection: Arc<Connection>, meter: &Meter) -> Self {
        Self { connection, meter: meter.clone(), listener: Arc::new(|_| {}) }
    }

    /// `listener` hears each streamed reply as it arrives.
    pub fn heard_by(self, listener: impl Fn(Piece<'_>) + Send + Sync + 'static) -> Self {
        Self { listener: Arc::new(listener), ..self }
    }

    pub fn spec(&self) -> &Spec {
        &self.connection.spec
    }

    pub fn meter(&self) -> &Meter {
        &self.meter
    }

    /// What `request` reserves.
    pub fn most(&self, request: &Request) -> Option<f64> {
        Some(tariff::most(self.spec(), request)? + *self.connection.surcharge.lock())
    }

    pub async fn call(&self, request: &Request, stage: Stage) -> Result<Reply, CallError> {
        let failure = match self.persist(request, stage).await? {
            Ok(reply) => return Ok(reply),
            Err(failure) => failure,
        };
        match failure.kind {
            Kind::TooLong => Err(CallError::TooLong(failure.message)),
            Kind::Refused => Err(CallError::Refused(failure.message)),
            // Providers answer 400 to a bad request, but also to a wrong model
            // or an empty account. Only the first may count against a harness.
            Kind::Rejected | Kind::Empty => {
                self.ping(stage).await?;
                Err(CallError::Refused(failure.message))
            }
            Kind::Passing | Kind::RateLimited | Kind::Final => Err(self.fault(&failure).into()),
        }
    }

    /// The smallest call that shows whether the model works.
    pub async fn ping(&self, stage: Stage) -> Result<Reply> {
        let request = Request {
            messages: vec![Message::user("Say OK.")],
            max_tokens: 16,
            ..Request::default()
        };
        self.persist(&request, stage).await?.map_err(|failure| self.fault(&failure))
    }

    async fn persist(&self, request: &Request, stage: Stage) -> Result<Result<Reply, Failure>> {
        let mut patience = Patience::new(self.spec().retries);
        loop {
            let failure = match self.attempt(request, stage).await? {
                Ok(reply) => return Ok(Ok(reply)),
                Err(failure) => failure,
            };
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
                reason = self.meter.brake.stopped() => return Err(reason),
            }
        }
    }

    async fn attempt(&self, request: &Request, stage: Stage) -> Result<Result<Reply, Failure>> {
        let place = self.connection.throttle.enter().await;
        self.meter.brake.pass().await?;
        let reservation =
            self.meter.ledger.reserve(&self.spec().name, stage, self.most(request)).await?;
        let began = Instant::now();
        let sent = match &self.connection.transport {
            Transport::Remote(remote) => {
                remote.send(self.spec(), request, &self.meter.events, &*self.listener).await
            }
            Transport::InProcess(engine) => engine.send(request).await,
        };
        match sent {
            Ok(answer) => {
                place.succeeded();
                Ok(Ok(self.accept(request, answer, reservation, began.elapsed().as_secs_f64())))
            }
            Err(failure) => {
                if failure.kind == Kind::RateLimited {
                    place.rate_limited();
                }
                match failure.charge {
                    Charge::Nothing => reservation.release()?,
                    Charge::Unknown => drop(reservation),
                    Charge::Billed(bill) => _ = self.settle(request, bill, reservation),
                }
                Ok(Err(failure))
            }
        }
    }

    fn accept(
        &self,
        request: &Request,
        answer: Answer,
        reservation: Reservation<'_>,
        seconds: f64,
    ) -> Reply {
        let Answer { mut turn, finish, bill, served_by } = answer;
        let (tokens, dollars) = match bill {
            Some(bill) => {
                self.watch_for_truncation(request, bill.tokens);
                (bill.tokens, self.settle(request, bill, reservation))
            }
            // The harness is ranked on an estimate; the budget keeps the bound.
            None => {
                let input = request.estimated_tokens();
                let output = Message::Assistant(turn.clone()).bytes() / BYTES_PER_TOKEN;
                let tokens = Tokens { input, output, ..Tokens::default() };
                reservation.settle(self.most(request), tokens.total());
                (tokens, tariff::cost(self.spec(), tokens))
            }
        };
        // Some models take no stop sequences.
        let stops = request.stop.iter().filter_map(|stop| turn.content.find(stop));
        turn.content.truncate(stops.min().unwrap_or(turn.content.len()));
        Reply { turn, finish, tokens, dollars, seconds, served_by }
    }

    fn settle(&self, request: &Request, bill: Bill, reservation: Reservation<'_>) -> Option<f64> {
        let dollars = bill.dollars.or_else(|| tariff::cost(self.spec(), bill.tokens));
        if let Some((billed, bound)) = dollars.zip(tariff::most(self.spec(), request)) {
            let mut surcharge = self.connection.surcharge.lock();
            *surcharge = surcharge.max(billed - bound);
        }
        reservation.settle(dollars, bill.tokens.total());
        dollars
    }

    fn watch_for_truncation(&self, request: &Request, tokens: Tokens) {
        let bytes: u64 = request.messages.iter().map(Message::bytes).sum();
        let suspect =
            bytes > TRUNCATED_LEAST_BYTES && bytes / TRUNCATED_BYTES_PER_TOKEN > tokens.input;
        if suspect && self.spec().endpoint.is_local() {
            self.connection.truncation_warning.call_once(|| {
                self.meter.events.warn(format!(
                    "{} counted {} tokens in a prompt of {bytes} bytes, so the server probably truncated it; \
                     raise its context window (for Ollama, OLLAMA_CONTEXT_LENGTH)",
                    self.spec().name,
                    tokens.input,
                ));
            });
        }
    }

    fn fault(&self, failure: &Failure) -> Error {
        let spec = self.spec();
        let place = spec.address().map_or(String::new(), |address| format!(" at {address}"));
        let next = match (failure.status, failure.kind) {
            (Some(401 | 403), _) => format!("check {}", spec.endpoint.key_variable()),
            (Some(404), _) => {
                "check the model's name and address; `metaharness models` lists the names".into()
            }
            (_, Kind::RateLimited) => {
                "wait for the limit to lift, or lower the model's `concurrency`".into()
            }
            (_, Kind::Passing | Kind::Empty) => "check that the provider is up".into(),
            _ => "check the model's settings and your account with the provider".into(),
        };
        Error::Fault(format!("{}{place} failed: {}; {next}", spec.name, failure.message))
    }
}
