//! A trace as labelled passages, for a person or an agent to read.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::error::Result;
use crate::model::AssistantTurn;
use crate::store::files;
use crate::text;
use crate::types::Attachment;

/// Of a trajectory's passage.
const MAX_PASSAGE_LEN: usize = 6_000;

#[derive(Clone, PartialEq)]
pub struct TraceSection {
    pub label: String,
    pub text: String,
}

/// The JSON values in a file, or else its text as one value; none if it does not exist.
pub fn entries(path: &Path) -> Result<Vec<Value>> {
    let bytes = files::read(path)?.unwrap_or_default();
    let mut entries = Vec::new();
    for entry in serde_json::Deserializer::from_slice(&bytes).into_iter() {
        match entry {
            Ok(entry) => entries.push(entry),
            // The last line of a live file may be half written.
            Err(cause) if cause.is_eof() => break,
            Err(_) => return Ok(vec![String::from_utf8_lossy(&bytes).into()]),
        }
    }
    Ok(entries)
}

/// What happened between a task's input and its answer, which `scores.jsonl` holds.
pub fn of_trace(steps: &[Value]) -> Vec<TraceSection> {
    let (mut passages, mut conversations) = (Vec::new(), Vec::new());
    for step in steps {
        match step["type"].as_str().unwrap_or_default() {
            "task" | "result" => {}
            "call" if step["api"] == "embeddings" => {
                passages.push(passage("embedded", &content(&step["request"]["input"])));
            }
            "call" => {
                passages.extend(new_in(&step["request"], &mut conversations));
                passages.extend(thinking(&step["reply"]));
                let is_cut = step["reply"]["finish"] == "length";
                let label = if is_cut { "reply (cut off at max_tokens)" } else { "reply" };
                passages.push(passage(label, &step["reply"]["content"]));
                passages.extend(list(&step["reply"]["tool_calls"]).map(tool_call));
            }
            "act" => passages.push(action(step)),
            "request" => {
                let address = text::of_value(&step["address"]);
                passages.push(passage(format!("sent to {address}"), &step["sent"]));
                passages.push(passage("received", &step["received"]));
            }
            "diff" => passages.push(passage("final diff", &step["text"])),
            "refused" => passages.push(passage("call refused", &step["error"])),
            "log" => passages.push(passage("log", &step["value"])),
            "output" => passages.push(passage("printed", &step["text"])),
            _ => passages.push(passage("record", step)),
        }
    }
    passages
}

/// Each turn of a conversation repeats the turns before it, and the last reply. A harness may hold
/// several conversations at once: `earlier` has the latest request of each.
fn new_in(request: &Value, earlier: &mut Vec<Vec<TraceSection>>) -> Vec<TraceSection> {
    let listed = request["messages"].as_array().or(request["input"].as_array());
    let messages = listed.map_or(std::slice::from_ref(&request["input"]), Vec::as_slice);
    let shown = Vec::from_iter(messages.iter().map(prompt));
    let is_reply = |message: &Value| {
        let kind = message["type"].as_str().unwrap_or_default();
        message["role"] == "assistant" || kind == "reasoning" || kind.ends_with("_call")
    };
    let goes_on = |before: &Vec<TraceSection>| {
        shown.starts_with(before) && messages.get(before.len()).is_some_and(is_reply)
    };
    let new = match earlier.iter().rposition(goes_on).map(|place| earlier.remove(place).len()) {
        Some(seen) => {
            shown[seen + messages[seen..].iter().take_while(|it| is_reply(it)).count()..].to_vec()
        }
        None => {
            let rules = ["system", "instructions"].into_iter().filter_map(|name| request.get(name));
            rules
                .map(|rules| passage("prompt (system)", &content(rules)))
                .chain(shown.clone())
                .collect()
        }
    };
    earlier.push(shown);
    new
}

