//! Means with standard errors, clustered by group.
//!
//! Tasks of one group (questions on one passage, say) succeed and fail
//! together. Counting them as independent would make intervals too narrow.

use std::collections::BTreeMap;

use statrs::distribution::{ContinuousCDF, StudentsT};

/// The share of a 95% interval's misses that fall on each side.
pub(super) const TAIL: f64 = 0.025;

/// Below this, a difference is rounding.
pub const ROUNDING: f64 = 1e-9;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    pub mean: f64,
    /// `None` for a single group, which says nothing about spread.
    pub error: Option<f64>,
    pub groups: usize,
}

impl Estimate {
    /// Of `(group, value)` pairs; `None` of nothing. For a paired comparison,
    /// each value is one task's difference.
    pub fn of<'a>(values: impl IntoIterator<Item = (&'a str, f64)>) -> Option<Self> {
        let values: Vec<_> = values.into_iter().collect();
        let mean = super::mean(values.iter().map(|&(_, value)| value))?;
        let mut residuals = BTreeMap::<&str, f64>::new();
        for &(group, value) in &values {
            *residuals.entry(group).or_default() += value - mean;
        }
        let groups = residuals.len();
        let error = (groups > 1).then(|| {
            let squares: f64 = residuals.values().map(|sum| sum * sum).sum();
            (squares * groups as f64 / (groups - 1) as f64).sqrt() / values.len() as f64
        });
        Some(Self { mean, error, groups })
    }

    /// The 95% interval, as `(low, high)`.
    pub fn interval(&self) -> Option<(f64, f64)> {
        let error = self.error?;
        if error < ROUNDING {
            return Some(self.unanimous_interval());
        }
        let t = StudentsT::new(0.0, 1.0, (self.groups - 1) as f64).ok()?;
        let reach = t.inverse_cdf(1.0 - TAIL) * error;
        Some((self.mean - reach, self.mean + reach))
    }

    /// When every group agrees, Student's interval has no width, and three
    /// wins of three would prove a gain. This allows for the largest share of
    /// groups that could go the opposite way and still have been missed, which
    /// agrees with a sign test: it takes six groups to exclude zero.
    fn unanimous_interval(&self) -> (f64, f64) {
        // Adding zero takes the sign off a negative zero.
        let cautious = self.mean * (1.0 - 2.0 * self.missed()) + 0.0;
        (cautious.min(self.mean), cautious.max(self.mean))
    }

    /// The largest share of groups that could differ from the rest, with none of them drawn.
    pub fn missed(&self) -> f64 {
        1.0 - TAIL.powf(1.0 / self.groups as f64)
    }

    /// Of differences: there are several groups, and each comes to nothing.
    pub fn is_tie(&self) -> bool {
        self.mean.abs() < ROUNDING && self.error.is_some_and(|error| error < ROUNDING)
    }
}

/// The gain in a share that so many groups show four times in five (2.8 standard
/// errors), if two harnesses disagree on a quarter of them.
pub fn smallest_shown(groups: usize) -> Option<f64> {
    (groups > 1).then(|| (2.8 * 0.5 / (groups as f64).sqrt()).min(1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn independent(values: &[f64]) -> Estimate {
        let names: Vec<_> = (0..values.len()).map(|index| index.to_string()).collect();
        Estimate::of(names.iter().map(String::as_str).zip(values.iter().copied())).unwrap()
    }

    #[test]
    fn groups_of_one_give_students_interval() {
        let (low, high) = independent(&[1.0, 2.0, 3.0, 4.0, 5.0]).interval().unwrap();
        assert!((low - 1.0368).abs() < 1e-4 && (high - 4.9632).abs() < 1e-4, "{low} {high}");
    }

    #[test]
    fn copies_within_a_group_add_no_certainty() {
        let once = [("a", 1.0), ("b", 0.0), ("c", 0.5)];
        assert_eq!(Estimate::of(once), Estimate::of(once.repeat(4)));
    }

    #[test]
    fn a_few_unanimous_wins_prove_nothing() {
        assert!(independent(&[1.0; 5]).interval().unwrap().0 < 0.0);
        assert!(independent(&[1.0; 6]).interval().unwrap().0 > 0.0);
        assert_eq!(independent(&[1.0]).interval(), None);
    }

    #[test]
    fn noise_is_rarely_taken_for_a_gain() {
        let mut rng = fastrand::Rng::with_seed(7);
        let mut coin = || f64::from(rng.u8(0..2));
        let claims = (0..2000)
            .map(|_| independent(&(0..40).map(|_| coin() - coin()).collect::<Vec<_>>()))
            .filter(|estimate| estimate.interval().unwrap().0 > 0.0)
            .count();
        assert!((20..80).contains(&claims), "{claims} of 2000");
    }
}
