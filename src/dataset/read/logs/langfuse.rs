//! Langfuse's exports of observations and of traces. Its pages and its API write names in camelCase,
//! and its blob storage in snake_case.

use serde_json::Value;

use super::LoggedTurn;
use super::messages::{conversation, decoded, is_response, reply};
use crate::dataset::read::RowPosition;

pub const IF_EMPTY: &str = "export the observations or the traces, with their input and output";

const TRACE: &[&str] = &["traceId", "trace_id"];
const SESSION: &[&str] = &["sessionId", "session_id"];
const MODEL: &[&str] = &["model", "providedModelName", "provided_model_name"];
const START: &[&str] = &["startTime", "start_time"];

/// A table of the user's own may have a session and a time, but hardly one of these too.
const OF_TRACES: &[&str] = &["projectId", "project_id", "htmlPath", "bookmarked", "release"];

pub fn is_record(record: &Value) -> bool {
    let has = |names: &[&str]| names.iter().any(|name| record.get(name).is_some());
    let is_observation = has(TRACE) && (has(&["type"]) || has(START));
    let is_trace = has(&["timestamp"]) && has(SESSION) && has(OF_TRACES);
    has(&["input"]) && has(&["output"]) && (is_observation || is_trace)
}

/// Of observations, only the generations, if there are any.
pub fn turns(records: &[(RowPosition, Value)]) -> Vec<LoggedTurn> {
    let is_generation = |record: &Value| record["type"] == "GENERATION";
    let has_generations = records.iter().any(|(_, record)| is_generation(record));
    let wanted = records.iter().filter(|(_, record)| {
        record["level"] != "ERROR" && is_generation(record) == has_generations
    });
    wanted.filter_map(|(place, record)| turn(*place, record)).collect()
}

fn turn(place: RowPosition, record: &Value) -> Option<LoggedTurn> {
    let field =
        |names: &[&str]| names.iter().find_map(|name| record.get(name).filter(|it| !it.is_null()));
    let (input, output) = (decoded(field(&["input"])?), decoded(field(&["output"])?));
    let turn = LoggedTurn {
        place,
        input: conversation(&input).map_or_else(|| arguments(input), Value::Array),
        reply: if is_response(&output) || output.is_string() {
            reply(&output)?.into()
        } else {
            output
        },
        session: None,
        trace: None,
        model: field(MODEL).cloned().unwrap_or_default(),
    };
    Some(turn.within(field(SESSION), field(TRACE)))
}

/// Its decorator logs a function's input as `{"args": [...], "kwargs": {...}}`.
fn arguments(input: Value) -> Value {
    match (input["args"].as_array().map(Vec::as_slice), input["kwargs"].as_object()) {
        (Some([only]), Some(named)) if named.is_empty() => only.clone(),
        (Some([]), Some(named)) => named.clone().into(),
        _ => input,
    }
}
