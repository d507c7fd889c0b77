//! What every stage reads from the run's files, and writes to them.

use super::{Ending, Search};
use crate::error::{Error, Result};
use crate::history::{History, Standings};
use crate::results::summarise;
use crate::store::{
    Candidate, Code, Event, Iteration, Milestone, Outcome, Results, Spent, Split, Stopped, Summary,
    files,
};

impl Search {
    pub(super) fn history(&self) -> Result<History> {
        History::load(&self.run)
    }

    pub(super) fn standings(&self) -> Result<Standings<'_>> {
        Standings::load(&self.run, &self.manifest, &self.history()?)
    }

    pub(super) fn code(&self, candidate: &Candidate) -> Result<Code> {
        self.run.code(candidate)
    }

    pub(super) fn results(&self, candidate: &Candidate, split: Split) -> Result<Results> {
        self.run.results_folder(candidate, split).results()
    }

    pub(super) fn emit(&self, event: Event) {
        self.bench.meter.events.emit(event);
    }

    pub(super) fn settle(
        &self,
        mut candidate: Candidate,
        outcome: Outcome,
        reason: Option<String>,
    ) -> Result<()> {
        (candidate.outcome, candidate.reason) = (Some(outcome), reason.clone());
        self.run.save_candidate(&candidate)?;
        self.emit(Event::Outcome { candidate: candidate.candidate_id, outcome, reason });
        let Spent { total, task_runs, .. } = self.bench.meter.ledger.spent();
        let (candidate, dollars, tokens) = (candidate.candidate_id, total.dollars, total.tokens);
        self.emit(Event::Milestone(Milestone { candidate, dollars, tokens, task_runs }));
        Ok(())
    }

    /// Brings the history's index up to date, before an agent reads it.
    pub(super) fn publish(&self) -> Result<()> {
        self.history()?.publish(&self.run, &self.manifest.objectives)
    }

    pub(super) fn record(&self, mut plan: Iteration) -> Result<()> {
        self.publish()?;
        files::remove_folder(&self.run.work_path())?;
        plan.finished = true;
        self.run.save_iteration(&plan)?;
        self.emit(Event::Recorded { iteration: plan.iteration });
        Ok(())
    }

    pub(super) fn conclude(&self, ended: Result<Ending>) -> Result<Summary> {
        let (stopped, reason) = match &ended {
            Ok(ending) => ending.clone(),
            Err(error @ Error::Interrupted) => (Stopped::Operator, Some(error.to_string())),
            Err(error) if self.run.exists() => (Stopped::Fault, Some(error.to_string())),
            Err(error) => return Err(error.clone()),
        };
        self.emit(Event::Stopped { stopped, reason: reason.clone() });
        let written = self.publish().and_then(|()| {
            let summary = summarise(&self.run, stopped, reason)?;
            self.run.save_summary(&summary).map(|()| summary)
        });
        // On a full disk both fail, and the first failure is the one to report.
        ended.and(written)
    }
}
