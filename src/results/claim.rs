//! What a result allows one to say. Each output words it in its own way, and none decides it.

use crate::types::{CandidateId, Difference, Gain, Summary};

/// What a paired difference shows, at 95%.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Significance {
    Better,
    Worse,
    NotSignificant,
    /// The tasks are all of one group.
    NoInterval,
}

impl Significance {
    pub fn of(difference: &Difference) -> Self {
        match difference.low.zip(difference.high) {
            Some((low, _)) if low > 0.0 => Self::Better,
            Some((_, high)) if high < 0.0 => Self::Worse,
            Some(_) => Self::NotSignificant,
            None => Self::NoInterval,
        }
    }
}

pub struct Claim<'a> {
    pub winner: CandidateId,
    pub baseline: CandidateId,
    pub evidence: ClaimBasis<'a>,
}

/// What is known of the winner against the baseline.
pub enum ClaimBasis<'a> {
    /// They are the same: no candidate beat the seed on validation.
    SeedWins,
    /// The domain has no test.
    SingleProblem,
    Untested,
    Tested(&'a Gain, Significance),
}

impl<'a> Claim<'a> {
    /// `None` until a seed is scored in full.
    pub fn of(summary: &'a Summary) -> Option<Self> {
        let (winner, baseline) = summary.winner.zip(summary.baseline)?;
        let evidence = match &summary.gain {
            _ if winner == baseline => ClaimBasis::SeedWins,
            Some(gain) => ClaimBasis::Tested(gain, Significance::of(&gain.score)),
            None if summary.test_tasks == 0 => ClaimBasis::SingleProblem,
            None => ClaimBasis::Untested,
        };
        Some(Self { winner, baseline, evidence })
    }
}
