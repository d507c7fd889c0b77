//! Keeps sandboxes going until every task has a result.
//!
//! When a sandbox dies, no one task can be blamed, and the cause may lie
//! outside. The tasks that it held are run again, one at a time; only one that
//! sees it die a second time has failed. A task that fails beside others, or
//! is short of memory or CPU there, is run again alone too (see `contention`). After either, fewer run at once.

use std::cell::{Cell, RefCell};
use std::collections::{HashSet, VecDeque};

use futures::future::join_all;
use serde_json::Value;

use super::attempt::{AttemptOutcome, TaskAttempt};
use super::calls::{CallLimits, LEARN};
use super::session::SandboxSession;
use super::trace::TraceStep;
use super::{EvalJob, Evaluator, TaskQuota};
use crate::containers::ContainerOrder;
use crate::dataset::Task;
use crate::error::{Error, Result, gather};
use crate::model::{CallOrigin, Model};
use crate::sandbox::ProcessEnd;
use crate::scoring::ScoringCase;
use crate::store::Journal;
use crate::types::{
    Event, Failure, FailureKind, Grade, HarnessSetup, Knob, SandboxKind, ServiceAddress, Stage,
    TaskResult,
};
use crate::{hash, text};

/// How often a sandbox may be taken away, or fail to start, in one evaluation.
const MAX_LOSSES: usize = 3;

/// On a cluster, or where tasks take turns.
const DEFAULT_SPREAD: usize = 4;

const MAX_STDERR_LEN: usize = 2_000;

pub struct Evaluation<'a> {
    evaluator: &'a Evaluator,
    job: &'a EvalJob<'a>,
    pace: TaskQuota<'a>,
    only_model: Option<&'a Model>,
    journal: Journal<TaskResult>,
    state: RefCell<EvaluationState<'a>>,
}

#[derive(Default)]
struct EvaluationState<'a> {
    /// The ids of those that are done, running or waiting.
    enlisted: HashSet<String>,
    waiting: VecDeque<&'a Task>,
    /// Were running when a sandbox died.
    suspects: Vec<&'a Task>,
    setup: HarnessSetup,
    done: usize,
    /// The most tasks that may run at once, if they have been seen to crowd each other out.
    max_at_once: Option<usize>,
    /// A task spent much of its time waiting even when alone, so that shows no lack of CPU.
    waits_anyway: bool,
    /// A task has met something that stops the run, so no more are begun.
    stopping: bool,
}

/// How the work in one set of sandboxes ended.
enum RoundOutcome<'a> {
    Finished,
    NeverStarted,
    DiedInSetup,
    DiedOnSuspect(&'a Task, Box<AttemptOutcome>),
    Died,
}

enum SetupOutcome {
    Ready,
    NeverStarted,
    Died,
    Failed(Failure),
}

impl<'a> Evaluation<'a> {
    pub fn new(
        evaluator: &'a Evaluator,
        job: &'a EvalJob<'a>,
        pace: TaskQuota<'a>,
        only_model: Option<&'a Model>,
        journal: Journal<TaskResult>,
        enlisted: HashSet<String>,
    ) -> Self {
        let done = job.tasks.iter().filter(|task| enlisted.contains(&task.id)).count();
        Self {
            evaluator,
            job,
            pace,
            only_model,
            journal,
            state: RefCell::new(EvaluationState { done, enlisted, ..EvaluationState::default() }),
        }
    }

    /// Queues what is new among the first `count` tasks, and says whether anything was.
    pub fn enlist(&self, count: usize) -> bool {
        let state = &mut *self.state.borrow_mut();
        let wanted = self.job.tasks.iter().take(count);
        let mut new: Vec<_> =
            wanted.filter(|task| state.enlisted.insert(task.id.clone())).collect();
        // A harness can tell its place in the order, and files are often sorted by label.
        new.sort_by_cached_key(|task| hash::to_number(&task.id));
        state.waiting.extend(&new);
        !new.is_empty()
    }

