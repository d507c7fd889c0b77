//! OpenAI's chat completions, as OpenRouter, Ollama, vLLM and llama.cpp also speak them.

use serde_json::{Value, json};

use super::failure::{ProviderError, ProviderErrorKind};
use super::quirks::ProviderQuirks;
use super::{BilledUsage, ProviderReply, WireFormat, extend, items, non_empty, streams, text};
use crate::error::Result;
use crate::model::message::{
    AssistantTurn, FinishReason, Message, Request, StreamDelta, TokenCounts, ToolCall,
};
use crate::model::spec::{ModelSpec, Provider};

pub const DIALECT: WireFormat = WireFormat { path: "chat/completions", body, piece, join, read };

fn body(spec: &ModelSpec, request: &Request, quirks: ProviderQuirks) -> Value {
    let tools = request.tools.iter().map(|tool| json!({"type": "function", "function": tool}));
    let mut body = json!({
        "model": spec.id,
        "messages": request.messages.iter().map(message).collect::<Value>(),
        "tools": non_empty(tools.collect()),
        quirks.token_field: request.max_tokens,
        "temperature": quirks.temperature(request),
        "stop": quirks.stop(request),
    });
    if streams(request) {
        body["stream"] = json!(true);
        body["stream_options"] = json!({"include_usage": true});
    }
    if spec.endpoint.provider == Provider::OpenRouter {
        body["provider"] = json!(spec.routing);
        body["reasoning"] =
            json!(spec.reasoning_effort.as_ref().map(|effort| json!({"effort": effort})));
        // Or it cuts the middle out of a prompt that is too long, unannounced.
        body["plugins"] = json!([{"id": "context-compression", "enabled": false}]);
        if streams(request) && spec.id.starts_with("anthropic/") {
            body["cache_control"] = json!({"type": "ephemeral"});
        }
    } else {
        body["reasoning_effort"] = json!(spec.reasoning_effort);
    }
    body
}

fn message(message: &Message) -> Value {
    let mut sent = json!({"role": message.role(), "content": message.content()});
    match message {
        Message::Assistant(turn) => {
            let call = |call: &ToolCall| {
                let function = json!({"name": call.name, "arguments": call.input().to_string()});
                json!({"id": call.id, "type": "function", "function": function})
            };
            if !turn.tool_calls.is_empty() {
                sent["tool_calls"] = turn.tool_calls.iter().map(call).collect();
            }
            if !turn.reasoning.is_empty() {
                sent["reasoning_details"] = json!(turn.reasoning);
            }
        }
        Message::Tool { call_id, .. } => sent["tool_call_id"] = json!(call_id),
        Message::System { .. } | Message::User { .. } => {}
    }
    sent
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
        keep(&mut choice, &event["choices"][0], &["error", "finish_reason"]);
        let delta = &event["choices"][0]["delta"];
        for key in ["content", "refusal", "reasoning", "reasoning_content"] {
            extend(&mut message, key, &delta[key]);
        }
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
        }
        None => {
            let function = json!({"name": piece["function"]["name"], "arguments": piece["function"]["arguments"]});
            calls.push(json!({"index": piece["index"], "id": piece["id"], "function": function}));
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
    let finish = match text(&choice["finish_reason"]) {
        "error"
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
    let reasoning: Vec<_> = items(&message["reasoning_details"]).cloned().collect();
    let thought = !reasoning.is_empty()
        || ["reasoning", "reasoning_content"].iter().any(|&key| !text(&message[key]).is_empty());
    if content.is_none() && !began && !thought && finish == FinishReason::Done {
        return Err(ProviderError::empty().billed(bill));
    }
    let served_by = [&body["model"], &body["provider"]].into_iter().filter_map(Value::as_str);
    let served_by = non_empty(served_by.collect()).map(|names| names.join(" on "));
    Ok(ProviderReply {
        turn: AssistantTurn { content: content.unwrap_or_default(), tool_calls, reasoning },
        finish,
        bill,
        served_by,
    })
}

fn tool_call(call: &Value) -> ToolCall {
    let id = call["id"].as_str().filter(|id| !id.is_empty());
    ToolCall {
        id: id.map_or_else(|| format!("call_{:016x}", fastrand::u64(..)), str::to_owned),
        name: text(&call["function"]["name"]).to_owned(),
        arguments: crate::text::of_value(&call["function"]["arguments"]).into_owned(),
    }
}

fn bill(usage: &Value) -> Option<BilledUsage> {
    let details = &usage["prompt_tokens_details"];
    let input = usage["prompt_tokens"].as_u64()?;
    // Some providers bill thinking, and count it in the total alone.
    let beyond_input = usage["total_tokens"].as_u64().unwrap_or(0).saturating_sub(input);
    let tokens = TokenCounts {
        input,
        output: usage["completion_tokens"].as_u64().unwrap_or(0).max(beyond_input),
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
