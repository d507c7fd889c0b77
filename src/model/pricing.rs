//! What a call costs, and the most that it could cost.

use super::message::{Request, TokenCounts};
use super::spec::{ModelSpec, ProviderApi};
use super::wire::MIN_OUTPUT_TOKENS;

/// What Anthropic charges for writing to and reading from its prompt cache, as
/// multiples of the price of input.
const CACHE_WRITE: f64 = 1.25;
const CACHE_READ: f64 = 0.1;

/// Tokens that a provider adds around the messages: its chat template, and its
/// own instructions on using tools.
const TEMPLATE_TOKENS: u64 = 64;
const TOOL_PREAMBLE_TOKENS: u64 = 768;

/// In dollars; `None` where the price is unknown.
pub fn cost(spec: &ModelSpec, tokens: TokenCounts) -> Option<f64> {
    let price = spec.price?;
    let discount = if spec.api == ProviderApi::Messages { CACHE_READ } else { 1.0 };
    let plain = tokens.input.saturating_sub(tokens.cache_read.saturating_add(tokens.cache_write));
    let per_million = plain as f64 * price.input
        + tokens.cache_write as f64 * price.input * CACHE_WRITE
        + tokens.cache_read as f64 * price.cached_input.unwrap_or(price.input * discount)
        + tokens.output as f64 * price.output;
    Some(per_million / 1e6)
}

/// A bound, where an estimate would let the budget be passed: no tokenizer
/// makes more than one token of a byte.
pub fn most(spec: &ModelSpec, request: &Request) -> Option<f64> {
    let is_agent = !request.tools.is_empty();
    let overhead = if is_agent { TOOL_PREAMBLE_TOKENS } else { TEMPLATE_TOKENS };
    let input = request.measured.tokens + request.unmeasured_bytes() + overhead;
    let output = request.max_tokens.max(MIN_OUTPUT_TOKENS).into();
    let cache_write = if is_agent { input } else { 0 };
    cost(spec, TokenCounts { input, output, cache_read: 0, cache_write })
}
