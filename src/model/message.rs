//! Requests and replies, in one form for every provider.
//!
//! Transcripts, traces and the cache store these types.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Typical of English and of code.
pub const BYTES_PER_TOKEN: u64 = 4;

/// No server's window is smaller, so a shorter prompt is never truncated.
const MIN_WINDOW: u64 = 512;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "lowercase")]
pub enum Message {
    System { content: String },
    User { content: String },
    Assistant(AssistantTurn),
    Tool { call_id: String, content: String, is_error: bool },
}

impl Message {
    pub fn user(content: impl Into<String>) -> Self {
        Self::User { content: content.into() }
    }

    pub fn role(&self) -> &'static str {
        match self {
            Self::System { .. } => "system",
            Self::User { .. } => "user",
            Self::Assistant(_) => "assistant",
            Self::Tool { .. } => "tool",
        }
    }

    pub fn content(&self) -> &str {
        match self {
            Self::System { content } | Self::User { content } | Self::Tool { content, .. } => {
                content
            }
            Self::Assistant(turn) => &turn.content,
        }
    }

    /// Its length as JSON.
    pub fn bytes(&self) -> u64 {
        json_bytes(self)
    }
}

/// What the model said.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AssistantTurn {
    pub content: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// The provider's own record of the model's thinking. It is signed, so it
    /// goes back as it came, and only to the model that wrote it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reasoning: Vec<Value>,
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

/// All that can be asked of a model. No other parameter reaches a provider.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Request {
    pub messages: Vec<Message>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<ToolSpec>,
    pub max_tokens: u32,
    pub temperature: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stop: Vec<String>,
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

    /// Whether a server that counted these tokens must have dropped part of the prompt.
    pub fn was_truncated_to(&self, tokens: TokenCounts) -> bool {
        let texts = || self.messages.iter().map(Message::content);
        let words = texts().map(|text| text.split_whitespace().count() as u64).sum::<u64>();
        let likely = texts().map(|text| text.len() as u64).sum::<u64>() / BYTES_PER_TOKEN;
        let fills_a_window =
            [0, 1].iter().any(|spare| tokens.input.saturating_add(*spare).is_power_of_two());
        // A word takes a token or more, and no text runs at three times the usual bytes a token.
        let is_too_few = tokens.input < (words * 9 / 10).max(likely / 3)
            || fills_a_window && tokens.input < likely;
        tokens.input > 0 && likely > MIN_WINDOW && is_too_few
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
}

impl Reply {
    /// A refusal that was paid for.
    pub(super) fn refusal(why: String, tokens: TokenCounts, dollars: Option<f64>) -> Self {
        let turn = AssistantTurn { content: why, ..AssistantTurn::default() };
        Self { turn, finish: FinishReason::Refused, tokens, dollars, seconds: 0.0, served_by: None }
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
}

impl TokenCounts {
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }
}

fn json_bytes(value: &impl Serialize) -> u64 {
    serde_json::to_vec(value).map_or(0, |bytes| bytes.len() as u64)
}
