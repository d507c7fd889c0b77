//! A log of model calls, as rows of examples.
//!
//! A *turn* is one logged request with its reply. Each format's file finds the turns in its records.
//! Turns that share a session, a trace or their first message make a *thread*, which stays in one split.

mod langfuse;
mod messages;
mod openai;
mod telemetry;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{DataFile, Row, RowPosition, RowSink};
use crate::dataset::tasks::fingerprint;
use crate::error::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    /// Chat examples, batch files, or pairs of a request and its response.
    OpenAi,
    /// An export of observations or of traces.
    Langfuse,
    /// GenAI spans, in OTLP's JSON.
    OpenTelemetry,
}

/// How a file is to be read as a log.
#[derive(Clone, Copy)]
pub struct LogSource<'a> {
    pub format: LogFormat,
    /// A second file, which holds the replies.
    pub replies: Option<&'a Path>,
}

/// The columns of a log's rows.
pub mod log_column {
    /// The conversation, without the system's messages. Where a log holds an app's own input, that.
    pub const INPUT: &str = "input";
    /// The conversation with them.
    pub const MESSAGES: &str = "messages";
    /// The text of the user's last message.
    pub const MESSAGE: &str = "message";
    pub const SYSTEM: &str = "system";
    pub const REPLY: &str = "reply";
    pub const THREAD: &str = "thread";
    pub const MODEL: &str = "model";
    pub const ALL: [&str; 7] = [INPUT, MESSAGES, MESSAGE, SYSTEM, REPLY, THREAD, MODEL];
}

struct LoggedTurn {
    place: RowPosition,
    /// Messages, as `messages::conversation` gives them, or any other value.
    input: Value,
    reply: Value,
    /// The ids of its session and its trace, where the log has them.
    ties: Vec<String>,
    model: Value,
}

impl DataFile<'_> {
    /// By its first record. What is wrong with the file is for its reading to say.
    pub fn log_format(self) -> Option<LogFormat> {
        let mut format = None;
        let any = LogSource { format: LogFormat::OpenAi, replies: None };
        let _ = Self { log: Some(any), ..self }.records(&mut |row| {
            format = match &Value::Object(row.fields) {
                record if telemetry::is_record(record) => Some(LogFormat::OpenTelemetry),
                record if langfuse::is_record(record) => Some(LogFormat::Langfuse),
                record => openai::is_record(record).then_some(LogFormat::OpenAi),
            };
            Err(Error::Halted)
        });
        format
    }
}

pub(super) fn read(file: DataFile<'_>, log: LogSource<'_>, take: RowSink<'_>) -> Result<()> {
    let mut records = Vec::new();
    for path in [Some(file.path), log.replies].into_iter().flatten() {
        DataFile { path, ..file }.records(&mut |row| {
            records.push((row.place, Value::Object(row.fields)));
            Ok(())
        })?;
    }
    let (turns, advice) = match log.format {
        LogFormat::OpenAi => (openai::turns(&records), openai::IF_EMPTY),
        LogFormat::Langfuse => (langfuse::turns(&records), langfuse::IF_EMPTY),
        LogFormat::OpenTelemetry => (telemetry::turns(&records), telemetry::IF_EMPTY),
    };
    if turns.is_empty() {
        return Err(file.wrong(format_args!("it logs no request with a reply in words; {advice}")));
    }
    // A log often holds a conversation again with each turn that it grows by.
    let mut seen = HashSet::new();
    for (thread, turn) in threads(&turns).into_iter().zip(turns) {
        if seen.insert(fingerprint(&json!([turn.input, turn.reply]))) {
            DataFile { log: None, ..file }
                .within_limit(turn.place, turn.input.to_string().len())?;
            take(turn.into_row(thread))?;
        }
    }
    Ok(())
}

impl LoggedTurn {
    /// `None` for a call that failed, or that only asked for a tool.
    fn new(place: RowPosition, request: &Value, response: &Value) -> Option<Self> {
        let input = messages::conversation(request)?.into();
        Some(Self {
            place,
            input,
            reply: messages::reply(response)?.into(),
            ties: Vec::new(),
            model: request["model"].clone(),
        })
    }

    fn tied_to<'a>(self, ids: impl IntoIterator<Item = &'a Value>) -> Self {
        let ids = ids.into_iter().filter_map(Value::as_str).filter(|id| !id.is_empty());
        Self { ties: ids.map(str::to_owned).collect(), ..self }
    }

    fn said_by(&self, role: &str) -> impl DoubleEndedIterator<Item = &Value> {
        let messages = self.input.as_array().into_iter().flatten();
        messages.filter(move |message| message["role"] == role).map(|message| &message["content"])
    }

    fn into_row(self, thread: String) -> Row {
        let system = Vec::from_iter(self.said_by("system").filter_map(Value::as_str)).join("\n\n");
        let mut input = self.input.clone();
        if let Value::Array(messages) = &mut input {
            messages.retain(|message| message["role"] != "system");
        }
        let message = self.said_by("user").next_back().unwrap_or(&input).clone();
        let fields = [
            (log_column::MESSAGE, message),
            (log_column::INPUT, input),
            (log_column::MESSAGES, self.input),
            (log_column::SYSTEM, json!(Some(system).filter(|system| !system.is_empty()))),
            (log_column::REPLY, self.reply),
            (log_column::THREAD, thread.into()),
            (log_column::MODEL, self.model),
        ];
        Row::new(self.place, Map::from_iter(fields.map(|(name, value)| (name.to_owned(), value))))
    }
}

/// What ties turns together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum ThreadKey<'a> {
    /// The hash of a first message. It sorts first, so a thread has the same name in any log of it.
    Opening(&'a str),
    Id(&'a str),
}

/// Each turn's thread, named by the least of its keys.
fn threads(turns: &[LoggedTurn]) -> Vec<String> {
    let opening =
        |turn: &LoggedTurn| fingerprint(turn.said_by("user").next().unwrap_or(&turn.input));
    let (openings, mut joined) = (Vec::from_iter(turns.iter().map(opening)), HashMap::new());
    for (turn, opening) in turns.iter().zip(&openings) {
        let keys =
            turn.ties.iter().map(|id| ThreadKey::Id(id)).chain([ThreadKey::Opening(opening)]);
        let mut roots = BTreeSet::from_iter(keys.map(|key| root(&mut joined, key))).into_iter();
        let least = roots.next();
        joined.extend(roots.zip(least.into_iter().cycle()));
    }
    let name = |(ThreadKey::Opening(name) | ThreadKey::Id(name))| name.chars().take(12).collect();
    openings.iter().map(|opening| name(root(&mut joined, ThreadKey::Opening(opening)))).collect()
}

/// Each key on the way is then joined to it directly.
fn root<'a>(
    joined: &mut HashMap<ThreadKey<'a>, ThreadKey<'a>>,
    key: ThreadKey<'a>,
) -> ThreadKey<'a> {
    let mut way = Vec::from_iter(std::iter::successors(Some(key), |key| joined.get(key).copied()));
    let root = way.pop().unwrap_or(key);
    joined.extend(way.into_iter().map(|key| (key, root)));
    root
}
