//! An agent's conversation: the record, and the only state that it has.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{GaveUp, is_usable};
use crate::error::Result;
use crate::model::{AssistantTurn, MeasuredPrompt, Message, Reply, ToolCall};
use crate::store::Journal;

const CUT_SHORT: &str = "Error: interrupted before its result came. It may have had none, some or \
    all of its effect: look before you repeat it.";
const NOT_RUN: &str = "Error: not run, as the turn was interrupted.";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "half of all entries are replies")]
pub enum TranscriptEntry {
    /// Opens a transcript that is kept outside any run.
    Session {
        version: u32,
        workspace: PathBuf,
    },
    /// The last one is in force.
    System {
        content: String,
    },
    /// Begins a round.
    Prompt {
        content: String,
    },
    /// From the operator or the user, in mid round.
    Note {
        content: String,
    },
    /// From the loop itself.
    Nudge {
        content: String,
    },
    Reply {
        model: String,
        reply: Reply,
    },
    Results {
        results: Vec<Message>,
    },
    /// From here on, `summary` stands for the turns before entry `keep_from`.
    Compacted {
        summary: String,
        keep_from: usize,
    },
    Ended {
        ending: Result<String, GaveUp>,
    },
}

type Watcher = dyn Fn(&TranscriptEntry);

#[derive(Default)]
pub struct Transcript {
    journal: Option<Journal<TranscriptEntry>>,
    entries: Vec<TranscriptEntry>,
    watcher: Option<Box<Watcher>>,
}

impl Transcript {
    pub fn open(path: &Path) -> Result<Self> {
        let (journal, entries) = Journal::open(path)?;
        Ok(Self { journal: Some(journal), entries, watcher: None })
    }

    /// `watcher` sees each entry that is added from now on.
    pub fn watch(&mut self, watcher: impl Fn(&TranscriptEntry) + 'static) {
        self.watcher = Some(Box::new(watcher));
    }

    pub fn entries(&self) -> &[TranscriptEntry] {
        &self.entries
    }

    pub fn rounds(&self) -> usize {
        self.entries.iter().filter(|entry| matches!(entry, TranscriptEntry::Prompt { .. })).count()
    }

    /// Gives a result to each call that lacks one. In a folder that is not
    /// rolled back, running a call again could do its work twice.
    pub fn abandon_calls(&mut self) -> Result<()> {
        let (calls, answered) = self.last_calls();
        let result = |(place, call): (usize, &ToolCall)| Message::Tool {
            call_id: call.id.clone(),
            content: if place == 0 { CUT_SHORT } else { NOT_RUN }.to_owned(),
            is_error: true,
        };
        let results: Vec<_> = calls.iter().skip(answered).enumerate().map(result).collect();
        if results.is_empty() { Ok(()) } else { self.push(TranscriptEntry::Results { results }) }
    }

    /// The calls of the last turn, and how many of them have their results.
    pub(super) fn last_calls(&self) -> (&[ToolCall], usize) {
        let mut answered = 0;
        for entry in self.entries.iter().rev() {
            match entry {
                TranscriptEntry::Results { results } => answered += results.len(),
                TranscriptEntry::Reply { reply, .. } if is_usable(reply) => {
                    return (&reply.turn.tool_calls, answered);
                }
                _ => break,
            }
        }
        (&[], 0)
    }

