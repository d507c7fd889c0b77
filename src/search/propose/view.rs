//! A reduced copy of the history, for the ablations `--history` and `--independent`.

use std::path::PathBuf;

use serde_json::json;

use crate::error::Result;
use crate::history::queries::Question;
use crate::search::Search;
use crate::store::files::Durability;
use crate::store::{Code, Sight, files};

impl Search {
    /// The folder that this iteration's proposers see as `history/`.
    pub(super) fn view(&self) -> Result<PathBuf> {
        let (sight, full) = (self.manifest.settings.history, self.run.history_path());
        let folder = self.run.work_path().join("view");
        if sight == Sight::Full || folder.exists() {
            return Ok(if sight == Sight::Full { full } else { folder });
        }
        let mut view = self.bench.domain.resources.clone().within("resources");
        view.insert("train.jsonl", files::read(&full.join("train.jsonl"))?.unwrap_or_default());
        let (history, mut index) = (self.history()?, String::new());
        let shown = history.all().iter().filter(|it| it.is_seed() || sight != Sight::Nothing);
        for it in shown.filter(|it| it.outcome.is_some() && self.run.harness_path(it).exists()) {
            let path = format!("iteration-{}/{}", it.iteration, it.candidate_id);
            let mut own = Code::default();
            own.extend(self.code(it)?.within("harness"));
            if sight == Sight::Summary && it.search.is_some() {
                own.insert(
                    "summary.md",
                    format!(
                        "{}\n\n{}",
                        it.proposal,
                        Question::failures(it.candidate_id).answer(&full)?
                    ),
                );
            }
            view.extend(own.within(&path));
            let figures = it.search.as_ref().or(it.partial.as_ref());
            let line = json!({
                "candidate_id": it.candidate_id,
                "path": path,
                "parent": it.parent,
                "outcome": it.outcome,
                "score": figures.map(|it| it.score),
                "tokens": figures.map(|it| it.tokens),
            });
            index += &format!("{line}\n");
        }
        view.insert("index.jsonl", index);
        view.write(&folder, Durability::Kill).map(|()| folder)
    }
}
