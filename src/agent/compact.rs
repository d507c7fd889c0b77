//! Makes room in a long conversation: the model's own notes replace its older turns.

use serde_json::json;

use super::transcript::{Entry, Transcript};
use super::{Agent, spoken};
use crate::error::Result;
use crate::model::{BYTES_PER_TOKEN, CallError, Message, Request};
use crate::{template, text};

const SUMMARY_TOKENS: u32 = 2_000;

/// The files can all be read again, so an agent can go on even without notes.
const NO_NOTES: &str = "(none; look at the files again)";

/// `window` is the size, in tokens, that the conversation has outgrown.
pub async fn summarise(agent: &Agent<'_>, transcript: &Transcript, window: u64) -> Result<Entry> {
    let keep_from = transcript.last_turn();
    let (messages, _) = transcript.messages_before(keep_from, "");
    // Sent as one text: any message can then be cut short without parting a call from its result.
    let room = (window * BYTES_PER_TOKEN / 2) as usize;
    let share = room / messages.len().max(1);
    let shown: Vec<_> = messages
        .iter()
        .skip(1)
        .map(|message| text::shorten(&json!(message).to_string(), share * 2).into_owned())
        .collect();
    let conversation = shown.join("\n");
    let prompt = template::render(
        include_str!("prompts/compact.md"),
        &json!({"conversation": text::shorten(&conversation, room)}),
    )?;
    let blank = agent.blank_request();
    let request = Request {
        messages: vec![Message::user(prompt)],
        max_tokens: blank.max_tokens.min(SUMMARY_TOKENS),
        ..blank
    };
    let summary = match agent.call(request).await {
        Ok(reply) => Some(spoken(&reply.turn.content).to_owned()).filter(|notes| !notes.is_empty()),
        Err(CallError::Stop(reason)) => return Err(reason),
        Err(CallError::TooLong(_) | CallError::Refused(_)) => None,
    };
    Ok(Entry::Compacted { summary: summary.unwrap_or(NO_NOTES.to_owned()), keep_from })
}
