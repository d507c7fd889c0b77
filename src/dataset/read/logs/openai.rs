//! OpenAI's JSON lines: chat examples, the two files of a batch, and requests beside their responses.

use std::collections::HashMap;

use serde_json::Value;

use super::LoggedTurn;
use super::messages::items;
use crate::dataset::read::RowPosition;

pub const IF_EMPTY: &str = "for a batch, give its input file and its output file";

pub fn is_record(record: &Value) -> bool {
    let ends_with_reply =
        items(&record["messages"]).next_back().is_some_and(|it| it["role"] == "assistant");
    let is_of_batch = record["custom_id"].is_string()
        && (record["body"].is_object() || record.get("response").is_some());
    let request = request_in(record);
    let is_call = (request["messages"].is_array() || request["model"].is_string())
        && response_in(record).is_object();
    ends_with_reply || is_of_batch || is_call
}

pub fn turns(records: &[(RowPosition, Value)]) -> Vec<LoggedTurn> {
    let responses = records.iter().filter(|(_, record)| record["response"].is_object());
    let of_batch: HashMap<_, _> =
        responses.filter_map(|(_, record)| Some((record["custom_id"].as_str()?, record))).collect();
    let mut turns = Vec::new();
    for (place, record) in records {
        let answered = record["custom_id"].as_str().and_then(|id| of_batch.get(id).copied());
        match (response_in(answered.unwrap_or(record)), record["messages"].as_array()) {
            (Value::Null, Some(chat)) => turns.extend(of_chat(*place, chat)),
            (response, _) => turns.extend(LoggedTurn::new(*place, request_in(record), response)),
        }
    }
    turns
}

/// Each of the assistant's messages is a turn, but for one with no weight: that is not to be imitated.
fn of_chat(place: RowPosition, chat: &[Value]) -> impl Iterator<Item = LoggedTurn> {
    let replies =
        chat.iter().enumerate().filter(|(_, it)| it["role"] == "assistant" && it["weight"] != 0);
    replies.filter_map(move |(at, reply)| LoggedTurn::new(place, &chat[..at].into(), reply))
}

fn request_in(record: &Value) -> &Value {
    let request = record.get("request").unwrap_or(record);
    request.get("body").unwrap_or(request)
}

fn response_in(record: &Value) -> &Value {
    record["response"].get("body").unwrap_or(&record["response"])
}
