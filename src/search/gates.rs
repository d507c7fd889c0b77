//! Gate 1 scores a candidate on the search tasks. Gate 2 sees whether that
//! holds on the validation tasks, and tells the history only yes or no.

use futures::{StreamExt, stream};

use super::Search;
use super::cut::Verdict;
use crate::domain::{Method, Task};
use crate::error::{Result, gather};
use crate::evaluate::{Bench, Job, Pace, Scoring};
use crate::history::History;
use crate::stats::confirm;
use crate::store::{
    Candidate, CandidateId, Code, Constraint, Crash, Event, Iteration, Outcome, Results,
    ResultsFolder, Run, Split, Stage, TaskResult,
};

impl Search {
    /// For every candidate that review or the operator has cleared.
    pub(super) async fn gate1(&self) -> Result<()> {
        self.apply_overrides()?;
        let mut waiting = Vec::new();
        for candidate in
            self.history()?.all().iter().filter(|it| it.outcome.is_none() && it.is_cleared())
        {
            if !self.manifest.settings.approve || self.operator.approves(candidate).await? {
                waiting.push(candidate.clone());
            } else {
                let reason = "the operator rejected it".to_owned();
                self.settle(candidate.clone(), Outcome::Blocked, Some(reason))?;
            }
        }
        // Short of money, one candidate scored in full beats two scored by half.
        let width = if self.is_short(waiting.len())? { 1 } else { waiting.len().max(1) };
        let scoring = stream::iter(waiting).map(|candidate| self.score(candidate));
        gather(scoring.buffer_unordered(width).collect().await)?;
        self.publish()
    }

    /// Begins gate 1 while siblings are still being written or reviewed. The results stay out
    /// of the history until [`gate1`](Self::gate1), so no agent's view depends on the timing.
    /// Under a cap that is near, order would matter, and nothing is run ahead.
    pub(super) async fn score_ahead(&self, id: CandidateId, plan: &Iteration) -> Result<()> {
        let (history, settings) = (self.history()?, &self.manifest.settings);
        let is_busy = |it: &Candidate| {
            it.iteration == plan.iteration && it.outcome.is_none() && !it.is_cleared()
        };
        let (it, is_capped) = (
            history.get(id)?,
            settings.max_task_runs.is_some() || self.is_short(plan.slots.len())?,
        );
        if it.outcome.is_some()
            || !it.is_cleared()
            || settings.approve
            || is_capped
            || !history.all().iter().any(is_busy)
        {
            return Ok(());
        }
        let (code, cutter) = (self.code(it)?, self.cutter(it)?);
        let folder = self.ahead_folder(it, &code);
        folder.adopt(&self.try_folder(it, &code, Split::Search))?;
        let pace = || Ok(cutter.judge(&folder.results()?).tasks());
        evaluate_paced(&self.bench, &self.run, it, Stage::Gate1, &folder, &pace).await.map(drop)
    }

    fn ahead_folder(&self, it: &Candidate, code: &Code) -> ResultsFolder {
        let name = format!("{}-{}", it.candidate_id, code.hash());
        ResultsFolder::new(self.run.work_path().join("ahead").join(name))
    }

    async fn score(&self, candidate: Candidate) -> Result<()> {
        let (cutter, folder) =
            (self.cutter(&candidate)?, self.run.results_folder(&candidate, Split::Search));
        let code = self.code(&candidate)?;
        folder.adopt(&self.ahead_folder(&candidate, &code))?;
        folder.adopt(&self.try_folder(&candidate, &code, Split::Search))?;
        let pace = || Ok(cutter.judge(&folder.results()?).tasks());
        let results =
            evaluate_paced(&self.bench, &self.run, &candidate, Stage::Gate1, &folder, &pace)
                .await?;
        let mut candidate = self.with_figures(candidate, &results)?;
        if let Some(figures) = results.figures().filter(|figures| figures.mostly_failed()) {
            let reason = format!("it failed on {} of {} tasks", figures.failures, figures.tasks);
            return self.settle(candidate, Outcome::Failed, Some(reason));
        }
        if let (Verdict::Cut { after, by }, None) = (cutter.judge(&results), &candidate.search) {
            let reason = format!(
                "after {after} tasks it very probably could not beat {by} on any objective"
            );
            return self.settle(candidate, Outcome::Cut, Some(reason));
        }
        if let Some(reason) = self.recites(&candidate, &results).await? {
            return self.settle(candidate, Outcome::Blocked, Some(reason));
        }
        let crashes = self.probe(&candidate).await?;
        let new = crashes.iter().find(|crash| !crash.parent_too);
        let reason = new.map(|Crash { input, error, .. }| {
            format!("it fails on the reviewer's probe {input}, and its parent does not: {error}")
        });
        candidate.review.iter_mut().for_each(|review| review.crashes.clone_from(&crashes));
        self.settle(
            candidate,
            if reason.is_some() { Outcome::Failed } else { Outcome::Scored },
            reason,
        )
    }

