//! Questions about a run, answered from its files.
//!
//! [`History`] reads only what the agents may see. [`Standings`] adds the
//! sealed results, and is for choosing a winner and for the user.

mod course;
pub mod passages;
pub mod queries;
mod standings;
mod status;
mod timeline;

use std::path::Path;

use ndarray::Array2;
use serde_json::json;

pub use self::course::Course;
pub use self::standings::Standings;
pub use self::status::{State, Status};
use crate::error::{Error, Result};
use crate::stats::pareto;
use crate::store::files::Durability;
use crate::store::{Candidate, CandidateId, Figures, Objectives, Outcome, Run, Split, files};
use crate::text;

pub struct History {
    candidates: Vec<Candidate>,
}

impl History {
    pub fn load(run: &Run) -> Result<Self> {
        Self::read(&run.history_path())
    }

    /// Without the candidates whose record or scores are damaged.
    pub fn load_sound(run: &Run) -> Result<Self> {
        let has_scores = |it: &Candidate| {
            Split::ALL.iter().all(|&split| run.results_folder(it, split).results().is_ok())
        };
        let read = |path: &Path| Ok(files::read_json(path).unwrap_or_default().filter(has_scores));
        Self::read_each(&run.history_path(), read)
    }

    fn read(folder: &Path) -> Result<Self> {
        Self::read_each(folder, files::read_json)
    }

    fn read_each(folder: &Path, read: impl Fn(&Path) -> Result<Option<Candidate>>) -> Result<Self> {
        let mut candidates = Vec::new();
        let iterations = files::list(folder)?;
        for iteration in iterations.iter().filter(|path| {
            path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"iteration-"))
        }) {
            for folder in files::list(iteration)?.iter().filter(|path| path.is_dir()) {
                candidates.extend(read(&folder.join("candidate.json"))?);
            }
        }
        candidates.sort_by_key(|candidate| candidate.candidate_id);
        Ok(Self { candidates })
    }

    /// In the order of their numbers.
    pub fn all(&self) -> &[Candidate] {
        &self.candidates
    }

    pub fn get(&self, id: CandidateId) -> Result<&Candidate> {
        let found = self.candidates.iter().find(|candidate| candidate.candidate_id == id);
        found.ok_or_else(|| {
            Error::Input(format!("this run has no {id}; `metaharness status` lists its candidates"))
        })
    }

    pub fn seeds(&self) -> impl Iterator<Item = &Candidate> {
        self.candidates.iter().filter(|candidate| candidate.is_seed())
    }

    /// On search scores, best first. It holds candidates that gate 2 has yet to see.
    pub fn frontier(&self, objectives: &Objectives) -> Vec<&Candidate> {
        self.frontier_among(&[Outcome::Scored, Outcome::Verified], objectives)
    }

    /// Those that later candidates build on and are compared with, best first.
    /// The first seed stands in when there is no other.
    pub fn parents(&self, objectives: &Objectives) -> Vec<&Candidate> {
        let frontier = self.frontier_among(&[Outcome::Verified], objectives);
        if frontier.is_empty() { self.seeds().take(1).collect() } else { frontier }
    }

    fn frontier_among(&self, outcomes: &[Outcome], objectives: &Objectives) -> Vec<&Candidate> {
        let eligible = self
            .candidates
            .iter()
            .filter(|candidate| outcomes.iter().any(|&outcome| candidate.is(outcome)));
        // While none keeps the constraints, the search goes on from those that break them.
        let any_keeps = eligible.clone().any(|candidate| candidate.breaks.is_empty());
        let eligible = eligible.filter(|candidate| !any_keeps || candidate.breaks.is_empty());
        frontier(
            eligible.filter_map(|candidate| Some((candidate, candidate.search.as_ref()?))),
            objectives,
        )
    }

    /// Writes `index.jsonl` and `frontier.json`, where the agents start.
    pub fn publish(&self, run: &Run, objectives: &Objectives) -> Result<()> {
        let line = |candidate: &Candidate| {
            json!({
                "candidate_id": candidate.candidate_id,
                "path": format!("iteration-{}/{}", candidate.iteration, candidate.candidate_id),
                "parent": candidate.parent,
                "outcome": candidate.outcome,
                "score": candidate.score,
                "score_when_cut": candidate.partial.as_ref().map(|figures| figures.score),
                "tokens": candidate.search.as_ref().map(|figures| figures.tokens),
                "proposal": text::headline(&candidate.proposal, 240),
                "reason": candidate.reason.as_ref().map(|reason| text::gist(reason, 240)),
            })
        };
        Durability::Kill.write_lines(
            &run.history_path().join("index.jsonl"),
            self.candidates.iter().map(line),
        )?;
        let frontier: Vec<_> = self.frontier(objectives).into_iter().map(line).collect();
        Durability::Kill.write_json(&run.history_path().join("frontier.json"), &frontier)
    }
}

/// Best first: by score, then by fewer tokens, then by age.
pub fn ranked<'a, T>(entries: impl Iterator<Item = (T, &'a Figures)>) -> Vec<(T, &'a Figures)> {
    let mut entries: Vec<_> = entries.collect();
    entries.sort_by(|(_, one), (_, other)| {
        other.score.total_cmp(&one.score).then(one.tokens.total_cmp(&other.tokens))
    });
    entries
}

/// The entries that no other dominates, best first.
fn frontier<'a, T: Copy>(
    entries: impl Iterator<Item = (T, &'a Figures)>,
    objectives: &Objectives,
) -> Vec<T> {
    let entries = ranked(entries.filter(|(_, figures)| !figures.mostly_failed()));
    let objectives: Vec<_> = objectives.iter().collect();
    let points = Array2::from_shape_fn((entries.len(), objectives.len()), |(row, column)| {
        let (name, direction) = objectives[column];
        direction.merit(entries[row].1.get(name))
    });
    pareto::frontier(points.view()).into_iter().map(|row| entries[row].0).collect()
}
