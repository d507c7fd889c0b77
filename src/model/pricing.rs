//! What a call costs, and the most that it could cost.

use super::message::TokenCounts;
use super::request::ModelRequest;
use super::spec::ModelSpec;
use crate::types::ProviderApi;

/// What writing to a prompt cache for an hour costs, as a multiple of the price of input.
const LONG_CACHE_WRITE: f64 = 2.0;

/// The same for reading from Anthropic's. Others' discounts vary, so none is assumed.
const CACHE_READ: f64 = 0.1;

/// Tokens that a provider adds around the messages: its chat template, and its
/// own instructions on using tools.
const TEMPLATE_TOKENS: u64 = 64;
const TOOL_PREAMBLE_TOKENS: u64 = 768;

/// In dollars; `None` where the price is unknown.
pub fn cost(spec: &ModelSpec, tokens: TokenCounts) -> Option<f64> {
    let price = spec.price.as_ref()?.for_prompt(tokens.input);
    let discount = if spec.api() == ProviderApi::Messages { CACHE_READ } else { 1.0 };
    let plain = tokens.input.saturating_sub(tokens.cache_read.saturating_add(tokens.cache_write));
    let short_write = tokens.cache_write.saturating_sub(tokens.long_cache_write);
    let per_million = plain as f64 * price.input
        + short_write as f64 * price.of_cache_write()
        + tokens.long_cache_write as f64 * price.input * LONG_CACHE_WRITE
        + tokens.cache_read as f64 * price.cached_input.unwrap_or(price.input * discount)
        + tokens.output as f64 * price.output;
    Some(per_million / 1e6)
}

/// A bound for a request that may get `output` tokens. An estimate would let the budget be passed.
pub fn most(spec: &ModelSpec, request: &ModelRequest, output: u64) -> Option<f64> {
    let overhead = if request.has_tools() { TOOL_PREAMBLE_TOKENS } else { TEMPLATE_TOKENS };
    let input = request.most_tokens() + overhead;
    let (writes, writes_for_long) = match request {
        ModelRequest::Built(_) => (request.has_tools(), false),
        ModelRequest::Proxied(request) => (true, request.has_field("ttl")),
    };
    let tokens = TokenCounts {
        input,
        output,
        cache_write: if writes { input } else { 0 },
        long_cache_write: if writes_for_long { input } else { 0 },
        ..TokenCounts::default()
    };
    cost(spec, tokens)
}
