//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::failure::{ProviderError, ProviderErrorKind};
use super::quirks::ProviderQuirks;
use super::{BilledUsage, ProviderReply, WireFormat, extend, items, non_empty, streams, text};
use crate::error::Result;
use crate::model::message::{
    AssistantTurn, FinishReason, Message, Request, StreamDelta, TokenCounts, ToolCall,
};
use crate::model::spec::ModelSpec;

pub const DIALECT: WireFormat = WireFormat { path: "messages", body, piece, join, read };

fn body(spec: &ModelSpec, request: &Request, quirks: ProviderQuirks) -> Value {
    let (system, rest): (Vec<_>, Vec<_>) =
        request.messages.iter().partition(|message| message.role() == "system");
    let mut system: Vec<_> = system.into_iter().flat_map(blocks).collect();
    // Roles must alternate, and a turn's results must share one message.
    let sides =
        rest.chunk_by(|one, next| (one.role() == "assistant") == (next.role() == "assistant"));
    let mut turns: Vec<(_, Vec<_>)> = sides
        .map(|side| {
            let role = if side[0].role() == "assistant" { "assistant" } else { "user" };
            (role, side.iter().copied().flat_map(blocks).collect())
        })
        .collect();
    turns.retain(|(_, content)| !content.is_empty());
    // Only an agent sends the same long prefix again; for others, a write costs extra for nothing.
    if streams(request) {
        let last = turns.last_mut().and_then(|(_, content)| content.last_mut());
        for block in system.last_mut().into_iter().chain(last) {
            block["cache_control"] = json!({"type": "ephemeral"});
        }
    }
    let tools = request.tools.iter().map(|tool| {
        json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
    });
    json!({
        "model": spec.id,
        "system": non_empty(system),
        "messages": turns.iter().map(|(role, content)| json!({"role": role, "content": content})).collect::<Value>(),
        "tools": non_empty(tools.collect()),
        "max_tokens": request.max_tokens,
        "temperature": quirks.temperature(request),
        // It refuses a sequence of white space. The gateway applies those.
        "stop_sequences": quirks.stop(request).and_then(|stop| non_empty(stop.iter().filter(|stop| !stop.trim().is_empty()).collect())),
        "output_config": spec.reasoning_effort.as_ref().map(|effort| json!({"effort": effort})),
        "stream": streams(request).then_some(true),
    })
}

fn blocks(message: &Message) -> Vec<Value> {
    let said = Some(message.content()).filter(|content| !content.trim().is_empty());
    let said = said.map(|content| json!({"type": "text", "text": content}));
    match message {
        Message::System { .. } | Message::User { .. } => said.into_iter().collect(),
        Message::Assistant(turn) => {
            let call = |call: &ToolCall| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.input()});
            turn.reasoning
                .iter()
                .cloned()
                .chain(said)
                .chain(turn.tool_calls.iter().map(call))
                .collect()
        }
        Message::Tool { call_id, content, is_error } => {
            vec![
                json!({"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": is_error}),
            ]
        }
    }
}

fn join(events: &[Value]) -> Option<Value> {
    let mut whole = json!({"usage": {}});
    let mut content: Vec<Value> = Vec::new();
    for event in events {
        let usage =
            [&event["message"]["usage"], &event["usage"]].into_iter().filter_map(Value::as_object);
        for (name, count) in usage.flatten().filter(|(_, count)| !count.is_null()) {
            whole["usage"][name] = count.clone();
        }
        match text(&event["type"]) {
            "message_start" => whole["model"] = event["message"]["model"].clone(),
            "content_block_start" => content.push(event["content_block"].clone()),
            "content_block_delta" => {
                for key in ["text", "thinking", "signature", "partial_json"] {
                    extend(content.last_mut()?, key, &event["delta"][key]);
                }
            }
            "message_delta" => whole["stop_reason"] = event["delta"]["stop_reason"].clone(),
            // The usage so far leaves out the output, so the charge is unknown.
            "error" => return Some(json!({"error": event["error"], "content": content})),
            "message_stop" => {
                whole["content"] = content.into();
                return Some(whole);
            }
            _ => {}
        }
    }
    None
}

fn piece(event: &Value) -> Option<StreamDelta<'_>> {
    match text(&event["content_block"]["type"]) {
        "tool_use" => Some(StreamDelta::Call),
        _ => event["delta"]["text"].as_str().map(StreamDelta::Text),
    }
}

fn read(body: &Value) -> Result<ProviderReply, ProviderError> {
    let bill = bill(&body["usage"]);
    if !body["error"].is_null() {
        return Err(
            ProviderError::of_body(&body["error"], items(&body["content"]).len() > 0).billed(bill)
        );
    }
    if !body["content"].is_array() {
        return Err(ProviderError::empty().billed(bill));
    }
    let finish = match text(&body["stop_reason"]) {
        "refusal" => {
            return Err(ProviderError::new(
                ProviderErrorKind::Refused,
                "the model declined to answer",
            )
            .billed(bill));
        }
        "max_tokens" | "model_context_window_exceeded" | "pause_turn" => FinishReason::Length,
        _ => FinishReason::Done,
    };
    let mut turn = AssistantTurn::default();
    for block in items(&body["content"]) {
        match text(&block["type"]) {
            "text" => turn.content.push_str(text(&block["text"])),
            "thinking" | "redacted_thinking" => turn.reasoning.push(block.clone()),
            "tool_use" => turn.tool_calls.push(ToolCall {
                id: text(&block["id"]).to_owned(),
                name: text(&block["name"]).to_owned(),
                arguments: match text(&block["partial_json"]) {
                    "" => block["input"].to_string(),
                    streamed => streamed.to_owned(),
                },
            }),
            _ => {}
        }
    }
    Ok(ProviderReply { turn, finish, bill, served_by: body["model"].as_str().map(str::to_owned) })
}

fn bill(usage: &Value) -> Option<BilledUsage> {
    let count = |name: &str| usage[name].as_u64();
    let cache_read = count("cache_read_input_tokens").unwrap_or(0);
    let cache_write = count("cache_creation_input_tokens").unwrap_or(0);
    let input = count("input_tokens")?.saturating_add(cache_read).saturating_add(cache_write);
    Some(BilledUsage {
        tokens: TokenCounts { input, output: count("output_tokens")?, cache_read, cache_write },
        dollars: None,
    })
}
