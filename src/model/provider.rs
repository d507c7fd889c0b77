//! The providers, and their names.

use std::fmt;

use reqwest::Url;
use serde::Serialize;

use crate::error::{Error, Result};
use crate::types::ProviderApi;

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

    /// The headers that go with its key, and the variables that give them.
    pub fn header_variables(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::OpenRouter => {
                &[("HTTP-Referer", "OPENROUTER_SITE_URL"), ("X-Title", "OPENROUTER_APP_NAME")]
            }
            Self::OpenAi => {
                &[("OpenAI-Organization", "OPENAI_ORG_ID"), ("OpenAI-Project", "OPENAI_PROJECT_ID")]
            }
            Self::Anthropic => &[("anthropic-workspace-id", "ANTHROPIC_WORKSPACE_ID")],
            Self::Ollama | Self::Embedded => &[],
        }
    }

    pub fn usual_api(self) -> ProviderApi {
        if self == Self::Anthropic { ProviderApi::Messages } else { ProviderApi::Chat }
    }

    pub fn runs_models_locally(self) -> bool {
        matches!(self, Self::Ollama | Self::Embedded)
    }

    /// Whether this is the provider's own service, and not a server that imitates it.
    pub fn owns(self, address: &str) -> bool {
        is_same_server(address, self.default_url())
    }

    pub(super) fn default_url(self) -> &'static str {
        match self {
            Self::OpenRouter => "https://openrouter.ai/api/v1",
            Self::OpenAi => "https://api.openai.com/v1",
            Self::Anthropic => "https://api.anthropic.com",
            Self::Ollama | Self::Embedded => "http://127.0.0.1:11434",
        }
    }
}

pub(super) fn is_same_server(one: &str, other: &str) -> bool {
    let origin = |address: &str| Url::parse(address.trim()).map(|url| url.origin());
    origin(one).is_ok_and(|one| Ok(one) == origin(other))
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
}
