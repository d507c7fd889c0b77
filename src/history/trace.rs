//! Traces and transcripts as labelled passages, for a person to read.
//!
//! Outside proposers keep records in formats of their own, so this reads loosely:
//! a line that it does not know is shown as it stands.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::error::Result;
use crate::model::AssistantTurn;
use crate::store::files;
use crate::text;
use crate::types::Attachment;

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
    let (mut passages, mut shown) = (Vec::new(), &[][..]);
    for step in steps {
        match step["type"].as_str().unwrap_or_default() {
            "task" | "result" => {}
            "call" => {
                let request = &step["request"];
                // Each turn of a conversation repeats the turns before it, and the last reply.
                let listed = request["messages"].as_array().or(request["input"].as_array());
                let messages =
                    listed.map_or(std::slice::from_ref(&request["input"]), Vec::as_slice);
                let new = match messages.strip_prefix(shown) {
                    Some([reply, new @ ..])
                        if !shown.is_empty() && reply["role"] == "assistant" =>
                    {
                        new
                    }
                    _ => messages,
                };
                if step["api"] == "embeddings" {
                    passages.push(passage("embedded", &content(&request["input"])));
                    continue;
                }
                let rules =
                    ["system", "instructions"].into_iter().filter_map(|name| request.get(name));
                let rules = rules.filter(|_| new.len() == messages.len());
                passages.extend(rules.map(|rules| passage("prompt (system)", &content(rules))));
                passages.extend(new.iter().map(prompt));
                shown = messages;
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

/// Why each request that a task was refused was refused: by the host, or within the sandbox.
pub fn refusals(steps: &[Value]) -> impl Iterator<Item = &str> {
    steps.iter().filter_map(|step| match step["type"].as_str()? {
        "refused" => step["error"].as_str(),
        "log" => step["value"]["refused"].as_str(),
        _ => None,
    })
}

pub fn of_transcript(entries: &[Value]) -> Vec<TraceSection> {
    let mut passages = Vec::new();
    for entry in entries {
        match entry["type"].as_str().unwrap_or_default() {
            label @ ("system" | "prompt" | "note" | "nudge") if entry["content"].is_string() => {
                passages.push(passage(label, &entry["content"]));
            }
            "reply" => {
                passages.extend(thinking(&entry["reply"]));
                let said = passage("reply", &entry["reply"]["content"]);
                passages.extend(Some(said).filter(|said| !said.text.trim().is_empty()));
                passages.extend(list(&entry["reply"]["tool_calls"]).map(tool_call));
            }
            "results" => passages.extend(list(&entry["results"]).map(|result| {
                let label = if result["is_error"] == true { "tool error" } else { "tool result" };
                passage(label, &result["content"])
            })),
            "compacted" => passages.push(passage("summary of earlier turns", &entry["summary"])),
            // It repeats the last reply, unless the agent gave up.
            "ended" => {
                passages.extend(entry["ending"].get("Err").map(|why| passage("gave up", why)))
            }
            _ => passages.push(passage("output", entry.get("output").unwrap_or(entry))),
        }
    }
    passages
}

/// A message or an item, in any API's form.
fn prompt(message: &Value) -> TraceSection {
    let role = message["role"].as_str().or(message["type"].as_str()).unwrap_or("user");
    passage(format!("prompt ({role})"), &content(message.get("content").unwrap_or(message)))
}

/// Parts, a line each.
fn content(value: &Value) -> Value {
    let Some(parts) = value.as_array() else { return value.clone() };
    let part = |part: &Value| without_files(part.get("text").unwrap_or(part));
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

fn thinking(reply: &Value) -> Option<TraceSection> {
    let text = AssistantTurn::deserialize(reply).ok()?.thinking();
    (!text.trim().is_empty()).then(|| TraceSection { label: "thinking".to_owned(), text })
}

/// What was asked of the task's environment, and what came of it.
fn action(step: &Value) -> TraceSection {
    let asked = step.get("command").unwrap_or(&step["path"]);
    let results = ["output", "text", "error"].into_iter().filter_map(|key| step.get(key));
    let ending = step.get("status").map(|status| match status {
        Value::Null => ", timed out".to_owned(),
        status => format!(", status {status}"),
    });
    TraceSection {
        label: format!("{}{}", text::of_value(&step["action"]), ending.unwrap_or_default()),
        text: Vec::from_iter([asked].into_iter().chain(results).map(text::of_value)).join("\n\n"),
    }
}

/// An argument a line, so that the code in one keeps its own lines.
fn tool_call(call: &Value) -> TraceSection {
    let written = text::of_value(&call["arguments"]);
    let text = match serde_json::from_str(&written) {
        Ok(Value::Object(arguments)) => {
            let line = |(name, value)| format!("{name}: {}", text::of_value(value));
            arguments.iter().map(line).collect::<Vec<_>>().join("\n")
        }
        _ => written.into_owned(),
    };
    TraceSection { label: format!("tool call: {}", text::of_value(&call["name"])), text }
}

fn passage(label: impl Into<String>, value: &Value) -> TraceSection {
    TraceSection { label: label.into(), text: text::of_value(value).into_owned() }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
