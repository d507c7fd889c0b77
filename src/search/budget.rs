//! Keeps enough of the budget back for gate 2 and the test, so that a search
//! that runs out of money still ends in a tested winner.

use super::estimate::cost_of_a_task;
use super::record::RunRecord;
use super::strategy::BudgetRoom;
use crate::error::Result;
use crate::model::BudgetReserve;
use crate::types::{Candidate, CandidateId, Split};

/// Held-out tasks may cost more than the search tasks that were measured.
const MARGIN: f64 = 1.25;

#[derive(Clone, Copy)]
pub struct BudgetKeeper<'a> {
    pub record: &'a RunRecord,
}

impl BudgetKeeper<'_> {
    /// Has the ledger keep back enough for a challenger that costs what the winner so far does.
    pub fn hold_back(&self) -> Result<()> {
        self.record.meter.ledger.hold(self.hold_for(self.winner_cost()?)?);
        Ok(())
    }

    fn winner_cost(&self) -> Result<f64> {
        self.cost_of(self.record.standings()?.winner())
    }

    /// Whether the candidate could be tested if it won. If not, gate 2 would be wasted.
    pub fn make_room_for_gate2(&self, candidate: &Candidate) -> Result<bool> {
        let ledger = &self.record.meter.ledger;
        // Without the seeds there is no winner at all.
        if candidate.is_seed() {
            return Ok(true);
        }
        let cost = self.cost_of(Some(candidate.candidate_id))?;
        let hold = self.hold_for(cost)?;
        let done = self.record.results(candidate, Split::Validation)?.tasks().len() as f64;
        let to_run = self.size(Split::Validation) - done;
        if ledger.task_runs_left().is_some_and(|left| (left as f64) < to_run) {
            return Ok(false);
        }
        let needed = cost * to_run + hold.test_dollars;
        if ledger.left().is_some_and(|left| left < needed) {
            self.record.meter.events.warn(format!(
                "the budget cannot cover gate 2 and a test for {}; resume with a higher --budget to give it both",
                candidate.candidate_id
            ));
            return Ok(false);
        }
        ledger.hold(hold);
        Ok(true)
    }

    /// For gate 1, beside what is held back.
    pub fn room(&self) -> Result<BudgetRoom> {
        let cost = self.winner_cost()?;
        let (ledger, reserve) = (&self.record.meter.ledger, self.hold_for(cost)?);
        Ok(BudgetRoom::new(
            ledger.left().map(|left| left - reserve.gate2_dollars - reserve.test_dollars),
            ledger.task_runs_left().map(|left| left.saturating_sub(reserve.gate2_task_runs)),
            self.record.manifest.size(Split::Search),
            cost,
        ))
    }

    /// `cost` is the challenger's, in dollars a task.
    fn hold_for(&self, cost: f64) -> Result<BudgetReserve> {
        let standings = self.record.standings()?;
        let tested =
            self.cost_of(standings.baseline())? + cost.max(self.cost_of(standings.winner())?);
        Ok(BudgetReserve {
            gate2_dollars: MARGIN * cost * self.size(Split::Validation),
            gate2_task_runs: self.size(Split::Validation) as u64,
            test_dollars: MARGIN * tested * self.size(Split::Test)
                + self.record.meter.ledger.headroom(),
        })
    }

    fn cost_of(&self, id: Option<CandidateId>) -> Result<f64> {
        let history = self.record.history();
        let candidate = id.map(|id| history.get(id)).transpose()?;
        Ok(candidate.and_then(|candidate| candidate.search.as_ref()).map_or(0.0, cost_of_a_task))
    }

    fn size(&self, split: Split) -> f64 {
        self.record.manifest.size(split) as f64
    }
}
