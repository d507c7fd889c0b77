//! Runs the inputs that a reviewer thought might crash a candidate.

use crate::dataset::Task;
use crate::error::Result;
use crate::evaluate::EvalJob;
use crate::search::runner::CandidateRunner;
use crate::store::ResultsFolder;
use crate::types::{Candidate, ProbeCrash, Split, Stage, TaskResult};

/// A probe may be no input that the job could ever give, so a crash counts only if the parent
/// survives the same one.
pub async fn run(runner: CandidateRunner<'_>, candidate: &Candidate) -> Result<Vec<ProbeCrash>> {
    // A probe is an input alone, with no environment to work in.
    if runner.evaluator.domain.has_environments() {
        return Ok(Vec::new());
    }
    let failures = async |harness: &Candidate, tasks: &[Task], folder: &str| {
        if tasks.is_empty() {
            return Result::<_>::Ok(Vec::new());
        }
        let job = EvalJob {
            subject: candidate.candidate_id.to_string(),
            code: &runner.record.run.code(harness)?,
            stage: Stage::Gate1,
            split: Split::Train,
            tasks,
            folder: ResultsFolder::new(runner.record.run.candidate_path(candidate).join(folder)),
            scoring: None,
        };
        let results = runner.evaluator.evaluate(job).await?;
        Ok(results.tasks().iter().filter(|result| result.failure.is_some()).cloned().collect())
    };
    let inputs = candidate.review.iter().flat_map(|review| review.tests.clone());
    let mut probes: Vec<_> = (1..)
        .zip(inputs)
        .map(|(number, input)| Task::bare(format!("probe-{number}"), input))
        .collect();
    let failed = failures(candidate, &probes, "probes").await?;
    probes.retain(|probe| failed.iter().any(|result| result.id == probe.id));
    let excused = failures(&runner.record.parent_of(candidate)?, &probes, "probes/parent").await?;
    let crash = |result: TaskResult| ProbeCrash {
        parent_too: excused.iter().any(|other| other.id == result.id),
        error: result.failure.map(|failure| failure.message).unwrap_or_default(),
        input: result.input,
    };
    Ok(failed.into_iter().map(crash).collect())
}
