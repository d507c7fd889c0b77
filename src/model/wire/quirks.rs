//! What a model will not take, learned from its refusals and not from its name.

use crate::model::message::Request;
use crate::model::spec::{ModelSpec, Provider, ProviderApi};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ProviderQuirks {
    pub api: ProviderApi,
    pub token_field: &'static str,
    takes_temperature: bool,
    takes_stop: bool,
}

impl ProviderQuirks {
    pub fn expected_of(spec: &ModelSpec) -> Self {
        // Ollama ignores the newer field, which would lift the cap unnoticed.
        let is_openai = spec.endpoint.provider == Provider::OpenAi && spec.endpoint.is_official();
        let token_field = if is_openai { "max_completion_tokens" } else { "max_tokens" };
        Self { api: spec.api, token_field, takes_temperature: true, takes_stop: true }
    }

    pub fn temperature(self, request: &Request) -> Option<f64> {
        request.temperature.filter(|_| self.takes_temperature)
    }

    pub fn stop(self, request: &Request) -> Option<&[String]> {
        Some(request.stop.as_slice()).filter(|stop| self.takes_stop && !stop.is_empty())
    }

    /// Takes a lesson from a 400, and says what it was. Each can be taken only
    /// once. A value that is merely out of range teaches nothing: one harness
    /// must not change what is sent for the others.
    pub fn learn(&mut self, request: &Request, refusal: &str) -> Option<&'static str> {
        let refusal = refusal.to_lowercase();
        let says = |words: &str| refusal.contains(words);
        let unsupported =
            ["unsupported", "not support", "deprecated", "may only be set"].into_iter().any(says);
        let needs_responses =
            says("/responses") || (says("reasoning_effort") && !request.tools.is_empty());
        if self.api == ProviderApi::Chat && needs_responses {
            self.api = ProviderApi::Responses;
            Some("needs the Responses API, which is used from here on")
        } else if self.token_field == "max_tokens" && unsupported && says("max_completion_tokens") {
            self.token_field = "max_completion_tokens";
            Some("takes max_completion_tokens, which is sent from here on")
        } else if self.temperature(request).is_some() && unsupported && says("temperature") {
            self.takes_temperature = false;
            Some("takes no temperature, so its replies may vary")
        } else if self.stop(request).is_some() && unsupported && says("stop") {
            self.takes_stop = false;
            Some("takes no stop sequences, so its replies are cut here")
        } else {
            None
        }
    }
}
