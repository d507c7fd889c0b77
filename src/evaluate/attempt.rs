//! Serves one task until it ends: makes its calls and actions, keeps its trace and its clock.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::{Duration, Instant};

use futures::future::LocalBoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use serde::Deserialize;
use serde_json::{Value, json};

use super::protocol::{CallResult, HostMessage, ResourceUse, RunnerMessage, SETUP};
use super::session::TaskChannel;
use super::trace::{Trace, TraceStep};
use super::{Evaluator, call};
use crate::containers::{ContainerAction, Submission, TaskContainer};
use crate::error::{Error, Result};
use crate::model::{CallError, CallOrigin, FinishReason, Reply, Request, without_thinking};
use crate::runtime::clock::{self, TICK};
use crate::sandbox::ContainerLost;
use crate::types::{Failure, FailureKind, Incident, Knob, Usage};
use crate::{hash, text};

/// For the runner to confirm a kill. One that does not is given up.
const KILL_TIMEOUT: Duration = Duration::from_secs(10);

const MAX_ERROR_LEN: usize = 4_000;
const MAX_KNOBS: usize = 64;
const MAX_ROLES: usize = 32;
const MAX_ROLE_LEN: usize = 40;
const MAX_ACTIONS_AT_ONCE: usize = 16;

/// What one attempt may use.
#[derive(Clone, Copy)]
pub struct AttemptLimits {
    pub time: Duration,
    pub calls: u64,
    pub tokens: u64,
    pub dollars: Option<f64>,
}

#[derive(Default)]
pub struct AttemptOutcome {
    /// `None` if the sandbox or the task's container died first, which may be no fault of this task.
    pub ending: Option<Result<Value, Failure>>,
    pub usage: Usage,
    pub roles: BTreeMap<String, Usage>,
    pub trace: Trace,
    pub knobs: Vec<Knob>,
    /// What it left in its environment.
    pub work: Option<Submission>,
    pub incidents: BTreeSet<Incident>,
    pub load: ResourceUse,
    pub own_time: Duration,
}

impl AttemptOutcome {
    /// Whether it computed for long, yet had a CPU for only part of that time.
    pub fn was_short_of_cpu(&self) -> bool {
        let seconds = self.own_time.as_secs_f64();
        self.work.is_none()
            && seconds > 0.5
            && (0.05..0.7).contains(&(self.load.cpu_seconds / seconds))
    }

    /// Whether it may have failed for want of memory or CPU. Any error can come of that, but a task
    /// with an environment is too dear to run again on a mere chance.
    pub fn may_be_crowded_out(&self) -> bool {
        let Some(Err(failure)) = &self.ending else { return false };
        match failure.kind {
            FailureKind::Timeout => true,
            FailureKind::Crash if self.work.is_some() => {
                failure.message.to_lowercase().contains("memory")
            }
            FailureKind::Crash => !self.incidents.contains(&Incident::RefusedRequest),
            FailureKind::Limit | FailureKind::BadOutput => false,
        }
    }
}

/// Why an attempt is over.
enum AttemptEnd {
    Reported(Result<Value, Failure>),
    Silence,
    ContainerLost,
    Overran(Failure),
    Stopped(Error),
}

struct FinishedCall {
    call: u64,
    role: Option<String>,
    request: Request,
    result: Result<Reply, CallError>,
}

type FinishedAction = (u64, ContainerAction, Result<Result<Value, String>, ContainerLost>);

pub struct TaskAttempt<'a> {
    evaluator: &'a Evaluator,
    origin: CallOrigin<'a>,
    allowance: AttemptLimits,
    pending: FuturesUnordered<LocalBoxFuture<'a, FinishedCall>>,
    container: Option<&'a TaskContainer<'a>>,
    acting: FuturesUnordered<LocalBoxFuture<'a, FinishedAction>>,
    asked: u64,
    repeats: HashMap<String, usize>,
    /// The harness's own time: the clock stops while the host holds a call.
    clock: Duration,
    usage: Usage,
    roles: BTreeMap<String, Usage>,
    trace: Trace,
    knobs: Vec<Knob>,
    incidents: BTreeSet<Incident>,
    load: ResourceUse,
}

impl<'a> TaskAttempt<'a> {
    pub fn new(evaluator: &'a Evaluator, origin: CallOrigin<'a>, allowance: AttemptLimits) -> Self {
        Self {
            evaluator,
            origin,
            allowance,
            pending: FuturesUnordered::new(),
            container: None,
            acting: FuturesUnordered::new(),
            asked: 0,
            repeats: HashMap::new(),
            clock: Duration::ZERO,
            usage: Usage::default(),
            roles: BTreeMap::new(),
            trace: Trace::default(),
            knobs: Vec::new(),
            incidents: BTreeSet::new(),
            load: ResourceUse::default(),
        }
    }

