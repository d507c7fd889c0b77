//! A run's files, as the stages read and write them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use crate::error::{Error, Result};
use crate::evaluate::{Evaluator, EvaluatorBuilder};
use crate::history::History;
use crate::model::{CostMeter, Ledger, ReplyCache, SpendingCaps};
use crate::results::{Standings, held_out_metrics, summarise};
use crate::runtime::AppContext;
use crate::store::{FileTree, ResultsFolder, Run, RunLock, files, looks};
use crate::types::{
    Candidate, CandidateId, CandidateState, Constraint, Event, IterationPlan, Manifest, Metrics,
    Outcome, Spending, SpendingMilestone, SpendingTotals, Split, StopReason, Summary, TaskResults,
};

/// While it holds the run's lock no other process writes a candidate, so it reads each record once.
/// An iteration then costs the same however many came before.
pub struct RunRecord {
    pub run: Run,
    pub manifest: Manifest,
    pub meter: CostMeter,
    history: RefCell<Rc<History>>,
    validation: RefCell<BTreeMap<CandidateId, Metrics>>,
    _lock: RunLock,
}

impl RunRecord {
    /// Its meter books to the run's ledger, and logs to its events.
    pub fn open(run: Run, manifest: Manifest, lock: RunLock, context: &AppContext) -> Result<Self> {
        let caps =
            SpendingCaps { dollars: manifest.budget, task_runs: manifest.options.max_task_runs };
        let events = run.log_events(&context.events)?;
        let meter = CostMeter {
            events,
            ..CostMeter::new(Ledger::open(&run.ledger_path(), caps)?, context)
        };
        let history = RefCell::new(Rc::new(History::load(&run)?));
        Ok(Self { run, manifest, meter, history, validation: RefCell::default(), _lock: lock })
    }

    /// An evaluator on this run's meter and cache.
    pub fn evaluator(&self, builder: EvaluatorBuilder) -> Result<Evaluator> {
        let Self { run, manifest, .. } = self;
        let cache = match manifest.options.no_cache {
            true => ReplyCache::private(run.sealed_path().join("cache")),
            false => ReplyCache::shared(run.project())?,
        };
        looks::register(
            run.project(),
            manifest.test_hash(),
            builder.domain.tasks.test_fingerprints(),
        )?;
        Ok(builder.build(cache.pinned_by(run.served_path()), self.meter.clone()))
    }

    /// As it is now. Later changes do not show in it.
    pub fn history(&self) -> Rc<History> {
        Rc::clone(&self.history.borrow())
    }

    pub fn candidate(&self, id: CandidateId) -> Result<Candidate> {
        self.history().get(id).cloned()
    }

    /// A seed's is the first seed.
    pub fn parent_of(&self, candidate: &Candidate) -> Result<Candidate> {
        self.candidate(candidate.parent.unwrap_or(CandidateId::FIRST_SEED))
    }

    pub fn save(&self, candidate: Candidate) -> Result<()> {
        self.run.save_candidate(&candidate)?;
        Rc::make_mut(&mut self.history.borrow_mut()).update(candidate);
        Ok(())
    }

    /// With the validation metrics of verified candidates, and nothing of the test.
    pub fn standings(&self) -> Result<Standings<'_>> {
        Standings::new(&self.manifest, &self.history(), |candidate, split| {
            if split != Split::Validation || !candidate.is(Outcome::Verified) {
                return Ok(None);
            }
            let (mut known, id) = (self.validation.borrow_mut(), candidate.candidate_id);
            if !known.contains_key(&id) {
                let complete = held_out_metrics(&self.run, &self.manifest, candidate, split)?;
                known.extend(complete.map(|metrics| (id, metrics)));
            }
            Ok(known.get(&id).cloned())
        })
    }

    pub fn has_reached_target(&self) -> Result<bool> {
        let Some(target) = self.manifest.options.target_score else { return Ok(false) };
        Ok(self.standings()?.best_score().is_some_and(|best| best >= target))
    }

    pub fn seed_code(&self) -> Result<Vec<FileTree>> {
        self.history().seeds().map(|seed| self.run.code(seed)).collect()
    }

    pub fn results(&self, candidate: &Candidate, split: Split) -> Result<TaskResults> {
        self.run.results_folder(candidate, split).results()
    }

    /// The folder where `agent` works on a candidate.
    pub fn agent_folder(&self, candidate: &Candidate, agent: &str) -> PathBuf {
        self.run.work_path().join(format!("{agent}-{}", candidate.candidate_id.0))
    }

    /// Where a proposer's tries of one draft are kept.
    pub fn try_folder(
        &self,
        candidate: &Candidate,
        code: &FileTree,
        split: Split,
    ) -> ResultsFolder {
        let name = format!("{}-{split}", &code.hash()[..12]);
        ResultsFolder::new(self.run.candidate_path(candidate).join("tries").join(name))
    }

    /// The candidate with its search metrics filled in.
    pub fn with_results(
        &self,
        mut candidate: Candidate,
        results: &TaskResults,
    ) -> Result<Candidate> {
        match results.tasks().len() == self.manifest.size(Split::Search) {
            true => candidate.search = results.metrics(),
            false => candidate.partial = results.metrics(),
        }
        candidate.score = candidate.search.as_ref().map(|metrics| metrics.score);
        let is_broken = |constraint: &&Constraint| {
            candidate.search.as_ref().is_some_and(|metrics| !constraint.is_met(metrics))
        };
        candidate.breaks = self.manifest.constraints.iter().filter(is_broken).cloned().collect();
        candidate.knobs = self.run.results_folder(&candidate, Split::Search).setup()?.knobs;
        Ok(candidate)
    }

    pub fn emit(&self, event: Event) {
        self.meter.events.emit(event);
    }

    pub fn settle(
        &self,
        candidate: Candidate,
        outcome: Outcome,
        reason: Option<String>,
    ) -> Result<()> {
        let id = candidate.candidate_id;
        self.save(Candidate {
            state: CandidateState::Settled(outcome),
            reason: reason.clone(),
            ..candidate
        })?;
        tracing::info!(candidate = %id, %outcome, reason, "settled");
        self.emit(Event::Outcome { candidate: id, outcome, reason });
        let Spending { total: SpendingTotals { dollars, tokens, .. }, task_runs, .. } =
            self.meter.ledger.spent();
        self.emit(Event::Milestone(SpendingMilestone {
            candidate: id,
            dollars,
            tokens,
            task_runs,
        }));
        Ok(())
    }

    /// Brings the history's index up to date, before an agent reads it.
    pub fn publish(&self) -> Result<()> {
        self.history().publish(&self.run, &self.manifest.objectives)
    }

    pub fn finish_iteration(&self, plan: IterationPlan) -> Result<()> {
        self.publish()?;
        files::remove_folder(&self.run.work_path())?;
        let iteration = plan.iteration;
        self.run.save_iteration(&IterationPlan { finished: true, ..plan })?;
        self.emit(Event::Recorded { iteration });
        Ok(())
    }

    /// Writes the summary of a search that ended in this way.
    pub fn conclude(&self, ended: Result<(StopReason, Option<String>)>) -> Result<Summary> {
        let (stopped, reason) = match &ended {
            Ok(ending) => ending.clone(),
            Err(error @ Error::Interrupted) => (StopReason::Operator, Some(error.to_string())),
            Err(error) if self.run.exists() => (StopReason::Fault, Some(error.to_string())),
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
