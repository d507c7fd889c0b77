//! How a run went, from its events alone. Unlike `Status` it leaves the ledger
//! unread, which in a long run is the slowest file.

use serde::Serialize;

use super::status::RunState;
use super::timeline::TimeByStage;
use crate::error::Result;
use crate::store::{Journal, Run};
use crate::types::{Event, LoggedEvent, SpendingMilestone, Stage, StopReason};

#[derive(Debug, Serialize)]
pub struct RunProgress {
    /// `Running` stands for any live run.
    pub state: RunState,
    pub stopped: Option<StopReason>,
    pub reason: Option<String>,
    /// The iterations that are finished.
    pub iterations: usize,
    #[serde(skip)]
    pub last_stage: Option<Stage>,
    #[serde(skip)]
    pub milestones: Vec<SpendingMilestone>,
    #[serde(skip)]
    pub timeline: TimeByStage,
}

impl RunProgress {
    pub fn of(run: &Run) -> Result<Self> {
        let (mut ending, mut iterations, mut last_stage) = (None, 0, None);
        let (mut milestones, mut timeline) = (Vec::new(), TimeByStage::default());
        for logged in Journal::<LoggedEvent>::read(&run.events_path())? {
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
        if let Some(summary) = run.summary()?.filter(|summary| summary.stopped == StopReason::Fault)
        {
            ending = ending.map(|_| (summary.stopped, summary.reason));
        }
        let state = match (run.is_live(), &ending) {
            (true, _) => RunState::Running,
            (false, Some(_)) => RunState::Stopped,
            (false, None) => RunState::Killed,
        };
        let (stopped, reason) = ending.filter(|_| state == RunState::Stopped).unzip();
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
            Some(StopReason::Iterations) => "finished",
            Some(StopReason::Target) => "reached its target",
            Some(StopReason::Budget) => "stopped at a cap",
            Some(StopReason::Operator) => "stopped by the operator",
            Some(StopReason::Fault) => "stopped by a fault",
            None if self.state == RunState::Running => "running",
            None => "killed",
        }
    }
}
