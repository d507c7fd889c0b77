//! How much of an iteration the caps leave room for.

use crate::error::{Result, SpendingCap};
use crate::stats::interval::ROUNDING;

/// Task runs that a candidate may need beside gate 1's own: the check, and a reviewer's probes.
const CHECKS: f64 = 6.0;

/// How many times gate 1 still fits under each cap.
#[derive(Clone, Copy)]
pub struct BudgetRoom {
    by_dollars: f64,
    by_task_runs: f64,
    task_runs_each: f64,
}

/// How many candidates an iteration can pay to score.
#[derive(Debug, PartialEq)]
pub struct IterationSize {
    pub proposals: usize,
    /// The tuner's, beside an agent's.
    pub polish: usize,
    /// For each proposal.
    pub tries: usize,
}

impl BudgetRoom {
    /// `dollars` and `task_runs` are what is free of each cap. One task costs `task_cost` dollars, and the
    /// agents `proposal_cost` for each candidate.
    pub fn new(
        dollars: Option<f64>,
        task_runs: Option<u64>,
        search_tasks: usize,
        task_cost: f64,
        proposal_cost: f64,
    ) -> Self {
        let (cost, task_runs_each) =
            (proposal_cost + task_cost * search_tasks as f64, search_tasks as f64 + CHECKS);
        Self {
            by_dollars: dollars.filter(|_| cost > 0.0).map_or(f64::INFINITY, |free| free / cost),
            by_task_runs: task_runs.map_or(f64::INFINITY, |runs| runs as f64 / task_runs_each),
            task_runs_each,
        }
    }

    /// As much of `wanted` as fits. A proposal that could never be scored is not worth paying for.
    pub fn fit(self, wanted: IterationSize) -> Result<IterationSize, SpendingCap> {
        let room = self.by_dollars.min(self.by_task_runs);
        if room < 1.0 {
            return Err(if self.by_dollars < 1.0 {
                SpendingCap::Dollars
            } else {
                SpendingCap::TaskRuns
            });
        }
        let proposals = wanted.proposals.min(room as usize);
        let polish = wanted.polish.min(room as usize - proposals);
        let spare = (room - (proposals + polish) as f64) * self.task_runs_each;
        let tries = wanted.tries.min((spare / proposals as f64 + ROUNDING) as usize);
        Ok(IterationSize { proposals, polish, tries })
    }

    /// Whether a cap might stop gate 1 for this many candidates, who may cost well over what their
    /// parents did.
    pub fn is_short(self, candidates: usize) -> bool {
        self.by_dollars < 4.0 * candidates as f64 || self.by_task_runs < candidates as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn proposals_come_first_and_tries_get_what_is_left() {
        let fit = |task_runs| {
            BudgetRoom::new(None, Some(task_runs), 14, 0.0, 0.0).fit(IterationSize {
                proposals: 2,
                polish: 1,
                tries: 20,
            })
        };
        assert_eq!(fit(50), Ok(IterationSize { proposals: 2, polish: 0, tries: 5 }));
        assert_eq!(fit(19), Err(SpendingCap::TaskRuns));
    }
}
