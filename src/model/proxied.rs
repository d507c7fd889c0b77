//! A request as an app's own SDK wrote it, and the little that metering reads of it.

use serde::Serialize;
use serde_json::Value;

use super::message::items;
use super::spec::ModelSpec;
use crate::types::ProviderApi;

pub(super) const CAP_FIELDS: [&str; 3] =
    ["max_tokens", "max_completion_tokens", "max_output_tokens"];

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ProxiedRequest {
    pub api: ProviderApi,
    /// An object, whose files are `Attachment`s.
    pub body: Value,
    /// Anthropic's `anthropic-beta` header.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub betas: Option<String>,
    /// Of earlier turns that the provider keeps, and will read again.
    #[serde(skip)]
    pub stored_tokens: u64,
    #[serde(skip)]
    pub seed: u64,
}

impl ProxiedRequest {
    pub fn new(api: ProviderApi, body: Value) -> Self {
        Self { api, body, betas: None, stored_tokens: 0, seed: 0 }
    }

    pub(super) fn streams(&self) -> bool {
        self.body["stream"] == true
    }

    pub(super) fn cap(&self) -> Option<u64> {
        CAP_FIELDS.iter().filter_map(|&name| self.body[name].as_u64()).max()
    }

    /// Whether only the model's own limit ends its reply.
    pub(super) fn is_open_ended(&self) -> bool {
        self.api != ProviderApi::Embeddings && self.cap().is_none()
    }

    /// A bound on the tokens of all its replies. A `room` stands for the cap that it lacks.
    pub(super) fn most_output(&self, spec: &ModelSpec, room: u32) -> u64 {
        let longest = u64::from(spec.most_output());
        let each = match (self.api, self.cap(), room) {
            (ProviderApi::Embeddings, ..) => 0,
            (_, Some(cap), _) => cap,
            (_, None, 0) => longest,
            (_, None, room) => room.into(),
        };
        // A prediction that is not taken up is billed as output.
        let predicted = self.body.get("prediction").map_or(0, |text| text.to_string().len());
        each.saturating_add(predicted as u64).saturating_mul(self.body["n"].as_u64().unwrap_or(1))
    }

    /// Whether any object in it has this field.
    pub(super) fn has_field(&self, name: &str) -> bool {
        fn has(value: &Value, name: &str) -> bool {
            let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
            value.get(name).is_some() || fields.chain(items(value)).any(|inner| has(inner, name))
        }
        has(&self.body, name)
    }

    /// The text of its prompt. An embedding's is left out, as each input is cut by itself.
    pub(super) fn texts(&self) -> Vec<&str> {
        fn texts(value: &Value) -> Vec<&str> {
            match value {
                Value::String(text) => vec![text],
                Value::Array(items) => items.iter().flat_map(texts).collect(),
                Value::Object(_) => {
                    [&value["content"], &value["text"]].into_iter().flat_map(texts).collect()
                }
                _ => Vec::new(),
            }
        }
        let places = ["system", "instructions", "messages", "input"];
        let places = places.into_iter().filter(|_| self.api != ProviderApi::Embeddings);
        places.flat_map(|name| texts(&self.body[name])).collect()
    }
}
