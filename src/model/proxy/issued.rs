//! What a provider has handed to one task, and so what that task may hand back.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::model::message::Reply;
use crate::model::wire::items;

#[derive(Debug, Default)]
pub struct IssuedNames {
    /// Of responses and their items, each with the tokens that it stands for.
    ids: HashMap<String, u64>,
    /// Those that the provider attached to its turns.
    fields: HashSet<String>,
}

impl IssuedNames {
    pub fn note(&mut self, reply: &Reply) {
        let tokens = reply.tokens.total();
        self.ids.extend(reply.ids.iter().map(|id| (id.clone(), tokens)));
        let turns = reply.turn.reasoning.iter().filter(|item| item["role"] == "assistant");
        let objects = turns.flat_map(|turn| items(&turn["tool_calls"]).chain([turn]));
        let names = objects.filter_map(Value::as_object).flat_map(|fields| fields.keys());
        self.fields.extend(names.cloned());
    }

    /// What the provider will read again of the ids in `body`.
    pub fn stored_tokens(&self, body: &Value) -> u64 {
        let references = items(&body["input"]).filter(|item| item["type"] == "item_reference");
        let ids = references.map(|item| &item["id"]).chain([&body["previous_response_id"]]);
        ids.filter_map(|id| self.ids.get(id.as_str()?)).sum()
    }

    pub(super) fn has_id(&self, id: &str) -> bool {
        self.ids.contains_key(id)
    }

    pub(super) fn has_field(&self, name: &str) -> bool {
        self.fields.contains(name)
    }
}
