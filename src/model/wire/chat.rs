//! OpenAI's chat completions, as OpenRouter, Ollama, vLLM and llama.cpp also speak them.

use serde_json::{Value, json};

use super::failure::{ProviderError, ProviderErrorKind};
use super::{BilledUsage, Outgoing, ProviderReply, WireFormat, extend, items, non_empty, text};
use crate::error::Result;
use crate::model::message::{
    AssistantTurn, FinishReason, Message, Request, StreamDelta, TokenCounts, ToolCall,
};
use crate::model::provider::Provider;
use crate::types::ProviderApi;

pub const FORMAT: WireFormat = WireFormat { body, piece, join, read };

/// The fields of a message and of a call that the API itself defines. Any other was attached.
const MESSAGE_FIELDS: [&str; 8] = [
    "role",
    "content",
    "tool_calls",
    "refusal",
    "annotations",
    "audio",
    "function_call",
    "reasoning_details",
];
const CALL_FIELDS: [&str; 4] = ["id", "type", "index", "function"];

fn body(outgoing: Outgoing<'_>, request: &Request) -> Value {
    let spec = outgoing.spec;
    let tools = request.tools.iter().map(|tool| json!({"type": "function", "function": tool}));
    let mut body = json!({
        "model": spec.id,
        "messages": request.messages.iter().map(message).collect::<Value>(),
        "tools": non_empty(tools.collect()),
        outgoing.quirks.cap_field(ProviderApi::Chat): outgoing.cap(request),
        "temperature": outgoing.temperature(request),
        "stop": outgoing.stop(request),
    });
    if outgoing.streams(request) {
        body["stream"] = json!(true);
        body["stream_options"] = json!({"include_usage": true});
    }
    if spec.endpoint.provider == Provider::OpenRouter {
        body["provider"] = json!(spec.routing);
        // Or it cuts the middle out of a prompt that is too long, unannounced.
        body["plugins"] = json!([{"id": "context-compression", "enabled": false}]);
        if !request.tools.is_empty() && spec.id.starts_with("anthropic/") {
            body["cache_control"] = json!({"type": "ephemeral"});
        }
    }
    body
}

fn message(message: &Message) -> Value {
    match message {
        Message::System { .. } | Message::User { .. } => json!(message),
        Message::Assistant(turn) => assistant(turn),
        Message::Tool { call_id, content, .. } => {
            json!({"role": "tool", "content": content, "tool_call_id": call_id})
        }
    }
}

/// The turn's record is OpenRouter's details of reasoning, and a message with all else that was attached.
fn assistant(turn: &AssistantTurn) -> Value {
    let is_attached = |item: &&Value| item["role"] == "assistant" && item["type"].is_null();
    let attached = turn.reasoning.iter().find(is_attached).unwrap_or(&Value::Null);
    let call = |call: &ToolCall| {
        let function = json!({"name": call.name, "arguments": call.input().to_string()});
        let mut sent = json!({"id": call.id, "type": "function", "function": function});
        let theirs = items(&attached["tool_calls"]).find(|theirs| theirs["id"] == call.id);
        copy_attached(theirs.unwrap_or(&Value::Null), &mut sent, &CALL_FIELDS);
        sent
    };
    let mut sent = json!({"role": "assistant", "content": turn.content});
    if !turn.tool_calls.is_empty() {
        sent["tool_calls"] = turn.tool_calls.iter().map(call).collect();
    }
    let details =
        turn.reasoning.iter().filter(|item| text(&item["type"]).starts_with("reasoning."));
    if let Some(details) = non_empty(details.collect()) {
        sent["reasoning_details"] = json!(details);
    }
    copy_attached(attached, &mut sent, &MESSAGE_FIELDS);
    sent
}

/// Copies the fields that hold anything and are not among `own`. Text that is there already is added to.
fn copy_attached(from: &Value, to: &mut Value, own: &[&str]) {
    for (name, field) in from.as_object().into_iter().flatten() {
        match field {
            _ if own.contains(&name.as_str()) || field.is_null() || field == "" => {}
            Value::String(_) => extend(to, name, field),
            _ => to[name] = field.clone(),
        }
    }
}

/// What [`assistant`] needs to send `message` back whole.
fn record(message: &Value, calls: &[ToolCall]) -> Vec<Value> {
    let mut record: Vec<_> = items(&message["reasoning_details"]).cloned().collect();
    let mut attached = json!({"role": "assistant"});
    // OpenRouter repeats the details' text in `reasoning`.
    let repeated = (!record.is_empty()).then_some("reasoning");
    copy_attached(message, &mut attached, &[&MESSAGE_FIELDS[..], repeated.as_slice()].concat());
    let has_more = |object: &Value| object.as_object().is_some_and(|fields| fields.len() > 1);
    let of_calls = items(&message["tool_calls"]).zip(calls).map(|(theirs, call)| {
        let mut attached = json!({"id": call.id});
        copy_attached(theirs, &mut attached, &CALL_FIELDS);
        attached
    });
    if let Some(of_calls) = non_empty(of_calls.filter(has_more).collect()) {
        attached["tool_calls"] = of_calls.into();
    }
    record.extend(Some(attached).filter(has_more));
    record
}

