//! OpenAI's Responses API, which its newer models need for tools with reasoning.

use serde_json::{Value, json};

use super::failure::{ProviderError, ProviderErrorKind};
use super::quirks::ProviderQuirks;
use super::{BilledUsage, ProviderReply, WireFormat, items, non_empty, streams, text};
use crate::error::Result;
use crate::model::message::{
    AssistantTurn, FinishReason, Message, Request, StreamDelta, TokenCounts, ToolCall,
};
use crate::model::spec::ModelSpec;

pub const DIALECT: WireFormat = WireFormat { path: "responses", body, piece, join, read };

/// The API refuses a lower cap.
pub const MIN_OUTPUT_TOKENS: u32 = 16;

fn body(spec: &ModelSpec, request: &Request, quirks: ProviderQuirks) -> Value {
    let tools = request.tools.iter().map(|tool| {
        // Strict schemas allow no optional arguments.
        json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false})
    });
    json!({
        "model": spec.id,
        "input": request.messages.iter().flat_map(input).collect::<Value>(),
        "tools": non_empty(tools.collect()),
        "max_output_tokens": request.max_tokens.max(MIN_OUTPUT_TOKENS),
        "temperature": quirks.temperature(request),
        "reasoning": spec.reasoning_effort.as_ref().map(|effort| json!({"effort": effort})),
        // The transcript is the conversation's only state, so thinking travels with it.
        "store": false,
        "include": streams(request).then_some(["reasoning.encrypted_content"]),
        "stream": streams(request).then_some(true),
    })
}

fn input(message: &Message) -> Vec<Value> {
    let said = json!({"role": message.role(), "content": message.content()});
    match message {
        Message::System { .. } | Message::User { .. } => vec![said],
        Message::Assistant(turn) => {
            let call = |call: &ToolCall| json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.input().to_string()});
            let said = (!turn.content.is_empty()).then_some(said);
            turn.reasoning
                .iter()
                .cloned()
                .chain(said)
                .chain(turn.tool_calls.iter().map(call))
                .collect()
        }
        Message::Tool { call_id, content, .. } => {
            vec![json!({"type": "function_call_output", "call_id": call_id, "output": content})]
        }
    }
}

/// The closing event repeats the whole response.
fn join(events: &[Value]) -> Option<Value> {
    events.iter().find_map(|event| match text(&event["type"]) {
        "response.completed" | "response.incomplete" | "response.failed" => {
            Some(event["response"].clone())
        }
        "error" => Some(json!({"error": event.get("error").unwrap_or(event), "status": "failed"})),
        _ => None,
    })
}

fn piece(event: &Value) -> Option<StreamDelta<'_>> {
    match (text(&event["type"]), text(&event["item"]["type"])) {
        ("response.output_text.delta", _) => event["delta"].as_str().map(StreamDelta::Text),
        (_, "function_call") => Some(StreamDelta::Call),
        _ => None,
    }
}

fn read(body: &Value) -> Result<ProviderReply, ProviderError> {
    let bill = bill(&body["usage"]);
    if !body["error"].is_null() {
        return Err(ProviderError::of_body(&body["error"], body["status"] == "failed").billed(bill));
    }
    let finish = match text(&body["incomplete_details"]["reason"]) {
        "" => FinishReason::Done,
        "content_filter" => {
            return Err(ProviderError::new(
                ProviderErrorKind::Refused,
                "a content filter stopped the reply",
            )
            .billed(bill));
        }
        _ => FinishReason::Length,
    };
    if items(&body["output"]).len() == 0 && finish == FinishReason::Done {
        return Err(ProviderError::empty().billed(bill));
    }
    let mut turn = AssistantTurn::default();
    for item in items(&body["output"]) {
        match text(&item["type"]) {
            "message" => turn.content.extend(
                items(&item["content"])
                    .flat_map(|part| [text(&part["text"]), text(&part["refusal"])]),
            ),
            "reasoning" => turn.reasoning.push(item.clone()),
            "function_call" => turn.tool_calls.push(ToolCall {
                id: text(&item["call_id"]).to_owned(),
                name: text(&item["name"]).to_owned(),
                arguments: text(&item["arguments"]).to_owned(),
            }),
            _ => {}
        }
    }
    Ok(ProviderReply { turn, finish, bill, served_by: body["model"].as_str().map(str::to_owned) })
}

fn bill(usage: &Value) -> Option<BilledUsage> {
    let tokens = TokenCounts {
        input: usage["input_tokens"].as_u64()?,
        output: usage["output_tokens"].as_u64()?,
        cache_read: usage["input_tokens_details"]["cached_tokens"].as_u64().unwrap_or(0),
        cache_write: 0,
    };
    Some(BilledUsage { tokens, dollars: None })
}