    /// Whether the agent has opened this path with its `read` tool.
    pub fn has_read(&self, path: &str) -> bool {
        let reads = |call: &ToolCall| {
            call.name == "read"
                && call.input()["path"].as_str().is_some_and(|given| given.ends_with(path))
        };
        self.entries.iter().any(|entry| matches!(entry, TranscriptEntry::Reply { reply, .. } if reply.turn.tool_calls.iter().any(reads)))
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn push(&mut self, entry: TranscriptEntry) -> Result<()> {
        self.journal.iter().try_for_each(|journal| journal.append(&entry))?;
        self.watcher.iter().for_each(|watcher| watcher(&entry));
        self.entries.push(entry);
        Ok(())
    }

    pub(super) fn begin_round(&mut self, system: &str, prompt: &str) -> Result<()> {
        let rules = || TranscriptEntry::System { content: system.to_owned() };
        if self.system().is_none() {
            self.push(rules())?;
        }
        self.push(TranscriptEntry::Prompt { content: prompt.to_owned() })?;
        // After the prompt, so that the round before it still ends with its ending.
        if self.system() == Some(system) { Ok(()) } else { self.push(rules()) }
    }

    fn system(&self) -> Option<&str> {
        self.entries.iter().rev().find_map(|entry| match entry {
            TranscriptEntry::System { content } => Some(content.as_str()),
            _ => None,
        })
    }

    /// A round's entries, from its prompt on; none if it has not begun.
    pub fn round(&self, round: usize) -> &[TranscriptEntry] {
        let mut rounds =
            self.entries.chunk_by(|_, next| !matches!(next, TranscriptEntry::Prompt { .. }));
        // The system prompt comes before them all.
        rounds.nth(round + 1).unwrap_or_default()
    }

    pub fn notes(&self) -> usize {
        self.entries.iter().filter(|entry| matches!(entry, TranscriptEntry::Note { .. })).count()
    }

    pub(super) fn has_reply(&self) -> bool {
        self.entries.iter().any(|entry| matches!(entry, TranscriptEntry::Reply { .. }))
    }

    /// Where a compaction would cut: at the last reply, so that it keeps its results.
    pub(super) fn last_turn(&self) -> usize {
        self.entries
            .iter()
            .rposition(|entry| matches!(entry, TranscriptEntry::Reply { .. }))
            .unwrap_or(0)
    }

    pub(super) fn can_shrink(&self) -> bool {
        let unsummarised = self.entries.get(self.kept_from()..self.last_turn()).unwrap_or_default();
        unsummarised.iter().any(|entry| matches!(entry, TranscriptEntry::Reply { .. }))
    }

    /// What `model` is sent, and how much of it a provider has already counted.
    pub(super) fn messages(&self, model: &str) -> (Vec<Message>, MeasuredPrompt) {
        self.messages_before(self.entries.len(), model)
    }

    pub(super) fn messages_before(
        &self,
        end: usize,
        model: &str,
    ) -> (Vec<Message>, MeasuredPrompt) {
        let (compacted_at, summary, keep_from) = self.compaction().unwrap_or_default();
        let changed_at = self.last_change();
        let rules = self.system().map(|content| Message::System { content: content.to_owned() });
        let (mut messages, mut measured) = (Vec::from_iter(rules), MeasuredPrompt::default());
        for (index, entry) in self.entries[..end].iter().enumerate() {
            if index == keep_from && index > 0 {
                messages.push(Message::user(format!(
                    "Your earlier turns were dropped to make room. Your notes on them:\n\n{summary}"
                )));
            }
            match entry {
                // The rules, the task and the operator's notes outlive every compaction.
                TranscriptEntry::Prompt { content } | TranscriptEntry::Note { content } => {
                    messages.push(Message::user(content))
                }
                _ if index < keep_from => {}
                TranscriptEntry::Nudge { content } => messages.push(Message::user(content)),
                TranscriptEntry::Reply { model: author, reply } if is_usable(reply) => {
                    if author == model && index > compacted_at {
                        measured =
                            MeasuredPrompt { messages: messages.len(), tokens: reply.tokens.input };
                    }
                    let turn = reply.turn.clone();
                    messages.push(Message::Assistant(match author == model {
                        true if index > changed_at => turn,
                        true => turn.without_bound_thinking(),
                        false => AssistantTurn { reasoning: Vec::new(), ..turn },
                    }));
                }
                TranscriptEntry::Results { results } => messages.extend_from_slice(results),
                TranscriptEntry::Session { .. }
                | TranscriptEntry::System { .. }
                | TranscriptEntry::Reply { .. } => {}
                TranscriptEntry::Compacted { .. } | TranscriptEntry::Ended { .. } => {}
            }
        }
        (messages, measured)
    }

    /// Whether a reply has come, with thinking that is bound, since the earlier turns last changed.
    pub(super) fn sends_bound_thinking(&self) -> bool {
        self.entries[self.last_change()..].iter().any(|entry| {
            matches!(entry, TranscriptEntry::Reply { reply, .. } if reply.turn.clone().without_bound_thinking() != reply.turn)
        })
    }

    /// Where the start of the conversation was last rewritten, by new rules or by a compaction.
    fn last_change(&self) -> usize {
        let rewrites = |entry| {
            matches!(entry, &TranscriptEntry::System { .. } | &TranscriptEntry::Compacted { .. })
        };
        self.entries.iter().rposition(rewrites).unwrap_or(0)
    }

    fn kept_from(&self) -> usize {
        self.compaction().map_or(0, |(_, _, keep_from)| keep_from)
    }

    /// The last one: its place, its summary, and the first entry that it kept.
    fn compaction(&self) -> Option<(usize, &str, usize)> {
        self.entries.iter().enumerate().rev().find_map(|(index, entry)| match entry {
            TranscriptEntry::Compacted { summary, keep_from } => {
                Some((index, summary.as_str(), *keep_from))
            }
            _ => None,
        })
    }
}
