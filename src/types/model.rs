//! A model that harnesses call, as a run records it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::price::Price;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ProviderApi {
    /// OpenAI's chat completions.
    Chat,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Messages,
    /// OpenAI's embeddings.
    Embeddings,
}

impl ProviderApi {
    pub const ALL: [Self; 4] = [Self::Chat, Self::Responses, Self::Messages, Self::Embeddings];

    /// Under a provider's address.
    pub fn path(self) -> &'static str {
        match self {
            Self::Chat => "chat/completions",
            Self::Responses => "responses",
            Self::Messages => "messages",
            Self::Embeddings => "embeddings",
        }
    }
}

impl fmt::Display for ProviderApi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// All that an export needs to send what the run sent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FixedModel {
    pub name: String,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    pub reasoning_effort: Option<String>,
    /// OpenRouter's `provider` object.
    pub routing: Option<Value>,
    /// `None` for an embedded model.
    pub address: Option<String>,
    /// The variable that holds its key.
    pub key_variable: Option<String>,
    /// `None` where it is the provider's usual one.
    pub api: Option<ProviderApi>,
    pub thinking_tokens: Option<u32>,
    pub context_window: Option<u32>,
    pub longest_reply: Option<u32>,
    /// At the last start.
    pub price: Option<Price>,
}
