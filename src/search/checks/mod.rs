//! What can be found wrong with a candidate without asking a model's opinion.
//!
//! [`check`] looks at a draft before review: for a duplicate, a change to what is `frozen` or not
//! `editable`, `leakage` of the tasks or their `solutions` into its files, and whether it runs at all. `memorization` and `probes` need its
//! results, so gate 1 runs those.

mod editable;
pub mod frozen;
mod leakage;
pub mod memorization;
pub mod probes;
mod rejection;
mod solutions;

pub use self::rejection::Rejection;
use super::draft::Draft;
use super::runner::CandidateRunner;
use crate::error::Result;
use crate::evaluate::{EvalJob, Evaluator};
use crate::history::History;
use crate::store::{FileTree, ResultsFolder};
use crate::types::{Candidate, Outcome, Split, Stage};

pub async fn check(
    runner: CandidateRunner<'_>,
    candidate: &Candidate,
    draft: &Draft,
    parent: &FileTree,
) -> Result<Option<Rejection>> {
    let seeds = runner.record.seed_code()?;
    let leak = draft.code.as_ref().map_or(Ok(None), |code| leak_in(runner, code, &seeds))?;
    let holds_answers = leak.is_some();
    let rejection = match inspect(&runner.record.history(), candidate, draft) {
        Err(rejection) => Some(rejection),
        Ok(code) if let Some(breach) = breach(runner.evaluator, code, parent, &seeds) => {
            Some(invalid(breach))
        }
        Ok(_) if let Some(reason) = leak => Some(Rejection::new(Outcome::Blocked, reason)),
        Ok(code) => try_out(runner, candidate, code).await?.map(invalid),
    };
    Ok(rejection.map(|rejection| Rejection { holds_answers, ..rejection }))
}

fn leak_in(
    CandidateRunner { record, evaluator }: CandidateRunner<'_>,
    code: &FileTree,
    seeds: &[FileTree],
) -> Result<Option<String>> {
    let table = leakage::find(code, &evaluator.domain, seeds);
    if table.is_some() || !evaluator.domain.has_environments() {
        return Ok(table);
    }
    let mut solved = Vec::new();
    for earlier in record.history().all() {
        let folder = record.run.results_folder(earlier, Split::Search);
        let results = folder.results()?;
        let passed = results.tasks().iter().filter(|task| task.score >= 1.0);
        solved.extend(passed.map(|task| folder.trace_path(&task.id)));
    }
    leakage::find_solution(code, &evaluator.domain, seeds, &solved)
}

/// Why these files may not be run at all, if that is so.
pub fn breach(
    evaluator: &Evaluator,
    code: &FileTree,
    parent: &FileTree,
    seeds: &[FileTree],
) -> Option<String> {
    let domain = &evaluator.domain;
    let of_app =
        domain.config.app.as_ref().and_then(|app| editable::breach(code, parent, app, evaluator));
    of_app
        .or_else(|| frozen::breach(code, parent, seeds, &domain.config.frozen))
        .or_else(|| Some(format!("it {}", domain.why_unrunnable(code)?)))
}

fn invalid(reason: impl Into<String>) -> Rejection {
    Rejection::new(Outcome::Invalid, reason)
}

/// The draft's files, if it has any that are new.
fn inspect<'a>(
    history: &History,
    candidate: &Candidate,
    draft: &'a Draft,
) -> Result<&'a FileTree, Rejection> {
    let hash = draft.hash();
    if let Some(returned) = candidate.returns.iter().find(|returned| returned.hash == hash) {
        return Err(Rejection::new(returned.outcome, &returned.reason).for_good());
    }
    if let Some(failure) = &draft.failure {
        return Err(invalid(failure).for_good());
    }
    let code = draft.code.as_ref().map_err(invalid)?;
    let mut earlier = history.all().iter().filter(|other| other.iteration < candidate.iteration);
    earlier
        .find(|other| other.hash.as_ref() == Some(&hash))
        .map_or(Ok(code), |twin| Err(Rejection::duplicate(twin)))
}

/// Loads the harness and runs it on one train example. `None` if that works.
async fn try_out(
    runner: CandidateRunner<'_>,
    candidate: &Candidate,
    code: &FileTree,
) -> Result<Option<String>> {
    let name = format!("{}-{}", candidate.candidate_id, code.hash());
    let folder = ResultsFolder::new(runner.record.run.work_path().join("checks").join(name));
    let train = runner.evaluator.domain.tasks.of(Split::Train);
    let job = EvalJob {
        subject: candidate.candidate_id.to_string(),
        code,
        stage: Stage::Check,
        split: Split::Train,
        tasks: &train[..train.len().min(1)],
        folder: folder.clone(),
        scoring: None,
    };
    let results = runner.evaluator.evaluate(job).await?;
    if let Some(failure) = folder.setup()?.failure {
        return Ok(Some(format!("it does not load:\n{failure}")));
    }
    let failure = results.tasks().iter().find_map(|task| task.failure.as_ref());
    Ok(failure.map(|failure| format!("it fails on the first train example:\n{failure}")))
}
