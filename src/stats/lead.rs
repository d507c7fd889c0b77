//! What a few paired tasks say of one harness's lead over another, and what more tasks would be worth.
//!
//! Worth is in units of the *noise*: the spread of the difference on one task. So no rule that is
//! built on it depends on the scale of the score.

use statrs::distribution::{Continuous, ContinuousCDF, Normal};

use super::interval::ROUNDING;

/// A change is taken to move the score by about a quarter of the noise, either way. That is as if
/// this many tasks had tied already.
const PRIOR_TASKS: f64 = 16.0;

/// A normal belief.
#[derive(Debug, Clone, Copy)]
pub struct LeadBelief {
    pub mean: f64,
    /// How many tasks it is worth, the prior's included.
    weight: f64,
    squares: f64,
    seen: f64,
}

impl LeadBelief {
    /// Of a candidate over its parent, before any task.
    pub const UNTRIED: Self = Self { mean: 0.0, weight: PRIOR_TASKS, squares: 0.0, seen: 0.0 };

    pub fn after(self, differences: impl IntoIterator<Item = f64>) -> Self {
        differences.into_iter().fold(self, |Self { mean, weight, squares, seen }, difference| {
            Self {
                mean: mean + (difference - mean) / (weight + 1.0),
                weight: weight + 1.0,
                squares: squares + difference * difference,
                seen: seen + 1.0,
            }
        })
    }

    /// The lead over another rival, who is thought to be ahead of this one by `gap`.
    pub fn over_another(self, gap: f64) -> Self {
        let weight = (self.weight.recip() + (2.0 * PRIOR_TASKS).recip()).recip();
        Self { mean: self.mean - gap, weight, ..self }
    }

    pub fn standard_error(self) -> f64 {
        self.noise() / self.weight.sqrt()
    }

    /// How much better, on average, the choice between this lead and `bar` would be after `more` tasks.
    pub fn worth_of(self, more: usize, bar: f64) -> f64 {
        let variance = self.weight.recip();
        let swing = variance / (variance + (more as f64).recip()).sqrt();
        let distance = (self.mean - bar).abs();
        let z = if distance < ROUNDING { 0.0 } else { distance / self.noise() / swing };
        let normal = Normal::standard();
        if z.is_finite() { swing * (normal.pdf(z) - z * normal.sf(z)) } else { 0.0 }
    }

    fn noise(self) -> f64 {
        (self.squares / self.seen.max(1.0)).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_tasks_are_worth_most_while_the_lead_is_in_doubt_whatever_the_scale() {
        let worth =
            |differences: &[f64]| LeadBelief::UNTRIED.after(differences.to_vec()).worth_of(10, 0.0);
        assert!(worth(&[1.0, -1.0, 0.0]) > worth(&[1.0, 0.0, 0.0]));
        assert!(worth(&[1.0, 0.0, 0.0]) > 10.0 * worth(&[-1.0; 12]));
        assert!((worth(&[1.0, 0.0, 0.0]) - worth(&[-500.0, 0.0, 0.0])).abs() < 1e-12);
        assert!((LeadBelief::UNTRIED.after([1.0; 4]).mean - 0.2).abs() < 1e-12);
    }
}
