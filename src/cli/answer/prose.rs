//! The assistant's updates as plain text: the answer for stdout, and all else for stderr.

use std::time::{Duration, Instant};

use crate::agent::TranscriptEntry;
use crate::assistant::{AssistantAnswer, AssistantUpdate};
use crate::cli::progress;
use crate::model::{Message, ToolCall};
use crate::text;
use crate::types::Event;

/// A reply's first words may lead up to a tool call, and be no part of the
/// answer. They wait this long, or until there are this many bytes.
pub const HOLD: Duration = Duration::from_millis(700);
const MAX_BUFFERED: usize = 400;

pub enum ProseLine {
    Answer(String),
    Aside(String),
}

#[derive(Default)]
pub struct ReplyPrinter {
    /// The reply that is arriving, how much of it is out, and when it began.
    reply: String,
    shown: usize,
    began: Option<Instant>,
}

impl ReplyPrinter {
    pub fn hear(&mut self, update: AssistantUpdate) -> Vec<ProseLine> {
        match update {
            AssistantUpdate::Text(text) => {
                self.reply += if self.reply.is_empty() { text.trim_start() } else { &text };
                self.began.get_or_insert_with(Instant::now);
                self.release()
            }
            AssistantUpdate::Entry(TranscriptEntry::Reply { reply, .. })
                if !reply.turn.tool_calls.is_empty() =>
            {
                let lead_in = Some(text::headline(&reply.turn.content, 200))
                    .filter(|said| !said.is_empty() && self.shown == 0);
                self.abandon(lead_in.into_iter().chain(
                    reply.turn.tool_calls.iter().map(|call| format!("  {}", call_line(call))),
                ))
            }
            AssistantUpdate::Entry(TranscriptEntry::Results { results }) => {
                self.abandon(results.iter().filter_map(|result| match result {
                    Message::Tool { content, is_error: true, .. } => {
                        Some(format!("    {}", text::headline(content, 160)))
                    }
                    _ => None,
                }))
            }
            AssistantUpdate::Entry(TranscriptEntry::Nudge { .. }) => self.abandon([]),
            AssistantUpdate::Event(Event::Tool { .. })
            | AssistantUpdate::Entry(_)
            | AssistantUpdate::Busy => Vec::new(),
            AssistantUpdate::Event(event) => self.abandon(progress::line(&event)),
            AssistantUpdate::Question(question) => self.abandon([question]),
            AssistantUpdate::Idle { answer: Some(answer), .. } => self.finish(&answer),
            AssistantUpdate::Idle { answer: None, .. } => self.abandon([]),
        }
    }

    /// What has waited long enough. White space waits for what follows it, as the answer has none at its end.
    pub fn release(&mut self) -> Vec<ProseLine> {
        let is_due = self.reply.len() > MAX_BUFFERED
            || self.began.is_some_and(|began| began.elapsed() >= HOLD);
        let ready = self.reply.trim_end();
        if !is_due || ready.len() == self.shown || ready.starts_with("<think>") {
            return Vec::new();
        }
        vec![ProseLine::Answer(ready[std::mem::replace(&mut self.shown, ready.len())..].to_owned())]
    }

    pub fn finish(&mut self, answer: &AssistantAnswer) -> Vec<ProseLine> {
        let Self { reply, shown, .. } = std::mem::take(self);
        let rest = answer
            .answer
            .strip_prefix(&reply[..shown])
            .map_or_else(|| format!("\n{}", answer.answer), str::to_owned);
        let early = answer.stopped_early.then(|| ProseLine::Aside(STOPPED_EARLY.to_owned()));
        [ProseLine::Answer(format!("{rest}\n{}", sources(answer)))]
            .into_iter()
            .chain(early)
            .collect()
    }

    /// Ends a reply that turned out to be no answer.
    fn abandon(&mut self, asides: impl IntoIterator<Item = String>) -> Vec<ProseLine> {
        let end = (std::mem::take(self).shown > 0).then(|| ProseLine::Answer("\n".to_owned()));
        end.into_iter().chain(asides.into_iter().map(ProseLine::Aside)).collect()
    }
}

pub const STOPPED_EARLY: &str = "It stopped early, at the limit on turns, so this answer may be incomplete. --max-turns raises the limit.";

pub fn sources(answer: &AssistantAnswer) -> String {
    let lines = answer
        .sources
        .iter()
        .map(|source| format!("- {}\n", format!("{} {}", source.title, source.url).trim()));
    if answer.sources.is_empty() {
        String::new()
    } else {
        format!("\nSources:\n{}", lines.collect::<String>())
    }
}

/// A tool's name, and the argument that says most.
pub fn call_line(call: &ToolCall) -> String {
    let input = call.input();
    let telling = ["command", "query", "pattern", "text", "url", "path"]
        .into_iter()
        .find_map(|name| input[name].as_str());
    text::headline(&format!("{} {}", call.name, telling.unwrap_or_default()), 100)
}
