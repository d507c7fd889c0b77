//! What a model charges.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Dollars per million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    /// For input that the provider reads from its prompt cache.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cached_input: Option<f64>,
}

impl Price {
    pub const FREE: Self = Self { input: 0.0, output: 0.0, cached_input: None };

    pub fn is_free(self) -> bool {
        self.input == 0.0 && self.output == 0.0
    }

    pub fn is_valid(self) -> bool {
        let mut rates = [self.input, self.output].into_iter().chain(self.cached_input);
        rates.all(|rate| rate.is_finite() && rate >= 0.0)
    }
}
