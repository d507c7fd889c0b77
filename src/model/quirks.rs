//! How a model differs from its API's description, learned from its replies and not from its name.
//!
//! To add one, add a variant and its notice, recognise it in `refusals.rs`, and heed it where
//! a request is written, in `wire/`. An export gets the quirks that its run met, and heeds them in
//! `ops/export/templates/exported/chat.py`.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::types::ProviderApi;

/// The Responses API, and some hosts of others, refuse a lower cap on a reply.
pub const MIN_CAP: u32 = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quirk {
    NoChat,
    NoResponses,
    /// It takes chat completions, but not with both tools and thinking.
    PrefersResponses,
    NeedsMaxCompletionTokens,
    NeedsMinCap,
    NoTemperature,
    NoStop,
    NoStreams,
    Thinks,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Quirks(BTreeSet<Quirk>);

impl Quirk {
    /// Follows the model's name.
    pub(super) fn notice(self) -> &'static str {
        match self {
            Self::NoChat | Self::PrefersResponses => {
                "needs the Responses API, which is used from here on"
            }
            Self::NoResponses => "has no Responses API, so such requests are translated",
            Self::NeedsMaxCompletionTokens => {
                "takes max_completion_tokens, which is sent from here on"
            }
            Self::NeedsMinCap => "takes no max_tokens under 16, so shorter replies are cut here",
            Self::NoTemperature => "takes no temperature, so its replies may vary",
            Self::NoStop => "takes no stop sequences, so its replies are cut here",
            Self::NoStreams => "may not be streamed with this key, so its replies come whole",
            Self::Thinks => "thinks before it answers, which gets room beyond max_tokens",
        }
    }
}

impl Quirks {
    pub fn has(&self, quirk: Quirk) -> bool {
        self.0.contains(&quirk)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Says whether any was new.
    pub fn add(&mut self, more: impl IntoIterator<Item = Quirk>) -> bool {
        let before = self.0.len();
        self.0.extend(more);
        self.0.len() > before
    }

    pub fn iter(&self) -> impl Iterator<Item = Quirk> {
        self.0.iter().copied()
    }

    /// The API that our own requests are put in.
    pub(super) fn api(&self, usual: ProviderApi) -> ProviderApi {
        match usual {
            ProviderApi::Chat if self.has(Quirk::NoChat) || self.has(Quirk::PrefersResponses) => {
                ProviderApi::Responses
            }
            api => api,
        }
    }

    /// The field that caps a reply in `api`. Ollama ignores OpenAI's newer one, which would lift the
    /// cap unnoticed.
    pub(super) fn cap_field(&self, api: ProviderApi) -> &'static str {
        match api {
            ProviderApi::Responses => "max_output_tokens",
            ProviderApi::Chat if self.has(Quirk::NeedsMaxCompletionTokens) => {
                "max_completion_tokens"
            }
            _ => "max_tokens",
        }
    }
}
