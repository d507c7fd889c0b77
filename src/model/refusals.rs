//! Reads a model's quirks from the words with which its provider refuses a request.

use super::quirks::{MIN_CAP, Quirk, Quirks};
use super::request::ModelRequest;
use super::spec::ModelSpec;
use crate::text::regex;
use crate::types::ProviderApi;

impl Quirks {
    /// What a refusal shows that is not yet known. A value that is merely out of range shows nothing:
    /// one harness must not change what is sent for the others.
    pub(super) fn lesson(
        &self,
        spec: &ModelSpec,
        request: &ModelRequest,
        status: Option<u16>,
        refusal: &str,
    ) -> Option<Quirk> {
        let refusal = refusal.to_lowercase();
        let says = |words: &str| refusal.contains(words);
        let is_chat = request.api().unwrap_or(self.api(spec.api())) == ProviderApi::Chat;
        let is_absent = matches!(status, Some(404 | 405 | 501));
        let no_chat = (is_chat && is_absent && says("/responses"), Quirk::NoChat);
        let unsupported =
            ["unsupported", "not support", "deprecated", "may only be set"].into_iter().any(says);
        let signs = match request {
            ModelRequest::Proxied(request) => {
                let is_of_request = regex!(r"model|endpoints|\bid\b|_id").is_match(&refusal);
                let has_choice = spec.chosen_api.is_none() && !spec.endpoint.is_official();
                let is_responses = request.api == ProviderApi::Responses && has_choice;
                vec![no_chat, (is_responses && is_absent && !is_of_request, Quirk::NoResponses)]
            }
            ModelRequest::Built(_) if !matches!(status, Some(400 | 403 | 422) | None) => {
                vec![no_chat]
            }
            ModelRequest::Built(request) => {
                let is_of_tools =
                    unsupported && says("reasoning_effort") && !request.tools.is_empty();
                let is_too_low = regex!(r"below minimum|>= ?16|at least 16").is_match(&refusal);
                vec![
                    (is_chat && (says("/responses") || is_of_tools), Quirk::PrefersResponses),
                    (unsupported && says("max_completion_tokens"), Quirk::NeedsMaxCompletionTokens),
                    (request.max_tokens < MIN_CAP && is_too_low, Quirk::NeedsMinCap),
                    (
                        request.temperature.is_some() && unsupported && says("temperature"),
                        Quirk::NoTemperature,
                    ),
                    (!request.stop.is_empty() && unsupported && says("stop"), Quirk::NoStop),
                    (request.streams && says("verified") && says("stream"), Quirk::NoStreams),
                    (says("output limit was reached") || says("budget_tokens"), Quirk::Thinks),
                ]
            }
        };
        // A request that went with no room may need it, however often that has been seen.
        let is_news = |quirk| quirk == Quirk::Thinks || !self.has(quirk);
        signs.into_iter().find_map(|(shows, quirk)| (shows && is_news(quirk)).then_some(quirk))
    }
}
