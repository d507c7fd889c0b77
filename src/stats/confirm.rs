//! Gate 2's two questions. Neither asks for a significant gain: that would
//! throw away most real improvements. Each asks only for clear evidence against.

use super::interval::{Estimate, ROUNDING};

/// Standard errors that noise exceeds one time in forty.
const Z_CLEAR: f64 = 1.96;
/// Stricter, because the candidate was picked for its search score, which is
/// therefore high by luck, and because a wrong `unconfirmed` loses a real gain for good.
const BEYOND_DOUBT: f64 = 3.0;

/// Whether a lead over the first seed fell, from search to validation, by more
/// than noise explains.
pub fn lead_fell(search: Estimate, validation: Estimate) -> bool {
    let fall = search.mean - validation.mean;
    let allowed = match search.error.zip(validation.error) {
        Some((one, other)) => BEYOND_DOUBT * one.hypot(other),
        // A single problem has no measure of noise: half the lead must remain.
        None => search.mean.abs() / 2.0,
    };
    fall > allowed + ROUNDING
}

/// Whether a paired difference, such as that in failed tasks, is clearly positive.
pub fn clearly_more(difference: Estimate) -> bool {
    difference.mean > Z_CLEAR * difference.error.unwrap_or(0.0) + ROUNDING
}

/// Whether one share, as so many of so many, is beyond doubt higher than another.
pub fn share_is_higher(one: (usize, usize), other: (usize, usize)) -> bool {
    let share = |(some, all): (usize, usize)| some as f64 / all as f64;
    let pooled = share((one.0 + other.0, one.1 + other.1));
    let error = (pooled * (1.0 - pooled) * (1.0 / one.1 as f64 + 1.0 / other.1 as f64)).sqrt();
    share(one) - share(other) > BEYOND_DOUBT * error + ROUNDING
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lead(mean: f64, error: Option<f64>) -> Estimate {
        Estimate { mean, error, groups: 30 }
    }

    #[test]
    fn only_a_fall_beyond_noise_counts() {
        assert!(lead_fell(lead(0.6, Some(0.08)), lead(0.0, Some(0.05))));
        assert!(!lead_fell(lead(0.2, Some(0.08)), lead(0.05, Some(0.08))));
        assert!(!lead_fell(lead(0.0, Some(0.0)), lead(0.0, Some(0.0))));
    }

    #[test]
    fn a_rerun_must_keep_half_the_lead() {
        assert!(!lead_fell(lead(1.0, None), lead(0.9, None)));
        assert!(lead_fell(lead(1.0, None), lead(0.2, None)));
    }
}
