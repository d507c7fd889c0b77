//! What a model charges.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Dollars per million tokens.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// For the prompt.
    pub input: f64,
    /// For the reply, thinking included.
    pub output: f64,
    /// For input that the provider reads from its prompt cache.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cached_input: Option<f64>,
    /// For input that it writes there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<f64>,
    /// Other prices for long prompts, as `[{ above = 200000, price = { ... } }]`. The last that
    /// applies holds for the whole call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tiers: Vec<PriceTier>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PriceTier {
    /// It applies to a prompt of more tokens than this.
    pub above: u64,
    /// The price of such a call.
    pub price: Price,
}

impl Price {
    pub const FREE: Self = Self::flat(0.0, 0.0);

    pub const fn flat(input: f64, output: f64) -> Self {
        Self { input, output, cached_input: None, cache_write: None, tiers: Vec::new() }
    }

    pub fn for_prompt(&self, tokens: u64) -> &Self {
        self.tiers.iter().rfind(|tier| tokens > tier.above).map_or(self, |tier| &tier.price)
    }

    /// Where it is not given, it is what Anthropic and OpenAI both charge.
    pub fn of_cache_write(&self) -> f64 {
        self.cache_write.unwrap_or(self.input * 1.25)
    }

    pub fn is_free(&self) -> bool {
        self.input == 0.0 && self.output == 0.0 && self.tiers.is_empty()
    }

    pub fn is_valid(&self) -> bool {
        let rates = [Some(self.input), Some(self.output), self.cached_input, self.cache_write];
        rates.into_iter().flatten().all(|rate| rate.is_finite() && rate >= 0.0)
            && self.tiers.iter().all(|tier| tier.price.is_valid())
    }
}
