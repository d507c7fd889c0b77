//! Catches memorised search answers by what a harness does, however it stores them.
//!
//! Being right without the model is no fault: retrieval and rules do that. Being
//! so on the search tasks, and not on unseen train examples, is.

use super::{Search, gates};
use crate::error::Result;
use crate::evaluate::Job;
use crate::stats::confirm::share_is_higher;
use crate::store::{Candidate, CandidateId, Results, ResultsFolder, Split, Stage};

/// The most task runs that a suspicion may cost.
const CONTROLS: usize = 20;

impl Search {
    /// Why the candidate is blocked, if it is. `results` are those of gate 1.
    pub(super) async fn recites(
        &self,
        it: &Candidate,
        results: &Results,
    ) -> Result<Option<String>> {
        let history = self.history()?;
        let parent = self
            .results(history.get(it.parent.unwrap_or(CandidateId::FIRST_SEED))?, Split::Search)?;
        let mut controls = self.bench.domain.tasks.shuffled(Split::Train);
        // The other half is left to learn from.
        controls.truncate(CONTROLS.min(controls.len() / 2));
        let on_search = unaided(results);
        if !share_is_higher(on_search, unaided(&parent))
            || !share_is_higher(on_search, (0, controls.len()))
        {
            return Ok(None);
        }
        let job = Job {
            subject: it.candidate_id.to_string(),
            code: &self.code(it)?,
            stage: Stage::Check,
            split: Split::Train,
            tasks: &controls,
            folder: ResultsFolder::new(self.run.candidate_path(it).join("controls")),
            scoring: Some(gates::scoring(&self.bench, &self.run, Split::Train)?),
        };
        let on_unseen = unaided(&self.bench.evaluate(job).await?);
        Ok(share_is_higher(on_search, on_unseen).then(|| {
            format!(
                "it seems to have memorised the search tasks: it is right without the model on {} of those {}, \
                 but on {} of {} train examples that it was not shown",
                on_search.0, on_search.1, on_unseen.0, on_unseen.1
            )
        }))
    }
}

/// On how many tasks it was right with an answer that no reply held, and of how many.
fn unaided(results: &Results) -> (usize, usize) {
    let tasks = results.tasks();
    (tasks.iter().filter(|task| task.unaided && task.score >= 1.0).count(), tasks.len())
}
