//! From a model's name and settings to an address, a key and a price.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use jiff::civil::Date;
use serde_json::{Map, Value, json};

use super::config::ModelConfig;
use super::endpoint::Endpoint;
use super::provider::Provider;
use super::quirks::{Quirk, Quirks};
use crate::error::{Error, Result};
use crate::runtime::Env;
use crate::text::regex;
use crate::types::{FixedModel, Price, ProviderApi};

/// Reasoning models can think for minutes before their first byte.
const TIMEOUT: Duration = Duration::from_secs(600);

const TRIAL_TIMEOUT: Duration = Duration::from_secs(60);

/// No model writes more in one reply.
const LONGEST_REPLY: u32 = 128_000;

/// With one call in five failing, one in 400,000 runs out of retries.
const RETRIES: u16 = 7;

/// A model that can be called.
#[derive(Clone, PartialEq)]
pub struct ModelSpec {
    /// As the user wrote it.
    pub name: String,
    /// As the provider knows it.
    pub id: String,
    pub endpoint: Endpoint,
    pub price: Option<Price>,
    /// It is free only in that it is on this machine, where a gateway to a paid model may be too.
    pub is_assumed_free: bool,
    pub(super) allows_changes: bool,
    pub concurrency: usize,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    pub context_window: Option<u32>,
    /// The most that the provider lets one reply be, where it says.
    pub longest_reply: Option<u32>,
    pub calls_per_task: Option<u64>,
    /// The day on which its provider says that it ends.
    pub retires: Option<Date>,
    /// The only API that it is sent, where its settings or its name say.
    pub(super) chosen_api: Option<ProviderApi>,
    /// Those that are known before any call.
    pub(super) quirks: Quirks,
    pub(super) thinking_tokens: Option<u32>,
    pub(super) reasoning_effort: Option<String>,
    pub(super) routing: Option<Map<String, Value>>,
    pub(super) retries: usize,
    pub(super) timeout: Duration,
}

impl ModelSpec {
    /// `None` if `config` names no model. `prices` come from `--price`.
    pub fn resolve(
        config: ModelConfig,
        prices: &BTreeMap<String, Price>,
        env: &Env,
    ) -> Result<Option<Self>> {
        config.name.clone().map(|name| Self::named(name, config, prices, env)).transpose()
    }

    pub(super) fn named(
        name: String,
        config: ModelConfig,
        prices: &BTreeMap<String, Price>,
        env: &Env,
    ) -> Result<Self> {
        let (provider, id) = Provider::split(&name)?;
        let endpoint = Endpoint::new(provider, &config, env)?;
        endpoint.require_key(&name)?;
        let price = prices.get(&name).or(prices.get(id)).cloned().or(config.price);
        if price.as_ref().is_some_and(|price| !price.is_valid()) {
            return Err(Error::Input(format!("the price of {name} must be zero or more")));
        }
        // Ollama serves few calls at once, and the rest would time out in its queue.
        let concurrency = if provider == Provider::Ollama { 4 } else { 8 };
        let embeds = regex!(r"(?i)embed|minilm|mpnet|(?:^|/)(?:bge|gte|e5|voyage)-").is_match(id);
        let mut quirks = Quirks::default();
        quirks.add(endpoint.is_openai().then_some(Quirk::NeedsMaxCompletionTokens));
        quirks.add(config.thinking_tokens.map(|_| Quirk::Thinks));
        Ok(Self {
            id: id.to_owned(),
            name,
            endpoint,
            price,
            is_assumed_free: false,
            allows_changes: config.allow_changes.unwrap_or(false),
            concurrency: config.concurrency.map_or(concurrency, |limit| limit.get().into()),
            temperature: config.temperature,
            max_tokens: config.max_tokens.map(NonZeroU32::get),
            context_window: config.context_window.map(NonZeroU32::get),
            longest_reply: None,
            calls_per_task: config.calls_per_task,
            retires: None,
            chosen_api: config.api.or(embeds.then_some(ProviderApi::Embeddings)),
            quirks,
            thinking_tokens: config.thinking_tokens,
            reasoning_effort: config.reasoning_effort,
            routing: config.routing,
            retries: config.retries.unwrap_or(RETRIES).into(),
            timeout: config.timeout.unwrap_or(TIMEOUT),
        })
    }

    /// With its provider, whether or not the user wrote that.
    pub fn full_name(&self) -> String {
        format!("{}:{}", self.endpoint.provider, self.id)
    }

    pub fn api(&self) -> ProviderApi {
        self.chosen_api.unwrap_or(self.endpoint.provider.usual_api())
    }

    pub fn embeds(&self) -> bool {
        self.api() == ProviderApi::Embeddings
    }

    /// The most tokens that one reply could have.
    pub(super) fn most_output(&self) -> u32 {
        self.longest_reply.unwrap_or(LONGEST_REPLY).min(self.context_window.unwrap_or(u32::MAX))
    }

    pub fn is_paid(&self) -> bool {
        self.price.as_ref().is_some_and(|price| !price.is_free())
    }

    /// For a trial call, which should fail now rather than after minutes of retries.
    pub fn impatient(self) -> Self {
        Self { retries: 0, timeout: self.timeout.min(TRIAL_TIMEOUT), ..self }
    }

    /// Every setting that can change a reply to a given request.
    pub fn identity(&self) -> Value {
        let mut identity = json!({
            "name": self.full_name(),
            "temperature": self.temperature,
            "max_tokens": self.max_tokens,
            "reasoning_effort": self.reasoning_effort,
            "routing": self.routing,
        });
        // Absent unless it is set, as stored caches and runs have it.
        self.thinking_tokens.inspect(|&tokens| identity["thinking_tokens"] = tokens.into());
        identity
    }

    /// As a run records it.
    pub fn as_fixed_model(&self) -> FixedModel {
        FixedModel {
            name: self.full_name(),
            temperature: self.temperature,
            max_tokens: self.max_tokens,
            reasoning_effort: self.reasoning_effort.clone(),
            routing: self.routing.clone().map(Value::from),
            address: self.address(),
            key_variable: self.address().and(self.endpoint.key_variable().map(Into::into)),
            api: self.chosen_api,
            thinking_tokens: self.thinking_tokens,
            context_window: self.context_window,
            longest_reply: self.longest_reply,
            price: self.price.clone(),
        }
    }

    /// The server, for a model that has one.
    pub fn address(&self) -> Option<String> {
        (self.endpoint.provider != Provider::Embedded).then(|| self.endpoint.address())
    }

    /// Whether its name is of a family that can only be had for money.
    pub fn has_paid_name(&self) -> bool {
        let paid = regex!(
            r"(?i)(?:^|[/.])(?:(?:chat)?gpt-?[3-9]|o[1-9](?:-|$)|text-embedding|claude|gemini|grok|sonnet|opus|haiku|deepseek-(?:chat|reasoner)|mistral-(?:large|medium))"
        );
        paid.is_match(&self.id)
            || matches!(self.endpoint.provider, Provider::Anthropic | Provider::OpenRouter)
    }

    /// Whether the name stands for a different model from one request to the next.
    pub fn is_router(&self) -> bool {
        self.id.starts_with("openrouter/") || self.name.starts_with("openrouter:auto")
    }
}
