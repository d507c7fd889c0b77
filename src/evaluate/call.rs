//! Turns what a harness asks for into a request, allowing only what is listed here.

use std::num::NonZeroU32;

use serde::Deserialize;
use serde_json::Value;

use crate::domain::Limits;
use crate::model::{Message, Request, Spec, Turn};

/// For a harness that gives no `max_tokens`. Each call reserves its cap.
const REPLY_TOKENS: u32 = 1024;

/// Providers take four at most.
const MOST_STOPS: usize = 4;

#[derive(Deserialize)]
struct Asked {
    messages: Vec<Said>,
    max_tokens: Option<NonZeroU32>,
    temperature: Option<f64>,
    stop: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Said {
    role: Role,
    content: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    #[serde(alias = "developer")]
    System,
    User,
    Assistant,
}

/// The error is for the harness.
pub fn request(asked: Value, spec: &Spec, limits: &Limits) -> Result<Request, String> {
    let Asked { messages, max_tokens, temperature, stop } = serde_json::from_value(asked).map_err(|cause| {
        format!("{cause}; ctx.llm takes text or a list of {{\"role\", \"content\"}}, and a max_tokens of 1 or more")
    })?;
    let stop = stop.unwrap_or_default();
    if messages.is_empty() {
        return Err("ctx.llm needs at least one message".into());
    }
    if stop.len() > MOST_STOPS || stop.iter().any(String::is_empty) {
        return Err(format!("`stop` takes up to {MOST_STOPS} strings, none of them empty"));
    }
    if temperature.is_some_and(|temperature| !(0.0..=2.0).contains(&temperature)) {
        return Err("`temperature` must be from 0 to 2".into());
    }
    let message = |Said { role, content }| match role {
        Role::System => Message::System { content },
        Role::User => Message::User { content },
        Role::Assistant => Message::Assistant(Turn { content, ..Turn::default() }),
    };
    let per_task = u32::try_from(limits.tokens_per_task).unwrap_or(u32::MAX);
    let ceiling = limits.reply_tokens.map_or(per_task, NonZeroU32::get);
    Ok(Request {
        messages: messages.into_iter().map(message).collect(),
        max_tokens: max_tokens
            .map(NonZeroU32::get)
            .or(spec.max_tokens)
            .unwrap_or(REPLY_TOKENS)
            .min(ceiling),
        temperature: temperature.or(spec.temperature).or(Some(0.0)),
        stop,
        ..Request::default()
    })
}
