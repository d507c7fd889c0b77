//! Catches memorised search answers by what a harness does, however it stores them.
//!
//! Being right without the model is no fault: retrieval and rules do that. Being
//! so on the search tasks, and not on unseen train examples, is.

use crate::error::Result;
use crate::evaluate::EvalJob;
use crate::search::runner::CandidateRunner;
use crate::stats::confirm::share_is_higher;
use crate::store::ResultsFolder;
use crate::types::{Candidate, Split, Stage, TaskResults};

/// The most task runs that a suspicion may cost.
const CONTROLS: usize = 20;

/// Why the candidate is blocked, if it is. `results` are those of gate 1.
pub async fn find(
    runner: CandidateRunner<'_>,
    candidate: &Candidate,
    results: &TaskResults,
) -> Result<Option<String>> {
    let CandidateRunner { record, evaluator } = runner;
    let parent = record.results(&record.parent_of(candidate)?, Split::Search)?;
    let mut controls = evaluator.domain.tasks.shuffled(Split::Train);
    // The other half is left to learn from.
    controls.truncate(CONTROLS.min(controls.len() / 2));
    let on_search = unaided(results);
    if !share_is_higher(on_search, unaided(&parent))
        || !share_is_higher(on_search, (0, controls.len()))
    {
        return Ok(None);
    }
    let job = EvalJob {
        subject: candidate.candidate_id.to_string(),
        code: &record.run.code(candidate)?,
        stage: Stage::Check,
        split: Split::Train,
        tasks: &controls,
        folder: ResultsFolder::new(record.run.candidate_path(candidate).join("controls")),
        scoring: Some(runner.seed_evidence(Split::Train)?),
    };
    let on_unseen = unaided(&evaluator.evaluate(job).await?);
    Ok(share_is_higher(on_search, on_unseen).then(|| {
            format!(
                "it seems to have memorised the search tasks: it is right without the model on {} of those {}, \
                 but on {} of {} train examples that it was not shown",
                on_search.0, on_search.1, on_unseen.0, on_unseen.1
            )
        }))
}

/// On how many tasks it was right with an answer that no reply held, and of how many.
fn unaided(results: &TaskResults) -> (usize, usize) {
    let tasks = results.tasks();
    (tasks.iter().filter(|task| task.unaided && task.score >= 1.0).count(), tasks.len())
}
