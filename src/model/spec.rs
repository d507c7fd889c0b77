//! From a model's name and settings to an address, a key and a price.

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;
use std::num::{NonZeroU16, NonZeroU32};
use std::time::Duration;

use reqwest::Url;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::error::{Error, Result};
use crate::runtime::{Env, redact};
use crate::text::regex;
use crate::types::{FixedModel, Price};

/// Reasoning models can think for minutes before their first byte.
const TIMEOUT: Duration = Duration::from_secs(600);

const TRIAL_TIMEOUT: Duration = Duration::from_secs(60);

/// With one call in five failing, one in 400,000 runs out of retries.
const RETRIES: u16 = 7;

const OLLAMA_PORT: u16 = 11434;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[value(rename_all = "lower")]
pub enum Provider {
    OpenRouter,
    OpenAi,
    Anthropic,
    Ollama,
    Embedded,
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Provider {
    /// Splits `provider:model`. OpenRouter's own names, which need no prefix,
    /// have a slash before any colon.
    pub fn split(name: &str) -> Result<(Self, &str)> {
        let (provider, id) = match name.split_once(':').filter(|(prefix, _)| !prefix.contains('/'))
        {
            Some((prefix, id)) => (clap::ValueEnum::from_str(prefix, true).ok(), id),
            None => (Some(Self::OpenRouter), name),
        };
        provider.filter(|_| !id.is_empty()).map(|provider| (provider, id)).ok_or_else(|| {
            Error::Input(format!(
                "`{name}` does not name a model; write PROVIDER:MODEL, where the provider is \
                 openrouter, openai, anthropic, ollama or embedded"
            ))
        })
    }

    pub fn variable(self, suffix: &str) -> String {
        format!("{}_{suffix}", self.to_string().to_uppercase())
    }

    pub fn runs_models_locally(self) -> bool {
        matches!(self, Self::Ollama | Self::Embedded)
    }

    /// Whether this is the provider's own service, and not a server that imitates it.
    pub fn owns(self, address: &str) -> bool {
        is_same_server(address, self.default_url())
    }

    fn default_url(self) -> &'static str {
        match self {
            Self::OpenRouter => "https://openrouter.ai/api/v1",
            Self::OpenAi => "https://api.openai.com/v1",
            Self::Anthropic => "https://api.anthropic.com",
            Self::Ollama | Self::Embedded => "http://127.0.0.1:11434",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ProviderApi {
    Chat,
    Responses,
    Messages,
}

/// `[model]`, or an agent's `model`, as the domain file has it.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelConfig {
    pub name: Option<String>,
    pub base_url: Option<String>,
    /// The variable that holds its key. Without it, a `base_url` gets none.
    pub api_key_env: Option<String>,
    /// Go on when the provider names another model in its replies than it did before.
    pub allow_changes: Option<bool>,
    pub price: Option<Price>,
    pub concurrency: Option<NonZeroU16>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<NonZeroU32>,
    pub context_window: Option<NonZeroU32>,
    pub reasoning_effort: Option<String>,
    pub api: Option<ProviderApi>,
    /// OpenRouter's `provider` object.
    pub routing: Option<Map<String, Value>>,
    pub retries: Option<u16>,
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
                retries: self.retries,
                timeout: self.timeout,
                ..Self::default()
            },
            _ => self,
        };
        Self { name: Some(name.to_owned()), ..kept }
    }
}

/// Where a provider is, and how to be let in. Not `Debug`: it holds the key.
#[derive(Clone, PartialEq)]
pub struct Endpoint {
    pub provider: Provider,
    base: Url,
    /// The variable whose key this address may have.
    key_variable: Option<String>,
    pub(super) key: Option<String>,
    pub(super) headers: Vec<(&'static str, String)>,
}

impl Endpoint {
    /// At the provider's own address, or the one in the user's variables.
    pub fn usual(provider: Provider, env: &Env) -> Result<Self> {
        Self::new(provider, &ModelConfig::default(), env)
    }

