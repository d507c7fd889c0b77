//! OpenAI's Responses API, which its newer models need for tools with reasoning.

use serde_json::{Value, json};

use super::failure::{ProviderError, ProviderErrorKind};
use super::{BilledUsage, Outgoing, ProviderReply, WireFormat, is_intact, items, non_empty, text};
use crate::error::Result;
use crate::model::message::{
    AssistantTurn, ContentPart, FinishReason, Message, Request, StreamDelta, TokenCounts, ToolCall,
    UserContent,
};

pub const FORMAT: WireFormat = WireFormat { body, piece, join, read };

fn body(outgoing: Outgoing<'_>, request: &Request) -> Value {
    let tools = request.tools.iter().map(|tool| {
        // Strict schemas allow no optional arguments.
        json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false})
    });
    json!({
        "model": outgoing.spec.id,
        "input": request.messages.iter().flat_map(input).collect::<Value>(),
        "tools": non_empty(tools.collect()),
        "max_output_tokens": outgoing.cap(request),
        "temperature": outgoing.temperature(request),
        // The transcript is the conversation's only state, so thinking travels with it.
        "store": false,
        "include": (!request.tools.is_empty()).then_some(["reasoning.encrypted_content"]),
        "stream": outgoing.streams(request).then_some(true),
    })
}

fn input(message: &Message) -> Vec<Value> {
    match message {
        Message::User { content: UserContent::Parts(parts) } => {
            vec![json!({"role": "user", "content": parts.iter().map(part).collect::<Value>()})]
        }
        Message::System { .. } | Message::User { .. } => vec![json!(message)],
        Message::Assistant(turn) => assistant(turn),
        Message::Tool { call_id, content, .. } => {
            vec![json!({"type": "function_call_output", "call_id": call_id, "output": content})]
        }
    }
}

fn part(part: &ContentPart) -> Value {
    match part {
        ContentPart::Text { text } => json!({"type": "input_text", "text": text}),
        ContentPart::ImageUrl { image_url } => {
            let detail = image_url.detail.as_deref().unwrap_or("auto");
            json!({"type": "input_image", "image_url": image_url.url, "detail": detail})
        }
        ContentPart::File { file } => {
            json!({"type": "input_file", "filename": file.filename, "file_data": file.file_data})
        }
    }
}

fn assistant(turn: &AssistantTurn) -> Vec<Value> {
    let of_kind =
        |kind: &'static str| turn.reasoning.iter().filter(move |item| item["type"] == kind);
    // The provider keeps nothing, so thinking that did not come with the reply is gone.
    let is_whole =
        |item: &&Value| item["encrypted_content"].is_string() || items(&item["content"]).len() > 0;
    let texts =
        of_kind("message").flat_map(|item| items(&item["content"])).map(|part| &part["text"]);
    let calls = of_kind("function_call").map(|item| &item["call_id"]);
    if is_intact(turn, texts, calls) && of_kind("reasoning").all(|item| is_whole(&item)) {
        return turn.reasoning.clone();
    }
    let call = |call: &ToolCall| json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.input().to_string()});
    let said =
        (!turn.content.is_empty()).then(|| json!({"role": "assistant", "content": turn.content}));
    let thinking = of_kind("reasoning").filter(is_whole).cloned();
    thinking.chain(said).chain(turn.tool_calls.iter().map(call)).collect()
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
        (_, kind) if kind.ends_with("_call") => Some(StreamDelta::Call),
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
            kind if kind.ends_with("_call") => turn.tool_calls.push(tool_call(item)),
            _ => {}
        }
    }
    let output = || items(&body["output"]);
    if output().any(|item| item["type"] == "reasoning" || item["phase"].is_string()) {
        turn.reasoning = output().cloned().collect();
    }
    let ids = output().chain([body]).filter_map(|item| item["id"].as_str());
    Ok(ProviderReply {
        served_by: body["model"].as_str().map(str::to_owned),
        ids: ids.map(str::to_owned).collect(),
        ..ProviderReply::new(turn, finish, bill)
    })
}

/// An SDK's tools may be of other kinds than functions, each with its own word for the arguments.
fn tool_call(item: &Value) -> ToolCall {
    let given =
        ["arguments", "input", "action", "operation"].into_iter().find_map(|it| item.get(it));
    ToolCall {
        id: text(&item["call_id"]).to_owned(),
        name: text(item.get("name").unwrap_or(&item["type"])).to_owned(),
        arguments: given.map(|it| crate::text::of_value(it).into_owned()).unwrap_or_default(),
    }
}

fn bill(usage: &Value) -> Option<BilledUsage> {
    let count = |place| usage.pointer(place).and_then(Value::as_u64).unwrap_or(0);
    let tokens = TokenCounts {
        input: usage["input_tokens"].as_u64()?,
        output: usage["output_tokens"].as_u64()?,
        cache_read: count("/input_tokens_details/cached_tokens"),
        cache_write: count("/input_tokens_details/cache_write_tokens"),
        long_cache_write: count("/input_tokens_details/cache_write_tokens_details/ttl_12h_tokens"),
        thinking: count("/output_tokens_details/reasoning_tokens"),
    };
    Some(BilledUsage { tokens, dollars: usage["cost"].as_f64().filter(|cost| *cost >= 0.0) })
}
