//! Takes an iteration's candidates through propose, check and review.
//!
//! They go side by side in rounds. A draft waits only for those with lower numbers,
//! so that which of two twins is the duplicate never depends on which was faster.

use std::fs;

use futures::FutureExt;
use futures::future::join_all;

use super::Search;
use super::check::Refusal;
use crate::agent::Workspace;
use crate::error::{Context, Error, Result, gather};
use crate::store::files::Durability;
use crate::store::{Candidate, Code, Event, Iteration, Outcome, Return, Slot, Split, Stage, files};

/// A second argument with the reviewer seldom ends differently from the first.
const MOST_APPEALS: usize = 1;

impl Search {
    pub(super) async fn propose_check_and_review(&self, plan: &Iteration) -> Result<()> {
        loop {
            let redirects = self.operator.redirects()?;
            self.enter(plan, redirects)?;
            tokio::select! {
                vetted = self.vet(plan) => return vetted,
                redirected = self.operator.redirected(redirects) => redirected?,
            }
        }
    }

    /// Gives each slot its record, or a new one if the direction has changed.
    fn enter(&self, plan: &Iteration, redirects: usize) -> Result<()> {
        let history = self.history()?;
        for slot in &plan.slots {
            let blank = Candidate::new(slot.candidate_id, plan.iteration, Some(slot.parent));
            match history.get(slot.candidate_id) {
                Ok(old) if old.redirects == redirects || old.outcome.is_some() => continue,
                Ok(old) if !self.results(old, Split::Search)?.tasks().is_empty() => continue,
                Ok(old) => self.abandon(old)?,
                Err(_) => {}
            }
            self.run.save_candidate(&Candidate { redirects, ..blank })?;
        }
        self.publish()
    }

    fn abandon(&self, candidate: &Candidate) -> Result<()> {
        Workspace::remove(&self.desk(candidate, "proposer"))?;
        let folder = self.run.candidate_path(candidate);
        let kept = folder.join(format!("abandoned-{}", candidate.redirects + 1));
        let transcripts = folder.join("transcripts");
        if transcripts.exists() {
            fs::rename(&transcripts, kept).or_cannot("move", &transcripts)?;
        }
        Ok(())
    }

    async fn vet(&self, plan: &Iteration) -> Result<()> {
        loop {
            let unsettled = self.unsettled(plan)?;
            if unsettled.iter().all(|(_, candidate)| candidate.is_cleared()) {
                return Ok(());
            }
            let draft = async |(slot, it): (&Slot, Candidate)| match it.hash {
                None => self.draft(slot, it).await,
                Some(_) => Ok(()),
            };
            let drafts: Vec<_> = unsettled.iter().cloned().map(|it| draft(it).shared()).collect();
            let go_on = async |(place, (slot, _)): (usize, &(&Slot, Candidate))| {
                let drafted = gather(join_all(drafts[..=place].iter().cloned()).await);
                // When money runs out, those that were drafted may still be reviewed.
                if matches!(drafted, Ok(_) | Err(Error::Spent(_))) {
                    self.advance(slot, plan).await?;
                }
                drafted
            };
            gather(join_all(unsettled.iter().enumerate().map(go_on)).await)?;
        }
    }

    /// Takes a draft as far as it can go while the others are still at work.
    async fn advance(&self, slot: &Slot, plan: &Iteration) -> Result<()> {
        let history = self.history()?;
        let it = history.get(slot.candidate_id)?;
        if it.outcome.is_some() || !it.awaits_review() {
            return Ok(());
        }
        if let Some(twin) = history.all().iter().find(|other| is_twin(it, other)) {
            return self.refuse(it.clone(), Refusal::duplicate(twin)).map(drop);
        }
        self.review(slot, it.clone()).await?;
        self.score_ahead(slot.candidate_id, plan).await
    }

