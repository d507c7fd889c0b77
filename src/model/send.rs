//! The path of every call: throttle, checkpoint, reserve, send, settle, retry.

use std::time::Instant;

use super::connection::Transport;
use super::gateway::Model;
use super::ledger::Reservation;
use super::message::{AssistantTurn, BYTES_PER_TOKEN, FinishReason, Message, Reply, TokenCounts};
use super::pricing;
use super::quirks::{MIN_CAP, Quirk};
use super::request::ModelRequest;
use super::retry::RetryPolicy;
use super::thinking::thinking_tokens;
use super::wire::{
    BilledUsage, FailureBilling, Outgoing, ProviderError, ProviderErrorKind, ProviderReply,
};
use crate::error::{Error, Result};
use crate::types::{Event, ProviderApi, Stage};

/// A blank reply is more often a server's slip than the model's answer.
const BLANK_RETRIES: usize = 2;

/// A server that took this many seconds to fail may have done the work, and billed it.
const SLOW_FAILURE: f64 = 10.0;

/// The outer error stops the run. The inner one is the provider's last word on this request.
pub(super) type SendResult = Result<Result<Reply, ProviderError>>;

impl Model {
    /// `room` is the tokens that `room.rs` has added to the request's own cap.
    pub(super) async fn send(
        &self,
        request: &ModelRequest,
        room: u32,
        stage: Stage,
        retries: usize,
    ) -> SendResult {
        let (mut policy, mut blanks) = (RetryPolicy::new(retries), 0..BLANK_RETRIES.min(retries));
        let mut costly_failures = Vec::new();
        loop {
            let attempt = self.attempt(request, room, stage).await;
            let failure = match (attempt, costly_failures.as_slice()) {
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
            match (failure.lesson, request) {
                // The caller must put these differently: with room, or in another API.
                (Some(Quirk::Thinks), _) | (Some(_), ModelRequest::Proxied(_)) => {
                    return Ok(Err(ProviderError { kind: ProviderErrorKind::Refused, ..failure }));
                }
                (Some(_), ModelRequest::Built(_)) => continue,
                (None, _) => {}
            }
            let Some(wait) = policy.after(&failure) else { return Ok(Err(failure)) };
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
    pub(super) fn is_slip(&self, request: &ModelRequest, reply: &Reply) -> bool {
        let is_blank = reply.finish == FinishReason::Done && reply.turn == AssistantTurn::default();
        let is_remote = matches!(self.connection.transport, Transport::Remote(_));
        let may_be_blank = request.has_tools()
            || request.has_stop()
            || request.api() == Some(ProviderApi::Embeddings);
        is_blank && is_remote && !may_be_blank
    }

    pub(super) fn learn(&self, quirk: Quirk) {
        if self.connection.quirks.lock().add([quirk]) {
            self.meter.events.notice(format!("{} {}", self.spec().name, quirk.notice()));
        }
    }

    /// The most that the request could cost, by its price.
    pub(super) fn bound(&self, request: &ModelRequest, room: u32) -> Option<f64> {
        let output = match request {
            ModelRequest::Built(request) => {
                request.max_tokens.saturating_add(room).max(MIN_CAP).into()
            }
            ModelRequest::Proxied(request) => request.most_output(self.spec(), room),
        };
        pricing::most(self.spec(), request, output)
    }

    async fn attempt(&self, request: &ModelRequest, room: u32, stage: Stage) -> SendResult {
        let place = self.connection.throttle.enter().await;
        self.meter.control.checkpoint().await?;
        let bound = self.bound(request, room);
        let reserved = bound.map(|dollars| dollars + *self.connection.surcharge.lock());
        let reservation = self.meter.ledger.reserve(&self.spec().name, stage, reserved).await?;
        tracing::debug!(request = %serde_json::json!(request), room, "sending");
        let (began, quirks) = (Instant::now(), self.quirks());
        let outgoing = Outgoing { spec: self.spec(), request, room, quirks: &quirks };
        let sent = match &self.connection.transport {
            Transport::Remote(remote) => remote.send(outgoing, &*self.listener).await?,
            Transport::InProcess(engine) => engine.send(request).await?,
        };
        let seconds = began.elapsed().as_secs_f64();
        let mut failure = match sent {
            Ok(answer) => {
                place.succeeded();
                let reply = self.accept(request, answer, reservation, bound);
                tracing::info!(seconds, tokens = reply.tokens.total(), finish = ?reply.finish, "answered");
                tracing::debug!(text = reply.turn.content, "reply");
                return Ok(Ok(Reply { seconds, quirks, ..reply }));
            }
            Err(failure) => failure,
        };
        tracing::info!(seconds, kind = ?failure.kind, %failure, "failed");
        let is_slow = matches!(failure.status, Some(500 | 502)) && seconds > SLOW_FAILURE;
        if is_slow && failure.charge == FailureBilling::Nothing {
            failure.charge = FailureBilling::Unknown;
        }
        if failure.kind == ProviderErrorKind::RateLimited {
            place.rate_limited();
        }
        match failure.charge.clone() {
            FailureBilling::Nothing => reservation.release()?,
            FailureBilling::Unknown => drop(reservation),
            FailureBilling::Billed(bill) => {
                let dollars = self.settle(*bill, reservation, bound);
                if failure.kind == ProviderErrorKind::Refused {
                    return Ok(Ok(Reply { seconds, dollars, ..failure.into_refusal(bill.tokens) }));
                }
            }
        }
        failure.lesson = quirks.lesson(self.spec(), request, failure.status, &failure.message);
        failure.lesson.inspect(|&quirk| self.learn(quirk));
        // These also say that a model takes no images, or knows no such response.
        let may_be_the_request = request.api().is_some() || !request.attachments().is_empty();
        if may_be_the_request && matches!(failure.status, Some(404 | 405 | 501)) {
            failure.kind = ProviderErrorKind::Rejected;
        }
        Ok(Err(failure))
    }

    fn accept(
        &self,
        request: &ModelRequest,
        answer: ProviderReply,
        reservation: Reservation<'_>,
        bound: Option<f64>,
    ) -> Reply {
        let ProviderReply { turn, finish, bill, served_by, http, ids } = answer;
        let (mut tokens, dollars) = match bill {
            Some(bill) => (bill.tokens, self.settle(bill, reservation, bound)),
            // The harness is ranked on an estimate; the budget keeps the bound.
            None => {
                let input = request.estimated_tokens();
                let output = Message::Assistant(turn.clone()).bytes() / BYTES_PER_TOKEN;
                let tokens = TokenCounts { input, output, ..TokenCounts::default() };
                reservation.settle(bound, tokens.total());
                (tokens, pricing::cost(self.spec(), tokens))
            }
        };
        if tokens.thinking == 0 {
            tokens.thinking = thinking_tokens(&turn, bill.map(|bill| bill.tokens.output), request);
        }
        let served_by = self.digest().map(str::to_owned).or(served_by);
        let is_estimated = bill.is_none();
        Reply { dollars, served_by, http, ids, is_estimated, ..Reply::new(turn, finish, tokens) }
    }

    fn settle(
        &self,
        bill: BilledUsage,
        reservation: Reservation<'_>,
        bound: Option<f64>,
    ) -> Option<f64> {
        let dollars = bill.dollars.or_else(|| pricing::cost(self.spec(), bill.tokens));
        if let Some((billed, bound)) = dollars.zip(bound) {
            let mut surcharge = self.connection.surcharge.lock();
            *surcharge = surcharge.max(billed - bound);
        }
        reservation.settle(dollars, bill.tokens.total());
        dollars
    }
}
