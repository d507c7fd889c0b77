//! An agent's transcript as labelled passages, for a person to read.
//!
//! Outside proposers keep records in formats of their own, so this reads loosely:
//! a line that it does not know is shown as it stands.

use serde_json::Value;

use crate::evaluate::trajectory::{TraceSection, list, passage, thinking, tool_call};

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
