//! Serves one task until it ends: passes on its calls and actions, and keeps its trace and its clock.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use futures::future::{LocalBoxFuture, OptionFuture};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use serde::Deserialize;
use serde_json::Value;

use super::Evaluator;
use super::calls::{CallDenial, CallLimits, CallRequest, CallSource, TaskCalls};
use super::link::TaskChannel;
use super::protocol::{CallResult, HostMessage, ResourceUse, RunnerMessage, SETUP};
use super::services::TaskServices;
use super::trace::{Trace, TraceStep};
use crate::containers::{ContainerAction, Submission, TaskContainer};
use crate::error::{Error, Result};
use crate::model::CallOrigin;
use crate::runtime::clock::{self, TICK};
use crate::sandbox::ContainerLost;
use crate::text;
use crate::types::{Event, Failure, FailureKind, Incident, Knob, Stage, Usage};

/// For the runner to confirm a kill. One that does not is given up.
const KILL_TIMEOUT: Duration = Duration::from_secs(10);

const MAX_ERROR_LEN: usize = 4_000;
const MAX_KNOBS: usize = 64;
const MAX_ACTIONS_AT_ONCE: usize = 16;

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
    pub aliases: BTreeSet<String>,
    /// To each of `sandbox.allow_hosts`.
    pub requests: BTreeMap<String, usize>,
    pub load: ResourceUse,
    pub own_time: Duration,
}

impl AttemptOutcome {
    /// Whether it computed for long, yet had a CPU for only part of that time.
    pub fn was_short_of_cpu(&self) -> bool {
        let seconds = self.own_time.as_secs_f64();
        self.work.is_none()
            && self.requests.is_empty()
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

type FinishedAction = (u64, ContainerAction, Result<Result<Result<Value, String>, ContainerLost>>);

pub struct TaskAttempt<'a> {
    evaluator: &'a Evaluator,
    subject: &'a str,
    is_awaited: bool,
    calls: TaskCalls<'a>,
    services: TaskServices<'a>,
    container: Option<&'a TaskContainer<'a>>,
    /// To the HTTP endpoint in that container.
    endpoint: Option<TaskChannel<'a>>,
    acting: FuturesUnordered<LocalBoxFuture<'a, FinishedAction>>,
    time_limit: Duration,
    /// The harness's own time: the clock stops while the host holds a call.
    clock: Duration,
    trace: Trace,
    knobs: Vec<Knob>,
    load: ResourceUse,
}

impl<'a> TaskAttempt<'a> {
    pub fn new(
        evaluator: &'a Evaluator,
        origin: CallOrigin<'a>,
        time_limit: Duration,
        limits: CallLimits<'a>,
    ) -> Self {
        Self {
            evaluator,
            subject: origin.harness,
            is_awaited: origin.stage == Stage::Answer,
            calls: TaskCalls::new(evaluator, origin, limits),
            services: TaskServices::new(&evaluator.domain.config.sandbox.allow_hosts),
            container: None,
            endpoint: None,
            acting: FuturesUnordered::new(),
            time_limit,
            clock: Duration::ZERO,
            trace: Trace::default(),
            knobs: Vec::new(),
            load: ResourceUse::default(),
        }
    }

    pub fn at(
        self,
        container: Option<&'a TaskContainer<'a>>,
        endpoint: Option<TaskChannel<'a>>,
    ) -> Self {
        Self { container, endpoint, ..self }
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
        self.calls.finish(&mut self.trace).await?;
        self.services.finish(&mut self.trace).await?;
        let ending = match end {
            AttemptEnd::Reported(ending) => Some(ending),
            AttemptEnd::Overran(failure) => Some(Err(failure)),
            AttemptEnd::Silence | AttemptEnd::ContainerLost => None,
            AttemptEnd::Stopped(reason) => return Err(reason),
        };
        let Self { calls, services, trace, knobs, load, clock: own_time, .. } = self;
        let TaskCalls { mut usage, roles, incidents, aliases, .. } = calls;
        usage.seconds += own_time.as_secs_f64();
        Ok(AttemptOutcome {
            ending,
            usage,
            roles,
            trace,
            knobs,
            work: None,
            incidents,
            aliases,
            requests: services.requests,
            load,
            own_time,
        })
    }