/// A whole task, with its result first.
pub fn as_markdown(instruction: &Value, steps: &[Value]) -> String {
    let result = steps.last().filter(|step| step["type"] == "result");
    let outcome = result.into_iter().flat_map(|step| {
        [
            ("score", &step["score"]),
            ("failure", &step["failure"]["message"]),
            ("tests", &step["feedback"]),
        ]
    });
    let opening =
        outcome.chain([("instruction", instruction)]).filter(|(_, value)| !value.is_null());
    let all = opening.map(|(label, value)| passage(label, value)).chain(of_trace(steps));
    let block = |TraceSection { label, text }| {
        // Indented, none of it can pass for a heading, and none is lost to a closed fence.
        let text = text::shorten(text.trim_end(), MAX_PASSAGE_LEN).replace('\n', "\n    ");
        format!("## {}\n\n    {text}\n\n", text::squeeze(&label))
    };
    all.filter(|passage| !passage.text.trim().is_empty()).map(block).collect()
}

/// Why each request that a task was refused was refused: by the host, or within the sandbox.
pub fn refusals(steps: &[Value]) -> impl Iterator<Item = &str> {
    steps.iter().filter_map(|step| match step["type"].as_str()? {
        "refused" => step["error"].as_str(),
        "log" => step["value"]["refused"].as_str(),
        _ => None,
    })
}

/// A message or an item, in any API's form.
fn prompt(message: &Value) -> TraceSection {
    let role = message["role"].as_str().or(message["type"].as_str()).unwrap_or("user");
    let said =
        ["content", "output"].into_iter().find_map(|key| message.get(key)).unwrap_or(message);
    match role == "tool" || role.ends_with("_call_output") {
        true => TraceSection { label: "tool result".to_owned(), text: by_field(&content(said)) },
        false => passage(format!("prompt ({role})"), &content(said)),
    }
}

/// Parts, a line each.
fn content(value: &Value) -> Value {
    let Some(parts) = value.as_array() else { return value.clone() };
    let part = |part: &Value| match part["type"].as_str() {
        Some("tool_result") => without_files(&content(&part["content"])),
        _ => without_files(part.get("text").unwrap_or(part)),
    };
    Vec::from_iter(parts.iter().map(part)).join("\n").into()
}

/// As text, with a mark in place of each image or PDF.
pub fn without_files(value: &Value) -> String {
    match (value, &Attachment::all_in(value)[..]) {
        (_, []) => text::of_value(value).into_owned(),
        (Value::Array(parts), _) => Vec::from_iter(parts.iter().map(without_files)).join("\n"),
        (Value::Object(fields), _) if !value["type"].is_string() => {
            let line = |(name, field)| format!("{name}: {}", without_files(field));
            Vec::from_iter(fields.iter().map(line)).join("\n")
        }
        (_, [first, ..]) => format!("[file {}]", &first.hash[..12]),
    }
}

pub fn thinking(reply: &Value) -> Option<TraceSection> {
    let text = AssistantTurn::deserialize(reply).ok()?.thinking();
    (!text.trim().is_empty()).then(|| TraceSection { label: "thinking".to_owned(), text })
}

/// What was asked of the task's environment, and what came of it.
fn action(step: &Value) -> TraceSection {
    let asked = ["command", "path", "steps"].into_iter().filter_map(|key| step.get(key));
    let results =
        ["failure", "output", "text", "error"].into_iter().filter_map(|key| step.get(key));
    let results = results.filter(|value| !value.is_null());
    let ending = step.get("status").map(|status| match status {
        Value::Null => ", timed out".to_owned(),
        status => format!(", status {status}"),
    });
    TraceSection {
        label: format!("{}{}", text::of_value(&step["action"]), ending.unwrap_or_default()),
        text: Vec::from_iter(asked.chain(results).map(text::of_value)).join("\n\n"),
    }
}

pub fn tool_call(call: &Value) -> TraceSection {
    let label = format!("tool call: {}", text::of_value(&call["name"]));
    TraceSection { label, text: by_field(&call["arguments"]) }
}

/// Text that is a JSON object gets a line for each field, so that the code in one keeps its own lines.
fn by_field(value: &Value) -> String {
    let written = text::of_value(value);
    match serde_json::from_str(&written) {
        Ok(Value::Object(fields)) => {
            let line = |(name, value)| format!("{name}: {}", text::of_value(value));
            Vec::from_iter(fields.iter().map(line)).join("\n")
        }
        _ => written.into_owned(),
    }
}

pub fn passage(label: impl Into<String>, value: &Value) -> TraceSection {
    TraceSection { label: label.into(), text: text::of_value(value).into_owned() }
}

pub fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
