//! Accuracy and macro-F1. Neither is normal near its ends, and macro-F1 is no
//! mean over tasks, so each has an interval of its own.

use std::collections::BTreeMap;

use super::interval::{Estimate, ROUNDING};
use super::mean;

const Z: f64 = 1.96;
const RESAMPLES: usize = 1000;

/// Wilson's 95% interval for a share of `tasks`, which count for fewer where they cluster.
pub fn wilson(share: Estimate, tasks: usize) -> (f64, f64) {
    let spread = share.mean * (1.0 - share.mean);
    let n = match share.error.filter(|&error| error > ROUNDING) {
        Some(error) => (spread / error.powi(2) + 1.0).min(tasks as f64),
        None => share.groups as f64,
    };
    let centre = share.mean + Z * Z / (2.0 * n);
    let reach = Z * (spread / n + Z * Z / (4.0 * n * n)).sqrt();
    let scale = 1.0 + Z * Z / n;
    (((centre - reach) / scale).max(0.0), ((centre + reach) / scale).min(1.0))
}

/// Over the labels that were expected, of `(expected, given)` pairs.
pub fn macro_f1<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Option<f64> {
    // For each label: how often it was expected, given, and both.
    let mut counts = BTreeMap::<_, [f64; 3]>::new();
    for (expected, given) in pairs {
        counts.entry(expected).or_default()[0] += 1.0;
        let [_, said, right] = counts.entry(given).or_default();
        *said += 1.0;
        *right += f64::from(expected == given);
    }
    let expected = counts.into_values().filter(|[expected, ..]| *expected > 0.0);
    mean(expected.map(|[expected, given, right]| 2.0 * right / (expected + given)))
}

/// A 95% interval for any statistic, by drawing whole groups again.
///
/// It is laid around the observed value, because draws lose rare labels and so
/// run to one side of it.
pub fn bootstrap<'a, T: Copy>(
    items: impl IntoIterator<Item = (&'a str, T)>,
    statistic: impl Fn(&[T]) -> Option<f64>,
) -> Option<(f64, f64)> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    items.into_iter().for_each(|(group, item)| groups.entry(group).or_default().push(item));
    let groups: Vec<_> = groups.into_values().collect();
    let observed = statistic(&groups.concat()).filter(|_| groups.len() > 1)?;
    let mut rng = fastrand::Rng::with_seed(0);
    let mut draw = || {
        let drawn = groups.iter().flat_map(|_| &groups[rng.usize(..groups.len())]);
        statistic(&drawn.copied().collect::<Vec<_>>())
    };
    let mut values: Vec<_> = (0..RESAMPLES).map(|_| draw()).collect::<Option<_>>()?;
    values.sort_by(f64::total_cmp);
    let shift = observed - values[RESAMPLES / 2];
    Some((values[RESAMPLES / 40] + shift, values[RESAMPLES - 1 - RESAMPLES / 40] + shift))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_of_ten_is_not_certainty() {
        let (low, high) = wilson(Estimate { mean: 1.0, error: Some(0.0), groups: 10 }, 10);
        assert!((low - 0.7225).abs() < 1e-3 && high > 0.9999, "{low} {high}");
    }

    #[test]
    fn always_naming_the_common_label_has_a_low_macro_f1() {
        let pairs = [("a", "a"), ("a", "a"), ("a", "a"), ("b", "a")];
        assert_eq!(macro_f1(pairs), Some(3.0 / 7.0));
    }

    #[test]
    fn the_bootstrap_of_a_mean_is_about_the_normal_interval() {
        let names: Vec<_> = (0..100).map(|number| number.to_string()).collect();
        let coins = names.iter().map(String::as_str).zip([0.0, 1.0].into_iter().cycle());
        let (low, high) = bootstrap(coins, |coins| mean(coins.iter().copied())).unwrap();
        assert!((low - 0.402).abs() < 0.02 && (high - 0.598).abs() < 0.02, "{low} {high}");
    }
}
