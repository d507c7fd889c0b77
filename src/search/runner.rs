//! Scores a run's candidates, and keeps their results in the run.

use super::record::RunRecord;
use crate::dataset::Task;
use crate::error::Result;
use crate::evaluate::{EvalJob, Evaluator, TaskQuota};
use crate::scoring::ScorerControls;
use crate::store::ResultsFolder;
use crate::types::{Candidate, Event, Outcome, Split, Stage, TaskResults};

#[derive(Clone, Copy)]
pub struct CandidateRunner<'a> {
    pub record: &'a RunRecord,
    pub evaluator: &'a Evaluator,
}

impl CandidateRunner<'_> {
    /// On all the tasks of gate 1, gate 2 or the test. Those that are done are not run again.
    pub async fn score(self, candidate: &Candidate, stage: Stage) -> Result<TaskResults> {
        let folder =
            self.record.run.results_folder(candidate, stage.split().unwrap_or(Split::Search));
        self.score_some(candidate, stage, &folder, &|| Ok(usize::MAX)).await
    }

    pub async fn score_some(
        self,
        candidate: &Candidate,
        stage: Stage,
        folder: &ResultsFolder,
        quota: TaskQuota<'_>,
    ) -> Result<TaskResults> {
        let tasks = &self.evaluator.domain.tasks.shuffled(stage.split().unwrap_or(Split::Search));
        let is_news = folder.results()?.tasks().len() < tasks.len();
        if is_news {
            self.record.meter.events.stage(candidate.candidate_id, stage);
        }
        let results = self.run(candidate, stage, tasks, folder, quota).await?;
        if is_news {
            self.announce(candidate, stage, &results);
        }
        Ok(results)
    }

    /// On as many of these tasks as `quota` wants. It returns all the candidate's results on their split.
    pub async fn score_on(
        self,
        candidate: &Candidate,
        stage: Stage,
        tasks: &[Task],
        quota: TaskQuota<'_>,
    ) -> Result<TaskResults> {
        let folder =
            self.record.run.results_folder(candidate, stage.split().unwrap_or(Split::Search));
        self.run(candidate, stage, tasks, &folder, quota).await
    }

    pub fn announce(self, candidate: &Candidate, stage: Stage, results: &TaskResults) {
        if let Some(metrics) = results.metrics() {
            self.record.emit(Event::Evaluated {
                subject: candidate.candidate_id.to_string(),
                stage,
                metrics,
            });
        }
    }

    async fn run(
        self,
        candidate: &Candidate,
        stage: Stage,
        tasks: &[Task],
        folder: &ResultsFolder,
        quota: TaskQuota<'_>,
    ) -> Result<TaskResults> {
        let (subject, split) =
            (candidate.candidate_id.to_string(), stage.split().unwrap_or(Split::Search));
        let job = EvalJob {
            subject,
            code: &self.record.run.code(candidate)?,
            stage,
            split,
            tasks,
            folder: folder.clone(),
            scoring: Some(self.seed_evidence(split)?),
        };
        self.evaluator.evaluate_paced(job, quota).await
    }

    /// For scoring on `split`.
    pub fn seed_evidence(self, split: Split) -> Result<ScorerControls> {
        let (history, domain) = (self.record.history(), &self.evaluator.domain);
        let on = |split| -> Result<Vec<_>> {
            history.seeds().map(|seed| self.record.results(seed, split)).collect()
        };
        let evidence = ScorerControls::from_seeds(&domain.config.evaluator, &on(Split::Search)?);
        if !domain.scorer.properties().uses_seed_answers {
            return Ok(evidence);
        }
        let mut known = on(split)?;
        if self.record.is_race() {
            // The seeds have run few of the tasks, and the leader runs each before its rivals do.
            known.push(self.record.results(&self.record.leader()?, split)?);
        }
        Ok(evidence.knowing(&known))
    }

    /// Runs again the tasks whose scores a damaged file has lost.
    pub async fn restore_scores(self) -> Result<()> {
        for candidate in self.record.history().all() {
            // A race runs whatever it finds missing, when it needs that.
            if self.record.stored_rating(candidate.candidate_id)?.is_some()
                || self.record.race_plan(candidate)?.is_some()
            {
                continue;
            }
            let was_validated =
                candidate.is(Outcome::Verified) || candidate.is(Outcome::Unconfirmed);
            let stages = [
                (
                    Stage::Gate1,
                    Split::Search,
                    candidate
                        .search
                        .as_ref()
                        .is_some_and(|it| it.tasks == self.record.manifest.size(Split::Search)),
                ),
                (Stage::Gate2, Split::Validation, was_validated),
            ];
            for (stage, split, _) in stages.into_iter().filter(|&(.., was_scored)| was_scored) {
                if self.record.results(candidate, split)?.tasks().len()
                    < self.record.manifest.size(split)
                {
                    self.score(candidate, stage).await?;
                }
            }
        }
        Ok(())
    }
}
