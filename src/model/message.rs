//! Requests and replies, in one form for every provider.
//!
//! Transcripts, traces and the cache store these types.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::quirks::Quirks;

/// Typical of English and of code.
pub const BYTES_PER_TOKEN: u64 = 4;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "lowercase")]
pub enum Message {
    System { content: String },
    User { content: UserContent },
    Assistant(AssistantTurn),
    Tool { call_id: String, content: String, is_error: bool },
}

impl Message {
    pub fn user(content: impl Into<String>) -> Self {
        Self::User { content: UserContent::Text(content.into()) }
    }

    pub fn role(&self) -> &'static str {
        match self {
            Self::System { .. } => "system",
            Self::User { .. } => "user",
            Self::Assistant(_) => "assistant",
            Self::Tool { .. } => "tool",
        }
    }

    /// Its text, without any files.
    pub fn content(&self) -> Cow<'_, str> {
        match self {
            Self::System { content }
            | Self::User { content: UserContent::Text(content) }
            | Self::Tool { content, .. } => content.into(),
            Self::User { content: UserContent::Parts(parts) } => {
                parts.iter().filter_map(ContentPart::text).collect()
            }
            Self::Assistant(turn) => (&turn.content).into(),
        }
    }

    /// Its length as JSON.
    pub fn bytes(&self) -> u64 {
        json_bytes(self)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum UserContent {
    Text(String),
    Parts(Vec<ContentPart>),
}

/// As chat completions write it. A file is a data URL that holds an `Attachment`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ContentPart {
    Text { text: String },
    ImageUrl { image_url: ImagePart },
    File { file: FilePart },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ImagePart {
    pub url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FilePart {
    pub filename: String,
    pub file_data: String,
}

impl ContentPart {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text { text } => Some(text),
            Self::ImageUrl { .. } | Self::File { .. } => None,
        }
    }
}

/// What the model said.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AssistantTurn {
    pub content: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// The provider's own record of a turn that has more than text and calls: its thinking, its
    /// signatures and their order. It goes back as it came, and only to the model that wrote it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reasoning: Vec<Value>,
}

impl AssistantTurn {
    /// What the provider showed of the model's thinking.
    pub fn thinking(&self) -> String {
        fn thought(item: &Value) -> Option<&str> {
            let places = ["/thinking", "/reasoning_content", "/reasoning", "/summary/0/text"];
            let of_kind = match item["type"].as_str() {
                Some("reasoning") => item.pointer("/content/0/text"),
                Some("reasoning.text") => item.get("text"),
                Some("reasoning.summary") => item.get("summary"),
                _ => None,
            };
            places
                .iter()
                .filter_map(|place| item.pointer(place))
                .chain(of_kind)
                .find_map(Value::as_str)
        }
        Vec::from_iter(self.reasoning.iter().filter_map(thought)).join("\n")
    }

    /// For a conversation whose earlier part has changed. Anthropic binds thinking to all that came
    /// before it, and refuses it after anything else.
    pub fn without_bound_thinking(mut self) -> Self {
        self.reasoning.retain(|item| {
            !matches!(item["type"].as_str(), Some("thinking" | "redacted_thinking"))
                && !item["format"].as_str().is_some_and(|format| format.starts_with("anthropic"))
        });
        self
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, which may not be JSON.
    pub arguments: String,
}

impl ToolCall {
    /// The arguments as an object. Providers refuse a conversation that holds
    /// anything else, even if their own model wrote it.
    pub fn input(&self) -> Value {
        Value::Object(serde_json::from_str(&self.arguments).unwrap_or_default())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ToolSpec {
    pub name: Cow<'static, str>,
    pub description: Cow<'static, str>,
    pub parameters: Value,
}

/// What an agent, a judge or `ctx` asks of a model. It can be put in any API.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Request {
    pub messages: Vec<Message>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<ToolSpec>,
    /// Of the visible reply. Thinking gets room of its own.
    pub max_tokens: u32,
    pub temperature: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stop: Vec<String>,
    /// In place of the model's own setting.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<String>,
    /// Agents stream, as a long silent reply can be dropped on the way. Other replies are short,
    /// and whole ones always come with their bill.
    #[serde(skip)]
    pub streams: bool,
    /// Drives the embedded model's sampling.
    #[serde(skip)]
    pub seed: u64,
    #[serde(skip)]
    pub measured: MeasuredPrompt,
}

/// What an earlier reply told of the start of a conversation: its tools and
/// first `messages` come to `tokens`.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct MeasuredPrompt {
    pub messages: usize,
    pub tokens: u64,
}

impl Request {
    /// A likely count of the input's tokens.
    pub fn estimated_tokens(&self) -> u64 {
        self.measured.tokens + self.unmeasured_bytes() / BYTES_PER_TOKEN
    }

    /// The size of the part whose tokens no provider has counted yet.
    pub(super) fn unmeasured_bytes(&self) -> u64 {
        let tools = if self.measured.messages == 0 { json_bytes(&self.tools) } else { 0 };
        tools + self.messages.iter().skip(self.measured.messages).map(Message::bytes).sum::<u64>()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    #[serde(flatten)]
    pub turn: AssistantTurn,
    pub finish: FinishReason,
    pub tokens: TokenCounts,
    /// `None` where the price is unknown.
    pub dollars: Option<f64>,
    pub seconds: f64,
    /// The model and the host that the provider says it used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub served_by: Option<String>,
    /// For a proxied request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub http: Option<Box<HttpReply>>,
    /// Those by which a later request could name this reply, or a part of it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ids: Vec<String>,
    /// The provider gave no count of the tokens.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_estimated: bool,
    /// Those that shaped the request.
    #[serde(default, skip_serializing_if = "Quirks::is_empty")]
    pub quirks: Quirks,
}

/// A reply as the provider sent it. A stream is all of its events.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HttpReply {
    pub status: u16,
    pub content_type: String,
    pub body: String,
}

impl Reply {
    pub(super) fn new(turn: AssistantTurn, finish: FinishReason, tokens: TokenCounts) -> Self {
        Self {
            turn,
            finish,
            tokens,
            dollars: None,
            seconds: 0.0,
            served_by: None,
            http: None,
            ids: Vec::new(),
            is_estimated: false,
            quirks: Quirks::default(),
        }
    }

    /// The model that the provider says it used, without the host that ran it.
    pub(super) fn served_model(&self) -> Option<&str> {
        self.served_by.as_deref()?.split(" on ").next().filter(|name| !name.is_empty())
    }
}

/// A part of a reply that is still arriving, and may yet fail.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum StreamDelta<'a> {
    Text(&'a str),
    /// The reply calls a tool, so its text is no final answer.
    Call,
}

pub type Listener = dyn Fn(StreamDelta<'_>) + Send + Sync;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FinishReason {
    Done,
    /// It ran out of tokens.
    Length,
    /// The provider billed the call and withheld the reply. The content says why.
    Refused,
}

/// `input` includes what was read from or written to the provider's prompt
/// cache, so that it means the same with every provider.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct TokenCounts {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// The part of `cache_write` that is kept for an hour or more, at a higher price.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub long_cache_write: u64,
    /// The part of `output` that is thinking. It is estimated where the provider does not say.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub thinking: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl TokenCounts {
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }
}

pub(super) fn json_bytes(value: &impl Serialize) -> u64 {
    serde_json::to_vec(value).map_or(0, |bytes| bytes.len() as u64)
}

/// The items of what may be an array.
pub fn items(value: &Value) -> std::slice::Iter<'_, Value> {
    value.as_array().map(|items| items.iter()).unwrap_or_default()
}
