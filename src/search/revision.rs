//! Keeps the scores of an earlier release apart from those that this one would give otherwise.

use crate::domain::{Domain, Method};
use crate::error::{Error, Result};
use crate::history::History;
use crate::stats::interval::ROUNDING;
use crate::store::{Manifest, ResultsFolder, Run, SCORING_REVISION, Split, TaskResult, files};

pub(super) fn refuse_stale_scores(run: &Run, manifest: &Manifest, domain: &Domain) -> Result<()> {
    if manifest.scoring_revision == SCORING_REVISION {
        return Ok(());
    }
    for candidate in History::load(run)?.all() {
        for folder in Split::ALL.map(|split| run.results_folder(candidate, split)) {
            for task in folder.results()?.tasks() {
                if let Some(change) = change(task, &folder, &domain.evaluator.method)? {
                    return Err(Error::Input(format!(
                        "run `{0}` was scored by an earlier release, and {change}, so old and new scores \
                         would not be comparable. It can still be read and exported. To go on, start a new \
                         run from its frontier with `metaharness optimize --from {0}`",
                        run.name()
                    )));
                }
            }
        }
    }
    Ok(())
}

/// Why this task might now score otherwise, if it might.
fn change(
    task: &TaskResult,
    folder: &ResultsFolder,
    method: &Method,
) -> Result<Option<&'static str>> {
    let trace = files::read(&folder.trace_path(&task.id))?.unwrap_or_default();
    Ok(match method {
        _ if String::from_utf8_lossy(&trace).contains("<think>") => {
            Some("a model's thinking no longer reaches the answer")
        }
        _ if task.failure.is_some() => None,
        Method::Rule(rule) => {
            let differs =
                (rule.grade(&task.answer, &task.expected).score - task.score).abs() > ROUNDING;
            differs.then_some("its scorer now scores some of its answers otherwise")
        }
        Method::Tests => Some("the `tests` scorer has changed"),
        Method::Judge(_, check) => {
            let was_capped =
                task.feedback.as_ref().is_some_and(|it| it.ends_with("objective check."));
            let is_capped =
                check.as_ref().is_some_and(|it| it.grade(&task.answer, &task.expected).score < 1.0);
            let differs = task.figure("judge_unreadable") == Some(1.0) || was_capped != is_capped;
            differs.then_some("its judge now scores some of its answers otherwise")
        }
        _ => None,
    })
}
