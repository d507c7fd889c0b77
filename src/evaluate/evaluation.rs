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

use super::attempt::{Allowance, Attempt, Attempted};
use super::session::Session;
use super::trace::Step;
use super::{Bench, Job, Pace};
use crate::domain::Task;
use crate::error::{Error, Result, gather};
use crate::model::Origin;
use crate::sandbox::{Ending, Kind};
use crate::scoring::Grade;
use crate::store::{Event, Failure, FailureKind, Journal, Setup, TaskResult};
use crate::{hash, text};

/// How often a sandbox may be taken away, or fail to start, in one evaluation.
const MOST_LOSSES: usize = 3;

const USUAL_PODS: usize = 4;

const LONGEST_LAST_WORDS: usize = 2_000;

pub struct Evaluation<'a> {
    bench: &'a Bench,
    job: &'a Job<'a>,
    pace: Pace<'a>,
    journal: Journal<TaskResult>,
    state: RefCell<State<'a>>,
}

#[derive(Default)]
struct State<'a> {
    /// The ids of those that are done, running or waiting.
    enlisted: HashSet<String>,
    waiting: VecDeque<&'a Task>,
    /// Were running when a sandbox died.
    suspects: Vec<&'a Task>,
    setup: Setup,
    done: usize,
    /// The most tasks that may run at once, if they have been seen to crowd each other out.
    most_at_once: Option<usize>,
    /// A task spent much of its time waiting even when alone, so that shows no lack of CPU.
    waits_anyway: bool,
    /// A task has met something that stops the run, so no more are begun.
    stopping: bool,
}

/// How the work in one set of sandboxes ended.
enum Round<'a> {
    Finished,
    NeverStarted,
    DiedInSetup,
    DiedOnSuspect(&'a Task, Box<Attempted>),
    Died,
}

enum SetUp {
    Ready,
    NeverStarted,
    Died,
    Failed(Failure),
}

impl<'a> Evaluation<'a> {
    pub fn new(
        bench: &'a Bench,
        job: &'a Job<'a>,
        pace: Pace<'a>,
        journal: Journal<TaskResult>,
        enlisted: HashSet<String>,
    ) -> Self {
        let done = job.tasks.iter().filter(|task| enlisted.contains(&task.id)).count();
        Self {
            bench,
            job,
            pace,
            journal,
            state: RefCell::new(State { done, enlisted, ..State::default() }),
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
            self.bench.meter.brake.pass().await?;
            let sessions =
                gather(join_all((0..self.spread()).map(|_| Session::start(self.bench))).await)?;
            let round = self.round(&sessions, setup_is_suspect).await;
            // Only two deaths in a row are the harness's own.
            setup_is_suspect &= !matches!(round, Ok(Round::Died | Round::DiedOnSuspect(..)));
            match (Session::finish_all(sessions).await, round?) {
                (_, Round::Finished) => return Ok(()),
                (Ending::Exited { reason, stderr }, Round::NeverStarted) => {
                    self.lose(
                        &mut losses,
                        &format!("it did not start ({reason}) {}", stderr.trim()),
                    )?;
                }
                (Ending::Lost(reason), _) => self.lose(&mut losses, &reason)?,
                (Ending::Exited { reason, stderr }, Round::DiedInSetup) if setup_is_suspect => {
                    return self.fail_all(&death(&reason, &stderr)).await;
                }
                (_, Round::DiedInSetup) => setup_is_suspect = true,
                (Ending::Exited { reason, stderr }, Round::DiedOnSuspect(task, attempted)) => {
                    self.conclude(task, Err(death(&reason, &stderr)), *attempted).await?;
                    self.state.borrow_mut().suspects.pop();
                }
                (_, Round::Died) => {}
            }
        }
    }

