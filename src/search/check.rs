//! What can be found wrong with a draft without asking a model's opinion.

use super::propose::Draft;
use super::{Search, frozen, leak};
use crate::error::Result;
use crate::evaluate::Job;
use crate::store::{Candidate, Code, Outcome, ResultsFolder, Split, Stage};

/// Why a candidate goes no further as it is.
pub struct Refusal {
    pub outcome: Outcome,
    pub reason: String,
    /// Sending it back would not help.
    pub is_final: bool,
    /// Its files must stay out of the history.
    pub holds_answers: bool,
}

impl Refusal {
    pub fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self { outcome, reason: reason.into(), is_final: false, holds_answers: false }
    }

    pub fn for_good(self) -> Self {
        Self { is_final: true, ..self }
    }

    pub fn duplicate(of: &Candidate) -> Self {
        Self::new(Outcome::Duplicate, format!("it has the same files as {}", of.candidate_id))
            .for_good()
    }
}

impl Search {
    pub(super) async fn check(
        &self,
        candidate: &Candidate,
        draft: &Draft,
        parent: &Code,
    ) -> Result<Option<Refusal>> {
        let holds_answers = match &draft.code {
            Ok(code) => leak::find(code, &self.bench.domain, &self.seed_code()?),
            Err(_) => None,
        };
        let refusal = self.find_fault(candidate, draft, parent, holds_answers.as_deref()).await?;
        Ok(refusal.map(|it| Refusal { holds_answers: holds_answers.is_some(), ..it }))
    }

    async fn find_fault(
        &self,
        candidate: &Candidate,
        draft: &Draft,
        parent: &Code,
        leak: Option<&str>,
    ) -> Result<Option<Refusal>> {
        let invalid = |reason: String| Refusal::new(Outcome::Invalid, reason);
        let hash = draft.hash();
        if let Some(returned) = candidate.returns.iter().find(|returned| returned.hash == hash) {
            return Ok(Some(Refusal::new(returned.outcome, &returned.reason).for_good()));
        }
        if let Some(failure) = &draft.failure {
            return Ok(Some(invalid(failure.clone()).for_good()));
        }
        let code = match &draft.code {
            Ok(code) => code,
            Err(problem) => return Ok(Some(invalid(problem.clone()))),
        };
        let history = self.history()?;
        let mut earlier = history.all().iter().filter(|it| it.iteration < candidate.iteration);
        if let Some(twin) = earlier.find(|it| it.hash.as_ref() == Some(&hash)) {
            return Ok(Some(Refusal::duplicate(twin)));
        }
        let frozen = &self.bench.domain.config.frozen;
        if let Some(breach) = frozen::breach(code, parent, &self.seed_code()?, frozen) {
            return Ok(Some(invalid(breach)));
        }
        if let Some(reason) = leak {
            return Ok(Some(Refusal::new(Outcome::Blocked, reason)));
        }
        Ok(self.try_out(candidate, code).await?.map(invalid))
    }

    /// Loads the harness and runs it on one train example. `None` if that works.
    async fn try_out(&self, candidate: &Candidate, code: &Code) -> Result<Option<String>> {
        if let Err(problem) = code.command() {
            return Ok(Some(format!("it {problem}")));
        }
        let name = format!("{}-{}", candidate.candidate_id, code.hash());
        let folder = ResultsFolder::new(self.run.work_path().join("checks").join(name));
        let train = self.bench.domain.tasks.of(Split::Train);
        let job = Job {
            subject: candidate.candidate_id.to_string(),
            code,
            stage: Stage::Check,
            split: Split::Train,
            tasks: &train[..train.len().min(1)],
            folder: folder.clone(),
            scoring: None,
        };
        let results = self.bench.evaluate(job).await?;
        if let Some(failure) = folder.setup()?.failure {
            return Ok(Some(format!("it does not load:\n{failure}")));
        }
        let failure = results.tasks().iter().find_map(|task| task.failure.as_ref());
        Ok(failure.map(|failure| format!("it fails on the first train example:\n{failure}")))
    }

    pub(super) fn seed_code(&self) -> Result<Vec<Code>> {
        self.history()?.seeds().map(|seed| self.code(seed)).collect()
    }
}
