//! Gives each of an iteration's candidates a parent and an aim.
//!
//! Proposers that work side by side would otherwise all try the same thing.

use std::collections::BTreeMap;

use crate::types::{Candidate, CandidateId};

/// A candidate must win this share of the tasks from the best to be worth building on for that.
const COMPLEMENT_SHARE: f64 = 0.1;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ProposalAim {
    Best,
    Fresh,
    Cheap,
    Complement { wins: usize, best: CandidateId },
    Merge { wins: usize, other: CandidateId },
}

impl ProposalAim {
    pub fn wording(self) -> String {
        match self {
            Self::Best => "Raise the best score, by removing the cause of the most lost points. If none are lost, keep the score and better the other objectives.".to_owned(),
            Self::Fresh => "Make a fresh design, on a mechanism that no candidate has tried. Keep of your parent only what serves it.".to_owned(),
            Self::Cheap => "Get the best candidate's score, or near it, with the other objectives far better than it has them.".to_owned(),
            Self::Complement { wins, best } => format!(
                "Your parent wins {wins} tasks that the best, {best}, loses. Find out why, and carry that strength further."
            ),
            Self::Merge { wins, other } => format!(
                "Merge your parent with {other}, which wins {wins} tasks that your parent loses. Keep the strengths of both."
            ),
        }
    }
}

/// What the choice of aims rests on.
pub struct AimInputs<'a> {
    /// The verified frontier, best first.
    pub parents: &'a [&'a Candidate],
    /// The best seed.
    pub baseline: CandidateId,
    /// Of each verified candidate, its score on each search task, all in one order.
    pub scores: &'a BTreeMap<CandidateId, Vec<f64>>,
    pub has_cost_objective: bool,
}

/// An aim and a parent for each of `count` proposals. The first always builds on the best. The
/// others take the remaining aims in turn, from one iteration to the next.
pub fn choose_aims(
    known: &AimInputs<'_>,
    iteration: usize,
    count: usize,
) -> Vec<(ProposalAim, CandidateId)> {
    let Some(best) = known.parents.first().map(|best| best.candidate_id) else {
        return vec![(ProposalAim::Best, CandidateId::FIRST_SEED); count];
    };
    let mut others = vec![(ProposalAim::Fresh, known.baseline)];
    if known.has_cost_objective {
        // A seed may be cheap only because it does not do the job.
        let cheapest = known.parents.iter().rfind(|parent| !parent.is_seed());
        others.push((ProposalAim::Cheap, cheapest.map_or(best, |parent| parent.candidate_id)));
    }
    if let Some((wins, other)) = complement(known.scores, best) {
        others.push((ProposalAim::Merge { wins, other }, best));
        others.push((ProposalAim::Complement { wins, best }, other));
    }
    let turns = others.into_iter().cycle().skip((iteration - 1) * (count - 1));
    [(ProposalAim::Best, best)].into_iter().chain(turns).take(count).collect()
}

/// The candidate that wins the most tasks from `best`, and how many.
fn complement(
    scores: &BTreeMap<CandidateId, Vec<f64>>,
    best: CandidateId,
) -> Option<(usize, CandidateId)> {
    let theirs = scores.get(&best)?;
    let wins =
        |ours: &[f64]| ours.iter().zip(theirs).filter(|(ours, theirs)| ours > theirs).count();
    let most = scores.iter().map(|(&id, ours)| (wins(ours), id)).max();
    most.filter(|&(wins, _)| wins as f64 >= COMPLEMENT_SHARE * theirs.len() as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_aim_is_the_best_and_the_others_take_turns() {
        let [seed, best] = [0, 1].map(CandidateId);
        let parents = [&Candidate::new(best, 1, Some(seed))];
        let scores = [(seed, vec![1.0, 0.0, 0.0]), (best, vec![0.0, 1.0, 1.0])].into();
        let known = AimInputs {
            parents: &parents,
            baseline: seed,
            scores: &scores,
            has_cost_objective: false,
        };
        let aims = [1, 2, 3].map(|iteration| choose_aims(&known, iteration, 2));
        assert!(aims.iter().all(|aims| aims[0] == (ProposalAim::Best, best)));
        let others = [
            (ProposalAim::Fresh, seed),
            (ProposalAim::Merge { wins: 1, other: seed }, best),
            (ProposalAim::Complement { wins: 1, best }, seed),
        ];
        assert_eq!(aims.map(|aims| aims[1]), others);
    }
}