    fn unsettled<'a>(&self, plan: &'a Iteration) -> Result<Vec<(&'a Slot, Candidate)>> {
        let history = self.history()?;
        let record = |slot: &'a Slot| Ok((slot, history.get(slot.candidate_id)?.clone()));
        let all = plan.slots.iter().map(record).collect::<Result<Vec<_>>>()?;
        Ok(all.into_iter().filter(|(_, candidate)| candidate.outcome.is_none()).collect())
    }

    /// One turn of the proposer and the checks, and more while they send it back.
    async fn draft(&self, slot: &Slot, mut candidate: Candidate) -> Result<()> {
        let parent = self.code(self.history()?.get(slot.parent)?)?;
        loop {
            self.bench.meter.brake.pass().await?;
            self.bench.meter.events.stage(candidate.candidate_id, Stage::Propose);
            let draft = self.propose(slot, &candidate, &parent).await?;
            if let Some(proposal) = draft.proposal.lines().next() {
                let proposal = proposal.trim_start_matches(['#', ' ']).to_owned();
                self.emit(Event::Proposed { candidate: candidate.candidate_id, proposal });
            }
            self.bench.meter.events.stage(candidate.candidate_id, Stage::Check);
            let refusal = self.check(&candidate, &draft, &parent).await?;
            candidate.proposal = draft.proposal.clone();
            if let Ok(code) = &draft.code {
                self.file(&candidate, code, &parent, refusal.as_ref())?;
            }
            candidate.hash = Some(draft.hash());
            if !candidate.returns.iter().any(|returned| returned.hash == draft.hash()) {
                candidate.review = None;
            }
            let Some(refusal) = refusal else { return self.run.save_candidate(&candidate) };
            match self.refuse(candidate, refusal)? {
                Some(returned) => candidate = returned,
                None => return Ok(()),
            }
        }
    }

    /// Puts a draft in the history, unless it would carry answers there.
    fn file(
        &self,
        it: &Candidate,
        code: &Code,
        parent: &Code,
        why: Option<&Refusal>,
    ) -> Result<()> {
        let folder = self.run.candidate_path(it);
        if why.is_some_and(|refusal| refusal.holds_answers) {
            files::remove_folder(&self.run.harness_path(it))?;
            files::write(&folder.join("diff.patch"), "")?;
            return code.write(
                &self.run.sealed_path().join("blocked").join(it.candidate_id.to_string()),
                Durability::Kill,
            );
        }
        code.write(&self.run.harness_path(it), Durability::PowerCut)?;
        files::write(&folder.join("diff.patch"), code.diff_from(parent))?;
        files::write(&folder.join("proposal.md"), &it.proposal)
    }

    /// Settles the candidate, or hands it back if its proposer gets another try.
    pub(super) fn refuse(&self, mut it: Candidate, why: Refusal) -> Result<Option<Candidate>> {
        let Refusal { outcome, reason, is_final, .. } = why;
        let allowed = match outcome {
            Outcome::Blocked => MOST_APPEALS.min(self.proposer_repairs()),
            _ => self.proposer_repairs(),
        };
        let used = it.returns.iter().filter(|returned| returned.outcome == outcome).count();
        if is_final || used >= allowed {
            return self.settle(it, outcome, Some(reason)).map(|()| None);
        }
        let hash = it.hash.take().unwrap_or_default();
        it.returns.push(Return { hash, outcome, reason: reason.clone() });
        self.run.save_candidate(&it)?;
        self.emit(Event::Returned { candidate: it.candidate_id, reason });
        Ok(Some(it))
    }
}

/// Whether `other` had the same files first. An earlier sibling may have been sent back since.
fn is_twin(it: &Candidate, other: &Candidate) -> bool {
    let is_earlier = other.candidate_id < it.candidate_id;
    let had_them = is_earlier
        && other.iteration == it.iteration
        && other.returns.iter().any(|back| Some(&back.hash) == it.hash.as_ref());
    let has_them = other.hash == it.hash && (is_earlier || !other.awaits_review());
    (had_them || has_them) && !other.is(Outcome::Duplicate)
}
