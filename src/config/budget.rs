//! The cap on what all models may spend between them.

use crate::error::{Error, Result};
use crate::model::ModelSpec;
use crate::types::Budget;

/// In dollars, where any model is paid.
pub const DEFAULT_BUDGET: f64 = 10.0;

/// The cap in dollars. One that could not be enforced is refused.
///
/// A model on this machine may be a gateway to a paid one. Under a budget that was asked for, it
/// passes as free only if it has no paid model's name, and another model explains that budget.
pub fn dollar_cap<'a>(
    budget: Budget,
    models: impl IntoIterator<Item = &'a ModelSpec>,
) -> Result<Option<f64>> {
    cap_beside(budget, models, false)
}

/// `has_paid_program` says that the proposer's program costs money too.
pub(super) fn cap_beside<'a>(
    budget: Budget,
    models: impl IntoIterator<Item = &'a ModelSpec>,
    has_paid_program: bool,
) -> Result<Option<f64>> {
    let models: Vec<_> = models.into_iter().filter(|_| budget != Budget::None).collect();
    let is_paid = has_paid_program || models.iter().any(|spec| spec.is_paid());
    for spec in models {
        let is_doubtful = spec.is_assumed_free && (!is_paid || spec.has_paid_name());
        if spec.price.is_none() || is_doubtful && budget != Budget::Default {
            return Err(Error::Input(format!(
                "the price of {0} is unknown, so no budget could be kept; give it in dollars per \
                 million tokens with `--price {0}=IN,OUT` (0,0 if it is free), or pass `--budget none`",
                spec.name
            )));
        }
    }
    Ok(match budget {
        Budget::Default => is_paid.then_some(DEFAULT_BUDGET),
        Budget::None => None,
        Budget::Dollars(dollars) => Some(dollars),
    })
}
