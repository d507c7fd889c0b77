//! The two kinds of request, and what metering needs to know of either.

use serde::Serialize;
use serde_json::json;

use super::message::{BYTES_PER_TOKEN, Message, Request, TokenCounts, json_bytes};
use super::proxied::ProxiedRequest;
use crate::types::{Attachment, ProviderApi};

/// No server's window is smaller, so a shorter prompt is never truncated.
const MIN_WINDOW: u64 = 512;

/// Typical of an image, or of a page of a PDF.
const LIKELY_PAGE_TOKENS: u64 = 1_000;

/// Providers scale an image down, to at most about 5,000 tokens. A PDF's page is an image and its text.
const MAX_PAGE_TOKENS: u64 = 8_192;

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum ModelRequest {
    /// Ours, which is put into the model's API.
    Built(Request),
    /// An app's own, which passes as it is.
    Proxied(ProxiedRequest),
}

impl ModelRequest {
    /// Of a proxied request.
    pub fn api(&self) -> Option<ProviderApi> {
        match self {
            Self::Built(_) => None,
            Self::Proxied(request) => Some(request.api),
        }
    }

    pub fn attachments(&self) -> Vec<Attachment> {
        match self {
            Self::Built(request) => {
                let said = request.messages.iter().filter(|message| message.role() == "user");
                said.flat_map(|message| Attachment::all_in(&json!(message))).collect()
            }
            Self::Proxied(request) => Attachment::all_in(&request.body),
        }
    }

    /// For the embedded model's sampling.
    pub(super) fn seed_with(&mut self, number: u64) {
        let (Self::Built(Request { seed, .. }) | Self::Proxied(ProxiedRequest { seed, .. })) = self;
        *seed = number;
    }

    pub(super) fn has_tools(&self) -> bool {
        match self {
            Self::Built(request) => !request.tools.is_empty(),
            Self::Proxied(ProxiedRequest { body, .. }) => {
                let items = body["input"].as_array().into_iter().flatten();
                items.chain([body]).any(|holder| holder["tools"].is_array())
            }
        }
    }

    pub(super) fn has_stop(&self) -> bool {
        match self {
            Self::Built(request) => !request.stop.is_empty(),
            Self::Proxied(ProxiedRequest { body, .. }) => {
                !body["stop"].is_null() || !body["stop_sequences"].is_null()
            }
        }
    }

    /// Whether asking again is meant to give another reply.
    pub(super) fn is_sampled(&self) -> bool {
        match self {
            Self::Built(request) => request.temperature != Some(0.0),
            Self::Proxied(ProxiedRequest { api, body, .. }) => {
                *api != ProviderApi::Embeddings && body["temperature"].as_f64() != Some(0.0)
            }
        }
    }

    /// A likely count of the input's tokens.
    pub fn estimated_tokens(&self) -> u64 {
        let text = match self {
            Self::Built(request) => request.estimated_tokens(),
            Self::Proxied(request) => json_bytes(&request.body) / BYTES_PER_TOKEN,
        };
        text + self.pages() * LIKELY_PAGE_TOKENS
    }

    /// A bound on them: no tokenizer makes more than one token of a byte.
    pub(super) fn most_tokens(&self) -> u64 {
        let text = match self {
            Self::Built(request) => request.measured.tokens + request.unmeasured_bytes(),
            Self::Proxied(request) => json_bytes(&request.body) + request.stored_tokens,
        };
        text + self.pages() * MAX_PAGE_TOKENS
    }

    /// Whether a server that counted these tokens must have dropped part of the prompt.
    pub fn was_truncated_to(&self, tokens: TokenCounts) -> bool {
        let texts = match self {
            Self::Built(request) => request.messages.iter().map(Message::content).collect(),
            Self::Proxied(request) => Vec::from_iter(request.texts().into_iter().map(Into::into)),
        };
        let words = texts.iter().map(|text| text.split_whitespace().count() as u64).sum::<u64>();
        let likely = texts.iter().map(|text| text.len() as u64).sum::<u64>() / BYTES_PER_TOKEN;
        let fills_a_window =
            [0, 1].iter().any(|spare| tokens.input.saturating_add(*spare).is_power_of_two());
        // A word takes a token or more, and no text runs at three times the usual bytes a token.
        let is_too_few = tokens.input < (words * 9 / 10).max(likely / 3)
            || fills_a_window && tokens.input < likely;
        tokens.input > 0 && likely > MIN_WINDOW && is_too_few
    }

    fn pages(&self) -> u64 {
        self.attachments().iter().map(|attachment| u64::from(attachment.pages)).sum()
    }
}
