//! One reply in each API, whole or streamed, and a domain whose tasks are HTTP requests.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Call, Mock, Project, Reply, toy};

pub const CHAT: &str = "/v1/chat/completions";
pub const RESPONSES: &str = "/v1/responses";
pub const MESSAGES: &str = "/v1/messages";
pub const EMBEDDINGS: &str = "/v1/embeddings";

/// The smallest request of the API at `path`, with `more` fields on top.
pub fn request(path: &str, more: Value) -> Value {
    let said = json!([{"role": "user", "content": "Hello"}]);
    let mut body = match path {
        CHAT | MESSAGES => json!({"model": "theirs", "max_tokens": 50, "messages": said}),
        RESPONSES => json!({"model": "theirs", "max_output_tokens": 50, "input": said}),
        _ => json!({"model": "theirs", "input": "Hello"}),
    };
    body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    json!({"path": path, "body": body})
}

/// A domain whose harness posts each task's input, and answers with the `status` and the `body`.
pub fn posting(mock: &Mock) -> Project {
    let project = toy(mock).with_env("ANTHROPIC_BASE_URL", &mock.url);
    project.write("seed/harness.py", include_str!("../harnesses/posting.py"));
    project.with_env("ANTHROPIC_API_KEY", "sk-ant-not-for-the-sandbox")
}

/// The scores of these inputs, in their order.
pub fn results_of(project: &Project, inputs: &[Value]) -> Vec<Value> {
    let task =
        |(place, input)| json!({"id": format!("{place:03}"), "input": input, "expected": "none"});
    project.write_lines("search.jsonl", inputs.iter().enumerate().map(task));
    let results: BTreeMap<_, _> = project.scores_of("seed");
    assert_eq!(results.values().find(|result| !result["failure"].is_null()), None);
    results.into_values().collect()
}

/// Says `text` in the API that was called, for 100 tokens in, 40 of them cached, and 10 out.
pub fn saying(call: &Call, text: &str) -> Reply {
    let (whole, events) = match call.path.as_str() {
        CHAT => chat(text, call.body["stream_options"]["include_usage"] == true),
        RESPONSES => response(text),
        MESSAGES => message(text),
        EMBEDDINGS => (embeddings(&call.body["input"]), Vec::new()),
        _ => return Reply::error(404, "Not Found"),
    };
    if call.body["stream"] != true {
        return Reply::json(200, whole).with_header("content-type", "application/json");
    }
    let event = |event: &Value| match event["type"].as_str() {
        Some(kind) => format!("event: {kind}\ndata: {event}\n\n"),
        None if event.is_null() => "data: [DONE]\n\n".to_owned(),
        None => format!("data: {event}\n\n"),
    };
    let headers = vec![("content-type", "text/event-stream".to_owned())];
    Reply::Raw { status: 200, headers, body: events.iter().map(event).collect() }
}

fn chat(text: &str, streams_usage: bool) -> (Value, Vec<Value>) {
    let message = json!({"role": "assistant", "content": text});
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 40}});
    let chunk = |choices| json!({"id": "c", "object": "chat.completion.chunk", "choices": choices});
    let mut events = vec![chunk(json!([{"index": 0, "delta": message, "finish_reason": "stop"}]))];
    events.extend(streams_usage.then(|| json!({"id": "c", "choices": [], "usage": usage})));
    events.push(Value::Null);
    let choice = json!({"index": 0, "message": message, "finish_reason": "stop"});
    (json!({"id": "c", "object": "chat.completion", "choices": [choice], "usage": usage}), events)
}

fn response(text: &str) -> (Value, Vec<Value>) {
    let item = json!({"type": "message", "id": "msg_1", "role": "assistant", "content": [{"type": "output_text", "text": text}]});
    let usage = json!({"input_tokens": 100, "output_tokens": 10, "input_tokens_details": {"cached_tokens": 40}});
    let whole = json!({"id": "resp_1", "object": "response", "status": "completed", "output": [item], "usage": usage});
    let delta = json!({"type": "response.output_text.delta", "delta": text});
    (whole.clone(), vec![delta, json!({"type": "response.completed", "response": whole})])
}

fn message(text: &str) -> (Value, Vec<Value>) {
    let usage = json!({"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 10});
    let with = |content| json!({"id": "m", "type": "message", "role": "assistant", "content": content, "stop_reason": "end_turn", "usage": usage});
    let events = vec![
        json!({"type": "message_start", "message": with(json!([]))}),
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
        json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    (with(json!([{"type": "text", "text": text}])), events)
}

/// A text's vector is its length, and 1.
fn embeddings(input: &Value) -> Value {
    let texts = input.as_array().cloned().unwrap_or(vec![input.clone()]);
    let row = |(index, text): (usize, &Value)| json!({"index": index, "embedding": [text.as_str().unwrap().len(), 1]});
    json!({"data": Value::from_iter(texts.iter().enumerate().map(row)), "usage": {"prompt_tokens": 100}})
}
