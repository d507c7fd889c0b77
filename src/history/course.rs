//! How a run went, from its events alone. Unlike `Status` it leaves the ledger
//! unread, which in a long run is the slowest file.

use serde::Serialize;

use super::State;
use super::timeline::Timeline;
use crate::error::Result;
use crate::store::{Event, Journal, Logged, Milestone, Run, Stage, Stopped};

#[derive(Debug, Serialize)]
pub struct Course {
    /// `Running` stands for any live run.
    pub state: State,
    pub stopped: Option<Stopped>,
    pub reason: Option<String>,
    /// The iterations that are finished.
    pub iterations: usize,
    #[serde(skip)]
    pub last_stage: Option<Stage>,
    #[serde(skip)]
    pub milestones: Vec<Milestone>,
    #[serde(skip)]
    pub timeline: Timeline,
}

impl Course {
    pub fn of(run: &Run) -> Result<Self> {
        let (mut ending, mut iterations, mut last_stage) = (None, 0, None);
        let (mut milestones, mut timeline) = (Vec::new(), Timeline::default());
        for logged in Journal::<Logged>::read(&run.events_path())? {
            timeline.add(&logged);
            match logged.event {
                Event::Started { .. } => ending = None,
                Event::Stopped { stopped, reason } => ending = Some((stopped, reason)),
                Event::Recorded { iteration } => iterations = iteration,
                Event::Stage { stage, .. } => last_stage = Some(stage),
                Event::Milestone(milestone) => milestones.push(milestone),
                _ => {}
            }
        }
        // A fault in the test comes after the search's last word, and only the summary has it.
        if let Some(summary) = run.summary()?.filter(|it| it.stopped == Stopped::Fault) {
            ending = ending.map(|_| (summary.stopped, summary.reason));
        }
        let state = match (run.is_live(), &ending) {
            (true, _) => State::Running,
            (false, Some(_)) => State::Stopped,
            (false, None) => State::Killed,
        };
        let (stopped, reason) = ending.filter(|_| state == State::Stopped).unzip();
        Ok(Self {
            state,
            stopped,
            reason: reason.flatten(),
            iterations,
            last_stage,
            milestones,
            timeline,
        })
    }

    /// In a word, or two.
    pub fn describe(&self) -> &'static str {
        match self.stopped {
            Some(Stopped::Iterations) => "finished",
            Some(Stopped::Target) => "reached its target",
            Some(Stopped::Budget) => "stopped at a cap",
            Some(Stopped::Operator) => "stopped by the operator",
            Some(Stopped::Fault) => "stopped by a fault",
            None if self.state == State::Running => "running",
            None => "killed",
        }
    }
}