    async fn step(&mut self, channel: &mut TaskChannel<'_>) -> Result<(), AttemptEnd> {
        let (began, is_own_time) = (Instant::now(), self.calls.are_done());
        let left = self.time_limit.saturating_sub(self.clock);
        let next = tokio::select! {
            biased;
            Some(finished) = self.calls.next() => {
                let caller = finished.caller;
                let result = self.calls.record(finished, &mut self.trace).map_err(AttemptEnd::Stopped)?;
                self.reply(caller, result, channel);
                self.calls.within_caps(0).map_err(overran)
            }
            () = std::future::ready(()), if is_own_time && left.is_zero() => {
                let limit = humantime::format_duration(self.time_limit);
                Err(AttemptEnd::Overran(Failure::new(FailureKind::Timeout, format!("it ran for over {limit} of its own time"))))
            }
            Some((call, action, result)) = self.acting.next() => {
                let result = result.map_err(AttemptEnd::Stopped)?.map_err(|_| AttemptEnd::ContainerLost)?.map_or_else(CallResult::Error, CallResult::Reply);
                self.trace.log(TraceStep::Act { action, result: result.clone() });
                channel.reply(call, result);
                Ok(())
            }
            Some(progress) = self.services.next() => {
                let (call, result) = self.services.record(progress).map_err(AttemptEnd::Stopped)?;
                channel.reply(call, result);
                Ok(())
            }
            report = channel.receive() => self.hear(report.ok_or(AttemptEnd::Silence)?, channel),
            Some(Some(report)) = OptionFuture::from(self.endpoint.as_mut().map(TaskChannel::receive)) => match report {
                RunnerMessage::Http { call, request } => self.ask(CallSource::Container(call), CallRequest::Http(request), channel),
                RunnerMessage::Log { .. } => self.hear(report, channel),
                _ => Ok(()),
            },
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
                return self.ask(
                    CallSource::Harness(call),
                    CallRequest::Chat(request, role),
                    channel,
                );
            }
            RunnerMessage::Http { call, request } => {
                return self.ask(CallSource::Harness(call), CallRequest::Http(request), channel);
            }
            RunnerMessage::File { call, url } => {
                channel.reply(call, self.evaluator.train_file(&url).map_err(AttemptEnd::Stopped)?);
            }
            RunnerMessage::Act { call, request } => {
                if let Err(error) = self.act(call, &request) {
                    self.trace.log(TraceStep::Refused { request, error: error.clone() });
                    channel.reply(call, CallResult::Error(error));
                }
            }
            RunnerMessage::Service { call, request } => {
                if let Some(result) = self.services.begin(call, &request, &mut self.trace) {
                    channel.reply(call, result);
                }
            }
            RunnerMessage::Log { value } => {
                value["progress"].as_str().inspect(|text| self.show_progress(text));
                self.trace.log(TraceStep::Log { value });
            }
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

    /// With the cost so far. Only `answer` has someone waiting for one task.
    fn show_progress(&self, text: &str) {
        let Usage { calls, dollars, .. } = self.calls.usage;
        let cost = dollars.map(|sum| format!("{}, ", text::dollars(sum))).unwrap_or_default();
        let (calls, text) =
            (text::count(calls as usize, "call"), text::shorten(text, MAX_ERROR_LEN));
        if self.is_awaited {
            self.evaluator.meter.events.notice(format!("[{cost}{calls}] {text}"));
        }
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
        if let (ContainerAction::Exec { command, .. }, true) = (&action, self.is_awaited) {
            let (subject, call) = (self.subject.to_owned(), text::headline(command, 100));
            self.evaluator.meter.events.emit(Event::Tool { subject, call });
        }
        self.acting.push(
            async move { (call, action.clone(), container.act(&action).await) }.boxed_local(),
        );
        Ok(())
    }

    fn ask(
        &mut self,
        caller: CallSource,
        request: CallRequest,
        channel: &TaskChannel<'_>,
    ) -> Result<(), AttemptEnd> {
        self.services.trace_answered(&mut self.trace);
        match self.calls.begin(caller, request, &mut self.trace) {
            Ok(()) => {}
            Err(CallDenial::Answered(result)) => self.reply(caller, result, channel),
            Err(CallDenial::Overran(limit)) => return Err(overran(limit)),
            Err(CallDenial::Stopped(reason)) => return Err(AttemptEnd::Stopped(reason)),
        }
        Ok(())
    }

    fn reply(&self, caller: CallSource, result: CallResult, channel: &TaskChannel<'_>) {
        match (caller, &self.endpoint) {
            (CallSource::Harness(call), _) => channel.reply(call, result),
            (CallSource::Container(call), Some(endpoint)) => endpoint.reply(call, result),
            (CallSource::Container(_), None) => {}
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
            channel.link().abandon();
        }
    }
}

fn overran(limit: String) -> AttemptEnd {
    AttemptEnd::Overran(Failure::new(FailureKind::Limit, limit))
}
