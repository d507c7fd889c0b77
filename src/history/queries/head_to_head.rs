//! The tasks that one candidate wins and another loses.

use crate::stats::interval::ROUNDING;
use crate::types::{Difference, TaskResult, TaskResults};

/// Our result on a task, and theirs.
type Pair<'a> = (&'a TaskResult, &'a TaskResult);

/// Over the tasks that both ran. The widest gaps come first.
pub struct HeadToHead<'a> {
    pub wins: Vec<Pair<'a>>,
    pub losses: Vec<Pair<'a>>,
    pub ties: usize,
    /// Our score minus theirs; `None` if they share no task.
    pub lead: Option<Difference>,
}

impl<'a> HeadToHead<'a> {
    pub fn of(ours: &'a TaskResults, theirs: &'a TaskResults) -> Self {
        let gap = |(ours, theirs): &Pair| ours.score - theirs.score;
        let (ties, mut decided): (Vec<_>, Vec<_>) =
            ours.pairs(theirs).partition(|pair| gap(pair).abs() < ROUNDING);
        decided.sort_by(|one, other| gap(other).abs().total_cmp(&gap(one).abs()));
        let (wins, losses) = decided.into_iter().partition(|pair| gap(pair) > 0.0);
        let lead = ours.difference(theirs, "score");
        Self { wins, losses, ties: ties.len(), lead }
    }

    /// "wins 7, loses 2 and ties 11 search tasks: +0.250 (95% interval ...)".
    pub fn describe(&self) -> Option<String> {
        Some(format!(
            "wins {}, loses {} and ties {} of the search tasks: {}",
            self.wins.len(),
            self.losses.len(),
            self.ties,
            self.lead?.shown(3)
        ))
    }
}
