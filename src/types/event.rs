//! What happens during work: shown as progress, and kept in `events.jsonl`.

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::candidate::{CandidateId, Outcome};
use super::iteration::Adjudication;
use super::operator::OperatorAction;
use super::results::Metrics;
use super::split::Split;
use super::summary::StopReason;

/// What time and money are being spent on.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Propose,
    /// A proposer runs its draft.
    Try,
    /// The same, on replies from the cache alone. It is no task run.
    Replay,
    Check,
    Review,
    Gate1,
    Adjudicate,
    Gate2,
    Test,
    Eval,
    Answer,
}

impl Stage {
    /// The tasks that this stage scores a run's candidates on.
    pub fn split(self) -> Option<Split> {
        match self {
            Self::Gate1 => Some(Split::Search),
            Self::Gate2 => Some(Split::Validation),
            Self::Test => Some(Split::Test),
            _ => None,
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gate1 => f.write_str("search"),
            Self::Gate2 => f.write_str("validation"),
            other => other.serialize(f),
        }
    }
}

/// A `subject` is a candidate's id, or the name of a harness outside any run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Started {
        run: String,
        resumed: bool,
    },
    Notice {
        text: String,
    },
    Warning {
        text: String,
    },
    Iteration {
        iteration: usize,
        /// `None` under `--iterations auto`.
        of: Option<usize>,
    },
    Stage {
        subject: String,
        stage: Stage,
    },
    Evaluated {
        subject: String,
        stage: Stage,
        #[serde(rename = "figures")]
        metrics: Metrics,
    },
    /// `--approve`: the candidate waits for a yes.
    Awaiting {
        candidate: CandidateId,
        diff: PathBuf,
    },
    Proposed {
        candidate: CandidateId,
        proposal: String,
    },
    Returned {
        candidate: CandidateId,
        reason: String,
    },
    Outcome {
        candidate: CandidateId,
        outcome: Outcome,
        reason: Option<String>,
    },
    Milestone(SpendingMilestone),
    Adjudicated(Adjudication),
    Recorded {
        iteration: usize,
    },
    Operator(OperatorAction),
    Retry {
        model: String,
        cause: String,
        seconds: f64,
    },
    Stopped {
        stopped: StopReason,
        reason: Option<String>,
    },
    Progress {
        subject: String,
        stage: Stage,
        done: usize,
        total: usize,
    },
    Tool {
        subject: String,
        call: String,
    },
    Download {
        file: String,
        done: u64,
        total: Option<u64>,
    },
}

/// What the run had spent when a candidate reached an outcome.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct SpendingMilestone {
    pub candidate: CandidateId,
    pub dollars: Option<f64>,
    pub tokens: u64,
    pub task_runs: u64,
}

/// One line of `events.jsonl`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LoggedEvent {
    pub time: Timestamp,
    #[serde(flatten)]
    pub event: Event,
}

impl Event {
    /// Whether it is only shown. Scores and transcripts already keep what these say.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Progress { .. } | Self::Tool { .. } | Self::Download { .. })
    }
}
