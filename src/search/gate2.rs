//! Gate 2: sees whether a candidate's result holds on the validation tasks, and tells the history
//! only yes or no. This is for a run that scores in full; `race.rs` has the other kind.

use super::budget::BudgetKeeper;
use super::runner::CandidateRunner;
use super::strategy::{GateResults, doubt, next_to_verify};
use crate::error::Result;
use crate::types::{Candidate, CandidateId, Outcome, Split, Stage};

#[derive(Clone, Copy)]
pub struct Gate2<'a> {
    pub runner: CandidateRunner<'a>,
    pub budget: BudgetKeeper<'a>,
}

impl Gate2<'_> {
    /// Does nothing unless the candidate is `scored`, and the budget has room.
    pub async fn verify(self, id: CandidateId) -> Result<()> {
        let record = self.runner.record;
        let mut candidate = record.candidate(id)?;
        if !candidate.is(Outcome::Scored) || !self.budget.make_room_for_gate2(&candidate)? {
            return Ok(());
        }
        let measured = self.runner.score(&candidate, Stage::Gate2).await?.metrics();
        let both = |candidate: &Candidate| {
            let (search, validation) = (
                record.results(candidate, Split::Search)?,
                record.results(candidate, Split::Validation)?,
            );
            Result::<_>::Ok(GateResults { search, validation })
        };
        let doubt = match candidate.is_seed() {
            true => None,
            false => doubt(&both(&candidate)?, &both(&record.candidate(CandidateId::FIRST_SEED)?)?),
        };
        let outcome = if doubt.is_some() { Outcome::Unconfirmed } else { Outcome::Verified };
        let leads = measured.map(|metrics| metrics.score) > record.standings()?.best_score();
        candidate.took_lead =
            leads && doubt.is_none() && candidate.breaks.is_empty() && !candidate.is_seed();
        record.settle(candidate, outcome, doubt.map(str::to_owned))
    }

    /// An unconfirmed candidate leaves the frontier, which may let others onto it.
    pub async fn verify_frontier(self) -> Result<()> {
        let (record, mut tried) = (self.runner.record, Vec::new());
        while let Some(next) =
            next_to_verify(&record.history(), &record.manifest.objectives, &tried)
        {
            tried.push(next);
            self.verify(next).await?;
        }
        Ok(())
    }
}
