//! Turns what a harness asks of `ctx` into a request, allowing only what is listed here.
//!
//! Harnesses speak OpenAI's chat format, whichever provider serves them.

use std::num::NonZeroU32;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::config::TaskLimits;
use crate::error::Result;
use crate::model::{
    AssistantTurn, ContentPart, FinishReason, Message, Reply, Request, ToolCall, ToolSpec,
    UserContent, without_thinking,
};

/// For a harness that gives no `max_tokens`. Each call reserves its cap.
pub const REPLY_TOKENS: u32 = 1024;

/// Providers take four at most.
const MAX_STOPS: usize = 4;

#[derive(Deserialize)]
struct ChatRequest {
    messages: Vec<ChatMessage>,
    tools: Option<Vec<FunctionWrapper<ToolDeclaration>>>,
    max_tokens: Option<NonZeroU32>,
    temperature: Option<f64>,
    stop: Option<Vec<String>>,
    reasoning_effort: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "role", rename_all = "lowercase")]
enum ChatMessage {
    #[serde(alias = "developer")]
    System {
        content: ChatContent,
    },
    User {
        content: Value,
    },
    Assistant {
        content: Option<ChatContent>,
        tool_calls: Option<Vec<FunctionWrapper<ToolInvocation>>>,
        #[serde(default)]
        reasoning: Vec<Value>,
    },
    Tool {
        content: ChatContent,
        tool_call_id: String,
    },
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a message's content must be text")]
enum ChatContent {
    Text(String),
    Parts(Vec<TextPart>),
}

#[derive(Deserialize)]
struct TextPart {
    text: String,
}

#[derive(Deserialize)]
struct FunctionWrapper<T> {
    #[serde(default)]
    id: String,
    function: T,
}

#[derive(Deserialize)]
struct ToolDeclaration {
    name: String,
    #[serde(default)]
    description: String,
    parameters: Option<Value>,
}

#[derive(Deserialize)]
struct ToolInvocation {
    name: String,
    arguments: String,
}

impl ChatContent {
    fn text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Parts(parts) => parts.into_iter().map(|part| part.text).collect(),
        }
    }
}

/// Parts that are all text are one text.
fn user_content(content: Value) -> serde_json::Result<UserContent> {
    if let Ok(text) = ChatContent::deserialize(&content) {
        return Ok(UserContent::Text(text.text()));
    }
    let part = |part| match part {
        Value::String(text) => Ok(ContentPart::Text { text }),
        part => ContentPart::deserialize(part),
    };
    let parts = match content {
        Value::Array(parts) => parts,
        part => vec![part],
    };
    parts.into_iter().map(part).collect::<Result<_, _>>().map(UserContent::Parts)
}

impl TryFrom<ChatMessage> for Message {
    type Error = serde_json::Error;

    fn try_from(said: ChatMessage) -> serde_json::Result<Self> {
        let call = |FunctionWrapper { id, function: ToolInvocation { name, arguments } }| {
            ToolCall { id, name, arguments }
        };
        Ok(match said {
            ChatMessage::System { content } => Self::System { content: content.text() },
            ChatMessage::User { content } => Self::User { content: user_content(content)? },
            ChatMessage::Assistant { content, tool_calls, reasoning } => {
                Self::Assistant(AssistantTurn {
                    content: content.map(ChatContent::text).unwrap_or_default(),
                    tool_calls: tool_calls.into_iter().flatten().map(call).collect(),
                    reasoning,
                })
            }
            ChatMessage::Tool { content, tool_call_id } => {
                Self::Tool { call_id: tool_call_id, content: content.text(), is_error: false }
            }
        })
    }
}

/// `usual` has the model's own `max_tokens` and `temperature`. The error is for the harness.
pub fn request(
    asked: &Value,
    usual: (Option<u32>, Option<f64>),
    limits: &TaskLimits,
) -> Result<Request, String> {
    let malformed = |cause| {
        format!(
            "{cause}; ctx.llm takes text or a list of {{\"role\", \"content\"}}, and a max_tokens of 1 or more"
        )
    };
    let ChatRequest { messages, tools, max_tokens, temperature, stop, reasoning_effort } =
        ChatRequest::deserialize(asked).map_err(malformed)?;
    let stop = stop.unwrap_or_default();
    if messages.is_empty() {
        return Err("ctx.llm needs at least one message".into());
    }
    if stop.len() > MAX_STOPS || stop.iter().any(String::is_empty) {
        return Err(format!("`stop` takes up to {MAX_STOPS} strings, none of them empty"));
    }
    if temperature.is_some_and(|temperature| !(0.0..=2.0).contains(&temperature)) {
        return Err("`temperature` must be from 0 to 2".into());
    }
    let tool = |FunctionWrapper {
                    function: ToolDeclaration { name, description, parameters },
                    ..
                }| ToolSpec {
        name: name.into(),
        description: description.into(),
        parameters: parameters.unwrap_or_else(|| json!({"type": "object", "properties": {}})),
    };
    let max_tokens = max_tokens.map(NonZeroU32::get).or(usual.0).unwrap_or(REPLY_TOKENS);
    Ok(Request {
        messages: messages
            .into_iter()
            .map(Message::try_from)
            .collect::<Result<_, _>>()
            .map_err(malformed)?,
        tools: tools.into_iter().flatten().map(tool).collect(),
        max_tokens: max_tokens.min(limits.longest_reply()),
        temperature: temperature.or(usual.1).or(Some(0.0)),
        stop,
        reasoning_effort,
        ..Request::default()
    })
}

/// What `ctx.chat` returns. Its `message` can be appended to the conversation as it is.
pub fn returned(request: &Request, Reply { turn, finish, tokens, .. }: &Reply) -> Value {
    let text = without_thinking(&turn.content, &request.messages);
    let mut message = json!({"role": "assistant", "content": text});
    let call = |ToolCall { id, name, arguments }: &ToolCall| json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
    if !turn.tool_calls.is_empty() {
        message["tool_calls"] = turn.tool_calls.iter().map(call).collect();
    }
    if !turn.reasoning.is_empty() {
        message["reasoning"] = json!(turn.reasoning);
    }
    let finish_reason = match finish {
        FinishReason::Length => "length",
        FinishReason::Refused => "content_filter",
        FinishReason::Done if turn.tool_calls.is_empty() => "stop",
        FinishReason::Done => "tool_calls",
    };
    let tokens =
        json!({"input": tokens.input, "output": tokens.output, "thinking": tokens.thinking});
    json!({"text": text, "message": message, "finish_reason": finish_reason, "tokens": tokens})
}
