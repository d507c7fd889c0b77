//! What a run keeps beside its held-out scores: a race's ratings and finalists, and the control.

use std::path::PathBuf;

use super::files;
use super::results::ResultsFolder;
use super::run::Run;
use crate::error::Result;
use crate::types::{CandidateId, ControlPlan, Finalists, Metrics};

impl Run {
    /// Whether its candidates run only some of each split. It stays so for the life of the run.
    pub fn is_race(&self) -> bool {
        self.rating_path(CandidateId::FIRST_SEED).exists()
    }

    pub fn rating(&self, id: CandidateId) -> Result<Option<Metrics>> {
        files::read_json(&self.rating_path(id))
    }

    pub fn save_rating(&self, id: CandidateId, rating: &Metrics) -> Result<()> {
        self.save_twice(&self.rating_path(id), rating)
    }

    /// `None` while the search goes on.
    pub fn finalists(&self) -> Result<Option<Finalists>> {
        Ok(files::read_json(&self.sealed_path().join("finalists.json"))?.flatten())
    }

    pub fn save_finalists(&self, finalists: Option<&Finalists>) -> Result<()> {
        self.save_twice(&self.sealed_path().join("finalists.json"), &finalists)
    }

    pub fn control(&self) -> Result<Option<ControlPlan>> {
        files::read_json(&self.sealed_path().join("control.json"))
    }

    pub fn save_control(&self, plan: &ControlPlan) -> Result<()> {
        self.save_twice(&self.sealed_path().join("control.json"), plan)
    }

    /// One vote is the seed itself.
    pub fn control_folder(&self, ControlPlan { seed, votes, .. }: &ControlPlan) -> ResultsFolder {
        let name = if *votes > 1 { format!("{seed}-with-{votes}-votes") } else { seed.to_string() };
        ResultsFolder::new(self.sealed_path().join("test").join(name))
    }

    fn rating_path(&self, id: CandidateId) -> PathBuf {
        self.sealed_path().join("ratings").join(format!("{id}.json"))
    }
}
