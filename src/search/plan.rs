//! Gathers what `strategy/` needs to plan an iteration, and stores the plan.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::budget::BudgetKeeper;
use super::record::RunRecord;
use super::strategy::{
    AimInputs, IterationSize, ProposalAim, RacePace, SearchMeans, TunableCode, choose_aims,
    choose_settings,
};
use crate::dataset::Task;
use crate::error::{Error, Result};
use crate::history::History;
use crate::store::FileTree;
use crate::text;
use crate::types::{
    CandidateId, HistoryAccess, IterationPlan, Outcome, ProposalSpec, RacePlan, RunOptions, Split,
};

/// Under `--iterations auto`, a search ends after so many proposals in a row that could not be scored.
const MAX_UNSCORED: usize = 10;

/// What is read of a settled candidate is kept.
pub struct IterationPlanner<'a> {
    record: &'a RunRecord,
    budget: BudgetKeeper<'a>,
    tries: usize,
    /// The ids of the search tasks, shuffled.
    search_order: Vec<String>,
    scores: RefCell<BTreeMap<CandidateId, BTreeMap<String, f64>>>,
    tunables: RefCell<BTreeMap<CandidateId, TunableCode>>,
}

impl<'a> IterationPlanner<'a> {
    pub fn new(budget: BudgetKeeper<'a>, tasks: &[Task], tries: usize) -> Self {
        let search_order = tasks.iter().map(|task| task.id.clone()).collect();
        Self {
            record: budget.record,
            budget,
            tries,
            search_order,
            scores: RefCell::default(),
            tunables: RefCell::default(),
        }
    }

    /// The plan, or why there is nothing left to try.
    pub fn plan(&self, iteration: usize) -> Result<Result<IterationPlan, String>> {
        if let Some(stalled) = self.stalled(iteration)? {
            return Ok(Err(stalled));
        }
        let (history, manifest) = (self.record.history(), &self.record.manifest);
        let options = &manifest.options;
        let means = self.budget.means(iteration)?;
        if let Some(endless) = self.endless(&means, iteration) {
            return Ok(Err(endless));
        }
        let pace = match (self.record.is_race(), options.no_cuts) {
            (true, true) => Some(means.in_full()),
            (true, false) => Some(means.race()),
            (false, true) => None,
            (false, false) => means.race_if_better(),
        };
        let wanted = IterationSize {
            proposals: options.candidates + options.rewrites,
            polish: options.polish,
            tries: pace
                .filter(|_| options.tries.is_none())
                .map_or(self.tries, |pace| self.tries.min(pace.screen)),
        };
        if pace.is_some() && !self.record.is_race() {
            let seed = history.get(CandidateId::FIRST_SEED)?;
            self.record.save_rating(seed.candidate_id, self.record.rating(seed)?)?;
        }
        // In a race, the parent runs the screen too.
        let tasks = pace.map_or(means.search_tasks, |pace| 2 * pace.screen);
        let agents = self
            .budget
            .measured_proposal_cost()
            .filter(|_| pace.is_some() || options.iterations.is_none());
        let size = self
            .budget
            .room_for(tasks, agents.unwrap_or(0.0))?
            .fit(wanted)
            .map_err(Error::Spent)?;
        let specs = match self.specs(&history, iteration, size)? {
            Ok(specs) => specs,
            Err(why) => return Ok(Err(why)),
        };
        let rivals = history.rivals(&manifest.objectives).into_iter();
        let rivals =
            rivals.filter(|rival| !options.no_cuts && pace.is_none() && rival.breaks.is_empty());
        let plan = IterationPlan {
            iteration,
            rivals: rivals.map(|rival| rival.candidate_id).collect(),
            race: pace.map(|pace| self.race(pace, iteration, &specs)).transpose()?,
            specs,
            adjudication: None,
            finished: false,
        };
        if self.record.run.finalists()?.is_some() {
            self.record.run.save_finalists(None)?;
        }
        self.record.run.save_iteration(&plan).map(|()| Ok(plan))
    }

    fn specs(
        &self,
        history: &History,
        iteration: usize,
        size: IterationSize,
    ) -> Result<Result<Vec<ProposalSpec>, String>> {
        let (manifest, IterationSize { proposals, polish, tries }) = (&self.record.manifest, size);
        let mut ids =
            (history.all().last().map_or(0, |last| last.candidate_id.0 + 1)..).map(CandidateId);
        if manifest.agents.kind.properties().tunes_knobs {
            return self.tune(history, ids.take(proposals));
        }
        let spec = |(place, ((aim, parent), id)): (usize, ((ProposalAim, _), _))| ProposalSpec {
            tries,
            is_rewrite: place >= manifest.options.candidates,
            is_restart: aim.is_restart(),
            ..ProposalSpec::new(id, parent, aim.wording())
        };
        let aims = self.aims(history, iteration, proposals)?;
        let mut specs: Vec<_> = aims.into_iter().zip(ids.by_ref()).enumerate().map(spec).collect();
        if polish > 0 {
            specs.extend(self.tune(history, ids.take(polish))?.unwrap_or_default());
        }
        Ok(Ok(specs))
    }

