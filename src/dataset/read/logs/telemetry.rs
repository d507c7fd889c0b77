//! OpenTelemetry's GenAI spans: in OTLP's JSON, or as the console exporter prints them.
//!
//! The conventions put the messages in `gen_ai.input.messages` and `gen_ai.output.messages`, on the
//! span or on an event. Before version 1.37 each message was an event, and some libraries number
//! them in attributes, as `gen_ai.prompt.0.content`.

use serde_json::{Map, Value, json};

use super::LoggedTurn;
use super::messages::{decoded, items};
use crate::dataset::read::RowPosition;

pub const IF_EMPTY: &str = "spans hold the messages only if the app is set to record them, as by \
    OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY";

/// From the outermost.
const LISTS: [&str; 3] = ["resourceSpans", "scopeSpans", "spans"];

pub fn is_record(record: &Value) -> bool {
    LISTS[..2].iter().any(|name| record[name].is_array())
        || record.get("attributes").is_some() && !trace_of(record).is_null()
}

pub fn turns(records: &[(RowPosition, Value)]) -> Vec<LoggedTurn> {
    let of_record = |(place, record): &(RowPosition, Value)| {
        Vec::from_iter(spans(record).into_iter().filter_map(|span| turn(*place, span)))
    };
    records.iter().flat_map(of_record).collect()
}

fn spans(record: &Value) -> Vec<&Value> {
    match LISTS.iter().find_map(|name| record.get(name)) {
        Some(inner) => items(inner).flat_map(spans).collect(),
        None => vec![record],
    }
}

fn trace_of(span: &Value) -> &Value {
    span.get("traceId").or(span.get("trace_id")).unwrap_or(&span["context"]["trace_id"])
}

fn turn(place: RowPosition, span: &Value) -> Option<LoggedTurn> {
    let events = Vec::from_iter(items(&span["events"]).map(|it| (&it["name"], attributes(it))));
    let mut all = attributes(span);
    all.extend(events.iter().flat_map(|(_, attributes)| attributes.clone()));
    let all = Value::Object(all);
    let (messages, reply) = match all.get("gen_ai.input.messages").or(all.get("gen_ai.prompt")) {
        Some(messages) => {
            let reply = all.get("gen_ai.output.messages").unwrap_or(&all["gen_ai.completion"]);
            (decoded(messages), decoded(reply))
        }
        None if all.get("gen_ai.prompt.0.role").is_some() => {
            (numbered(&all, "gen_ai.prompt"), numbered(&all, "gen_ai.completion"))
        }
        None => of_events(&events),
    };
    let request = json!({
        "model": all["gen_ai.request.model"],
        "instructions": decoded(&all["gen_ai.system_instructions"]),
        "messages": messages,
    });
    let has_failed = all.get("error.type").is_some();
    let turn = LoggedTurn::new(place, &request, &reply).filter(|_| !has_failed)?;
    Some(
        turn.within(
            all.get("gen_ai.conversation.id").or(all.get("session.id")),
            Some(trace_of(span)),
        ),
    )
}

fn numbered(all: &Value, prefix: &str) -> Value {
    let message = |number| {
        let field = |name| all.get(format!("{prefix}.{number}.{name}"));
        Some(json!({"role": field("role")?, "content": field("content")}))
    };
    (0..).map_while(message).collect()
}

/// The messages, and the reply.
fn of_events(events: &[(&Value, Map<String, Value>)]) -> (Value, Value) {
    let body = |attributes: &Map<String, Value>| {
        attributes.get("gen_ai.event.content").map_or_else(|| attributes.clone().into(), decoded)
    };
    let message = |(name, attributes): &(&Value, _)| {
        let role = name.as_str()?.strip_prefix("gen_ai.")?.strip_suffix(".message")?;
        Some(json!({"role": role, "content": body(attributes)["content"]}))
    };
    let choice = events.iter().find(|(name, _)| *name == "gen_ai.choice");
    let reply = choice.map(|(_, attributes)| decoded(&body(attributes)["message"]));
    (events.iter().filter_map(message).collect(), reply.unwrap_or_default())
}

fn attributes(holder: &Value) -> Map<String, Value> {
    holder["attributes"].as_object().cloned().unwrap_or_else(|| pairs(&holder["attributes"]))
}

fn pairs(list: &Value) -> Map<String, Value> {
    let pair = |pair: &Value| Some((pair["key"].as_str()?.to_owned(), untagged(&pair["value"])));
    items(list).filter_map(pair).collect()
}

/// OTLP wraps each value in the name of its type.
fn untagged(value: &Value) -> Value {
    match value.as_object().and_then(|tagged| tagged.iter().next()) {
        Some((tag, list)) if tag == "arrayValue" => items(&list["values"]).map(untagged).collect(),
        Some((tag, list)) if tag == "kvlistValue" => pairs(&list["values"]).into(),
        Some((_, plain)) => plain.clone(),
        None => Value::Null,
    }
}