    /// The candidate with its search figures filled in.
    pub(super) fn with_figures(
        &self,
        mut candidate: Candidate,
        results: &Results,
    ) -> Result<Candidate> {
        match results.tasks().len() == self.manifest.size(Split::Search) {
            true => candidate.search = results.figures(),
            false => candidate.partial = results.figures(),
        }
        candidate.score = candidate.search.as_ref().map(|figures| figures.score);
        let is_broken =
            |it: &&Constraint| candidate.search.as_ref().is_some_and(|figures| !it.is_met(figures));
        candidate.breaks = self.manifest.constraints.iter().filter(is_broken).cloned().collect();
        candidate.knobs = self.run.results_folder(&candidate, Split::Search).setup()?.knobs;
        Ok(candidate)
    }

    /// A probe may be no input that the job could ever give, so a crash counts
    /// only if the parent survives the same one.
    async fn probe(&self, candidate: &Candidate) -> Result<Vec<Crash>> {
        // A probe is an input alone, with no environment to work in.
        if self.bench.domain.has_environments() {
            return Ok(Vec::new());
        }
        let inputs = candidate.review.iter().flat_map(|review| &review.tests);
        let task = |(number, input): (usize, &_)| {
            Task::bare(format!("probe-{number}"), Clone::clone(input))
        };
        let mut probes: Vec<_> = (1..).zip(inputs).map(task).collect();
        let failed = self.failures_on(&probes, candidate, candidate, "probes").await?;
        probes.retain(|probe| failed.iter().any(|result| result.id == probe.id));
        let history = self.history()?;
        let parent = history.get(candidate.parent.unwrap_or(CandidateId::FIRST_SEED))?;
        let excused = self.failures_on(&probes, parent, candidate, "probes/parent").await?;
        let crash = |result: TaskResult| Crash {
            parent_too: excused.iter().any(|other| other.id == result.id),
            error: result.failure.map(|failure| failure.message).unwrap_or_default(),
            input: result.input,
        };
        Ok(failed.into_iter().map(crash).collect())
    }

    /// Runs `harness` unscored, keeping the traces in a folder of `owner`'s.
    async fn failures_on(
        &self,
        tasks: &[Task],
        harness: &Candidate,
        owner: &Candidate,
        folder: &str,
    ) -> Result<Vec<TaskResult>> {
        if tasks.is_empty() {
            return Ok(Vec::new());
        }
        let job = Job {
            subject: owner.candidate_id.to_string(),
            code: &self.code(harness)?,
            stage: Stage::Gate1,
            split: Split::Train,
            tasks,
            folder: ResultsFolder::new(self.run.candidate_path(owner).join(folder)),
            scoring: None,
        };
        let results = self.bench.evaluate(job).await?;
        Ok(results.tasks().iter().filter(|result| result.failure.is_some()).cloned().collect())
    }

    /// Runs again the tasks whose scores a damaged file has lost.
    pub(super) async fn restore_scores(&self) -> Result<()> {
        for candidate in self.history()?.all() {
            let was_validated =
                candidate.is(Outcome::Verified) || candidate.is(Outcome::Unconfirmed);
            let stages = [
                (Stage::Gate1, Split::Search, candidate.search.is_some()),
                (Stage::Gate2, Split::Validation, was_validated),
            ];
            for (stage, split, was_scored) in stages {
                if was_scored
                    && self.results(candidate, split)?.tasks().len() < self.manifest.size(split)
                {
                    self.evaluate(candidate, stage).await?;
                }
            }
        }
        Ok(())
    }

