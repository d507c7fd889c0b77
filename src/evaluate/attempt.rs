//! Serves one task until it ends: makes its calls, keeps its trace and its clock.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use futures::future::LocalBoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use serde_json::{Value, json};

use super::protocol::{Order, Report, Returned, SETUP};
use super::session::Channel;
use super::trace::{Step, Trace};
use super::{Bench, call};
use crate::error::{Error, Result};
use crate::model::{CallError, Origin, Reply, Request};
use crate::store::{Failure, FailureKind, Knob, Usage};
use crate::{hash, text};

/// For the runner to confirm a kill. One that does not is given up.
const KILL_TIMEOUT: Duration = Duration::from_secs(10);

const LONGEST_ERROR: usize = 4_000;
const MOST_KNOBS: usize = 64;

/// What one attempt may use.
#[derive(Clone, Copy)]
pub struct Allowance {
    pub time: Duration,
    pub calls: u64,
    pub tokens: u64,
}

#[derive(Default)]
pub struct Attempted {
    /// `None` if the sandbox died first, which may be no fault of this task.
    pub ending: Option<Result<Value, Failure>>,
    pub usage: Usage,
    pub trace: Trace,
    pub knobs: Vec<Knob>,
}

/// Why an attempt is over.
enum End {
    Reported(Result<Value, Failure>),
    Silence,
    Overran(Failure),
    Stopped(Error),
}

type Answered = (u64, Request, Result<Reply, CallError>);

pub struct Attempt<'a> {
    bench: &'a Bench,
    origin: Origin<'a>,
    allowance: Allowance,
    pending: FuturesUnordered<LocalBoxFuture<'a, Answered>>,
    asked: u64,
    repeats: HashMap<String, usize>,
    /// The harness's own time: the clock stops while the host holds a call.
    clock: Duration,
    usage: Usage,
    trace: Trace,
    knobs: Vec<Knob>,
}

impl<'a> Attempt<'a> {
    pub fn new(bench: &'a Bench, origin: Origin<'a>, allowance: Allowance) -> Self {
        Self {
            bench,
            origin,
            allowance,
            pending: FuturesUnordered::new(),
            asked: 0,
            repeats: HashMap::new(),
            clock: Duration::ZERO,
            usage: Usage::default(),
            trace: Trace::default(),
            knobs: Vec::new(),
        }
    }

    pub async fn serve(mut self, mut channel: Channel<'_>) -> Result<Attempted> {
        let end = loop {
            if let Err(end) = self.step(&mut channel).await {
                break end;
            }
        };
        // Setup has no process of its own: its whole sandbox goes.
        if matches!(end, End::Overran(_) | End::Stopped(_)) && channel.task != SETUP {
            self.kill(&mut channel).await;
        }
        drop(channel);
        // Calls that a harness left behind are paid for, so they count against it.
        while let Some((_, request, result)) = self.pending.next().await {
            self.record(request, result)?;
        }
        self.usage.seconds += self.clock.as_secs_f64();
        let ending = match end {
            End::Reported(ending) => Some(ending),
            End::Overran(failure) => Some(Err(failure)),
            End::Silence => None,
            End::Stopped(reason) => return Err(reason),
        };
        Ok(Attempted { ending, usage: self.usage, trace: self.trace, knobs: self.knobs })
    }

    async fn step(&mut self, channel: &mut Channel<'_>) -> Result<(), End> {
        let (began, is_own_time) = (Instant::now(), self.pending.is_empty());
        let left = self.allowance.time.saturating_sub(self.clock);
        let next = tokio::select! {
            biased;
            Some((call, request, result)) = self.pending.next() => {
                let result = self.record(request, result).map_err(End::Stopped)?;
                channel.send(&Order::Reply { task: channel.task, call, result });
                self.within_tokens(0)
            }
            () = tokio::time::sleep(left), if is_own_time => {
                let limit = humantime::format_duration(self.allowance.time);
                Err(End::Overran(Failure::new(FailureKind::Timeout, format!("it ran for over {limit} of its own time"))))
            }
            report = channel.receive() => self.hear(report.ok_or(End::Silence)?, channel),
        };
        if is_own_time {
            self.clock += began.elapsed();
        }
        next
    }

