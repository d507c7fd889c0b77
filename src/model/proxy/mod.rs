//! What is done to a request that an app's own SDK wrote, before it is sent.
//!
//! A [`ProxiedRequest`] reaches the provider as it came, and its reply goes back as it came. All that
//! changes is the model's name, and what the domain file sets. The `allow_list` refuses whatever could
//! lead out of the sandbox. A request in an API that the model lacks is sent back to the runner, which
//! translates it, as an export must too.

pub mod allow_list;
mod issued;

use serde::Serialize;
use serde_json::{Value, json};

pub use self::issued::IssuedNames;
use super::gateway::Model;
use super::provider::Provider;
use super::proxied::{CAP_FIELDS, ProxiedRequest};
use super::quirks::Quirk;
use super::wire::effort_fields;
use crate::types::ProviderApi;

/// For a request that sets no cap, where it is translated into Messages, which needs one.
const TRANSLATED_CAP: u32 = 16_384;

/// What the runner needs to put a request in the model's own API.
#[derive(Debug, Serialize)]
pub struct Translation {
    translate_to: ProviderApi,
    cap_field: &'static str,
    usual_cap: u32,
}

impl ProxiedRequest {
    /// Names the model, and applies what the user has set: its defaults, and `limits.reply_tokens`.
    pub fn pin(&mut self, model: &Model, reply_tokens: Option<u32>) {
        let (spec, is_open_ended) = (model.spec(), self.is_open_ended());
        let Some(fields) = self.body.as_object_mut() else { return };
        fields.insert("model".into(), spec.id.clone().into());
        if self.api == ProviderApi::Embeddings {
            return;
        }
        let mut defaults = vec![("temperature", json!(spec.temperature))];
        if spec.endpoint.provider == Provider::OpenRouter {
            defaults.push(("provider", json!(spec.routing)));
        }
        let efforts = ["reasoning_effort", "reasoning", "thinking", "output_config"];
        if !efforts.iter().any(|&name| fields.contains_key(name)) {
            defaults.extend(effort_fields(spec, self.api, spec.reasoning_effort.as_deref()));
        }
        if is_open_ended {
            let cap = json!(spec.max_tokens.or(reply_tokens));
            defaults.push((model.quirks().cap_field(self.api), cap));
        }
        for (name, value) in defaults.into_iter().filter(|(_, value)| !value.is_null()) {
            if fields.get(name).is_none_or(Value::is_null) {
                fields.insert(name.into(), value);
            }
        }
        for (name, most) in CAP_FIELDS.into_iter().filter_map(|name| Some((name, reply_tokens?))) {
            if let Some(cap) = fields.get_mut(name).filter(|cap| cap.as_u64() > Some(most.into())) {
                *cap = most.into();
            }
        }
    }

    /// `None` if the model takes the request as it is.
    pub fn translation_for(&self, model: &Model) -> Option<Translation> {
        let (spec, quirks) = (model.spec(), model.quirks());
        let is_embedded = spec.endpoint.provider == Provider::Embedded;
        let takes_it = match (self.api, spec.api()) {
            (ProviderApi::Embeddings, _) => true,
            (api, _) if is_embedded => api == ProviderApi::Chat && !self.streams(),
            (ProviderApi::Chat, ProviderApi::Chat) => !quirks.has(Quirk::NoChat),
            (ProviderApi::Responses, ProviderApi::Chat) => {
                spec.chosen_api.is_none() && !quirks.has(Quirk::NoResponses)
            }
            (asked, own) => asked == own,
        };
        let api = quirks.api(spec.api());
        (!takes_it).then(|| Translation {
            translate_to: api,
            cap_field: quirks.cap_field(api),
            usual_cap: spec.max_tokens.unwrap_or(spec.most_output().min(TRANSLATED_CAP)),
        })
    }
}
