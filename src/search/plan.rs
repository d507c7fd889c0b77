//! Gives each of an iteration's candidates a parent and an aim.

use super::Search;
use super::propose::{Proposer, tuner};
use crate::error::Result;
use crate::history::History;
use crate::store::{CandidateId, Iteration, Slot};

/// Proposers that work side by side would otherwise all try the same thing.
const BETTER: &str = "Raise the score, by mending the most common cause of lost points.";
const DIFFERENT: &str = "Raise the score with a mechanism that no earlier candidate has tried.";
const CHEAPER: &str = "Improve the other objectives a great deal, without losing score.";

impl Search {
    /// The plan, or why there is nothing left to try.
    pub(super) fn plan(&self, iteration: usize) -> Result<Result<Iteration, String>> {
        self.hold_back()?;
        self.afford_an_iteration()?;
        let history = self.history()?;
        let first = history.all().last().map_or(0, |last| last.candidate_id.0 + 1);
        let ids = (first..).take(self.manifest.settings.candidates).map(CandidateId);
        let slots: Vec<_> = match self.proposer {
            Proposer::Tuner => match tuner::plan(self, &history, ids)? {
                Ok(slots) => slots,
                Err(exhausted) => return Ok(Err(exhausted)),
            },
            _ => ids
                .enumerate()
                .map(|(place, id)| self.slot(&history, iteration, place, id))
                .collect(),
        };
        let plan = Iteration { iteration, slots, adjudication: None, finished: false };
        self.run.save_iteration(&plan)?;
        Ok(Ok(plan))
    }

    fn slot(&self, history: &History, iteration: usize, place: usize, id: CandidateId) -> Slot {
        let parents = history.parents(&self.manifest.objectives);
        let turn = iteration + place;
        let (aim, rank) = match place {
            0 => (BETTER, 0),
            _ if turn % 2 == 1 && self.manifest.objectives.len() > 1 => (CHEAPER, 0),
            _ => (DIFFERENT, turn / 2 % parents.len().max(1)),
        };
        let parent = parents.get(rank).map_or(CandidateId::FIRST_SEED, |it| it.candidate_id);
        Slot { candidate_id: id, parent, aim: aim.to_owned(), knobs: None }
    }
}
