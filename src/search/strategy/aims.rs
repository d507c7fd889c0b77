//! Gives each of an iteration's candidates a parent and an aim.
//!
//! Proposers that work side by side would otherwise all try the same thing. They build on the leader
//! while that keeps changing. On a *plateau*, one of them *restarts* from somewhere else.

use std::collections::BTreeMap;

use crate::types::{Candidate, CandidateId, Outcome};

/// A candidate must win this share of their common tasks from the leader to be worth a merge.
const COMPLEMENT_SHARE: f64 = 0.1;

/// If one proposal in three took the lead, so many misses in a row would be seen one time in 25.
const PLATEAU: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ProposalAim {
    Best,
    Otherwise,
    Cheap,
    Cascade,
    Merge { wins: usize, other: CandidateId },
    Fresh { best: CandidateId },
    Branch { wins: usize, best: CandidateId },
    FollowUp { best: CandidateId },
}

impl ProposalAim {
    pub fn wording(self) -> String {
        match self {
            Self::Best => "Raise the best score, by removing the cause of the most lost points. If none are lost, keep the score and better the other objectives.".to_owned(),
            Self::Otherwise => "Raise the best score, by a mechanism that no candidate has tried. Keep of your parent only what serves it.".to_owned(),
            Self::Cheap => "Get the best candidate's score, or near it, with the other objectives far better than it has them.".to_owned(),
            Self::Cascade => "Get the best candidate's score, or near it, for fewer dollars, by a choice among the models. Try a cascade, which asks the cheap model first and a dearer one only where the answer fails a check, or routing by what the input shows.".to_owned(),
            Self::Merge { wins, other } => format!(
                "Merge your parent with {other}, which wins {wins} tasks that your parent loses. Keep the strengths of both."
            ),
            Self::Fresh { best } => format!(
                "Changes to the best, {best}, have stopped paying. Make a fresh design, on a mechanism that no candidate has tried."
            ),
            Self::Branch { wins, best } => format!(
                "Changes to the best, {best}, have stopped paying. Your parent wins {wins} tasks that it loses. Find out why, and carry that strength further."
            ),
            Self::FollowUp { best } => format!(
                "Your parent began a new line, and gained. Carry it further, to pass the best, {best}."
            ),
        }
    }

    pub fn is_restart(self) -> bool {
        matches!(self, Self::Fresh { .. } | Self::Branch { .. } | Self::FollowUp { .. })
    }
}

/// What the choice of aims rests on.
pub struct AimInputs<'a> {
    /// The verified frontier, best first.
    pub parents: &'a [Candidate],
    /// Every candidate so far.
    pub all: &'a [Candidate],
    /// The best seed.
    pub baseline: CandidateId,
    /// Of each verified candidate, its score on each search task that it has run.
    pub scores: &'a BTreeMap<CandidateId, BTreeMap<String, f64>>,
    pub has_cost_objective: bool,
    /// Harnesses may choose among models whose prices differ.
    pub has_choice_of_price: bool,
    pub may_restart: bool,
}

/// An aim and a parent for each of `count` proposals. The first builds on the best. The others take
/// the remaining aims in turn, from one iteration to the next.
pub fn choose_aims(
    known: &AimInputs<'_>,
    iteration: usize,
    count: usize,
) -> Vec<(ProposalAim, CandidateId)> {
    let Some(best) = known.parents.first().map(|best| best.candidate_id) else {
        return vec![(ProposalAim::Best, CandidateId::FIRST_SEED); count];
    };
    let mut others =
        Vec::from_iter(known.has_choice_of_price.then_some((ProposalAim::Cascade, best)));
    others.push((ProposalAim::Otherwise, best));
    if known.has_cost_objective {
        // A seed may be cheap only because it does not do the job.
        let cheapest = known.parents.iter().rfind(|parent| !parent.is_seed());
        others.push((ProposalAim::Cheap, cheapest.map_or(best, |parent| parent.candidate_id)));
    }
    let complement = complement(known.scores, best);
    others.extend(complement.map(|(wins, other)| (ProposalAim::Merge { wins, other }, best)));
    let turns = others.into_iter().cycle().skip((iteration - 1) * count.saturating_sub(1));
    let mut aims: Vec<_> =
        [(ProposalAim::Best, best)].into_iter().chain(turns).take(count).collect();

    let misses =
        known.all.iter().filter(|later| later.candidate_id > best && !later.is_seed()).count();
    // A lone proposer restarts every other time.
    let is_due =
        known.may_restart && misses >= PLATEAU && (count > 1 || iteration.is_multiple_of(2));
    if let Some(last) = aims.last_mut().filter(|_| is_due) {
        *last = restart(known, best, complement);
    }
    aims
}

