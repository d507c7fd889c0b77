//! Stops gate 1 early for a candidate that a verified one very probably dominates.
//!
//! Tasks run in one fixed order, and are judged only at fixed counts. So a cut
//! depends neither on which task finished first nor on a resume.

use crate::stats::{best_case, looks};
use crate::types::{
    COST_NAMES, CandidateId, ObjectiveDirection, Objectives, TaskResult, TaskResults,
};

/// A saving under this share of the rival's cost earns no place on the frontier.
pub(super) const MIN_SAVING: f64 = 0.05;

pub struct EarlyStop<'a> {
    /// The ids of the search tasks, in the order that they run.
    pub order: Vec<String>,
    pub rivals: Vec<(CandidateId, TaskResults)>,
    pub objectives: &'a Objectives,
}

pub enum CutDecision {
    /// Run up to this many of the tasks.
    GoOn(usize),
    Cut {
        after: usize,
        by: CandidateId,
    },
}

impl EarlyStop<'_> {
    pub fn decide(&self, results: &TaskResults) -> CutDecision {
        for count in looks(self.order.len()).filter(|_| !self.rivals.is_empty()) {
            let seen = results.on(self.order[..count].iter().map(String::as_str));
            if seen.tasks().len() < count {
                return CutDecision::GoOn(count);
            }
            if let Some((by, _)) =
                self.rivals.iter().find(|(_, theirs)| self.is_hopeless(&seen, theirs))
            {
                return CutDecision::Cut { after: count, by: *by };
            }
        }
        CutDecision::GoOn(self.order.len())
    }

    fn is_hopeless(&self, seen: &TaskResults, rival: &TaskResults) -> bool {
        self.objectives.iter().all(|(name, &direction)| {
            self.cannot_lead(seen, rival, name, direction).unwrap_or(false)
        })
    }

    /// `None` for a figure that tasks do not have one by one.
    fn cannot_lead(
        &self,
        seen: &TaskResults,
        rival: &TaskResults,
        name: &str,
        direction: ObjectiveDirection,
    ) -> Option<bool> {
        let merit = |task: &TaskResult| task.figure(name).map(|value| direction.merit(Some(value)));
        let lead = seen.paired_diff(rival, merit)?;
        let (seen, total) = (seen.tasks().len(), self.order.len());
        if COST_NAMES.contains(&name) {
            return Some(
                best_case(lead, seen, total, 0.0) <= MIN_SAVING * rival.metrics()?.get(name)?,
            );
        }
        let values = rival.tasks().iter().filter_map(merit);
        let range = values.clone().reduce(f64::max)? - values.reduce(f64::min)?;
        Some(best_case(lead, seen, total, if range > 0.0 { range } else { 1.0 }) < 0.0)
    }
}

impl CutDecision {
    pub fn tasks(&self) -> usize {
        match *self {
            Self::GoOn(count) | Self::Cut { after: count, .. } => count,
        }
    }
}
