//! Conversations and replies, from the forms that APIs and loggers give them.

use serde_json::{Value, json};

/// Loggers store JSON as text, some of them twice over.
pub fn decoded(value: &Value) -> Value {
    let text = value.as_str().filter(|text| text.trim_start().starts_with(['{', '[', '"']));
    let inner = text.and_then(|text| serde_json::from_str(text).ok());
    inner.map_or_else(|| value.clone(), |inner| decoded(&inner))
}

pub fn items(list: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Of a request or a list of messages: `{role, content}` up to the user's last. Tool calls and their
/// results are the app's own affair, and are left out.
pub fn conversation(request: &Value) -> Option<Vec<Value>> {
    let asked = ["messages", "input"].into_iter().find_map(|name| request.get(name));
    let listed = match asked.unwrap_or(request) {
        Value::String(text) if request.get("model").is_some() => {
            vec![json!({"role": "user", "content": text})]
        }
        list => list.as_array()?.clone(),
    };
    let rules = ["instructions", "system"].into_iter().filter_map(|name| request.get(name));
    let rules = rules.map(|rules| json!({"role": "system", "content": rules}));
    let mut messages = Vec::from_iter(rules.chain(listed).filter_map(|it| message(&it)));
    messages.truncate(messages.iter().rposition(|message| message["role"] == "user")? + 1);
    Some(messages)
}

fn message(logged: &Value) -> Option<Value> {
    let role = match logged["role"].as_str()? {
        "system" | "developer" => "system",
        "user" => "user",
        "assistant" | "model" => "assistant",
        _ => return None,
    };
    let content = logged.get("parts").unwrap_or(&logged["content"]);
    let has_files =
        items(content).any(|part| part["image_url"].is_object() || part["file"].is_object());
    let content = if has_files { content.clone() } else { words(content)?.into() };
    Some(json!({"role": role, "content": content}))
}

/// Of text, or of a list of parts.
fn words(content: &Value) -> Option<String> {
    let is_text = |part: &&Value| {
        matches!(part["type"].as_str(), None | Some("text" | "input_text" | "output_text"))
    };
    let parts = items(content).filter(is_text);
    let parts = parts.filter_map(|part| part["text"].as_str().or(part["content"].as_str()));
    let text = Vec::from_iter(content.as_str().into_iter().chain(parts)).join("\n");
    Some(text).filter(|text| !text.trim().is_empty())
}

/// The words of a response, of a message, or of the first of several. `None` if it asks for a tool.
pub fn reply(response: &Value) -> Option<String> {
    let inner = response.pointer("/choices/0/message").or(response.get("output"));
    let response = inner.unwrap_or(response);
    let content = response.get("parts").or(response.get("content")).unwrap_or(response);
    let is_call = |part: &Value| {
        matches!(part["type"].as_str(), Some("tool_call" | "tool_use" | "function_call"))
    };
    match items(response).find(|item| item["role"].is_string()) {
        _ if response["tool_calls"][0].is_object() || items(content).any(is_call) => None,
        Some(message) => reply(message),
        None => words(content),
    }
}

/// Whether this is a model's response in some form, and no value of an app's own.
pub fn is_response(value: &Value) -> bool {
    value["choices"].is_array() || [value, &value[0]].iter().any(|it| it["role"].is_string())
}