    /// A domain file may come from anyone, so its `base_url` gets the provider's key only where that
    /// is the provider's own address, or the one in the user's variables.
    pub fn new(provider: Provider, config: &ModelConfig, env: &Env) -> Result<Self> {
        let from_env = env.get(&provider.variable("BASE_URL")).or_else(|| {
            env.get("OLLAMA_HOST")
                .filter(|_| provider == Provider::Ollama)
                .map(|host| ollama_url(&host))
        });
        let written =
            config.base_url.as_deref().or(from_env.as_deref()).unwrap_or(provider.default_url());
        let parsed = Url::parse(written.trim().trim_end_matches('/')).ok();
        let mut base =
            parsed.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
                Error::Input(format!(
                    "`{written}` is not an address; write `base_url` or {} as http://HOST:PORT/v1",
                    provider.variable("BASE_URL")
                ))
            })?;
        // These two providers document their addresses without the version.
        if matches!(provider, Provider::Anthropic | Provider::Ollama)
            && !base.path().ends_with("/v1")
        {
            base.set_path(&format!("{}/v1", base.path().trim_end_matches('/')));
        }
        let headers = match provider {
            Provider::OpenRouter => {
                &[("HTTP-Referer", "OPENROUTER_SITE_URL"), ("X-Title", "OPENROUTER_APP_NAME")][..]
            }
            Provider::OpenAi => {
                &[("OpenAI-Organization", "OPENAI_ORG_ID"), ("OpenAI-Project", "OPENAI_PROJECT_ID")]
            }
            _ => &[],
        };
        let headers = headers.iter().filter_map(|&(header, name)| Some((header, env.get(name)?)));
        let is_trusted = provider.owns(base.as_str())
            || from_env.is_some_and(|own| is_same_server(&own, base.as_str()));
        let key_variable =
            config.api_key_env.clone().or(is_trusted.then(|| provider.variable("API_KEY")));
        let key = key_variable.as_ref().and_then(|name| env.get(name));
        if let (Some(name), None) = (&config.api_key_env, &key) {
            return Err(Error::Input(format!(
                "api_key_env names {name}, which is not set; set it in the shell or in ./.env"
            )));
        }
        redact::learn(key.as_deref().into_iter().chain(base.password()));
        Ok(Self {
            provider,
            base,
            key_variable,
            key,
            headers: headers.filter(|_| is_trusted).collect(),
        })
    }

    pub(super) fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path().trim_end_matches('/')));
        url
    }

    /// The address without the credentials that its user part or query may hold.
    pub fn address(&self) -> String {
        format!("{}{}", self.base.origin().ascii_serialization(), self.base.path())
    }

    pub fn is_loopback(&self) -> bool {
        let host = self.base.host_str().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
    }

    pub fn is_local(&self) -> bool {
        self.provider.runs_models_locally() || self.is_loopback()
    }

    pub(super) fn is_official(&self) -> bool {
        self.provider.owns(self.base.as_str())
    }

    pub fn key_variable(&self) -> Option<&str> {
        self.key_variable.as_deref()
    }

    /// What to do when the server will not let us in.
    pub(super) fn key_advice(&self) -> String {
        match self.key_variable() {
            Some(name) => format!("check {name}"),
            None => "no key goes to a `base_url` unless `api_key_env`, beside it, names the variable that holds one".into(),
        }
    }

    pub fn require_key(&self, purpose: &str) -> Result<()> {
        if self.key.is_some() || self.is_local() || !self.is_official() {
            return Ok(());
        }
        Err(Error::Input(format!(
            "{purpose} needs a key; set {} in the shell or in ./.env",
            self.provider.variable("API_KEY")
        )))
    }
}

fn is_same_server(one: &str, other: &str) -> bool {
    let origin = |address: &str| Url::parse(address.trim()).map(|url| url.origin());
    origin(one).is_ok_and(|one| Ok(one) == origin(other))
}