/// A stream without the event that holds only its usage.
pub fn without_bill(stream: &str) -> String {
    let is_bill = |event: &&str| {
        let data = event.trim().strip_prefix("data:").and_then(|data| data.parse::<Value>().ok());
        data.is_some_and(|data| data["usage"].is_object() && items(&data["choices"]).len() == 0)
    };
    stream.split_inclusive("\n\n").filter(|event| !is_bill(event)).collect()
}

fn join(events: &[Value]) -> Option<Value> {
    let (mut whole, mut choice, mut message) = (json!({}), json!({}), json!({}));
    let (mut calls, mut details) = (Vec::new(), Vec::new());
    let keep = |to: &mut Value, from: &Value, keys: &[&str]| {
        keys.iter()
            .filter(|&&key| !from[key].is_null())
            .for_each(|&key| to[key] = from[key].clone());
    };
    for event in events {
        keep(&mut whole, event, &["error", "usage", "model", "provider"]);
        let Some(first) =
            items(&event["choices"]).find(|choice| choice["index"].as_u64() < Some(1))
        else {
            continue;
        };
        keep(&mut choice, first, &["error", "finish_reason"]);
        let delta = &first["delta"];
        for key in ["content", "refusal"] {
            extend(&mut message, key, &delta[key]);
        }
        copy_attached(delta, &mut message, &MESSAGE_FIELDS);
        items(&delta["tool_calls"]).for_each(|piece| add_call(&mut calls, piece));
        items(&delta["reasoning_details"]).for_each(|piece| add_detail(&mut details, piece));
    }
    let ended = events.last().is_some_and(Value::is_null) || !choice["finish_reason"].is_null();
    if !ended && whole["error"].is_null() {
        return None;
    }
    message["tool_calls"] = calls.into();
    message["reasoning_details"] = details.into();
    choice["message"] = message;
    whole["choices"] = json!([choice]);
    Some(whole)
}

/// Some servers omit or reuse `index`, so a new id also starts a new call.
fn add_call(calls: &mut Vec<Value>, piece: &Value) {
    let continues = |call: &&mut Value| {
        call["index"] == piece["index"]
            && (text(&piece["id"]).is_empty() || call["id"] == piece["id"])
    };
    match calls.iter_mut().rfind(continues) {
        Some(call) => {
            if text(&call["function"]["name"]).is_empty() {
                extend(&mut call["function"], "name", &piece["function"]["name"]);
            }
            extend(&mut call["function"], "arguments", &piece["function"]["arguments"]);
            copy_attached(piece, call, &CALL_FIELDS);
        }
        None => {
            let function = json!({"name": piece["function"]["name"], "arguments": piece["function"]["arguments"]});
            let mut call =
                json!({"index": piece["index"], "id": piece["id"], "function": function});
            copy_attached(piece, &mut call, &CALL_FIELDS);
            calls.push(call);
        }
    }
}

/// A signature covers a whole block of thinking, so its pieces are rejoined.
fn add_detail(details: &mut Vec<Value>, piece: &Value) {
    let continues = |last: &&mut Value| {
        piece["type"] != "reasoning.encrypted"
            && last["type"] == piece["type"]
            && last["index"] == piece["index"]
    };
    match details.last_mut().filter(continues) {
        Some(last) => {
            ["text", "summary", "signature"].iter().for_each(|&key| extend(last, key, &piece[key]))
        }
        None => details.push(piece.clone()),
    }
}

fn piece(event: &Value) -> Option<StreamDelta<'_>> {
    let delta = &event["choices"][0]["delta"];
    match items(&delta["tool_calls"]).len() {
        0 => delta["content"].as_str().map(StreamDelta::Text),
        _ => Some(StreamDelta::Call),
    }
}

