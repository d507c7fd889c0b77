//! Statistics, as pure functions of numbers.
//!
//! An `Estimate` is a mean with its standard error, where tasks of one *group* count as one. A *paired*
//! difference compares two harnesses task by task. `exact` holds its interval to an exact test,
//! `noninferiority` bounds it from below, `lead` says what more tasks are worth, `pareto` finds a frontier, and `surrogate` predicts how untried settings will score.

pub mod confirm;
mod cut;
pub mod exact;
pub mod interval;
mod labels;
mod lead;
pub mod noninferiority;
pub mod pareto;
mod surrogate;

pub use self::cut::{best_case, looks};
pub use self::labels::{bootstrap, macro_f1, wilson};
pub use self::lead::LeadBelief;
pub use self::surrogate::SurrogateModel;

/// The mean, or `None` of nothing.
pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, n), x| (sum + x, n + 1.0));
    (count > 0.0).then(|| sum / count)
}
