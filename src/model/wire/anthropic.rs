//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::failure::{ProviderError, ProviderErrorKind};
use super::{
    BilledUsage, Outgoing, ProviderReply, WireFormat, extend, is_intact, items, non_empty, text,
};
use crate::error::Result;
use crate::model::message::{
    AssistantTurn, ContentPart, FinishReason, Message, Request, StreamDelta, TokenCounts, ToolCall,
    UserContent,
};

pub const FORMAT: WireFormat = WireFormat { body, piece, join, read };

const THINKING: [&str; 2] = ["thinking", "redacted_thinking"];

fn body(outgoing: Outgoing<'_>, request: &Request) -> Value {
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
    // Only a loop of tools sends the same long prefix again; for others, a write costs extra for nothing.
    if !request.tools.is_empty() {
        let last = turns.last_mut().and_then(|(_, content)| content.last_mut());
        for block in system.last_mut().into_iter().chain(last) {
            block["cache_control"] = json!({"type": "ephemeral"});
        }
    }
    let tools = request.tools.iter().map(|tool| {
        json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
    });
    json!({
        "model": outgoing.spec.id,
        "system": non_empty(system),
        "messages": turns.iter().map(|(role, content)| json!({"role": role, "content": content})).collect::<Value>(),
        "tools": non_empty(tools.collect()),
        "max_tokens": outgoing.cap(request),
        "temperature": outgoing.temperature(request),
        // It refuses a sequence of white space. The gateway applies those.
        "stop_sequences": outgoing.stop(request).and_then(|stop| non_empty(stop.iter().filter(|stop| !stop.trim().is_empty()).collect())),
        "stream": outgoing.streams(request).then_some(true),
    })
}

fn blocks(message: &Message) -> Vec<Value> {
    match message {
        Message::User { content: UserContent::Parts(parts) } => {
            parts.iter().filter_map(part).collect()
        }
        Message::System { .. } | Message::User { .. } => Vec::from_iter(said(&message.content())),
        Message::Assistant(turn) => assistant(turn),
        Message::Tool { call_id, content, is_error } => {
            vec![
                json!({"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": is_error}),
            ]
        }
    }
}

/// The API refuses a block of white space.
fn said(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}))
}

fn part(part: &ContentPart) -> Option<Value> {
    let (kind, url) = match part {
        ContentPart::Text { text } => return said(text),
        ContentPart::ImageUrl { image_url } => ("image", &image_url.url),
        ContentPart::File { file } => ("document", &file.file_data),
    };
    let parts = url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
    let (media_type, data) = parts.unwrap_or(("application/pdf", url));
    Some(
        json!({"type": kind, "source": {"type": "base64", "media_type": media_type, "data": data}}),
    )
}

fn assistant(turn: &AssistantTurn) -> Vec<Value> {
    let of_kind = |kinds: &'static [&str]| {
        turn.reasoning.iter().filter(move |block| kinds.contains(&text(&block["type"])))
    };
    let texts = of_kind(&["text"]).map(|block| &block["text"]);
    if is_intact(turn, texts, of_kind(&["tool_use"]).map(|block| &block["id"])) {
        let is_blank =
            |block: &&Value| block["type"] == "text" && text(&block["text"]).trim().is_empty();
        let all = of_kind(&["thinking", "redacted_thinking", "text", "tool_use"]);
        return all.filter(|block| !is_blank(block)).cloned().collect();
    }
    let call = |call: &ToolCall| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.input()});
    let thinking = of_kind(&THINKING).cloned();
    thinking.chain(said(&turn.content)).chain(turn.tool_calls.iter().map(call)).collect()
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
        "schema_enforcement_failed" => {
            return Err(ProviderError::cut("the reply did not keep to its schema").billed(bill));
        }
        "max_tokens" | "model_context_window_exceeded" | "pause_turn" => FinishReason::Length,
        _ => FinishReason::Done,
    };
    let mut turn = AssistantTurn::default();
    for block in items(&body["content"]) {
        let mut kept = block.clone();
        match text(&block["type"]) {
            "text" => turn.content.push_str(text(&block["text"])),
            "tool_use" => {
                let call = ToolCall {
                    id: text(&block["id"]).to_owned(),
                    name: text(&block["name"]).to_owned(),
                    arguments: match text(&block["partial_json"]) {
                        "" => block["input"].to_string(),
                        streamed => streamed.to_owned(),
                    },
                };
                kept.as_object_mut().map(|fields| fields.shift_remove("partial_json"));
                kept["input"] = call.input();
                turn.tool_calls.push(call);
            }
            _ => {}
        }
        turn.reasoning.push(kept);
    }
    if !turn.reasoning.iter().any(|block| THINKING.contains(&text(&block["type"]))) {
        turn.reasoning.clear();
    }
    let served_by = body["model"].as_str().map(str::to_owned);
    Ok(ProviderReply { served_by, ..ProviderReply::new(turn, finish, bill) })
}

fn bill(usage: &Value) -> Option<BilledUsage> {
    let count = |name: &str| usage[name].as_u64();
    let cache_read = count("cache_read_input_tokens").unwrap_or(0);
    let cache_write = count("cache_creation_input_tokens").unwrap_or(0);
    let input = count("input_tokens")?.saturating_add(cache_read).saturating_add(cache_write);
    let tokens = TokenCounts {
        input,
        output: count("output_tokens")?,
        cache_read,
        cache_write,
        long_cache_write: usage["cache_creation"]["ephemeral_1h_input_tokens"]
            .as_u64()
            .unwrap_or(0),
        thinking: usage["output_tokens_details"]["thinking_tokens"].as_u64().unwrap_or(0),
    };
    Some(BilledUsage { tokens, dollars: usage["cost"].as_f64().filter(|cost| *cost >= 0.0) })
}
