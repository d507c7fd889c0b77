//! The folder of one harness's results on one set of tasks.

use std::path::{Path, PathBuf};

use super::files::{self, Durability};
use super::journal::Journal;
use crate::error::Result;
use crate::hash;
use crate::types::{HarnessSetup, TaskResults};

/// Where one evaluation keeps `scores.jsonl`, `setup.json` and `traces/`.
#[derive(Debug, Clone)]
pub struct ResultsFolder(PathBuf);

impl ResultsFolder {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn scores_path(&self) -> PathBuf {
        self.0.join("scores.jsonl")
    }

    /// The tasks finished so far.
    pub fn results(&self) -> Result<TaskResults> {
        Journal::read(&self.scores_path()).map(TaskResults::new)
    }

    pub fn setup(&self) -> Result<HarnessSetup> {
        Ok(files::read_json(&self.0.join("setup.json"))?.unwrap_or_default())
    }

    pub fn save_setup(&self, setup: &HarnessSetup) -> Result<()> {
        files::write_json(&self.0.join("setup.json"), setup)
    }

    /// Takes over what `other` has of the same harness on the same split, so that it is not run twice.
    pub fn adopt(&self, other: &Self) -> Result<()> {
        let theirs = other.results()?;
        if theirs.tasks().is_empty() || self.scores_path().exists() {
            return Ok(());
        }
        for task in theirs.tasks() {
            let trace = files::read(&other.trace_path(&task.id))?;
            Durability::Kill.write(&self.trace_path(&task.id), trace.unwrap_or_default())?;
            if let Some(trajectory) = files::read(&other.trajectory_path(&task.id))? {
                Durability::Kill.write(&self.trajectory_path(&task.id), trajectory)?;
            }
        }
        if let Some(learning) = files::read(&other.learn_trace_path())? {
            Durability::Kill.write(&self.learn_trace_path(), learning)?;
        }
        self.save_setup(&other.setup()?)?;
        files::write_lines(&self.scores_path(), theirs.tasks())
    }

    pub fn learn_trace_path(&self) -> PathBuf {
        self.0.join("learn.jsonl")
    }

    /// A coding task's trace as plain text, in which each turn stands once.
    pub fn trajectory_path(&self, id: &str) -> PathBuf {
        self.trace_path(id).with_extension("md")
    }

    /// An id is the user's text. One that is not safe as a file name, on file
    /// systems that ignore case too, is made safe and kept distinct by its hash.
    pub fn trace_path(&self, id: &str) -> PathBuf {
        let make_safe = |c: char| {
            if c.is_ascii_alphanumeric() || c == '-' { c.to_ascii_lowercase() } else { '_' }
        };
        let mut name: String = id.chars().take(64).map(make_safe).collect();
        if name != id {
            name = format!("{name}-{}", &hash::of_bytes(id)[..8]);
        }
        self.0.join("traces").join(name + ".jsonl")
    }
}
