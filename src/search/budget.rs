//! Keeps enough of the budget back for gate 2 and the test, so that a search
//! that runs out of money still ends in a tested winner.

use super::estimate::{cost_of_a_task, means_of};
use super::record::RunRecord;
use super::strategy::{BATCH, BudgetRoom, FINISH_TASKS, SearchMeans};
use crate::error::Result;
use crate::model::BudgetReserve;
use crate::types::{Candidate, CandidateId, Split, Stage};

/// Held-out tasks may cost more than the search tasks that were measured.
const MARGIN: f64 = 1.25;

/// More are taken if the caps leave room.
const MAX_FINALISTS_HELD_FOR: usize = 3;

#[derive(Clone, Copy)]
pub struct BudgetKeeper<'a> {
    pub record: &'a RunRecord,
    /// What the agents may cost for one candidate, until they have made any.
    pub guessed_proposal_cost: f64,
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
                "the budget cannot cover validation and a test for {}; resume with a higher --budget to give it both",
                candidate.candidate_id
            ));
            return Ok(false);
        }
        ledger.hold(hold);
        Ok(true)
    }

    /// The task runs that gate 2 could still make for this candidate, and leave enough to test it.
    pub fn gate2_task_runs(&self, candidate: &Candidate) -> Result<f64> {
        let ledger = &self.record.meter.ledger;
        let by_count = ledger.task_runs_left().map_or(f64::INFINITY, |left| left as f64);
        let Some(dollars) = ledger.left() else { return Ok(by_count) };
        let cost = self.cost_of(Some(candidate.candidate_id))?.max(self.winner_cost()?);
        let by_dollars = (dollars - self.test_dollars(cost)?) / (MARGIN * cost);
        Ok(if cost > 0.0 { by_count.min(by_dollars) } else { by_count })
    }

    /// For gate 1 on all the search tasks, beside what is held back.
    pub fn room(&self) -> Result<BudgetRoom> {
        self.room_for(self.record.manifest.size(Split::Search), 0.0)
    }

    /// The same for so many tasks, and for agents at this cost.
    pub fn room_for(&self, tasks: usize, proposal_cost: f64) -> Result<BudgetRoom> {
        let cost = self.winner_cost()?;
        let (dollars, task_runs) = self.free(cost)?;
        Ok(BudgetRoom::new(dollars, task_runs, tasks, cost, proposal_cost))
    }

    /// What is left for the iterations from this one on.
    pub fn means(&self, iteration: usize) -> Result<SearchMeans> {
        let cost = self.winner_cost()?;
        let (dollars, task_runs) = self.free(cost)?;
        let whole = self.means_at_start(cost);
        let done = (iteration - 1) * whole.siblings;
        let proposals = whole.proposals.map(|all| all.saturating_sub(done));
        Ok(SearchMeans {
            dollars,
            task_runs: task_runs.map(|left| left as f64),
            proposals,
            ..whole
        })
    }

    /// Before the seeds, if a task costs this much.
    pub fn means_at_start(&self, task_dollars: f64) -> SearchMeans {
        let manifest = &self.record.manifest;
        let proposal_dollars = self.measured_proposal_cost().unwrap_or(self.guessed_proposal_cost);
        means_of(
            &manifest.options,
            manifest.budget,
            &manifest.tasks,
            (task_dollars, proposal_dollars),
        )
    }

    /// The agents' mean cost for one candidate.
    pub fn measured_proposal_cost(&self) -> Option<f64> {
        let history = self.record.history();
        let proposals = history.all().iter().filter(|it| !it.is_seed() && it.is_settled()).count();
        let by_stage = self.record.meter.ledger.spent().by_stage;
        let stages = [Stage::Propose, Stage::Try, Stage::Review, Stage::Adjudicate];
        let dollars: f64 = stages.iter().filter_map(|stage| by_stage.get(stage)?.dollars).sum();
        (proposals > 0).then(|| dollars / proposals as f64)
    }

    /// What the finish of a race will need.
    pub fn finish_task_runs(&self) -> Result<usize> {
        let wanted = FINISH_TASKS.min(self.record.manifest.size(Split::Validation));
        let mut task_runs = 0;
        for contender in self.record.contenders()?.iter().take(MAX_FINALISTS_HELD_FOR) {
            task_runs += wanted
                .saturating_sub(self.record.results(contender, Split::Validation)?.tasks().len());
        }
        // One more may yet take the lead, with a batch or two behind it.
        Ok(task_runs.max(wanted.saturating_sub(2 * BATCH)))
    }

    /// The dollars and the task runs that are not held back.
    fn free(&self, cost: f64) -> Result<(Option<f64>, Option<u64>)> {
        let (ledger, reserve) = (&self.record.meter.ledger, self.hold_for(cost)?);
        Ok((
            ledger.left().map(|left| left - reserve.gate2_dollars - reserve.test_dollars),
            ledger.task_runs_left().map(|left| left.saturating_sub(reserve.gate2_task_runs)),
        ))
    }

    /// `cost` is the challenger's, in dollars a task.
    fn hold_for(&self, cost: f64) -> Result<BudgetReserve> {
        let task_runs = match self.record.is_race() {
            true => self.finish_task_runs()? + 2 * BATCH,
            false => self.record.manifest.size(Split::Validation),
        };
        Ok(BudgetReserve {
            gate2_dollars: MARGIN * cost * task_runs as f64,
            gate2_task_runs: task_runs as u64,
            test_dollars: self.test_dollars(cost)?,
        })
    }

    fn test_dollars(&self, cost: f64) -> Result<f64> {
        let standings = self.record.standings()?;
        let dearer = cost.max(self.cost_of(standings.winner())?);
        // The control costs what the winner does.
        let control = if self.record.manifest.options.control { dearer } else { 0.0 };
        let tested = self.cost_of(standings.baseline())? + dearer + control;
        Ok(MARGIN * tested * self.size(Split::Test) + self.record.meter.ledger.headroom())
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
