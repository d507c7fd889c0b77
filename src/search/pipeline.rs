//! Takes an iteration's candidates through propose, check and review.
//!
//! They go side by side in rounds. A draft waits only for those with lower numbers,
//! so that which of two twins is the duplicate never depends on which was faster.

use std::fs;

use futures::FutureExt;
use futures::future::join_all;

use super::briefing::AgentPrompts;
use super::checks::{Rejection, check};
use super::gate1::Gate1;
use super::operator::Operator;
use super::propose::{ProposalContext, Proposer, RewriteProposer, TunerProposer};
use super::record::RunRecord;
use super::review::Reviewer;
use super::runner::CandidateRunner;
use crate::agent::Workspace;
use crate::error::{Error, ErrorContext, Result, gather};
use crate::store::FileTree;
use crate::store::files::{self, Durability};
use crate::types::{
    Candidate, CandidateState, Event, IterationPlan, Outcome, ProposalSpec, ReturnedDraft, Review,
    Split, Stage,
};

/// A second argument with the reviewer seldom ends differently from the first.
const MAX_APPEALS: usize = 1;

pub struct ProposalPipeline<'a> {
    pub runner: CandidateRunner<'a>,
    pub operator: &'a Operator,
    pub briefing: &'a AgentPrompts,
    pub proposer: &'a dyn Proposer,
    pub rewriter: Option<&'a RewriteProposer>,
    pub reviewer: Option<Reviewer<'a>>,
    pub gate1: Gate1<'a>,
}

