//! Where a run stands now, as another process can see it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::standings::Standings;
use crate::error::Result;
use crate::history::History;
use crate::model::Ledger;
use crate::store::{Journal, Run};
use crate::types::{
    CandidateId, Event, LoggedEvent, Manifest, OperatorAction, Spending, Split, Stage, Standing,
    StopReason,
};

#[derive(Debug, Serialize)]
pub struct RunStatus {
    pub run: String,
    pub state: RunState,
    /// Why the search ended, once it has.
    pub stopped: Option<StopReason>,
    pub reason: Option<String>,
    pub iteration: usize,
    /// `None` under `--iterations auto`.
    pub iterations: Option<usize>,
    pub working: Vec<ActiveStage>,
    /// The candidate that waits for approval.
    pub awaiting: Option<CandidateId>,
    pub spent: Spending,
    pub budget: Option<f64>,
    /// Of the search, at the pace of the iterations so far.
    pub seconds_left: Option<f64>,
    pub candidates: Vec<Standing>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    Running,
    Paused,
    /// It waits for `steer --approve`.
    Waiting,
    Stopped,
    /// No process has it, and it never said why.
    Killed,
}

#[derive(Debug, Serialize)]
pub struct ActiveStage {
    pub subject: String,
    pub stage: Stage,
    /// Tasks done, and in all.
    pub tasks: Option<(usize, usize)>,
}

/// What the events say.
#[derive(Default)]
struct EventReplay {
    stages: BTreeMap<String, Stage>,
    is_paused: bool,
    awaiting: Option<CandidateId>,
    stopped: Option<(StopReason, Option<String>)>,
    started: Option<Timestamp>,
    iteration: usize,
    iteration_began: Option<Timestamp>,
    iteration_seconds: Vec<f64>,
}

impl RunStatus {
    pub fn is_live(&self) -> bool {
        !matches!(self.state, RunState::Stopped | RunState::Killed)
    }

    pub fn of(run: &Run) -> Result<Self> {
        let (manifest, history, is_live) = (run.manifest()?, History::load(run)?, run.is_live());
        let mut replay = EventReplay::default();
        Journal::read(&run.events_path())?.into_iter().for_each(|logged| replay.see(logged));
        let work = |(subject, &stage): (&String, &Stage)| {
            // A race does not know how many it will run.
            let split = stage.split().filter(|&split| split == Split::Test || !run.is_race());
            let tasks = split.zip(subject.parse().ok()).map(|(split, id)| {
                let done = run.results_folder(history.get(id)?, split).results()?.tasks().len();
                Ok((done, manifest.size(split)))
            });
            Ok(ActiveStage { subject: subject.clone(), stage, tasks: tasks.transpose()? })
        };
        Ok(Self {
            run: run.name().to_owned(),
            state: match (is_live, &replay.stopped) {
                (true, _) if replay.is_paused => RunState::Paused,
                (true, _) if replay.awaiting.is_some() => RunState::Waiting,
                (true, _) => RunState::Running,
                (false, Some(_)) => RunState::Stopped,
                (false, None) => RunState::Killed,
            },
            iteration: replay.iteration,
            iterations: manifest.options.iterations,
            working: replay.stages.iter().filter(|_| is_live).map(work).collect::<Result<_>>()?,
            awaiting: replay.awaiting.filter(|_| is_live),
            spent: Ledger::read(&run.ledger_path())?,
            budget: manifest.budget,
            seconds_left: replay.seconds_left(&manifest).filter(|_| is_live),
            candidates: Standings::load(run, &manifest, &history)?.all,
            stopped: replay.stopped.as_ref().map(|&(stopped, _)| stopped),
            reason: replay.stopped.and_then(|(_, reason)| reason),
        })
    }
}

impl EventReplay {
    fn see(&mut self, LoggedEvent { time, event }: LoggedEvent) {
        match event {
            Event::Started { .. } => {
                let iteration_seconds = std::mem::take(&mut self.iteration_seconds);
                *self = Self {
                    started: Some(time),
                    iteration: self.iteration,
                    iteration_seconds,
                    ..Self::default()
                };
            }
            Event::Iteration { iteration, .. } => {
                (self.iteration, self.iteration_began) = (iteration, Some(time))
            }
            Event::Recorded { .. } => {
                self.iteration_seconds
                    .extend(self.iteration_began.take().map(|began| seconds(began, time)));
                self.stages.clear();
            }
            Event::Stage { subject, stage } => drop(self.stages.insert(subject, stage)),
            Event::Evaluated { subject, .. } => drop(self.stages.remove(&subject)),
            Event::Outcome { candidate, .. } => drop(self.stages.remove(&candidate.to_string())),
            Event::Adjudicated(_) => self.stages.clear(),
            Event::Awaiting { candidate, .. } => self.awaiting = Some(candidate),
            Event::Operator(
                OperatorAction::Approve { candidate } | OperatorAction::Reject { candidate },
            ) => {
                self.awaiting.take_if(|waiting| *waiting == candidate);
            }
            Event::Operator(OperatorAction::Pause) => self.is_paused = true,
            Event::Operator(OperatorAction::Continue) => self.is_paused = false,
            Event::Operator(OperatorAction::Stop) => {
                (self.is_paused, self.awaiting) = (false, None)
            }
            Event::Stopped { stopped, reason } => {
                (self.stopped, self.awaiting) = (Some((stopped, reason)), None);
                self.stages.clear();
            }
            _ => {}
        }
    }

    fn seconds_left(&self, manifest: &Manifest) -> Option<f64> {
        let now = Timestamp::now();
        let by_pace = crate::stats::mean(self.iteration_seconds.iter().copied())
            .zip(manifest.options.iterations)
            .map(|(pace, iterations)| {
                let this_one =
                    self.iteration_began.map_or(0.0, |began| (pace - seconds(began, now)).max(0.0));
                this_one + pace * iterations.saturating_sub(self.iteration) as f64
            });
        let by_cap = manifest
            .options
            .max_time
            .zip(self.started)
            .map(|(cap, started)| (cap.as_secs_f64() - seconds(started, now)).max(0.0));
        by_pace.into_iter().chain(by_cap).min_by(f64::total_cmp)
    }
}

fn seconds(from: Timestamp, to: Timestamp) -> f64 {
    to.duration_since(from).as_secs_f64()
}