fn read(body: &Value) -> Result<ProviderReply, ProviderError> {
    let choice = &body["choices"][0];
    let message = &choice["message"];
    let bill = bill(&body["usage"]);
    let content = match &message["content"] {
        Value::Array(parts) => {
            let is_said = |part: &&Value| !["thinking", "reasoning"].contains(&text(&part["type"]));
            Some(parts.iter().filter(is_said).map(|part| text(&part["text"])).collect())
        }
        content => content.as_str().or(message["refusal"].as_str()).map(str::to_owned),
    };
    let tool_calls: Vec<_> = items(&message["tool_calls"]).map(tool_call).collect();
    let began =
        content.as_ref().is_some_and(|content| !content.is_empty()) || !tool_calls.is_empty();
    if let Some(error) =
        [&body["error"], &choice["error"]].into_iter().find(|error| !error.is_null())
    {
        return Err(ProviderError::of_body(error, began).billed(bill));
    }
    if body["choices"].is_null() && bill.is_none() {
        return Err(ProviderError::new(
            ProviderErrorKind::Transient,
            format!("the reply is no chat completion: {body}"),
        ));
    }
    // Gemini adds its reason after a colon.
    let finish = match text(&choice["finish_reason"]).split(':').next().unwrap_or_default() {
        "error"
        | "function_call_filter"
        | "abort"
        | "aborted"
        | "cancelled"
        | "network_error"
        | "insufficient_system_resource" => {
            return Err(ProviderError::cut("the provider failed midway").billed(bill));
        }
        "content_filter" => {
            return Err(ProviderError::new(
                ProviderErrorKind::Refused,
                "a content filter stopped the reply",
            )
            .billed(bill));
        }
        "length" => FinishReason::Length,
        _ => FinishReason::Done,
    };
    let reasoning = record(message, &tool_calls);
    let has_other_reply = !reasoning.is_empty() || message["function_call"].is_object();
    if content.is_none() && !began && !has_other_reply && finish == FinishReason::Done {
        return Err(ProviderError::empty().billed(bill));
    }
    let served_by = [&body["model"], &body["provider"]].into_iter().filter_map(Value::as_str);
    let served_by = non_empty(served_by.collect()).map(|names| names.join(" on "));
    let turn = AssistantTurn { content: content.unwrap_or_default(), tool_calls, reasoning };
    Ok(ProviderReply { served_by, ..ProviderReply::new(turn, finish, bill) })
}

fn tool_call(call: &Value) -> ToolCall {
    let id = call["id"].as_str().filter(|id| !id.is_empty());
    let (tool, arguments) = match &call["custom"] {
        Value::Null => (&call["function"], "arguments"),
        custom => (custom, "input"),
    };
    ToolCall {
        id: id.map_or_else(|| format!("call_{:016x}", fastrand::u64(..)), str::to_owned),
        name: text(&tool["name"]).to_owned(),
        arguments: crate::text::of_value(&tool[arguments]).into_owned(),
    }
}

fn bill(usage: &Value) -> Option<BilledUsage> {
    let details = &usage["prompt_tokens_details"];
    let input = usage["prompt_tokens"].as_u64()?;
    // Some providers bill thinking, and count it in the total alone.
    let beyond_input = usage["total_tokens"].as_u64().unwrap_or(0).saturating_sub(input);
    let output = usage["completion_tokens"].as_u64().unwrap_or(beyond_input);
    let thinking = usage["completion_tokens_details"]["reasoning_tokens"].as_u64().unwrap_or(0);
    let tokens = TokenCounts {
        input,
        output: output.max(beyond_input),
        thinking: thinking.max(beyond_input.saturating_sub(output)),
        long_cache_write: details["cache_write_tokens_details"]["ttl_12h_tokens"]
            .as_u64()
            .unwrap_or(0),
        cache_read: details["cached_tokens"].as_u64().unwrap_or(0),
        cache_write: details["cache_write_tokens"].as_u64().unwrap_or(0),
    };
    // With the user's own upstream key, `cost` is only OpenRouter's fee.
    let upstream = usage["cost_details"]["upstream_inference_cost"]
        .as_f64()
        .filter(|_| usage["is_byok"] == true);
    let dollars = usage["cost"].as_f64().map(|cost| cost + upstream.unwrap_or(0.0));
    Some(BilledUsage { tokens, dollars: dollars.filter(|dollars| *dollars >= 0.0) })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn delta(delta: Value) -> Value {
        json!({"choices": [{"delta": delta}]})
    }

    #[test]
    fn calls_are_rejoined_even_when_they_share_an_index() {
        let piece = |id: Value, name: Value, arguments: &str| {
            delta(
                json!({"tool_calls": [{"index": 0, "id": id, "function": {"name": name, "arguments": arguments}}]}),
            )
        };
        let events = [
            piece(json!("a"), json!("read"), "{\"path\":"),
            piece(Value::Null, Value::Null, "\"x\"}"),
            piece(json!("b"), json!("list"), "{}"),
            Value::Null,
        ];
        let calls = read(&join(&events).unwrap()).unwrap().turn.tool_calls;
        let calls: Vec<_> =
            calls.iter().map(|call| (call.name.as_str(), call.arguments.as_str())).collect();
        assert_eq!(calls, [("read", "{\"path\":\"x\"}"), ("list", "{}")]);
    }

    #[test]
    fn a_stream_that_just_stops_is_cut() {
        assert_eq!(join(&[delta(json!({"content": "Half a"}))]), None);
    }

    #[test]
    fn content_beside_an_error_is_not_a_reply() {
        let choice = json!({"message": {"content": "Half a"}, "finish_reason": "error", "error": {"code": "server_error"}});
        assert_eq!(
            read(&json!({"choices": [choice]})).unwrap_err().kind,
            ProviderErrorKind::Transient
        );
    }
}
