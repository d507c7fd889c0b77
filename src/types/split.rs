//! The four sets of tasks.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A harness learns from `Train`. Proposers see results on `Search`, the winner is chosen on
/// `Validation`, and the one claim is made on `Test`.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Split {
    Train,
    Search,
    Validation,
    Test,
}

impl Split {
    pub const ALL: [Self; 4] = [Self::Train, Self::Search, Self::Validation, Self::Test];
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
