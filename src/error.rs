//! Why work ends early, split by who must hear it.
//!
//! Two other kinds of failure never take this path: a tool's error goes back
//! to its agent (`agent::ToolError`), and a candidate's failure becomes a
//! score (`types::Failure`).

use std::fmt::Display;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Each message says what failed, on what, and what to do next.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Error {
    /// The user's flags, files or settings are wrong. Retrying cannot help.
    #[error("{0}")]
    Input(String),
    /// Something that we depend on broke: a provider, the daemon, the disk,
    /// an evaluator. It never becomes a score, and the run can be resumed.
    #[error("{0}")]
    Fault(String),
    /// Going on would pass a cap that the user set.
    #[error("the {0} is used up")]
    Spent(SpendingCap),
    /// The operator ended the search. It still finishes with a tested winner.
    #[error("stopped by the operator")]
    Halted,
    /// Ctrl-C.
    #[error("interrupted")]
    Interrupted,
}

/// The things that a user can cap.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum SpendingCap {
    #[error("budget (--budget)")]
    Dollars,
    #[error("allowance of task runs (--max-task-runs)")]
    TaskRuns,
    #[error("time allowed (--max-time)")]
    Time,
}

/// Turns another library's error into ours, saying what was being done.
pub trait ErrorContext<T> {
    /// The failure is the user's to fix: `{what}: {cause}`.
    fn or_input(self, what: impl Display) -> Result<T>;
    /// The failure is a fault: `{what}: {cause}`.
    fn or_fault(self, what: impl Display) -> Result<T>;
    /// A fault on a file: `cannot {verb} {path}: {cause}`.
    fn or_cannot(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T, E: std::error::Error> ErrorContext<T> for Result<T, E> {
    fn or_input(self, what: impl Display) -> Result<T> {
        self.map_err(|cause| Error::Input(format!("{what}: {}", with_causes(&cause))))
    }

    fn or_fault(self, what: impl Display) -> Result<T> {
        self.map_err(|cause| Error::Fault(format!("{what}: {}", with_causes(&cause))))
    }

    fn or_cannot(self, verb: &str, path: &Path) -> Result<T> {
        self.or_fault(format_args!("cannot {verb} {}", path.display()))
    }
}

/// An error's message followed by its deepest cause, which is where network
/// libraries keep the useful part ("connection refused").
pub fn with_causes(error: &dyn std::error::Error) -> String {
    let message = error.to_string();
    let deepest = std::iter::successors(error.source(), |cause| cause.source()).last();
    match deepest.map(ToString::to_string) {
        Some(cause) if !message.contains(&cause) => format!("{message}: {cause}"),
        _ => message,
    }
}

/// The results of work done side by side, or the error that matters most: a
/// fault must not pass for the end of the budget.
pub fn gather<T>(results: Vec<Result<T>>) -> Result<Vec<T>> {
    let weight = |error: &&Error| match error {
        Error::Interrupted => 0,
        Error::Input(_) | Error::Fault(_) => 1,
        Error::Halted | Error::Spent(_) => 2,
    };
    match results.iter().filter_map(|result| result.as_ref().err()).min_by_key(weight) {
        Some(error) => Err(error.clone()),
        None => results.into_iter().collect(),
    }
}
