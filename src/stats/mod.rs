//! Frontiers, intervals and predictions, as pure functions of numbers.

pub mod confirm;
pub mod cut;
pub mod exact;
pub mod interval;
pub mod labels;
pub mod pareto;
pub mod surrogate;

/// The mean, or `None` of nothing.
pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, n), x| (sum + x, n + 1.0));
    (count > 0.0).then(|| sum / count)
}
