//! OpenAI's embeddings. The vectors pass to the harness unread.

use serde_json::{Value, json};

use super::failure::ProviderError;
use super::{BilledUsage, Outgoing, ProviderReply, WireFormat, items};
use crate::model::message::{AssistantTurn, FinishReason, Message, Request, TokenCounts};

pub const FORMAT: WireFormat = WireFormat { body, piece: |_| None, join: |_| None, read };

fn body(outgoing: Outgoing<'_>, request: &Request) -> Value {
    let texts = Vec::from_iter(request.messages.iter().map(Message::content));
    json!({"model": outgoing.spec.id, "input": texts})
}

fn read(body: &Value) -> Result<ProviderReply, ProviderError> {
    let usage = &body["usage"];
    let bill = usage["prompt_tokens"].as_u64().or(usage["total_tokens"].as_u64()).map(|input| {
        let tokens = TokenCounts { input, ..TokenCounts::default() };
        BilledUsage { tokens, dollars: usage["cost"].as_f64().filter(|cost| *cost >= 0.0) }
    });
    match (&body["error"], items(&body["data"]).len()) {
        (Value::Null, 0) => Err(ProviderError::empty().billed(bill)),
        (Value::Null, _) => Ok(ProviderReply {
            served_by: body["model"].as_str().map(str::to_owned),
            ..ProviderReply::new(AssistantTurn::default(), FinishReason::Done, bill)
        }),
        (error, _) => Err(ProviderError::of_body(error, false).billed(bill)),
    }
}
