//! A run's files, as the stages read and write them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;

use crate::error::{Error, Result};
use crate::evaluate::{Evaluator, EvaluatorBuilder};
use crate::history::History;
use crate::model::{CostMeter, Ledger, ReplyCache, SpendingCaps};
use crate::results::{Standings, summarise};
use crate::runtime::AppContext;
use crate::store::files::Durability;
use crate::store::{FileTree, ResultsFolder, Run, RunLock, files, looks};
use crate::types::{
    Candidate, CandidateId, CandidateState, Constraint, Event, HistoryAccess, IterationPlan,
    Manifest, Metrics, Outcome, RacePlan, Spending, SpendingMilestone, SpendingTotals, Split,
    StopReason, Summary, TaskResults,
};

/// While it holds the run's lock no other process writes a candidate, so it reads each record once.
/// An iteration then costs the same however many came before.
pub struct RunRecord {
    pub run: Run,
    pub manifest: Manifest,
    pub meter: CostMeter,
    history: RefCell<Rc<History>>,
    validation: RefCell<BTreeMap<CandidateId, Metrics>>,
    ratings: RefCell<BTreeMap<CandidateId, Metrics>>,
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
        let (validation, ratings) = Default::default();
        Ok(Self { run, manifest, meter, history, validation, ratings, _lock: lock })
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

    /// With the validation metrics of verified candidates, or their ratings, and nothing of the test.
    pub fn standings(&self) -> Result<Standings<'_>> {
        let (is_race, has_target) = (self.is_race(), self.manifest.options.target_score.is_some());
        let standings = Standings::new(&self.manifest, &self.history(), |candidate, split| {
            if split != Split::Validation || !candidate.is(Outcome::Verified) {
                return Ok(None);
            }
            // One that has a rating needs these only to show that the target is reached.
            let is_rated = is_race && self.stored_rating(candidate.candidate_id)?.is_some();
            if is_rated && !has_target { Ok(None) } else { self.whole_validation(candidate) }
        })?;
        if is_race { standings.rated(|id| self.stored_rating(id)) } else { Ok(standings) }
    }

    fn whole_validation(&self, candidate: &Candidate) -> Result<Option<Metrics>> {
        let (mut known, id) = (self.validation.borrow_mut(), candidate.candidate_id);
        if !known.contains_key(&id) {
            let metrics = self.results(candidate, Split::Validation)?.metrics();
            let whole =
                metrics.filter(|metrics| metrics.tasks == self.manifest.size(Split::Validation));
            known.extend(whole.map(|metrics| (id, metrics)));
        }
        Ok(known.get(&id).cloned())
    }

    /// Those that later candidates build on, best first. The first seed stands in when there is no other.
    pub fn parents(&self) -> Result<Vec<Candidate>> {
        let frontier = Some(self.standings()?.frontier()).filter(|frontier| !frontier.is_empty());
        frontier
            .unwrap_or(vec![CandidateId::FIRST_SEED])
            .into_iter()
            .map(|id| self.candidate(id))
            .collect()
    }

    pub fn leader(&self) -> Result<Candidate> {
        Ok(self.parents()?.swap_remove(0))
    }

    /// Those that the finish should compare, the most important first.
    pub fn contenders(&self) -> Result<Vec<Candidate>> {
        let (standings, mut seen) = (self.standings()?, BTreeSet::new());
        let all =
            standings.winner().into_iter().chain(standings.baseline()).chain(standings.frontier());
        all.filter(|&id| seen.insert(id)).map(|id| self.candidate(id)).collect()
    }

    pub fn is_race(&self) -> bool {
        self.run.is_race()
    }

    /// Of the candidate's iteration.
    pub fn race_plan(&self, candidate: &Candidate) -> Result<Option<RacePlan>> {
        Ok(self.run.iteration(candidate.iteration)?.and_then(|plan| plan.race))
    }

    /// Before a run became a race, figures were of whole splits, and so on one scale as they were.
    pub fn rating(&self, candidate: &Candidate) -> Result<Metrics> {
        let id = candidate.candidate_id;
        let stored = match self.stored_rating(id)? {
            None => self.whole_validation(candidate)?,
            stored => stored,
        };
        let rating = stored.or(candidate.search.clone()).or(candidate.partial.clone());
        rating.ok_or_else(|| {
            Error::Fault(format!("{id} has lost its figures; go on with `optimize --from`"))
        })
    }

    pub fn stored_rating(&self, id: CandidateId) -> Result<Option<Metrics>> {
        let mut known = self.ratings.borrow_mut();
        if !known.contains_key(&id) {
            known.extend(self.run.rating(id)?.map(|rating| (id, rating)));
        }
        Ok(known.get(&id).cloned())
    }

    pub fn save_rating(&self, id: CandidateId, rating: Metrics) -> Result<()> {
        self.run.save_rating(id, &rating)?;
        self.ratings.borrow_mut().insert(id, rating);
        Ok(())
    }

    /// What this candidate's proposer may be told of the hypotheses before it.
    pub fn lessons_for(&self, candidate: &Candidate) -> String {
        let options = &self.manifest.options;
        let is_shown = !options.no_lessons
            && [HistoryAccess::Full, HistoryAccess::Summary].contains(&options.history);
        if is_shown { self.history().lessons(candidate.iteration) } else { String::new() }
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
        match results.tasks().len() == self.manifest.size(Split::Search) || self.is_race() {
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
        let history = self.history();
        if !self.manifest.options.no_lessons {
            Durability::Kill
                .write(&self.run.history_path().join("lessons.md"), history.lessons(usize::MAX))?;
        }
        match self.is_race() {
            // Search scores are then of different tasks.
            true => history.publish(&self.run, self.parents()?.iter().collect()),
            false => history.publish(&self.run, history.frontier(&self.manifest.objectives)),
        }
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
