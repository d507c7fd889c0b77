//! A reduced copy of the history, for the ablations `--history` and `--independent`.

use std::path::PathBuf;

use serde_json::json;

use crate::error::Result;
use crate::history::HistoryQuery;
use crate::search::runner::CandidateRunner;
use crate::store::files::{self, Durability};
use crate::store::{FileTree, StoredCode};
use crate::types::HistoryAccess;

/// The folder that this iteration's proposers see as `history/`.
pub fn visible_history(
    CandidateRunner { record, evaluator }: CandidateRunner<'_>,
) -> Result<PathBuf> {
    let (access, full) = (record.manifest.options.history, record.run.history_path());
    let folder = record.run.work_path().join("view");
    if access == HistoryAccess::Full || folder.exists() {
        return Ok(if access == HistoryAccess::Full { full } else { folder });
    }
    let mut view = evaluator.domain.resources.clone().within("resources");
    view.insert("train.jsonl", files::read(&full.join("train.jsonl"))?.unwrap_or_default());
    let app = record.run.app(&record.manifest)?.unwrap_or_default();
    view.extend(app.clone().within(StoredCode::APP));
    let (history, mut index) = (record.history(), String::new());
    let shown = history
        .all()
        .iter()
        .filter(|candidate| candidate.is_seed() || access != HistoryAccess::Nothing);
    for candidate in shown
        .filter(|candidate| candidate.is_settled() && record.run.harness_path(candidate).exists())
    {
        let path = candidate.folder();
        let mut own = FileTree::default();
        own.extend(record.run.code(candidate)?.changed_from(&app).within("harness"));
        if access == HistoryAccess::Summary && candidate.search.is_some() {
            own.insert(
                "summary.md",
                format!(
                    "{}\n\n{}",
                    candidate.proposal,
                    HistoryQuery::failures(candidate.candidate_id).answer(&full)?
                ),
            );
        }
        view.extend(own.within(&path));
        let metrics = candidate.search.as_ref().or(candidate.partial.as_ref());
        let line = json!({
            "candidate_id": candidate.candidate_id,
            "path": path,
            "parent": candidate.parent,
            "outcome": candidate.outcome(),
            "score": metrics.map(|metrics| metrics.score),
            "tokens": metrics.map(|metrics| metrics.tokens),
        });
        index += &format!("{line}\n");
    }
    view.insert("index.jsonl", index);
    view.write(&folder, Durability::Kill).map(|()| folder)
}