    fn hear(&mut self, report: Report, channel: &Channel<'_>) -> Result<(), End> {
        match report {
            Report::Call { call, request } => return self.ask(call, request, channel),
            Report::Log { value } => self.trace.log(Step::Log { value }),
            Report::Output { text } => self.trace.log(Step::Output { text }),
            Report::Knob(knob) if self.knobs.len() < MOST_KNOBS => self.knobs.push(knob),
            Report::Knob(_) | Report::Hello { .. } => {}
            Report::Answer { answer } => return Err(End::Reported(Ok(answer))),
            Report::Failed { kind, error } => {
                return Err(End::Reported(Err(Failure::new(
                    kind,
                    text::shorten(&error, LONGEST_ERROR),
                ))));
            }
        }
        Ok(())
    }

    fn ask(&mut self, call: u64, asked: Value, channel: &Channel<'_>) -> Result<(), End> {
        self.asked += 1;
        if self.asked > self.allowance.calls {
            return Err(overran(format!("it made more than {} model calls", self.allowance.calls)));
        }
        let Bench { model, cache, domain, .. } = self.bench;
        let model = model
            .as_ref()
            .ok_or("this domain has no fixed model; name one under [model]".to_owned());
        let allowed = model.and_then(|model| {
            Ok((model, call::request(asked.clone(), model.spec(), &domain.config.limits)?))
        });
        let (model, request) = match allowed {
            Ok(allowed) => allowed,
            Err(error) => {
                self.trace.log(Step::Refused { request: asked, error: error.clone() });
                channel.send(&Order::Reply {
                    task: channel.task,
                    call,
                    result: Returned::Error(error),
                });
                return Ok(());
            }
        };
        self.within_tokens(request.estimated_tokens())?;
        let repeats = self.repeats.entry(hash::of_json(&json!(request))).or_default();
        let origin = Origin { repeat: *repeats, ..self.origin };
        *repeats += 1;
        self.pending.push(
            async move { (call, request.clone(), cache.call(model, request, origin).await) }
                .boxed_local(),
        );
        Ok(())
    }

    fn record(&mut self, request: Request, result: Result<Reply, CallError>) -> Result<Returned> {
        match result {
            Ok(reply) => {
                let Reply { tokens, dollars, seconds, .. } = reply;
                self.usage += Usage { calls: 1, tokens: tokens.total(), dollars, seconds };
                let returned = call::returned(&reply);
                self.trace.push(Step::Call { request, reply });
                Ok(Returned::Reply(returned))
            }
            Err(CallError::Stop(reason)) => Err(reason),
            Err(refusal) => {
                self.trace
                    .log(Step::Refused { request: json!(request), error: refusal.to_string() });
                Ok(Returned::Error(refusal.to_string()))
            }
        }
    }

    fn within_tokens(&self, more: u64) -> Result<(), End> {
        match self.usage.tokens.saturating_add(more) > self.allowance.tokens {
            true => Err(overran(format!("it needed more than {} tokens", self.allowance.tokens))),
            false => Ok(()),
        }
    }

    /// Waits until the task's processes are gone, and keeps what it printed.
    async fn kill(&mut self, channel: &mut Channel<'_>) {
        let confirmed = async {
            channel.send(&Order::Kill { task: channel.task });
            while let Some(report) = channel.receive().await {
                match report {
                    Report::Output { text } => self.trace.log(Step::Output { text }),
                    Report::Answer { .. } | Report::Failed { .. } => break,
                    _ => {}
                }
            }
        };
        if tokio::time::timeout(KILL_TIMEOUT, confirmed).await.is_err() {
            channel.session().abandon();
        }
    }
}

fn overran(message: String) -> End {
    End::Overran(Failure::new(FailureKind::Limit, message + ", the cap under [limits]"))
}
