//! Weighs more proposals against more tasks for each.
//!
//! A search gains what a proposal gains on average, times the proposals that it can pay for. More
//! tasks raise the first and lower the second. At the best balance, what one more task would add is the
//! *price* of a task run, and a race stops once more tasks are worth less than that.

use crate::stats::LeadBelief;

/// The fewest tasks that are run at once.
pub const BATCH: usize = 5;

/// The finalists are compared on this many validation tasks, or on more if the caps allow.
pub const FINISH_TASKS: usize = 30;

/// Smaller splits leave nothing to save.
const MIN_VALIDATION_TASKS: usize = 4 * BATCH;
const MIN_SEARCH_TASKS: usize = 2 * BATCH;

/// A race must promise this many times the gain, or every candidate is scored in full.
const MIN_ADVANTAGE: f64 = 1.1;

/// What is left to spend on proposals and their scoring, and what each costs.
#[derive(Debug, Clone, Copy)]
pub struct SearchMeans {
    pub task_runs: Option<f64>,
    pub dollars: Option<f64>,
    pub proposals: Option<usize>,
    pub task_dollars: f64,
    pub proposal_dollars: f64,
    /// In each iteration.
    pub siblings: usize,
    pub search_tasks: usize,
    pub validation_tasks: usize,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct RacePace {
    /// The search tasks of gate 1.
    pub screen: usize,
    pub price: f64,
    /// How many the means would pay for.
    pub proposals: f64,
}

impl SearchMeans {
    /// How many they pay for, if each is scored in full. Infinite if nothing costs anything.
    pub fn proposals_in_full(&self) -> f64 {
        let gate2 = self.validation_tasks as f64 / self.siblings as f64;
        self.proposals_at(1.0 + self.search_tasks as f64 + gate2)
    }

    /// `None` where scoring in full would gain about as much.
    pub fn race_if_better(&self) -> Option<RacePace> {
        let has_room =
            self.validation_tasks >= MIN_VALIDATION_TASKS && self.search_tasks >= MIN_SEARCH_TASKS;
        let (pace, gain) = self.best_race();
        let in_full = self.proposals_in_full() * gain_of(self.evidence(self.validation_tasks));
        (has_room && gain > MIN_ADVANTAGE * in_full).then_some(pace)
    }

    /// For a run that is a race already.
    pub fn race(&self) -> RacePace {
        self.race_if_better().unwrap_or(self.in_full())
    }

    /// The race in which every task is run.
    pub fn in_full(&self) -> RacePace {
        RacePace { screen: self.search_tasks, price: 0.0, proposals: self.proposals_in_full() }
    }

    fn best_race(&self) -> (RacePace, f64) {
        let with = |raced: usize| {
            let (screen, evidence) = (self.screen(raced), self.evidence(raced));
            // The check, the screen with a share of the parent's, and the race.
            let task_runs = 1.0 + screen as f64 * (1.0 + 1.0 / self.siblings as f64) + raced as f64;
            let proposals = self.proposals_at(task_runs);
            let price = gain_of(evidence + 1) - gain_of(evidence);
            (RacePace { screen, price, proposals }, proposals * gain_of(evidence))
        };
        let options = (BATCH..=self.validation_tasks).map(with);
        options.max_by(|(_, one), (_, other)| one.total_cmp(other)).unwrap_or(with(BATCH))
    }

    fn screen(&self, raced: usize) -> usize {
        (raced / 3).max(BATCH).min(self.search_tasks)
    }

    fn evidence(&self, raced: usize) -> usize {
        self.screen(raced) + raced
    }

    fn proposals_at(&self, task_runs: f64) -> f64 {
        let each = self.proposal_dollars + task_runs * self.task_dollars;
        let limits = [
            self.proposals.map(|count| count as f64),
            self.task_runs.map(|left| left.max(0.0) / task_runs),
            self.dollars.filter(|_| each > 0.0).map(|left| left.max(0.0) / each),
        ];
        limits.into_iter().flatten().fold(f64::INFINITY, f64::min)
    }
}

/// What one proposal adds on average, if it is kept or dropped after this many paired tasks.
fn gain_of(tasks: usize) -> f64 {
    LeadBelief::UNTRIED.worth_of(tasks, 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FREE: SearchMeans = SearchMeans {
        task_runs: None,
        dollars: None,
        proposals: None,
        task_dollars: 0.001,
        proposal_dollars: 0.0,
        siblings: 2,
        search_tasks: 100,
        validation_tasks: 100,
    };

    #[test]
    fn the_dearer_or_scarcer_proposals_are_the_more_thoroughly_each_is_measured() {
        let pace = |proposal_dollars, proposals| {
            SearchMeans { dollars: Some(2.0), proposal_dollars, proposals, ..FREE }.race_if_better()
        };
        let price = |pace: Option<RacePace>| pace.unwrap().price;
        assert!(price(pace(0.0, None)) > price(pace(0.05, None)));
        assert!(price(pace(0.0, None)) > price(pace(0.0, Some(40))));
        assert_eq!([pace(1.0, None), pace(0.0, Some(10)), FREE.race_if_better()], [None; 3]);
    }
}
