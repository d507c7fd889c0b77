//! Gathers what `strategy/` needs to plan an iteration, and stores the plan.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::budget::BudgetKeeper;
use super::record::RunRecord;
use super::strategy::{
    AimInputs, IterationSize, ProposalAim, TunableCode, choose_aims, choose_settings,
};
use crate::error::{Error, Result};
use crate::history::History;
use crate::store::FileTree;
use crate::text;
use crate::types::{CandidateId, HistoryAccess, IterationPlan, Outcome, ProposalSpec, Split};

/// A settled candidate never changes, so what is read of one is kept.
pub struct IterationPlanner<'a> {
    record: &'a RunRecord,
    budget: BudgetKeeper<'a>,
    tries: usize,
    scores: RefCell<BTreeMap<CandidateId, Vec<f64>>>,
    tunables: RefCell<BTreeMap<CandidateId, TunableCode>>,
}

impl<'a> IterationPlanner<'a> {
    pub fn new(record: &'a RunRecord, budget: BudgetKeeper<'a>, tries: usize) -> Self {
        Self { record, budget, tries, scores: RefCell::default(), tunables: RefCell::default() }
    }

    /// The plan, or why there is nothing left to try.
    pub fn plan(&self, iteration: usize) -> Result<Result<IterationPlan, String>> {
        if let Some(stalled) = self.stalled(iteration)? {
            return Ok(Err(stalled));
        }
        let (history, manifest) = (self.record.history(), &self.record.manifest);
        let options = &manifest.options;
        let wanted = IterationSize {
            proposals: options.candidates,
            polish: options.polish,
            tries: self.tries,
        };
        let IterationSize { proposals, polish, tries } =
            self.budget.room()?.fit(wanted).map_err(Error::Spent)?;
        let mut ids =
            (history.all().last().map_or(0, |last| last.candidate_id.0 + 1)..).map(CandidateId);
        let specs = match manifest.agents.kind.properties().tunes_knobs {
            true => self.tune(&history, ids.take(proposals))?,
            false => {
                let spec = |((aim, parent), candidate_id): ((ProposalAim, _), _)| ProposalSpec {
                    candidate_id,
                    parent,
                    aim: aim.wording(),
                    tries,
                    knobs: None,
                };
                let aims = self.aims(&history, iteration, proposals)?;
                let mut specs: Vec<_> = aims.into_iter().zip(ids.by_ref()).map(spec).collect();
                if polish > 0 {
                    specs.extend(self.tune(&history, ids.take(polish))?.unwrap_or_default());
                }
                Ok(specs)
            }
        };
        let parents = history.parents(&manifest.objectives).into_iter();
        let rivals = parents.filter(|parent| !options.no_cuts && parent.breaks.is_empty());
        let rivals = rivals.map(|rival| rival.candidate_id).collect();
        let plan = specs.map(|specs| IterationPlan {
            iteration,
            specs,
            rivals,
            adjudication: None,
            finished: false,
        });
        plan.iter().try_for_each(|plan| self.record.run.save_iteration(plan))?;
        Ok(plan)
    }

    fn aims(
        &self,
        history: &History,
        iteration: usize,
        count: usize,
    ) -> Result<Vec<(ProposalAim, CandidateId)>> {
        let (manifest, scores) = (&self.record.manifest, &mut *self.scores.borrow_mut());
        for verified in history.all().iter().filter(|candidate| candidate.is(Outcome::Verified)) {
            if let Entry::Vacant(entry) = scores.entry(verified.candidate_id) {
                let results = self.record.results(verified, Split::Search)?;
                entry.insert(results.tasks().iter().map(|task| task.score).collect());
            }
        }
        let known = AimInputs {
            parents: &match manifest.options.history {
                HistoryAccess::Nothing => Vec::new(),
                _ => history.parents(&manifest.objectives),
            },
            baseline: self.record.standings()?.baseline().unwrap_or(CandidateId::FIRST_SEED),
            scores,
            has_cost_objective: manifest.objectives.len() > 1,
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
                    family: code.without(FileTree::KNOBS).hash(),
                });
            }
        }
        Ok(choose_settings(history, tunables, &self.record.manifest.objectives, ids))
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
