//! A model's table in the domain file, key for key.

use std::num::{NonZeroU16, NonZeroU32};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::provider::Provider;
use crate::types::{Price, ProviderApi};

/// `[model]`, one of `[models]`, or an agent's `model`, as the domain file has it.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelConfig {
    /// `PROVIDER:MODEL`, where the provider is `openrouter`, `openai`, `anthropic`, `ollama` or
    /// `embedded`.
    pub name: Option<String>,
    /// The address of another server that speaks the provider's API.
    pub base_url: Option<String>,
    /// The variable that holds its key. Without it, a `base_url` gets none.
    pub api_key_env: Option<String>,
    /// Go on when the provider names another model in its replies than it did before.
    pub allow_changes: Option<bool>,
    /// Dollars per million tokens. By default, the listed price.
    pub price: Option<Price>,
    /// How many calls may run at once. It is halved under rate limits, and recovers. By default, 8;
    /// 4 for Ollama.
    pub concurrency: Option<NonZeroU16>,
    /// Used where a harness gives none. By default, 0 for `ctx.llm`, and unsent for SDKs and
    /// agents.
    pub temperature: Option<f64>,
    /// Used where a harness gives none. By default, 1,024 for `ctx.llm`, 16,384 for agents, and
    /// unsent for SDKs.
    pub max_tokens: Option<NonZeroU32>,
    /// When an agent's conversation is compacted. By default, the listed size, else 128,000 tokens.
    pub context_window: Option<NonZeroU32>,
    /// How hard the model thinks, in the provider's own word. By default, it is not sent.
    pub reasoning_effort: Option<String>,
    /// The room that thinking gets, beyond `max_tokens`. By default, 16,384.
    pub thinking_tokens: Option<u32>,
    /// A task that calls this model more often fails.
    pub calls_per_task: Option<u64>,
    /// The API that it is sent. By default, the provider's usual one.
    pub api: Option<ProviderApi>,
    /// OpenRouter's `provider` object, such as `{ only = ["x"], allow_fallbacks = false }`.
    pub routing: Option<Map<String, Value>>,
    /// How often a failed call is tried again. By default, 7 times.
    pub retries: Option<u16>,
    /// How long one call may take. By default, 10 minutes.
    #[serde(default, with = "humantime_serde")]
    #[schemars(with = "Option<String>")]
    pub timeout: Option<Duration>,
}

impl ModelConfig {
    /// These settings, or if they name no model, `other`'s with these on top.
    pub fn or(self, other: &Self) -> Self {
        if self.name.is_some() {
            return self;
        }
        let other = other.clone();
        Self {
            name: other.name,
            // A key belongs to its address.
            api_key_env: self.api_key_env.or(other.api_key_env.filter(|_| self.base_url.is_none())),
            base_url: self.base_url.or(other.base_url),
            allow_changes: self.allow_changes.or(other.allow_changes),
            price: self.price.or(other.price),
            concurrency: self.concurrency.or(other.concurrency),
            temperature: self.temperature.or(other.temperature),
            max_tokens: self.max_tokens.or(other.max_tokens),
            context_window: self.context_window.or(other.context_window),
            reasoning_effort: self.reasoning_effort.or(other.reasoning_effort),
            thinking_tokens: self.thinking_tokens.or(other.thinking_tokens),
            calls_per_task: self.calls_per_task.or(other.calls_per_task),
            api: self.api.or(other.api),
            routing: self.routing.or(other.routing),
            retries: self.retries.or(other.retries),
            timeout: self.timeout.or(other.timeout),
        }
    }

    /// These settings for the model that a flag names. What described the
    /// file's own model is dropped: its price, or its server, would be wrong.
    pub fn renamed(self, name: &str) -> Self {
        let new = Provider::split(name).ok();
        let kept = match self.name.as_deref().and_then(|old| Provider::split(old).ok()) {
            Some(old) if Some(old) != new => Self {
                base_url: self.base_url.filter(|_| new.is_some_and(|new| new.0 == old.0)),
                api_key_env: self.api_key_env.filter(|_| new.is_some_and(|new| new.0 == old.0)),
                concurrency: self.concurrency,
                temperature: self.temperature,
                calls_per_task: self.calls_per_task,
                retries: self.retries,
                timeout: self.timeout,
                ..Self::default()
            },
            _ => self,
        };
        Self { name: Some(name.to_owned()), ..kept }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_model_inherits_neither_price_nor_a_foreign_server() {
        let file = ModelConfig {
            name: Some("openai:small".into()),
            base_url: Some("http://127.0.0.1:1/v1".into()),
            price: Some(Price::FREE),
            ..ModelConfig::default()
        };
        assert_eq!(file.clone().renamed("openai:small"), file);
        let sibling = file.clone().renamed("openai:large");
        assert_eq!((sibling.price, &sibling.base_url), (None, &file.base_url));
        assert_eq!(file.renamed("anthropic:other").base_url, None);
    }
}
