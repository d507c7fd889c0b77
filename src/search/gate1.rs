//! Gate 1: scores each candidate that review has cleared on the search tasks or, in a race, on a few of them.

use futures::{StreamExt, stream};

use super::budget::BudgetKeeper;
use super::checks::{memorization, probes};
use super::operator::Operator;
use super::race::RaceGates;
use super::runner::CandidateRunner;
use super::strategy::{CutDecision, EarlyStop};
use crate::error::{Result, gather};
use crate::history::HeadToHead;
use crate::store::{FileTree, ResultsFolder};
use crate::types::{
    Candidate, CandidateId, CandidateState, IterationPlan, Metrics, Outcome, ParentComparison,
    ProbeCrash, RacePlan, Split, Stage, TaskResults,
};

#[derive(Clone, Copy)]
pub struct Gate1<'a> {
    pub runner: CandidateRunner<'a>,
    pub budget: BudgetKeeper<'a>,
    pub operator: &'a Operator,
}

impl Gate1<'_> {
    pub async fn score_cleared(self) -> Result<()> {
        let record = self.runner.record;
        self.apply_overrides()?;
        let (history, mut waiting) = (record.history(), Vec::new());
        for candidate in
            history.all().iter().filter(|candidate| candidate.state == CandidateState::Cleared)
        {
            if !record.manifest.options.approve || self.operator.approves(candidate).await? {
                waiting.push(candidate.clone());
            } else {
                record.settle(
                    candidate.clone(),
                    Outcome::Blocked,
                    Some("the operator rejected it".to_owned()),
                )?;
            }
        }
        self.budget.hold_back()?;
        for candidate in &waiting {
            if let Some(plan) = record.race_plan(candidate)? {
                record.save(self.race().screen(record.parent_of(candidate)?, &plan).await?)?;
            }
        }
        // Short of money, one candidate scored in full beats two scored by half.
        let width = if !record.is_race() && self.budget.room()?.is_short(waiting.len()) {
            1
        } else {
            waiting.len().max(1)
        };
        let scoring = stream::iter(waiting).map(|candidate| self.score(candidate));
        gather(scoring.buffer_unordered(width).collect().await)?;
        record.publish()
    }

    /// Begins while siblings are still being written or reviewed. The results stay out of the
    /// history until [`score_cleared`](Self::score_cleared), so no agent's view depends on the
    /// timing. Under a cap that is near, order would matter, and nothing is run ahead.
    pub async fn score_ahead(self, id: CandidateId, plan: &IterationPlan) -> Result<()> {
        let record = self.runner.record;
        let (history, options) = (record.history(), &record.manifest.options);
        let is_busy = |sibling: &Candidate| {
            sibling.iteration == plan.iteration
                && matches!(
                    sibling.state,
                    CandidateState::Drafting | CandidateState::AwaitingReview
                )
        };
        let is_capped = plan.race.is_some()
            || options.max_task_runs.is_some()
            || self.budget.room()?.is_short(plan.specs.len());
        let candidate = history.get(id)?;
        let is_ready = candidate.state == CandidateState::Cleared && !options.approve;
        if !is_ready || is_capped || !history.all().iter().any(is_busy) {
            return Ok(());
        }
        let code = record.run.code(candidate)?;
        let folder = self.ahead_folder(candidate, &code);
        folder.adopt(&record.try_folder(candidate, &code, Split::Search))?;
        self.run_tasks(candidate, &folder).await.map(drop)
    }

    /// Clears each blocked candidate that the operator has named.
    fn apply_overrides(self) -> Result<()> {
        let (record, overridden) = (self.runner.record, self.operator.overridden()?);
        let is_named = |candidate: &&Candidate| overridden.contains(&candidate.candidate_id);
        for blocked in record
            .history()
            .all()
            .iter()
            .filter(is_named)
            .filter(|named| named.is_blocked_by_review())
        {
            let mut cleared =
                Candidate { state: CandidateState::Cleared, reason: None, ..blocked.clone() };
            cleared.review.iter_mut().for_each(|review| review.overridden = true);
            record.save(cleared)?;
        }
        Ok(())
    }

    async fn score(self, candidate: Candidate) -> Result<()> {
        let record = self.runner.record;
        let (code, folder) =
            (record.run.code(&candidate)?, record.run.results_folder(&candidate, Split::Search));
        folder.adopt(&self.ahead_folder(&candidate, &code))?;
        folder.adopt(&record.try_folder(&candidate, &code, Split::Search))?;
        let (mut candidate, cut) = match record.race_plan(&candidate)? {
            Some(plan) => self.screen(candidate, &plan).await?,
            None => self.score_in_full(candidate, &folder).await?,
        };
        let results = folder.results()?;
        candidate.versus_parent =
            compare(&results, &record.results(&record.parent_of(&candidate)?, Split::Search)?);
        if let Some(metrics) = results.metrics().filter(Metrics::mostly_failed) {
            let reason = format!("it failed on {} of {} tasks", metrics.failures, metrics.tasks);
            return record.settle(candidate, Outcome::Failed, Some(reason));
        }
        if cut.is_some() {
            return record.settle(candidate, Outcome::Cut, cut);
        }
        if let Some(reason) = memorization::find(self.runner, &candidate, &results).await? {
            return record.settle(candidate, Outcome::Blocked, Some(reason));
        }
        let crashes = probes::run(self.runner, &candidate).await?;
        let reason = crashes.iter().find(|crash| !crash.parent_too).map(
            |ProbeCrash { input, error, .. }| {
                format!(
                    "it fails on the reviewer's probe {input}, and its parent does not: {error}"
                )
            },
        );
        candidate.review.iter_mut().for_each(|review| review.crashes.clone_from(&crashes));
        record.settle(
            candidate,
            if reason.is_some() { Outcome::Failed } else { Outcome::Scored },
            reason,
        )
    }

    /// The candidate with its figures, and why it is cut, if it is.
    async fn screen(
        self,
        candidate: Candidate,
        plan: &RacePlan,
    ) -> Result<(Candidate, Option<String>)> {
        let record = self.runner.record;
        record.meter.events.stage(candidate.candidate_id, Stage::Gate1);
        let candidate = self.race().screen(candidate, plan).await?;
        self.runner.announce(&candidate, Stage::Gate1, &record.results(&candidate, Split::Search)?);
        let cut = self.race().judge_screen(&candidate, plan)?;
        Ok((candidate, cut))
    }

    async fn score_in_full(
        self,
        candidate: Candidate,
        folder: &ResultsFolder,
    ) -> Result<(Candidate, Option<String>)> {
        let (results, decision) = self.run_tasks(&candidate, folder).await?;
        let candidate = self.runner.record.with_results(candidate, &results)?;
        let cut = match (decision, &candidate.search) {
            (CutDecision::Cut { after, by }, None) => Some(format!(
                "after {after} tasks it very probably could not beat {by} on any objective"
            )),
            _ => None,
        };
        Ok((candidate, cut))
    }

    fn race(&self) -> RaceGates<'_> {
        RaceGates { runner: self.runner, budget: self.budget }
    }

    /// Runs the search tasks until they are done, or the candidate is cut.
    async fn run_tasks(
        self,
        candidate: &Candidate,
        folder: &ResultsFolder,
    ) -> Result<(TaskResults, CutDecision)> {
        let CandidateRunner { record, evaluator } = self.runner;
        let rival = |id| Ok((id, record.results(&record.candidate(id)?, Split::Search)?));
        let rivals =
            record.run.iteration(candidate.iteration)?.into_iter().flat_map(|plan| plan.rivals);
        let rule = EarlyStop {
            order: evaluator
                .domain
                .tasks
                .shuffled(Split::Search)
                .into_iter()
                .map(|task| task.id)
                .collect(),
            rivals: rivals.map(rival).collect::<Result<_>>()?,
            objectives: &record.manifest.objectives,
        };
        let quota = || Ok(rule.decide(&folder.results()?).tasks());
        let results = self.runner.score_some(candidate, Stage::Gate1, folder, &quota).await?;
        let decision = rule.decide(&results);
        Ok((results, decision))
    }

    fn ahead_folder(self, candidate: &Candidate, code: &FileTree) -> ResultsFolder {
        let name = format!("{}-{}", candidate.candidate_id, code.hash());
        ResultsFolder::new(self.runner.record.run.work_path().join("ahead").join(name))
    }
}

fn compare(ours: &TaskResults, parent: &TaskResults) -> Option<ParentComparison> {
    let (paired, lead) =
        (HeadToHead::of(ours, parent), |name| ours.paired_diff(parent, |task| task.figure(name)));
    Some(ParentComparison {
        tasks: ours.pairs(parent).count(),
        wins: paired.wins.len(),
        losses: paired.losses.len(),
        score: lead("score")?.mean,
        tokens: lead("tokens")?.mean,
    })
}
