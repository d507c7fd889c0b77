//! Chooses who is compared at the end of a race, and on which validation tasks.

use super::pace::FINISH_TASKS;
use crate::types::{CandidateId, Finalists, TaskResults};

/// The leader and the baseline.
const ESSENTIAL: usize = 2;

/// `entrants` has those who matter most first. As many are taken as `task_runs` can bring to
/// [`FINISH_TASKS`] in common, and what is left buys them more.
pub fn choose_finalists(
    entrants: &[(CandidateId, TaskResults)],
    order: &[String],
    task_runs: f64,
) -> Finalists {
    let for_first = |count: usize| {
        let lacking =
            |id: &String| entrants[..count].iter().filter(|(_, results)| !results.has(id)).count();
        let mut tasks = order.to_vec();
        tasks.sort_by_cached_key(lacking);
        let mut spent = 0;
        tasks.retain(|id| {
            spent += lacking(id);
            spent as f64 <= task_runs.max(0.0)
        });
        Finalists { candidates: entrants[..count].iter().map(|(id, _)| *id).collect(), tasks }
    };
    let wider = (ESSENTIAL + 1..=entrants.len()).map(for_first);
    let enough = wider.take_while(|chosen| chosen.tasks.len() >= FINISH_TASKS.min(order.len()));
    enough.last().unwrap_or_else(|| for_first(ESSENTIAL.min(entrants.len())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_third_finalist_is_taken_only_if_all_still_get_enough_tasks() {
        let entrants = [4, 0, 2].map(|id| (CandidateId(id), TaskResults::default()));
        let order = Vec::from_iter((0..50).map(|n: usize| n.to_string()));
        let size = |task_runs| {
            let chosen = choose_finalists(&entrants, &order, task_runs);
            (chosen.candidates.len(), chosen.tasks.len())
        };
        assert_eq!(
            [20.0, 80.0, 100.0, f64::INFINITY].map(size),
            [(2, 10), (2, 40), (3, 33), (3, 50)]
        );
    }
}