    /// Does nothing unless the candidate is `scored`.
    pub(super) async fn gate2(&self, id: CandidateId) -> Result<()> {
        let history = self.history()?;
        let candidate = history.get(id)?;
        if !candidate.is(Outcome::Scored) || !self.make_room_for_gate2(candidate)? {
            return Ok(());
        }
        let validation = self.evaluate(candidate, Stage::Gate2).await?;
        let doubt = match candidate.is_seed() {
            true => None,
            false => self.doubt(candidate, &validation, history.get(CandidateId::FIRST_SEED)?)?,
        };
        let outcome = if doubt.is_some() { Outcome::Unconfirmed } else { Outcome::Verified };
        self.settle(candidate.clone(), outcome, doubt.map(str::to_owned))
    }

    fn doubt(&self, it: &Candidate, held: &Results, seed: &Candidate) -> Result<Option<&str>> {
        let score = |task: &TaskResult| Some(task.score);
        let failed = |task: &TaskResult| Some(f64::from(u8::from(task.failure.is_some())));
        let seed_held = self.results(seed, Split::Validation)?;
        let before =
            self.results(it, Split::Search)?.lead_over(&self.results(seed, Split::Search)?, score);
        let leads = before.zip(held.lead_over(&seed_held, score));
        Ok(if leads.is_some_and(|(before, after)| confirm::lead_fell(before, after)) {
            Some("its lead over the first seed fell on validation by more than noise explains")
        } else if held.lead_over(&seed_held, failed).is_some_and(confirm::clearly_more) {
            Some("it failed on clearly more validation tasks than the first seed")
        } else {
            None
        })
    }

    pub(super) async fn evaluate(&self, candidate: &Candidate, stage: Stage) -> Result<Results> {
        evaluate(&self.bench, &self.run, candidate, stage).await
    }
}

/// Scores a run's candidate on the tasks of gate 1, gate 2 or the test.
pub async fn evaluate(bench: &Bench, run: &Run, it: &Candidate, stage: Stage) -> Result<Results> {
    let folder = run.results_folder(it, stage.split().unwrap_or(Split::Search));
    evaluate_paced(bench, run, it, stage, &folder, &|| Ok(usize::MAX)).await
}

pub fn scoring(bench: &Bench, run: &Run, split: Split) -> Result<Scoring> {
    let history = History::load(run)?;
    let on = |split| -> Result<Vec<_>> {
        history.seeds().map(|seed| run.results_folder(seed, split).results()).collect()
    };
    let scoring = Scoring::from_seeds(&bench.domain, &on(Split::Search)?);
    match bench.domain.evaluator.method {
        Method::Command(_) | Method::Imported(_) => Ok(scoring.knowing(&on(split)?)),
        _ => Ok(scoring),
    }
}

async fn evaluate_paced(
    bench: &Bench,
    run: &Run,
    it: &Candidate,
    stage: Stage,
    folder: &ResultsFolder,
    pace: Pace<'_>,
) -> Result<Results> {
    let split = stage.split().unwrap_or(Split::Search);
    let (subject, folder) = (it.candidate_id.to_string(), folder.clone());
    let tasks = &bench.domain.tasks.shuffled(split);
    let is_news = folder.results()?.tasks().len() < tasks.len();
    if is_news {
        bench.meter.events.stage(&subject, stage);
    }
    let job = Job {
        subject: subject.clone(),
        code: &run.code(it)?,
        stage,
        split,
        tasks,
        folder,
        scoring: Some(scoring(bench, run, split)?),
    };
    let results = bench.evaluate_paced(job, pace).await?;
    if let Some(figures) = results.figures().filter(|_| is_news) {
        bench.meter.events.emit(Event::Evaluated { subject, stage, figures });
    }
    Ok(results)
}
