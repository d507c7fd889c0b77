//! Predicts how untried settings will do from those that were tried.
//!
//! This is a Gaussian process over a finite pool of settings. Each observation adds one column to a
//! Cholesky factor, so no matrix is inverted, and the pool's own covariance is never built.

use ndarray::Array1;

/// The share of variation put down to knobs acting alone. The rest is left to
/// combinations, so that a good neighbour counts for more than a distant one.
const ADDITIVE: f64 = 0.7;

/// A belief about one figure, for every setting in the pool.
pub struct SurrogateModel {
    pool: Vec<Vec<usize>>,
    prior_variance: f64,
    mean: Array1<f64>,
    /// The covariance is the prior's, less the outer product of each of these with itself.
    factors: Vec<Array1<f64>>,
    variance: Array1<f64>,
}

impl SurrogateModel {
    /// Each setting gives the index of its choice for every knob. Before any
    /// observation, a setting is believed to lie about `spread` from `centre`.
    pub fn new(pool: &[Vec<usize>], centre: f64, spread: f64) -> Self {
        let prior_variance = spread * spread;
        Self {
            pool: pool.to_vec(),
            prior_variance,
            mean: Array1::from_elem(pool.len(), centre),
            factors: Vec::new(),
            variance: Array1::from_elem(pool.len(), prior_variance),
        }
    }

    /// Takes in that `setting` measured `value`, give or take `noise`.
    pub fn observe(&mut self, setting: usize, value: f64, noise: f64) {
        let variance = self.variance[setting] + noise * noise;
        if variance <= f64::EPSILON {
            return;
        }
        let prior = |other: &Vec<_>| self.prior_variance * likeness(&self.pool[setting], other);
        let mut shared = Array1::from_iter(self.pool.iter().map(prior));
        self.factors.iter().for_each(|factor| shared.scaled_add(-factor[setting], factor));
        let surprise = value - self.mean[setting];
        self.mean.scaled_add(surprise / variance, &shared);
        self.variance.scaled_add(-1.0 / variance, &shared.pow2());
        self.factors.push(shared / variance.sqrt());
    }

    pub fn expected(&self, setting: usize) -> f64 {
        self.mean[setting]
    }

    pub fn uncertainty(&self, setting: usize) -> f64 {
        self.variance[setting].max(0.0).sqrt()
    }
}

fn likeness(one: &[usize], other: &[usize]) -> f64 {
    let differing = one.iter().zip(other).filter(|(a, b)| a != b).count() as f64;
    ADDITIVE * (1.0 - differing / one.len() as f64)
        + (1.0 - ADDITIVE) * 0.5f64.powi(differing as i32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_good_changes_are_expected_to_combine() {
        let pool = [vec![0, 0], vec![1, 0], vec![0, 1], vec![1, 1]];
        let mut belief = SurrogateModel::new(&pool, 0.3, 0.2);
        for (setting, score) in [(0, 0.1), (1, 0.4), (2, 0.4)] {
            belief.observe(setting, score, 0.02);
        }
        assert!(belief.expected(3) > 0.5, "{}", belief.expected(3));
        assert!(belief.uncertainty(3) > belief.uncertainty(0));
    }
}