    pub async fn run(self) -> Result<()> {
        self.state.borrow_mut().setup.knobs = self.job.folder.setup()?.knobs;
        self.show_progress();
        let (mut losses, mut setup_is_suspect) = (0, false);
        loop {
            self.evaluator.meter.control.checkpoint().await?;
            let sessions = gather(
                join_all((0..self.spread()).map(|_| SandboxSession::start(self.evaluator))).await,
            )?;
            let round = self.round(&sessions, setup_is_suspect).await;
            // Only two deaths in a row are the harness's own.
            setup_is_suspect &=
                !matches!(round, Ok(RoundOutcome::Died | RoundOutcome::DiedOnSuspect(..)));
            match (SandboxSession::finish_all(sessions).await, round?) {
                (_, RoundOutcome::Finished) => return Ok(()),
                (ProcessEnd::Exited { reason, stderr }, RoundOutcome::NeverStarted) => {
                    self.lose(
                        &mut losses,
                        format!("it did not start ({reason}) {}", stderr.trim()).trim_end(),
                    )?;
                }
                (ProcessEnd::Lost(reason), _) => self.lose(&mut losses, &reason)?,
                (ProcessEnd::Exited { reason, stderr }, RoundOutcome::DiedInSetup)
                    if setup_is_suspect =>
                {
                    return self.fail_all(&death(&reason, &stderr)).await;
                }
                (_, RoundOutcome::DiedInSetup) => setup_is_suspect = true,
                (
                    ProcessEnd::Exited { reason, stderr },
                    RoundOutcome::DiedOnSuspect(task, outcome),
                ) => {
                    self.conclude(task, Err(death(&reason, &stderr)), *outcome).await?;
                    self.state.borrow_mut().suspects.pop();
                }
                (_, RoundOutcome::Died) => {}
            }
        }
    }