    /// The screen moves along the search tasks, and passes over those that a parent has run while it can.
    fn race(&self, pace: RacePace, iteration: usize, specs: &[ProposalSpec]) -> Result<RacePlan> {
        let of_parent = |spec: &ProposalSpec| {
            self.record.results(&self.record.candidate(spec.parent)?, Split::Search)
        };
        let parents = specs.iter().map(of_parent).collect::<Result<Vec<_>>>()?;
        let is_read = |id: &String| parents.iter().any(|results| results.has(id));
        let mut screen = self.search_order.clone();
        screen.rotate_left(iteration * pace.screen % self.search_order.len());
        screen.sort_by_key(is_read);
        screen.truncate(pace.screen);
        let read = screen.iter().filter(|id| is_read(id)).cloned().collect();
        Ok(RacePlan { screen, read, price: pace.price, held_back: self.budget.finish_task_runs()? })
    }

    /// Under `--iterations auto`, why the search ends though no cap is reached, if it does.
    fn endless(&self, means: &SearchMeans, iteration: usize) -> Option<String> {
        let (history, options) = (self.record.history(), &self.record.manifest.options);
        let unscored =
            history.all().iter().rev().take_while(|it| it.versus_parent.is_none() && !it.is_seed());
        let is_uncapped = means.proposals_in_full().is_infinite() && options.max_time.is_none();
        match options.iterations {
            None if unscored.count() >= MAX_UNSCORED => {
                Some(format!("none of the last {MAX_UNSCORED} proposals could be scored"))
            }
            None if is_uncapped && iteration > RunOptions::DEFAULT_ITERATIONS => Some(format!(
                "nothing counts against a cap, so it ran {} iterations; pass --iterations for more",
                RunOptions::DEFAULT_ITERATIONS
            )),
            _ => None,
        }
    }

    fn aims(
        &self,
        history: &History,
        iteration: usize,
        count: usize,
    ) -> Result<Vec<(ProposalAim, CandidateId)>> {
        let (manifest, scores) = (&self.record.manifest, &mut *self.scores.borrow_mut());
        for verified in history.all().iter().filter(|candidate| candidate.is(Outcome::Verified)) {
            // In a race, a parent goes on running tasks.
            let known = scores.entry(verified.candidate_id).or_default();
            if verified.search.as_ref().is_some_and(|metrics| metrics.tasks != known.len()) {
                let results = self.record.results(verified, Split::Search)?;
                *known = results.tasks().iter().map(|task| (task.id.clone(), task.score)).collect();
            }
        }
        let known = AimInputs {
            parents: &match manifest.options.history {
                HistoryAccess::Nothing => Vec::new(),
                _ => self.record.parents()?,
            },
            all: history.all(),
            may_restart: !manifest.options.no_restarts,
            baseline: self.record.standings()?.baseline().unwrap_or(CandidateId::FIRST_SEED),
            scores,
            has_cost_objective: manifest.objectives.len() > 1,
            has_choice_of_price: manifest.weighs("dollars") && !manifest.menu.is_empty(),
        };
        Ok(choose_aims(&known, iteration, count))
    }

    fn tune(
        &self,
        history: &History,
        ids: impl Iterator<Item = CandidateId>,
    ) -> Result<Result<Vec<ProposalSpec>, String>> {
        let (run, tunables) = (&self.record.run, &mut *self.tunables.borrow_mut());
        for candidate in history.all() {
            if let Entry::Vacant(entry) = tunables.entry(candidate.candidate_id)
                && run.harness_path(candidate).exists()
            {
                let code = run.code(candidate)?;
                let values =
                    code.get(FileTree::KNOBS).and_then(|bytes| serde_json::from_slice(bytes).ok());
                entry.insert(TunableCode {
                    values: values.unwrap_or_default(),
                    figures: self
                        .record
                        .stored_rating(candidate.candidate_id)?
                        .or(candidate.search.clone())
                        .or(candidate.partial.clone()),
                    family: code.without(FileTree::KNOBS).hash(),
                });
            }
        }
        Ok(choose_settings(
            history,
            &self.record.parents()?,
            tunables,
            &self.record.manifest.objectives,
            ids,
        ))
    }

    /// Under `--patience`, why the search ends before this iteration, if it does.
    fn stalled(&self, iteration: usize) -> Result<Option<String>> {
        let Some(patience) = self.record.manifest.options.patience else { return Ok(None) };
        let standings = self.record.standings()?;
        let frontier = standings.frontier();
        let members =
            standings.all.iter().filter(|standing| frontier.contains(&standing.candidate_id));
        let idle = iteration - 1 - members.map(|member| member.iteration).max().unwrap_or(0);
        let reason = || {
            format!(
                "the frontier gained nothing in {} (--patience)",
                text::count(idle, "iteration")
            )
        };
        Ok((idle >= patience.get()).then(reason))
    }
}
