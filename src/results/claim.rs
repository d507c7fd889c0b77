//! What a result allows one to say. Each output words it in its own way, and none decides it.

use crate::types::{CandidateId, Difference, Gain, Manifest, MarginClaim, Summary, TaskResults};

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

impl MarginClaim {
    /// `None` where there is no margin.
    pub(super) fn of(
        winner: &TaskResults,
        baseline: &TaskResults,
        manifest: &Manifest,
    ) -> Option<Self> {
        let (margin, cost) = (Some(manifest.margin).filter(|it| *it > 0.0)?, manifest.cost_name());
        let before = baseline.metrics()?.get(cost).filter(|cost| *cost > 0.0);
        let saving = baseline.difference(winner, cost).zip(before).map(|(saved, before)| {
            let share = |amount: f64| (amount / before).min(1.0);
            Difference {
                delta: share(saved.delta),
                low: saved.low.map(share),
                high: saved.high.map(share),
            }
        });
        let low = winner.least_lead(baseline)?;
        Some(Self {
            margin,
            low,
            no_worse: low > -margin,
            cost: cost.to_owned(),
            cheaper: saving.is_some_and(|saving| Significance::of(&saving) == Significance::Better),
            saving,
        })
    }

    /// As every output words it.
    pub fn sentence(&self) -> String {
        let Self { margin, low, cost, .. } = self;
        let score = match self.no_worse {
            true => format!("The winner is no worse than the seed by more than {margin}"),
            false => format!("The winner may be worse than the seed by more than {margin}"),
        };
        let price = match self.saving {
            Some(saving) if self.cheaper => {
                let [share, low, high] = [Some(saving.delta), saving.low, saving.high]
                    .map(|share| 100.0 * share.unwrap_or_default());
                format!(
                    "It is {share:.0}% cheaper in {cost} (95% interval {low:.0}% to {high:.0}%)"
                )
            }
            _ => format!("It is not significantly cheaper in {cost}"),
        };
        format!("{score}: at 95%, its lead is {low:+.3} or more. {price}.")
    }
}
