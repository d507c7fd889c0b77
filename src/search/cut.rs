//! Stops gate 1 early for a candidate that a verified one very probably dominates.
//!
//! Tasks run in one fixed order, and are judged only at fixed counts. So a cut
//! depends neither on which task finished first nor on a resume.

use super::Search;
use crate::domain::Task;
use crate::error::Result;
use crate::stats::cut::{best_case, looks};
use crate::store::{Candidate, CandidateId, Direction, Objectives, Results, Split, TaskResult};

/// A saving under this share of the rival's cost earns no place on the frontier.
const SLIGHT: f64 = 0.05;
const COSTS: [&str; 3] = ["tokens", "dollars", "seconds"];

pub struct Cutter<'a> {
    order: Vec<Task>,
    rivals: Vec<(CandidateId, Results)>,
    objectives: &'a Objectives,
}

pub enum Verdict {
    /// Run up to this many of the tasks.
    GoOn(usize),
    Cut {
        after: usize,
        by: CandidateId,
    },
}

impl Search {
    pub(super) fn cutter(&self, candidate: &Candidate) -> Result<Cutter<'_>> {
        let (history, plan) = (self.history()?, self.run.iteration(candidate.iteration)?);
        let rival = |id| Ok((id, self.results(history.get(id)?, Split::Search)?));
        Ok(Cutter {
            order: self.bench.domain.tasks.shuffled(Split::Search),
            rivals: plan
                .into_iter()
                .flat_map(|plan| plan.rivals)
                .map(rival)
                .collect::<Result<_>>()?,
            objectives: &self.manifest.objectives,
        })
    }
}

impl Cutter<'_> {
    pub fn judge(&self, results: &Results) -> Verdict {
        for count in looks(self.order.len()).filter(|_| !self.rivals.is_empty()) {
            let seen = results.on(self.order[..count].iter().map(|task| task.id.as_str()));
            if seen.tasks().len() < count {
                return Verdict::GoOn(count);
            }
            if let Some((by, _)) =
                self.rivals.iter().find(|(_, theirs)| self.is_hopeless(&seen, theirs))
            {
                return Verdict::Cut { after: count, by: *by };
            }
        }
        Verdict::GoOn(self.order.len())
    }

    fn is_hopeless(&self, seen: &Results, rival: &Results) -> bool {
        self.objectives.iter().all(|(name, &direction)| {
            self.cannot_lead(seen, rival, name, direction).unwrap_or(false)
        })
    }

    /// `None` for a figure that tasks do not have one by one.
    fn cannot_lead(
        &self,
        seen: &Results,
        rival: &Results,
        name: &str,
        direction: Direction,
    ) -> Option<bool> {
        let merit = |task: &TaskResult| task.figure(name).map(|value| direction.merit(Some(value)));
        let lead = seen.lead_over(rival, merit)?;
        let (seen, total) = (seen.tasks().len(), self.order.len());
        if COSTS.contains(&name) {
            return Some(best_case(lead, seen, total, 0.0) <= SLIGHT * rival.figures()?.get(name)?);
        }
        let values = rival.tasks().iter().filter_map(merit);
        let range = values.clone().reduce(f64::max)? - values.reduce(f64::min)?;
        Some(best_case(lead, seen, total, if range > 0.0 { range } else { 1.0 }) < 0.0)
    }
}

impl Verdict {
    pub fn tasks(&self) -> usize {
        match *self {
            Self::GoOn(count) | Self::Cut { after: count, .. } => count,
        }
    }
}
