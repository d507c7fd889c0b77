//! What the agents may see of a run: its `history/` folder.
//!
//! A [`History`] is every candidate's record, with its scores on the search tasks and nothing from
//! validation but a verdict. The *frontier* is the candidates that no other beats on every objective.
//! `queries/` answers an agent's questions. Held-out results are in `results`, which no agent reaches.

mod lessons;
mod queries;
pub mod transcript;

use std::path::Path;

use ndarray::Array2;
use serde_json::json;

pub use self::queries::{
    HeadToHead, HistoryFolder, HistoryQuery, MissedTask, QueryAnswer, full_marks, misses,
};
use crate::error::{Error, Result};
use crate::stats::pareto;
use crate::store::Run;
use crate::store::files::{self, Durability};
use crate::text;
use crate::types::{Candidate, CandidateId, Metrics, Objectives, Outcome, Split};

#[derive(Clone)]
pub struct History {
    candidates: Vec<Candidate>,
}

impl History {
    pub fn load(run: &Run) -> Result<Self> {
        Self::read(&run.history_path())
    }

    /// Without the candidates whose record or scores are damaged.
    pub fn load_sound(run: &Run) -> Result<Self> {
        let has_scores = |candidate: &Candidate| {
            Split::ALL.iter().all(|&split| run.results_folder(candidate, split).results().is_ok())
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
                candidates.extend(read(&folder.join("candidate.json"))?.map(Candidate::restored));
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
        self.place_of(id).map(|place| &self.candidates[place]).map_err(|_| {
            Error::Input(format!("this run has no {id}; `metaharness status` lists its candidates"))
        })
    }

    /// Adds a candidate, or replaces its record.
    pub fn update(&mut self, candidate: Candidate) {
        match self.place_of(candidate.candidate_id) {
            Ok(place) => self.candidates[place] = candidate,
            Err(place) => self.candidates.insert(place, candidate),
        }
    }

    fn place_of(&self, id: CandidateId) -> Result<usize, usize> {
        self.candidates.binary_search_by_key(&id, |candidate| candidate.candidate_id)
    }

    pub fn seeds(&self) -> impl Iterator<Item = &Candidate> {
        self.candidates.iter().filter(|candidate| candidate.is_seed())
    }

    /// On search scores, best first. It holds candidates that gate 2 has yet to see.
    pub fn frontier(&self, objectives: &Objectives) -> Vec<&Candidate> {
        self.frontier_among(&[Outcome::Scored, Outcome::Verified], objectives)
    }

    /// Those that an early cut compares with, best first. The first seed stands in when there is no other.
    pub fn rivals(&self, objectives: &Objectives) -> Vec<&Candidate> {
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

    /// From its seed to itself.
    pub fn lineage<'a>(&'a self, candidate: &'a Candidate) -> Result<Vec<&'a Candidate>> {
        let mut line = vec![candidate];
        while let Some(parent) = line[0].parent {
            line.insert(0, self.get(parent)?);
        }
        Ok(line)
    }

    /// Writes `index.jsonl` and `frontier.json`, where the agents start.
    pub fn publish(&self, run: &Run, frontier: Vec<&Candidate>) -> Result<()> {
        let line = |candidate: &Candidate| {
            json!({
                "candidate_id": candidate.candidate_id,
                "path": candidate.folder(),
                "parent": candidate.parent,
                "outcome": candidate.outcome(),
                "score": candidate.score,
                "tasks": candidate.search.as_ref().map(|metrics| metrics.tasks),
                "score_when_cut": candidate.partial.as_ref().map(|metrics| metrics.score),
                "tokens": candidate.search.as_ref().map(|metrics| metrics.tokens),
                "proposal": text::headline(&candidate.proposal, 240),
                "reason": candidate.reason.as_ref().map(|reason| text::gist(reason, 240)),
            })
        };
        Durability::Kill.write_lines(
            &run.history_path().join("index.jsonl"),
            self.candidates.iter().map(line),
        )?;
        let frontier: Vec<_> = frontier.into_iter().map(line).collect();
        Durability::Kill.write_json(&run.history_path().join("frontier.json"), &frontier)
    }
}

/// Best first: by score, then by fewer tokens, then by age.
pub fn ranked<'a, T>(entries: impl Iterator<Item = (T, &'a Metrics)>) -> Vec<(T, &'a Metrics)> {
    let mut entries: Vec<_> = entries.collect();
    entries.sort_by(|(_, one), (_, other)| {
        other.score.total_cmp(&one.score).then(one.tokens.total_cmp(&other.tokens))
    });
    entries
}

/// The entries that no other dominates, best first.
pub fn frontier<'a, T: Copy>(
    entries: impl Iterator<Item = (T, &'a Metrics)>,
    objectives: &Objectives,
) -> Vec<T> {
    let entries = ranked(entries.filter(|(_, metrics)| !metrics.mostly_failed()));
    let objectives: Vec<_> = objectives.iter().collect();
    let points = Array2::from_shape_fn((entries.len(), objectives.len()), |(row, column)| {
        let (name, direction) = objectives[column];
        direction.merit(entries[row].1.get(name))
    });
    pareto::frontier(points.view()).into_iter().map(|row| entries[row].0).collect()
}