/// A new line is followed while it gains. Fresh designs and earlier branches take turns to begin one.
fn restart(
    known: &AimInputs<'_>,
    best: CandidateId,
    branch: Option<(usize, CandidateId)>,
) -> (ProposalAim, CandidateId) {
    let restarts = Vec::from_iter(known.all.iter().filter(|candidate| candidate.is_restart));
    let has_gained = |candidate: &Candidate| {
        let is_sound = [Outcome::Scored, Outcome::Cut, Outcome::Verified]
            .into_iter()
            .any(|outcome| candidate.is(outcome));
        is_sound && candidate.versus_parent.is_some_and(|versus| versus.score > 0.0)
    };
    let lines_ended = restarts.iter().filter(|candidate| !has_gained(candidate)).count();
    match (restarts.last().filter(|last| last.candidate_id > best && has_gained(last)), branch) {
        (Some(last), _) => (ProposalAim::FollowUp { best }, last.candidate_id),
        (None, Some((wins, other))) if lines_ended % 2 == 1 => {
            (ProposalAim::Branch { wins, best }, other)
        }
        (None, _) => (ProposalAim::Fresh { best }, known.baseline),
    }
}

/// The candidate that wins the most tasks from `best`, and how many.
fn complement(
    scores: &BTreeMap<CandidateId, BTreeMap<String, f64>>,
    best: CandidateId,
) -> Option<(usize, CandidateId)> {
    let theirs = scores.get(&best)?;
    let wins = |(&id, ours): (&CandidateId, &BTreeMap<String, f64>)| {
        let pairs =
            Vec::from_iter(ours.iter().filter_map(|(task, ours)| Some((ours, theirs.get(task)?))));
        let wins = pairs.iter().filter(|(ours, theirs)| ours > theirs).count();
        (wins > 0 && wins as f64 >= COMPLEMENT_SHARE * pairs.len() as f64).then_some((wins, id))
    };
    scores.iter().filter_map(wins).max()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::{CandidateState, ParentComparison};

    const SEED: CandidateId = CandidateId(0);
    const BEST: CandidateId = CandidateId(1);

    fn second_aim(later: &[Candidate], iteration: usize) -> (ProposalAim, CandidateId) {
        let of = |scores: [f64; 2]| ["a", "b"].map(String::from).into_iter().zip(scores).collect();
        let known = AimInputs {
            parents: &[Candidate::new(BEST, 1, Some(SEED))],
            all: later,
            baseline: SEED,
            scores: &[(SEED, of([1.0, 0.0])), (BEST, of([0.0, 1.0]))].into(),
            has_cost_objective: false,
            has_choice_of_price: false,
            may_restart: true,
        };
        let aims = choose_aims(&known, iteration, 2);
        assert_eq!(aims[0], (ProposalAim::Best, BEST));
        aims[1]
    }

    #[test]
    fn while_the_lead_changes_all_build_on_the_leader() {
        let others = [ProposalAim::Otherwise, ProposalAim::Merge { wins: 1, other: SEED }];
        assert_eq!(
            [1, 2].map(|iteration| second_aim(&[], iteration)),
            others.map(|aim| (aim, BEST))
        );
    }

    #[test]
    fn on_a_plateau_a_new_line_is_begun_and_followed_while_it_gains() {
        let mut later =
            Vec::from_iter((2..10).map(|id| Candidate::new(CandidateId(id), 2, Some(BEST))));
        assert_eq!(second_aim(&later, 6), (ProposalAim::Fresh { best: BEST }, SEED));
        let mut after = |score| {
            let id = CandidateId(later.len() + 2);
            later.push(Candidate {
                is_restart: true,
                state: CandidateState::Settled(Outcome::Cut),
                versus_parent: Some(ParentComparison { score, ..ParentComparison::default() }),
                ..Candidate::new(id, 6, Some(SEED))
            });
            second_aim(&later, 7)
        };
        assert_eq!(after(0.2), (ProposalAim::FollowUp { best: BEST }, CandidateId(10)));
        assert_eq!(after(0.0), (ProposalAim::Branch { wins: 1, best: BEST }, SEED));
    }
}