    pub fn at(self, container: Option<&'a TaskContainer<'a>>) -> Self {
        Self { container, ..self }
    }

    pub async fn serve(mut self, mut channel: TaskChannel<'_>) -> Result<AttemptOutcome> {
        let end = loop {
            if let Err(end) = self.step(&mut channel).await {
                break end;
            }
        };
        // Setup has no process of its own: its whole sandbox goes.
        if !matches!(end, AttemptEnd::Reported(_) | AttemptEnd::Silence) && channel.task != SETUP {
            self.kill(&mut channel).await;
        }
        drop(channel);
        // Calls that a harness left behind are paid for, so they count against it.
        // All are awaited, even if one stops the run: the others' replies go into the cache.
        for answered in self.pending.by_ref().collect::<Vec<_>>().await {
            self.record(answered)?;
        }
        self.usage.seconds += self.clock.as_secs_f64();
        let ending = match end {
            AttemptEnd::Reported(ending) => Some(ending),
            AttemptEnd::Overran(failure) => Some(Err(failure)),
            AttemptEnd::Silence | AttemptEnd::ContainerLost => None,
            AttemptEnd::Stopped(reason) => return Err(reason),
        };
        let Self { usage, roles, trace, knobs, incidents, load, clock: own_time, .. } = self;
        Ok(AttemptOutcome {
            ending,
            usage,
            roles,
            trace,
            knobs,
            work: None,
            incidents,
            load,
            own_time,
        })
    }

    async fn step(&mut self, channel: &mut TaskChannel<'_>) -> Result<(), AttemptEnd> {
        let (began, is_own_time) = (Instant::now(), self.pending.is_empty());
        let left = self.allowance.time.saturating_sub(self.clock);
        let next = tokio::select! {
            biased;
            Some(answered) = self.pending.next() => {
                let call = answered.call;
                channel.reply(call, self.record(answered).map_err(AttemptEnd::Stopped)?);
                self.within_caps(0)
            }
            () = std::future::ready(()), if is_own_time && left.is_zero() => {
                let limit = humantime::format_duration(self.allowance.time);
                Err(AttemptEnd::Overran(Failure::new(FailureKind::Timeout, format!("it ran for over {limit} of its own time"))))
            }
            Some((call, action, result)) = self.acting.next() => {
                let result = result.map_err(|_| AttemptEnd::ContainerLost)?.map_or_else(CallResult::Error, CallResult::Reply);
                self.trace.log(TraceStep::Act { action, result: result.clone() });
                channel.reply(call, result);
                Ok(())
            }
            report = channel.receive() => self.hear(report.ok_or(AttemptEnd::Silence)?, channel),
            () = tokio::time::sleep(left.min(TICK)), if is_own_time => Ok(()),
        };
        if is_own_time {
            // A longer wait was ours: this process was stopped, or busy.
            self.clock += began.elapsed().min(2 * TICK);
        }
        next
    }

    fn hear(&mut self, report: RunnerMessage, channel: &TaskChannel<'_>) -> Result<(), AttemptEnd> {
        match report {
            RunnerMessage::Call { call, request, role } => {
                return self.ask(call, request, role, channel);
            }
            RunnerMessage::Act { call, request } => {
                if let Err(error) = self.act(call, &request) {
                    self.refuse(call, request, error, channel);
                }
            }
            RunnerMessage::Log { value } => self.trace.log(TraceStep::Log { value }),
            RunnerMessage::Output { text } => self.trace.log(TraceStep::Output { text }),
            RunnerMessage::Knob(knob) if self.knobs.len() < MAX_KNOBS => self.knobs.push(knob),
            RunnerMessage::Load(load) => self.load = load,
            RunnerMessage::Knob(_) | RunnerMessage::Hello { .. } => {}
            RunnerMessage::Answer { answer } => return Err(AttemptEnd::Reported(Ok(answer))),
            RunnerMessage::Failed { kind, error } => {
                return Err(AttemptEnd::Reported(Err(Failure::new(
                    kind,
                    text::shorten(&error, MAX_ERROR_LEN),
                ))));
            }
        }
        Ok(())
    }

    /// The error is for the harness.
    fn act(&mut self, call: u64, asked: &Value) -> Result<(), String> {
        let container = self
            .container
            .ok_or("there is no environment here; only a task that is a folder has one")?;
        let action = ContainerAction::deserialize(asked).map_err(|cause| cause.to_string())?;
        if self.acting.len() >= MAX_ACTIONS_AT_ONCE {
            return Err(format!("at most {MAX_ACTIONS_AT_ONCE} actions may run at once"));
        }
        self.acting.push(
            async move { (call, action.clone(), container.act(&action).await) }.boxed_local(),
        );
        Ok(())
    }

