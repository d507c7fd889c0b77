//! Why a candidate goes no further as it is.

use crate::types::{Candidate, Outcome};

pub struct Rejection {
    pub outcome: Outcome,
    pub reason: String,
    /// Sending it back would not help.
    pub is_final: bool,
    /// Its files must stay out of the history.
    pub holds_answers: bool,
}

impl Rejection {
    pub fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self { outcome, reason: reason.into(), is_final: false, holds_answers: false }
    }

    pub fn for_good(self) -> Self {
        Self { is_final: true, ..self }
    }

    pub fn duplicate(of: &Candidate) -> Self {
        Self::new(Outcome::Duplicate, format!("it has the same files as {}", of.candidate_id))
            .for_good()
    }
}
