//! Makes room in a long conversation: the model's own notes replace its older turns.

use serde_json::json;

use super::transcript::{Transcript, TranscriptEntry};
use super::{Agent, spoken};
use crate::error::Result;
use crate::model::{BYTES_PER_TOKEN, CallError, Message, Reply, Request};
use crate::{template, text};

const SUMMARY_TOKENS: u32 = 2_000;

/// The files can all be read again, so an agent can go on even without notes.
const NO_NOTES: &str = "(none; look at the files again)";

/// `window` is the size, in tokens, that the conversation has outgrown.
pub async fn summarise(
    agent: &Agent<'_>,
    transcript: &Transcript,
    window: u64,
) -> Result<TranscriptEntry> {
    let keep_from = transcript.last_turn();
    let reply =
        ask_about(agent, transcript, keep_from, window, include_str!("prompts/compact.md")).await?;
    let notes =
        reply.map(|reply| spoken(&reply.turn.content).to_owned()).filter(|notes| !notes.is_empty());
    Ok(TranscriptEntry::Compacted { summary: notes.unwrap_or(NO_NOTES.to_owned()), keep_from })
}

/// The reply to `template`, filled with the conversation before entry `end`. `None` if it is refused.
pub async fn ask_about(
    agent: &Agent<'_>,
    transcript: &Transcript,
    end: usize,
    window: u64,
    template: &str,
) -> Result<Option<Reply>> {
    let (messages, _) = transcript.messages_before(end, "");
    // Sent as one text: any message can then be cut short without parting a call from its result.
    let room = (window * BYTES_PER_TOKEN / 2) as usize;
    let share = room / messages.len().max(1);
    let shown: Vec<_> = messages
        .iter()
        .skip(1)
        .map(|message| text::shorten(&json!(message).to_string(), share * 2).into_owned())
        .collect();
    let conversation = shown.join("\n");
    let prompt =
        template::render(template, &json!({"conversation": text::shorten(&conversation, room)}))?;
    let blank = agent.blank_request();
    let request = Request {
        messages: vec![Message::user(prompt)],
        max_tokens: blank.max_tokens.min(SUMMARY_TOKENS),
        ..blank
    };
    match agent.call(request).await {
        Ok(reply) => Ok(Some(reply)),
        Err(CallError::Stop(reason)) => Err(reason),
        Err(CallError::TooLong(_) | CallError::Refused(_)) => Ok(None),
    }
}