/// `OLLAMA_HOST` may leave out the scheme and the port.
fn ollama_url(host: &str) -> String {
    match (host.contains("://"), host.contains(':')) {
        (true, _) => host.to_owned(),
        (false, true) => format!("http://{host}"),
        (false, false) => format!("http://{host}:{OLLAMA_PORT}"),
    }
}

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
    pub(super) api: ProviderApi,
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
        let Some(name) = config.name.clone() else { return Ok(None) };
        let (provider, id) = Provider::split(&name)?;
        let endpoint = Endpoint::new(provider, &config, env)?;
        endpoint.require_key(&name)?;
        let price = prices.get(&name).or(prices.get(id)).copied().or(config.price);
        if price.is_some_and(|price| !price.is_valid()) {
            return Err(Error::Input(format!("the price of {name} must be zero or more")));
        }
        let (api, concurrency) = match provider {
            Provider::Anthropic => (ProviderApi::Messages, 8),
            // It serves few calls at once, and the rest would time out in its queue.
            Provider::Ollama => (ProviderApi::Chat, 4),
            _ => (ProviderApi::Chat, 8),
        };
        Ok(Some(Self {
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
            api: config.api.unwrap_or(api),
            reasoning_effort: config.reasoning_effort,
            routing: config.routing,
            retries: config.retries.unwrap_or(RETRIES).into(),
            timeout: config.timeout.unwrap_or(TIMEOUT),
        }))
    }

    /// For a trial call, which should fail now rather than after minutes of retries.
    pub fn impatient(self) -> Self {
        Self { retries: 0, timeout: self.timeout.min(TRIAL_TIMEOUT), ..self }
    }

    /// Every setting that can change a reply to a given request.
    pub fn identity(&self) -> Value {
        json!({
            "name": format!("{}:{}", self.endpoint.provider, self.id),
            "temperature": self.temperature,
            "max_tokens": self.max_tokens,
            "reasoning_effort": self.reasoning_effort,
            "routing": self.routing,
        })
    }

    /// As a run records it.
    pub fn as_fixed_model(&self) -> FixedModel {
        FixedModel {
            name: format!("{}:{}", self.endpoint.provider, self.id),
            temperature: self.temperature,
            max_tokens: self.max_tokens,
            reasoning_effort: self.reasoning_effort.clone(),
            routing: self.routing.clone().map(Value::from),
            address: self.address(),
            key_variable: self.address().and(self.endpoint.key_variable().map(Into::into)),
        }
    }

    /// The server, for a model that has one.
    pub fn address(&self) -> Option<String> {
        (self.endpoint.provider != Provider::Embedded).then(|| self.endpoint.address())
    }

    /// Whether its name is of a family that can only be had for money.
    pub fn has_paid_name(&self) -> bool {
        let paid = regex!(
            r"(?i)(?:^|[/.])(?:(?:chat)?gpt-?[3-9]|o[1-9](?:-|$)|claude|gemini|grok|sonnet|opus|haiku|deepseek-(?:chat|reasoner)|mistral-(?:large|medium))"
        );
        paid.is_match(&self.id)
            || matches!(self.endpoint.provider, Provider::Anthropic | Provider::OpenRouter)
    }

    /// Whether the name stands for a different model from one request to the next.
    pub fn is_router(&self) -> bool {
        self.id.starts_with("openrouter/") || self.name.starts_with("openrouter:auto")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_colon_after_a_slash_is_not_a_provider() {
        assert_eq!(
            Provider::split("meta/llama:free"),
            Ok((Provider::OpenRouter, "meta/llama:free"))
        );
        assert_eq!(Provider::split("ollama:llama3:8b"), Ok((Provider::Ollama, "llama3:8b")));
        assert!(Provider::split("llama3:8b").is_err());
    }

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