    async fn round(&self, sessions: &[Session], setup_is_suspect: bool) -> Result<Round<'a>> {
        let setups =
            gather(join_all(sessions.iter().map(|it| self.set_up(it, setup_is_suspect))).await)?;
        for setup in setups {
            match setup {
                SetUp::NeverStarted => return Ok(Round::NeverStarted),
                SetUp::Died => return Ok(Round::DiedInSetup),
                SetUp::Failed(failure) => {
                    return self.fail_all(&failure).await.map(|()| Round::Finished);
                }
                SetUp::Ready => {}
            }
        }
        while let Some((task, session)) = self.next_suspect().zip(sessions.first()) {
            if let Some(unfinished) = self.solve(session, task, 1).await? {
                return Ok(Round::DiedOnSuspect(task, Box::new(unfinished)));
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
                return Ok(Round::Died);
            }
            if !self.enlist((self.pace)()?) {
                return Ok(Round::Finished);
            }
        }
    }

    /// Loads the harness and has it learn. Where several do, the cache pays for their calls once.
    async fn set_up(&self, session: &Session, is_suspect: bool) -> Result<SetUp> {
        let Some(channel) = session.deliver(self.bench, self.job).await? else {
            return Ok(SetUp::NeverStarted);
        };
        let config = &self.bench.domain.config;
        let (calls, tokens) = (config.limits.calls_in_learn, config.limits.tokens_in_learn);
        let allowance =
            Allowance { time: config.sandbox.learn_timeout(), calls, tokens, dollars: None };
        let (serve, contention) = (
            Attempt::new(self.bench, self.origin("learn", 0), allowance).serve(channel),
            &self.bench.contention,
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
            None => SetUp::Died,
            Some(Err(Failure { kind: FailureKind::Timeout, .. })) if had_company => SetUp::Died,
            Some(Err(failure)) => SetUp::Failed(failure),
            Some(Ok(_)) => SetUp::Ready,
        })
    }

    fn has_unfinished(&self) -> bool {
        let state = self.state.borrow();
        !state.waiting.is_empty() || !state.suspects.is_empty()
    }

    /// How many sandboxes to start.
    fn spread(&self) -> usize {
        let is_cluster = self.bench.sandbox.description().kind == Kind::Kubernetes;
        let usual = if is_cluster { USUAL_PODS } else { 1 };
        let wanted = self.bench.domain.config.sandbox.spread.map_or(usual, usize::from);
        wanted.min(self.job.tasks.len().saturating_sub(self.state.borrow().done)).max(1)
    }

    /// As many tasks as the model serves at once. Without one, tasks only compute.
    fn width(&self, sandboxes: usize) -> usize {
        let sandbox = &self.bench.domain.config.sandbox;
        let for_model = self.bench.model.as_ref().map(|model| model.spec().concurrency);
        let wanted = for_model.unwrap_or(sandboxes * sandbox.cpus as usize);
        let wanted = wanted.min(self.state.borrow().most_at_once.unwrap_or(usize::MAX));
        wanted.min(sandboxes * sandbox.processes as usize / 4).max(sandboxes)
    }

    /// `width` tasks at once were too many.
    fn narrow(&self, width: usize) {
        let most = &mut self.state.borrow_mut().most_at_once;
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
    async fn work(&self, session: &Session, place: usize, workers: usize) -> Result<()> {
        let width = || self.state.borrow().most_at_once.unwrap_or(workers).min(workers);
        while session.is_alive()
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
    async fn solve(
        &self,
        session: &Session,
        task: &Task,
        width: usize,
    ) -> Result<Option<Attempted>> {
        self.bench.meter.brake.pass().await?;
        let counted = self.bench.meter.ledger.begin_task(self.job.stage)?;
        let (name, was_crowded) = (format!("{}/{}", self.job.split, task.id), Cell::new(false));
        let attempt = async || {
            self.bench.meter.brake.pass().await?;
            self.bench.attempt(session, task, self.origin(&name, task.round)).await
        };
        let is_suspect = |attempted: &Attempted| {
            was_crowded.set(attempted.may_be_crowded_out() || self.was_pressed(attempted, width));
            was_crowded.get()
        };
        let mut attempted = self.bench.contention.settle(attempt, is_suspect).await?;
        if was_crowded.get() && matches!(attempted.ending, Some(Ok(_))) {
            self.state.borrow_mut().waits_anyway |= attempted.was_short_of_cpu();
            self.narrow(width);
        }
        let Some(ending) = attempted.ending.take() else { return Ok(Some(attempted)) };
        if !attempted.knobs.is_empty() {
            self.save_setup(&attempted)?;
        }
        self.conclude(task, ending, attempted).await?;
        counted.finish().map(|()| None)
    }

    /// A harness may catch a lack of memory or time, and answer with a fallback.
    fn was_pressed(&self, attempted: &Attempted, width: usize) -> bool {
        let share = self.bench.domain.config.sandbox.memory.as_u64() / width as u64;
        let answered = matches!(attempted.ending, Some(Ok(_))) && attempted.work.is_none();
        let was_slowed = attempted.was_short_of_cpu() && !self.state.borrow().waits_anyway;
        answered && (was_slowed || width > 1 && attempted.load.bytes > share / 2)
    }

    async fn conclude(
        &self,
        task: &Task,
        ending: Result<Value, Failure>,
        attempted: Attempted,
    ) -> Result<()> {
        let scoring = self.job.scoring.as_ref();
        let Attempted { mut usage, roles, mut trace, work, mut incidents, .. } = attempted;
        let tested = self.bench.workshop.as_ref().zip(task.environment.as_ref()).zip(work.as_ref());
        let graded = match (&ending, scoring) {
            (Ok(answer), Some(_)) if let Some(((workshop, folder), work)) = tested => {
                let graded = Box::pin(workshop.grade(folder, work, &self.bench.contention)).await?;
                graded.map(|grade| grade.with_claims(answer))
            }
            (Ok(answer), Some(scoring)) => {
                let origin = self.origin(&task.id, task.round);
                Box::pin(self.bench.grade(task, answer, scoring, origin)).await?
            }
            (Ok(_), None) => Ok(Grade::default()),
            (Err(failure), _) => Err(failure.clone()),
        };
        let failure = graded.as_ref().err().cloned();
        let failed = Grade {
            score: scoring.map_or(0.0, |scoring| scoring.failure_score),
            ..Grade::default()
        };
        let Grade { score, metrics, feedback, label, seconds, incident } = graded.unwrap_or(failed);
        usage.seconds += seconds;
        incidents.extend(incident);
        let Task { id, group, input, expected, .. } = task.clone();
        let answer = ending.unwrap_or_default();

        let unaided = self.bench.model.is_some() && work.is_none() && !trace.replies_hold(&answer);
        trace.push(Step::Result {
            answer: answer.clone(),
            score,
            failure: failure.clone(),
            feedback: feedback.clone(),
        });
        let opening =
            Step::Task { id: id.clone(), input: input.clone(), expected: expected.clone() };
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
            self.conclude(task, Err(failure.clone()), Attempted::default()).await?;
        }
        Ok(())
    }

    fn save_setup(&self, attempted: &Attempted) -> Result<()> {
        let setup = &mut self.state.borrow_mut().setup;
        setup.knobs.extend_from_slice(&attempted.knobs);
        setup.knobs.sort_by(|one, other| one.name.cmp(&other.name));
        setup.knobs.dedup_by(|one, other| one.name == other.name);
        self.job.folder.save_setup(setup)
    }

    fn lose(&self, losses: &mut usize, reason: &str) -> Result<()> {
        *losses += 1;
        let lost = format!("lost the sandbox of {}: {reason}", self.job.subject);
        if *losses > MOST_LOSSES {
            return Err(Error::Fault(format!("{lost}; check it with `metaharness doctor`")));
        }
        self.bench.meter.events.warn(lost + "; starting another");
        Ok(())
    }

    fn origin<'b>(&'b self, task: &'b str, round: usize) -> Origin<'b> {
        Origin { stage: self.job.stage, harness: &self.job.subject, task, round, repeat: 0 }
    }

    fn show_progress(&self) {
        let (subject, stage) = (self.job.subject.clone(), self.job.stage);
        let (done, total) = (self.state.borrow().done, self.job.tasks.len());
        self.bench.meter.events.emit(Event::Progress { subject, stage, done, total });
    }
}

fn death(reason: &str, stderr: &str) -> Failure {
    let last_words = text::shorten(stderr, LONGEST_LAST_WORDS);
    Failure::new(
        FailureKind::Crash,
        format!("it brought down its sandbox ({reason})\n{last_words}").trim(),
    )
}