    async fn round(
        &self,
        sessions: &[SandboxSession],
        setup_is_suspect: bool,
    ) -> Result<RoundOutcome<'a>> {
        let setups = gather(
            join_all(sessions.iter().map(|session| self.set_up(session, setup_is_suspect))).await,
        )?;
        for setup in setups {
            match setup {
                SetupOutcome::NeverStarted => return Ok(RoundOutcome::NeverStarted),
                SetupOutcome::Died => return Ok(RoundOutcome::DiedInSetup),
                SetupOutcome::Failed(failure) => {
                    return self.fail_all(&failure).await.map(|()| RoundOutcome::Finished);
                }
                SetupOutcome::Ready => {}
            }
        }
        while let Some((task, session)) = self.next_suspect().zip(sessions.first()) {
            if let Some(unfinished) = self.solve(session, task, 1).await? {
                return Ok(RoundOutcome::DiedOnSuspect(task, Box::new(unfinished)));
            }
            self.state.borrow_mut().suspects.pop();
        }
        loop {
            let width = self.width(sessions.len());
            let workers = sessions.iter().cycle().take(width).enumerate();
            gather(
                join_all(workers.map(|(place, session)| self.work(session, place, width))).await,
            )?;
            if self.has_unfinished() {
                self.narrow(width);
                return Ok(RoundOutcome::Died);
            }
            if !self.enlist((self.pace)()?) {
                return Ok(RoundOutcome::Finished);
            }
        }
    }

    /// Loads the harness and has it learn. Where several do, the cache pays for their calls once.
    async fn set_up(&self, session: &SandboxSession, is_suspect: bool) -> Result<SetupOutcome> {
        let Some(channel) = session.deliver(self.evaluator, self.job).await? else {
            return Ok(SetupOutcome::NeverStarted);
        };
        let config = &self.evaluator.domain.config;
        let allowance = CallLimits::in_learn(&config.limits, self.only_model);
        let (serve, contention) = (
            TaskAttempt::new(
                self.evaluator,
                self.origin(LEARN, 0),
                config.sandbox.learn_timeout(),
                allowance,
            )
            .serve(channel),
            &self.evaluator.contention,
        );
        let (setup, had_company) = match is_suspect {
            true => (contention.alone(serve).await, false),
            false => contention.shared(serve).await,
        };
        let setup = setup?;
        self.state.borrow_mut().setup.usage = setup.usage;
        self.save_setup(&setup)?;
        if !setup.trace.is_empty() {
            setup.trace.save(&self.job.folder.learn_trace_path(), None)?;
        }
        Ok(match setup.ending {
            None => SetupOutcome::Died,
            Some(Err(Failure { kind: FailureKind::Timeout, .. })) if had_company => {
                SetupOutcome::Died
            }
            Some(Err(failure)) => SetupOutcome::Failed(failure),
            Some(Ok(_)) => SetupOutcome::Ready,
        })
    }

    fn has_unfinished(&self) -> bool {
        let state = self.state.borrow();
        !state.waiting.is_empty() || !state.suspects.is_empty()
    }

    /// How many sandboxes to start.
    fn spread(&self) -> usize {
        let is_cluster = self.evaluator.sandbox.description().kind == SandboxKind::Kubernetes;
        let usual = if is_cluster || self.tasks_take_turns() { DEFAULT_SPREAD } else { 1 };
        let wanted = self.evaluator.domain.config.sandbox.spread.map_or(usual, usize::from);
        wanted.min(self.job.tasks.len().saturating_sub(self.state.borrow().done)).max(1)
    }

    /// As many tasks as the model serves at once, and a few to start while others end. Without a
    /// model, tasks only compute.
    fn width(&self, sandboxes: usize) -> usize {
        if self.tasks_take_turns() {
            return sandboxes;
        }
        let sandbox = &self.evaluator.domain.config.sandbox;
        let for_model = self.evaluator.menu.concurrency().map(|calls| calls + calls / 16);
        let wanted = for_model.unwrap_or(sandboxes * sandbox.cpus as usize);
        let wanted = wanted.min(self.state.borrow().max_at_once.unwrap_or(usize::MAX));
        wanted.min(sandboxes * sandbox.processes as usize / 4).max(sandboxes)
    }

    /// A task listens at a loopback service's own port, and only one in a sandbox can.
    fn tasks_take_turns(&self) -> bool {
        let allowed = &self.evaluator.domain.config.sandbox.allow_hosts;
        self.evaluator.is_isolated() && allowed.iter().any(ServiceAddress::is_loopback)
    }

    /// `width` tasks at once were too many.
    fn narrow(&self, width: usize) {
        let most = &mut self.state.borrow_mut().max_at_once;
        *most = Some(most.unwrap_or(width).min(width.div_ceil(2)));
    }

    fn next_suspect(&self) -> Option<&'a Task> {
        self.state.borrow().suspects.last().copied()
    }

    fn next_waiting(&self) -> Option<&'a Task> {
        let mut state = self.state.borrow_mut();
        if state.stopping { None } else { state.waiting.pop_front() }
    }

    /// One of `workers`. It leaves once its `place` is beyond the tasks that may run at once.
    async fn work(&self, session: &SandboxSession, place: usize, workers: usize) -> Result<()> {
        let width = || self.state.borrow().max_at_once.unwrap_or(workers).min(workers);
        while session.link.is_alive()
            && place < width()
            && let Some(task) = self.next_waiting()
        {
            let solved = self.solve(session, task, width()).await;
            let mut state = self.state.borrow_mut();
            state.stopping |= solved.is_err();
            state.suspects.extend(solved?.map(|_| task));
        }
        Ok(())
    }

    /// Records the task's result, or hands back an attempt that the sandbox's death cut short.
    #[tracing::instrument(name = "task", skip_all, fields(id = task.id))]
    async fn solve(
        &self,
        session: &SandboxSession,
        task: &Task,
        width: usize,
    ) -> Result<Option<AttemptOutcome>> {
        self.evaluator.meter.control.checkpoint().await?;
        let counted = self.evaluator.meter.ledger.begin_task(self.job.stage)?;
        let (name, was_crowded) = (format!("{}/{}", self.job.split, task.id), Cell::new(false));
        let attempt = async || {
            self.evaluator.meter.control.checkpoint().await?;
            let origin = self.origin(&name, task.round);
            let order = ContainerOrder { code: Some(self.job.code), log: None };
            self.evaluator.attempt(session, task, origin, self.only_model, order).await
        };
        let is_suspect = |outcome: &AttemptOutcome| {
            was_crowded.set(outcome.may_be_crowded_out() || self.was_pressed(outcome, width));
            was_crowded.get()
        };
        let mut outcome = self.evaluator.contention.settle(attempt, is_suspect).await?;
        if was_crowded.get() && matches!(outcome.ending, Some(Ok(_))) {
            self.state.borrow_mut().waits_anyway |= outcome.was_short_of_cpu();
            self.narrow(width);
        }
        let Some(ending) = outcome.ending.take() else { return Ok(Some(outcome)) };
        let is_known = |knob: &Knob| {
            self.state.borrow().setup.knobs.iter().any(|known| known.name == knob.name)
        };
        if !outcome.knobs.iter().all(is_known) {
            self.save_setup(&outcome)?;
        }
        self.conclude(task, ending, outcome).await?;
        counted.finish().map(|()| None)
    }

    /// A harness may catch a lack of memory or time, and answer with a fallback.
    fn was_pressed(&self, outcome: &AttemptOutcome, width: usize) -> bool {
        let share = self.evaluator.domain.config.sandbox.memory.as_u64() / width as u64;
        let answered = matches!(outcome.ending, Some(Ok(_))) && outcome.work.is_none();
        let was_slowed = outcome.was_short_of_cpu() && !self.state.borrow().waits_anyway;
        answered && (was_slowed || width > 1 && outcome.load.bytes > share / 2)
    }

    async fn conclude(
        &self,
        task: &Task,
        ending: Result<Value, Failure>,
        outcome: AttemptOutcome,
    ) -> Result<()> {
        let scoring = self.job.scoring.as_ref();
        let AttemptOutcome {
            mut usage,
            roles,
            mut trace,
            work,
            mut incidents,
            aliases,
            requests,
            ..
        } = outcome;
        let graded = match (&ending, scoring) {
            (Ok(answer), Some(evidence)) => {
                let (mut origin, submission) = (self.origin(&task.id, task.round), work.as_ref());
                if origin.stage == Stage::Replay {
                    // A judge must be able to mark a new answer.
                    origin.stage = Stage::Try;
                }
                self.evaluator
                    .grade(ScoringCase { task, answer, submission, origin, evidence })
                    .await?
            }
            (Ok(_), None) => Ok(Grade::default()),
            (Err(failure), _) => Err(failure.clone()),
        };
        let failure = graded.as_ref().err().cloned();
        let failed = Grade {
            score: scoring.map_or(0.0, |scoring| scoring.failure_score),
            ..Grade::default()
        };
        let Grade { score, metrics, feedback, label, seconds, incident, .. } =
            graded.unwrap_or(failed);
        usage.seconds += seconds;
        incidents.extend(incident);
        let Task { id, group, input, expected, .. } = task.clone();
        let answer = ending.unwrap_or_default();
        tracing::info!(
            score,
            failure = failure.as_ref().map(|failure| &failure.message),
            "finished"
        );

        let unaided = self.evaluator.menu.has_language_model()
            && work.is_none()
            && !trace.replies_hold(&answer);
        trace.push(TraceStep::Result {
            answer: answer.clone(),
            score,
            failure: failure.clone(),
            feedback: feedback.clone(),
        });
        let opening =
            TraceStep::Task { id: id.clone(), input: input.clone(), expected: expected.clone() };
        if task.environment.is_some() {
            trace.save_trajectory(&self.job.folder.trajectory_path(&id), &input)?;
        }
        trace.save(&self.job.folder.trace_path(&id), Some(opening))?;
        self.journal.append(&TaskResult {
            id,
            score,
            answer,
            expected,
            input,
            failure,
            feedback,
            metrics,
            label,
            unaided,
            incidents,
            aliases,
            requests,
            usage,
            roles,
            kind: task.environment.as_ref().and_then(|folder| folder.kind.clone()),
            group,
        })?;
        self.state.borrow_mut().done += 1;
        self.show_progress();
        Ok(())
    }

    /// A harness that does not load fails every task.
    async fn fail_all(&self, failure: &Failure) -> Result<()> {
        self.enlist(usize::MAX);
        let left: Vec<_> = {
            let state = &mut *self.state.borrow_mut();
            state.setup.failure = Some(failure.clone());
            self.job.folder.save_setup(&state.setup)?;
            state.waiting.drain(..).chain(state.suspects.drain(..)).collect()
        };
        for task in left {
            self.conclude(task, Err(failure.clone()), AttemptOutcome::default()).await?;
        }
        Ok(())
    }

    fn save_setup(&self, outcome: &AttemptOutcome) -> Result<()> {
        let setup = &mut self.state.borrow_mut().setup;
        setup.knobs.extend_from_slice(&outcome.knobs);
        setup.knobs.sort_by(|one, other| one.name.cmp(&other.name));
        setup.knobs.dedup_by(|one, other| one.name == other.name);
        self.job.folder.save_setup(setup)
    }

    fn lose(&self, losses: &mut usize, reason: &str) -> Result<()> {
        *losses += 1;
        let lost = format!("lost the sandbox of {}: {reason}", self.job.subject);
        if *losses > MAX_LOSSES {
            return Err(Error::Fault(format!("{lost}; check it with `metaharness doctor`")));
        }
        self.evaluator.meter.events.warn(lost + "; starting another");
        Ok(())
    }

    fn origin<'b>(&'b self, task: &'b str, round: usize) -> CallOrigin<'b> {
        CallOrigin { stage: self.job.stage, harness: &self.job.subject, task, round, repeat: 0 }
    }

    fn show_progress(&self) {
        let (subject, stage) = (self.job.subject.clone(), self.job.stage);
        let (done, total) = (self.state.borrow().done, self.job.tasks.len());
        self.evaluator.meter.events.emit(Event::Progress { subject, stage, done, total });
    }
}

fn death(reason: &str, stderr: &str) -> Failure {
    let last_words = text::shorten(stderr, MAX_STDERR_LEN);
    Failure::new(
        FailureKind::Crash,
        format!("it brought down its sandbox ({reason})\n{last_words}").trim(),
    )
}
