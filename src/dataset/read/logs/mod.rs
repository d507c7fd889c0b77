//! A log of model calls, as rows of examples.
//!
//! A *turn* is one logged request with its reply. Each format's file finds the turns in its records.
//! The turns of one conversation make a *thread*, which stays in one split.

mod langfuse;
mod messages;
mod openai;
mod telemetry;
mod threads;

use std::collections::HashSet;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{DataFile, Row, RowPosition, RowSink};
use crate::error::{Error, Result};
use crate::hash;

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
    /// The conversation before that.
    pub const HISTORY: &str = "history";
    pub const SYSTEM: &str = "system";
    pub const REPLY: &str = "reply";
    pub const THREAD: &str = "thread";
    pub const MODEL: &str = "model";
    pub const ALL: [&str; 8] = [INPUT, MESSAGES, MESSAGE, HISTORY, SYSTEM, REPLY, THREAD, MODEL];
}

struct LoggedTurn {
    place: RowPosition,
    /// Messages, as `messages::conversation` gives them, or any other value.
    input: Value,
    reply: Value,
    session: Option<String>,
    trace: Option<String>,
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
    for (thread, turn) in threads::names(&turns).into_iter().zip(turns) {
        if seen.insert(hash::of_json(&json!([turn.input, turn.reply]))) {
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
            session: None,
            trace: None,
            model: request["model"].clone(),
        })
    }

    fn within(self, session: Option<&Value>, trace: Option<&Value>) -> Self {
        let id = |id: Option<&Value>| id?.as_str().filter(|id| !id.is_empty()).map(str::to_owned);
        Self { session: id(session), trace: id(trace), ..self }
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
            (
                log_column::HISTORY,
                json!(input.as_array().and_then(|all| all.split_last()).map(|it| it.1)),
            ),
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