    fn refuse(&mut self, call: u64, request: Value, error: String, channel: &TaskChannel<'_>) {
        self.trace.log(TraceStep::Refused { request, error: error.clone() });
        channel.reply(call, CallResult::Error(error));
    }

    fn ask(
        &mut self,
        call: u64,
        asked: Value,
        role: Option<String>,
        channel: &TaskChannel<'_>,
    ) -> Result<(), AttemptEnd> {
        self.asked += 1;
        if self.asked > self.allowance.calls {
            return Err(overran(format!("it made more than {} model calls", self.allowance.calls)));
        }
        let Evaluator { model, cache, domain, .. } = self.evaluator;
        let model = model.as_ref().ok_or(
            "this domain has no fixed model; name one under [model], or with --fixed-model"
                .to_owned(),
        );
        let allowed = model.and_then(|model| {
            let usual = (model.spec().max_tokens, model.spec().temperature);
            Ok((model, call::request(asked.clone(), usual, &domain.config.limits)?))
        });
        let (model, request) = match allowed {
            Ok(allowed) => allowed,
            Err(error) => {
                self.refuse(call, asked, error, channel);
                return Ok(());
            }
        };
        self.within_caps(request.estimated_tokens())?;
        let repeats = self.repeats.entry(hash::of_json(&json!(request))).or_default();
        let origin = CallOrigin { repeat: *repeats, ..self.origin };
        *repeats += 1;
        let role = role.map(|role| text::headline(&role, MAX_ROLE_LEN));
        let answer = async move {
            let result = cache.call(model, request.clone(), origin).await;
            FinishedCall { call, role, request, result }
        };
        self.pending.push(answer.boxed_local());
        Ok(())
    }

    fn record(
        &mut self,
        FinishedCall { role, request, result, .. }: FinishedCall,
    ) -> Result<CallResult> {
        match result {
            Ok(reply) => {
                let Reply { tokens, dollars, seconds, .. } = reply;
                let usage = Usage { calls: 1, tokens: tokens.total(), dollars, seconds };
                self.usage += usage;
                let has_room =
                    |role: &String| self.roles.len() < MAX_ROLES || self.roles.contains_key(role);
                if let Some(role) = role.clone().filter(has_room) {
                    *self.roles.entry(role).or_default() += usage;
                }
                if reply.finish == FinishReason::Refused {
                    return Ok(
                        self.record_refusal(&request, &CallError::Refused(reply.turn.content))
                    );
                }
                self.incidents.extend(incident(&request, &reply));
                let returned = call::returned(&request, &reply);
                self.trace.push(TraceStep::Call { request, reply, role });
                Ok(CallResult::Reply(returned))
            }
            Err(CallError::Stop(reason)) => Err(reason),
            Err(refusal) => Ok(self.record_refusal(&request, &refusal)),
        }
    }

    fn record_refusal(&mut self, request: &Request, refusal: &CallError) -> CallResult {
        self.incidents.insert(Incident::RefusedRequest);
        self.trace.log(TraceStep::Refused { request: json!(request), error: refusal.to_string() });
        CallResult::Error(refusal.to_string())
    }

    fn within_caps(&self, more_tokens: u64) -> Result<(), AttemptEnd> {
        let AttemptLimits { tokens, dollars, .. } = self.allowance;
        if self.usage.tokens.saturating_add(more_tokens) > tokens {
            return Err(overran(format!("it needed more than {tokens} tokens")));
        }
        match dollars.zip(self.usage.dollars) {
            Some((cap, spent)) if spent > cap => Err(overran(format!("it spent more than ${cap}"))),
            _ => Ok(()),
        }
    }

    /// Waits until the task's processes are gone, and keeps what it printed.
    async fn kill(&mut self, channel: &mut TaskChannel<'_>) {
        let confirmed = async {
            channel.send(&HostMessage::Kill { task: channel.task });
            while let Some(report) = channel.receive().await {
                match report {
                    RunnerMessage::Output { text } => self.trace.log(TraceStep::Output { text }),
                    RunnerMessage::Answer { .. } | RunnerMessage::Failed { .. } => break,
                    _ => {}
                }
            }
        };
        if clock::timeout(KILL_TIMEOUT, confirmed).await.is_none() {
            channel.session().abandon();
        }
    }
}

fn incident(request: &Request, reply: &Reply) -> Option<Incident> {
    let said = without_thinking(&reply.turn.content, &request.messages);
    let is_empty = said.trim().is_empty() && reply.turn.tool_calls.is_empty();
    let truncated = request.was_truncated_to(reply.tokens).then_some(Incident::TruncatedPrompt);
    truncated.or(is_empty.then_some(Incident::EmptyReply))
}

fn overran(message: String) -> AttemptEnd {
    AttemptEnd::Overran(Failure::new(FailureKind::Limit, message + ", the cap under [limits]"))
}