impl ProposalPipeline<'_> {
    /// Goes on until each of the plan's candidates is cleared for gate 1, or settled.
    pub async fn run(&self, plan: &IterationPlan) -> Result<()> {
        loop {
            let redirects = self.operator.redirects()?;
            self.enter(plan, redirects)?;
            tokio::select! {
                done = self.run_rounds(plan) => return done,
                redirected = self.operator.redirected(redirects) => redirected?,
            }
        }
    }

    fn record(&self) -> &RunRecord {
        self.runner.record
    }

    /// Gives each proposal its record, or a new one if the direction has changed.
    fn enter(&self, plan: &IterationPlan, redirects: usize) -> Result<()> {
        let history = self.record().history();
        for spec in &plan.specs {
            let blank = Candidate::new(spec.candidate_id, plan.iteration, Some(spec.parent));
            match history.get(spec.candidate_id) {
                Ok(old) if old.redirects == redirects || old.is_settled() => continue,
                Ok(old) if !self.record().results(old, Split::Search)?.tasks().is_empty() => {
                    continue;
                }
                Ok(old) => self.abandon(old)?,
                Err(_) => {}
            }
            self.record().save(Candidate { redirects, is_restart: spec.is_restart, ..blank })?;
        }
        self.record().publish()
    }

    fn abandon(&self, candidate: &Candidate) -> Result<()> {
        Workspace::remove(&self.record().agent_folder(candidate, "proposer"))?;
        let folder = self.record().run.candidate_path(candidate);
        let kept = folder.join(format!("abandoned-{}", candidate.redirects + 1));
        let transcripts = folder.join("transcripts");
        if transcripts.exists() {
            fs::rename(&transcripts, kept).or_cannot("move", &transcripts)?;
        }
        Ok(())
    }

    async fn run_rounds(&self, plan: &IterationPlan) -> Result<()> {
        loop {
            let unsettled = self.unsettled(plan)?;
            if unsettled.iter().all(|(_, candidate)| candidate.state == CandidateState::Cleared) {
                return Ok(());
            }
            let draft = async |(spec, candidate): (&ProposalSpec, Candidate)| match candidate.state
            {
                CandidateState::Drafting => self.draft(spec, candidate).await,
                _ => Ok(()),
            };
            let drafts: Vec<_> =
                unsettled.iter().cloned().map(|pending| draft(pending).shared()).collect();
            let go_on = async |(place, (spec, _)): (usize, &(&ProposalSpec, Candidate))| {
                let drafted = gather(join_all(drafts[..=place].iter().cloned()).await);
                // When money runs out, those that were drafted may still be reviewed.
                if matches!(drafted, Ok(_) | Err(Error::Spent(_))) {
                    self.advance(spec, plan).await?;
                }
                drafted
            };
            gather(join_all(unsettled.iter().enumerate().map(go_on)).await)?;
        }
    }

    /// Takes a draft as far as it can go while the others are still at work.
    async fn advance(&self, spec: &ProposalSpec, plan: &IterationPlan) -> Result<()> {
        let history = self.record().history();
        let candidate = history.get(spec.candidate_id)?;
        if candidate.state != CandidateState::AwaitingReview {
            return Ok(());
        }
        if let Some(twin) = history.all().iter().find(|other| is_twin(candidate, other)) {
            return self.reject(candidate.clone(), Rejection::duplicate(twin)).map(drop);
        }
        self.review(spec, candidate.clone()).await?;
        self.gate1.score_ahead(spec.candidate_id, plan).await
    }

    fn unsettled<'a>(&self, plan: &'a IterationPlan) -> Result<Vec<(&'a ProposalSpec, Candidate)>> {
        let history = self.record().history();
        let record = |spec: &'a ProposalSpec| Ok((spec, history.get(spec.candidate_id)?.clone()));
        let all = plan.specs.iter().map(record).collect::<Result<Vec<_>>>()?;
        Ok(all.into_iter().filter(|(_, candidate)| !candidate.is_settled()).collect())
    }

    /// One turn of the proposer and the checks, and more while they send it back.
    #[tracing::instrument(name = "candidate", skip_all, fields(id = %spec.candidate_id, stage = "propose"))]
    async fn draft(&self, spec: &ProposalSpec, mut candidate: Candidate) -> Result<()> {
        let parent = self.record().run.code(self.record().history().get(spec.parent)?)?;
        loop {
            self.record().meter.control.checkpoint().await?;
            self.record().meter.events.stage(candidate.candidate_id, Stage::Propose);
            let Self { runner, operator, briefing, .. } = *self;
            let context = ProposalContext {
                runner,
                operator,
                briefing,
                spec,
                candidate: &candidate,
                parent: &parent,
            };
            // Under `--polish` and `--rewrites`, an iteration mixes kinds.
            let proposer: &dyn Proposer = match self.rewriter {
                _ if spec.knobs.is_some() => &TunerProposer,
                Some(rewriter) if spec.is_rewrite => rewriter,
                _ => self.proposer,
            };
            let draft = proposer.propose(&context).await?;
            if let Some(proposal) = draft.proposal.lines().next() {
                let proposal = proposal.trim_start_matches(['#', ' ']).to_owned();
                self.record().emit(Event::Proposed { candidate: candidate.candidate_id, proposal });
            }
            self.record().meter.events.stage(candidate.candidate_id, Stage::Check);
            let rejection = check(runner, &candidate, &draft, &parent).await?;
            candidate.proposal = draft.proposal.clone();
            if let Ok(code) = &draft.code {
                self.store_draft(&candidate, code, &parent, rejection.as_ref())?;
            }
            candidate.hash = Some(draft.hash());
            if !candidate.returns.iter().any(|returned| returned.hash == draft.hash()) {
                candidate.review = None;
            }
            let Some(rejection) = rejection else {
                return runner
                    .record
                    .save(Candidate { state: CandidateState::AwaitingReview, ..candidate });
            };
            match self.reject(candidate, rejection)? {
                Some(returned) => candidate = returned,
                None => return Ok(()),
            }
        }
    }

    #[tracing::instrument(name = "candidate", skip_all, fields(id = %spec.candidate_id, stage = "review"))]
    async fn review(&self, spec: &ProposalSpec, mut candidate: Candidate) -> Result<()> {
        // The tuner changes no code, and picks only among choices that the code declares.
        let (review, rejection) = match self.reviewer.as_ref().filter(|_| spec.knobs.is_none()) {
            Some(reviewer) => reviewer.review(&candidate).await?,
            None => {
                let notes = "No reviewer: the checks alone.".to_owned();
                (Review { passed: true, notes, ..Review::default() }, None)
            }
        };
        candidate.review = Some(review);
        match rejection {
            Some(rejection) => self.reject(candidate, rejection).map(drop),
            None => self.record().save(Candidate { state: CandidateState::Cleared, ..candidate }),
        }
    }

    /// Puts a draft in the history, unless it would carry answers there.
    fn store_draft(
        &self,
        candidate: &Candidate,
        code: &FileTree,
        parent: &FileTree,
        why: Option<&Rejection>,
    ) -> Result<()> {
        let folder = self.record().run.candidate_path(candidate);
        if why.is_some_and(|rejection| rejection.holds_answers) {
            files::remove_folder(&self.record().run.harness_path(candidate))?;
            files::write(&folder.join("diff.patch"), "")?;
            return code.write(
                &self
                    .record()
                    .run
                    .sealed_path()
                    .join("blocked")
                    .join(candidate.candidate_id.to_string()),
                Durability::Kill,
            );
        }
        self.record().run.stored_code(candidate).save(code)?;
        files::write(&folder.join("diff.patch"), code.diff_from(parent))?;
        files::write(&folder.join("proposal.md"), &candidate.proposal)
    }

    /// Settles the candidate, or hands it back if its proposer gets another try.
    fn reject(&self, mut candidate: Candidate, why: Rejection) -> Result<Option<Candidate>> {
        let Rejection { outcome, reason, is_final, .. } = why;
        let repairs = match self.record().manifest.agents.kind.properties().writes_code {
            true => self.runner.evaluator.domain.config.proposer.repairs,
            false => 0,
        };
        let allowed = if outcome == Outcome::Blocked { MAX_APPEALS.min(repairs) } else { repairs };
        let used = candidate.returns.iter().filter(|returned| returned.outcome == outcome).count();
        if is_final || used >= allowed {
            return self.record().settle(candidate, outcome, Some(reason)).map(|()| None);
        }
        let hash = candidate.hash.take().unwrap_or_default();
        candidate.returns.push(ReturnedDraft { hash, outcome, reason: reason.clone() });
        candidate.state = CandidateState::Drafting;
        self.record().save(candidate.clone())?;
        self.record().emit(Event::Returned { candidate: candidate.candidate_id, reason });
        Ok(Some(candidate))
    }
}

/// Whether `other` had the same files first. An earlier sibling may have been sent back since.
fn is_twin(candidate: &Candidate, other: &Candidate) -> bool {
    let is_earlier = other.candidate_id < candidate.candidate_id;
    let had_them = is_earlier
        && other.iteration == candidate.iteration
        && other.returns.iter().any(|back| Some(&back.hash) == candidate.hash.as_ref());
    let has_them = other.hash == candidate.hash
        && (is_earlier || other.state != CandidateState::AwaitingReview);
    (had_them || has_them) && !other.is(Outcome::Duplicate)
}
