//! What the caller of an operation supplies.

use std::path::{Path, PathBuf};

use super::control::RunControl;
use super::env::Env;
use super::events::EventSink;
use crate::error::{ErrorContext, Result};

#[derive(Clone)]
pub struct AppContext {
    pub project: Project,
    pub env: Env,
    pub events: EventSink,
    pub control: RunControl,
    /// This program's own file, for the work that it does in another process.
    pub binary: PathBuf,
}

/// The folder that holds the domain file, `.env`, the runs and our own state.
///
/// Paths in messages and results begin with its root. An empty one, as the command line gives,
/// leaves them as the user would type them.
#[derive(Debug, Clone)]
pub struct Project {
    root: PathBuf,
}

impl Project {
    pub const RUNS: &str = "runs";
    /// For what outlives a run, such as the call cache and the looks at test sets.
    pub const STATE: &str = ".metaharness";

    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    /// An absolute path stays as it is.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path)
    }

    pub fn absolute(&self) -> Result<PathBuf> {
        self.path(".").canonicalize().or_fault("cannot find the project's folder")
    }
}
