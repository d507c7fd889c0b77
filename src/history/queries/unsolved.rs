//! The search tasks on which no candidate has earned full marks.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::thread;

use serde::{Deserialize, Serialize};

use super::HistoryFolder;
use super::misses::full_marks;
use crate::error::{Error, Result};
use crate::stats::interval::ROUNDING;
use crate::store::Journal;
use crate::types::{Candidate, CandidateId, Outcome, TaskResult};

pub struct UnsolvedTask {
    /// As the first seed met it.
    pub task: TaskResult,
    pub best: BestAttempt,
}

#[derive(Clone, Copy)]
pub struct BestAttempt {
    pub score: f64,
    /// The first to reach that score.
    pub by: CandidateId,
}

/// All that is needed of a line of `scores.jsonl`. This question reads every
/// line of every candidate, and skipping the other fields is several times faster.
#[derive(Serialize, Deserialize)]
struct TaskScore {
    id: String,
    score: f64,
}

impl HistoryFolder {
    /// Hardest first. What an unconfirmed candidate solved does not count: it may have cheated.
    pub(super) fn unsolved(&self) -> Result<Vec<UnsolvedTask>> {
        let counted: Vec<_> = self
            .history
            .all()
            .iter()
            .filter(|candidate| !candidate.is(Outcome::Unconfirmed))
            .collect();
        let Some(seed) = counted.first() else { return Ok(Vec::new()) };
        let share =
            counted.len().div_ceil(thread::available_parallelism().map_or(1, NonZeroUsize::get));
        let mut bests = HashMap::new();
        thread::scope(|scope| {
            let readers: Vec<_> =
                counted.chunks(share).map(|some| scope.spawn(|| self.bests(some))).collect();
            readers.into_iter().try_for_each(|reader| {
                let crashed = |_| Error::Fault("cannot read the history's scores".to_owned());
                let found = reader.join().map_err(crashed)??;
                found.into_iter().for_each(|(id, best)| keep(&mut bests, id, best));
                Ok(())
            })
        })?;
        let full = full_marks(bests.values().map(|best| best.score));
        let open = |task: &TaskResult| {
            let best = *bests.get(&task.id).filter(|best| best.score < full - ROUNDING)?;
            Some(UnsolvedTask { task: task.clone(), best })
        };
        let mut unsolved: Vec<_> = self.results(seed)?.tasks().iter().filter_map(open).collect();
        unsolved.sort_by(|one, other| one.best.score.total_cmp(&other.best.score));
        Ok(unsolved)
    }

    fn bests(&self, candidates: &[&Candidate]) -> Result<HashMap<String, BestAttempt>> {
        let mut bests = HashMap::new();
        for candidate in candidates {
            for TaskScore { id, score } in
                Journal::read(&self.results_folder(candidate).scores_path())?
            {
                keep(&mut bests, id, BestAttempt { score, by: candidate.candidate_id });
            }
        }
        Ok(bests)
    }
}

fn keep(bests: &mut HashMap<String, BestAttempt>, id: String, new: BestAttempt) {
    let best = bests.entry(id).or_insert(new);
    if new.score > best.score {
        *best = new;
    }
}
