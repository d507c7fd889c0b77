//! `orders.jsonl`: what the operator has told a run, from any terminal.

use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::candidate::CandidateId;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OperatorOrder {
    #[schemars(with = "String")]
    pub at: Timestamp,
    #[serde(flatten)]
    pub act: OperatorAction,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "act", rename_all = "snake_case")]
pub enum OperatorAction {
    /// For the running proposers, and all later ones.
    Note {
        text: String,
    },
    /// Abandons the proposals being written, for a new direction.
    Redirect {
        text: String,
    },
    Pause,
    Continue,
    Stop,
    /// Sends a blocked candidate to gate 1.
    Override {
        candidate: CandidateId,
    },
    Approve {
        candidate: CandidateId,
    },
    Reject {
        candidate: CandidateId,
    },
}

impl fmt::Display for OperatorAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Note { text } => write!(f, "sent a note: {text}"),
            Self::Redirect { text } => write!(f, "changed direction: {text}"),
            Self::Pause => write!(f, "paused the run"),
            Self::Continue => write!(f, "continued the run"),
            Self::Stop => write!(f, "stopped the search"),
            Self::Override { candidate } => write!(f, "overrode the block on {candidate}"),
            Self::Approve { candidate } => write!(f, "approved {candidate}"),
            Self::Reject { candidate } => write!(f, "rejected {candidate}"),
        }
    }
}
