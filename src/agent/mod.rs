//! One tool loop for the proposer, the reviewer, the adjudicator and `answer`.
//!
//! An [`Agent`] is a model with a [`Toolbox`], at work in a [`Workspace`], the only folder that it can
//! change. Its [`Transcript`] is every prompt, reply and tool result so far. The loop keeps no other
//! state: each step is decided by the end of the transcript, so a killed agent goes on from there.

mod browser;
mod compact;
mod secrets;
mod tools;
mod transcript;
mod web;
mod workspace;

pub use self::browser::{
    Browser, BrowserError, BrowserRoute, LocalSite, PageConnection, PageStep, Viewport,
};
pub use self::tools::{
    CustomTool, OptionalTools, ShellOptions, Toolbox, UnknownAddresses, WebSource, WebTools,
    WebVisit,
};
pub use self::transcript::{Transcript, TranscriptEntry};
pub use self::web::{AddressGuard, AllowedHost, WebAccess, WebClient};
pub use self::workspace::Workspace;
use crate::error::{Error, Result, SpendingCap};
use crate::model::{
    CallError, FinishReason, Message, Model, Reply, Request, ToolCall, without_thinking,
};
use crate::text;
use crate::types::{Event, Stage};

/// For a model whose provider does not say. An overflow corrects it.
const WINDOW: u32 = 128_000;
const REPLY_TOKENS: u32 = 16_384;

/// When the budget cannot cover a long reply, one this short is still of use.
const MIN_REPLY_TOKENS: u32 = 2_048;

const MAX_UNUSABLE_REPLIES: usize = 3;

const UNUSABLE: &str = "Your last reply was empty, held only thinking, or was cut off, so none of it took \
    effect. Think less, work in smaller steps, and either call a tool or give your final answer.";
const LAST_TURN: &str = "You have one turn left. Call no more tools: give your final answer now.";

/// Why an agent gave no final answer. It is the agent's doing, and no fault.
#[derive(Debug, Clone, PartialEq, thiserror::Error, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GaveUp {
    #[error("ran out of turns")]
    OutOfTurns,
    #[error("gave only replies that were empty, all thinking, or cut off")]
    Unusable,
    #[error("was refused by its provider: {0}")]
    Refused(String),
}

pub struct Agent<'a> {
    pub model: &'a Model,
    pub stage: Stage,
    /// What events call this agent's work.
    pub subject: String,
    /// The standing rules. Compaction never touches them.
    pub system: String,
    pub toolbox: Toolbox<'a>,
    pub max_turns: usize,
    /// The next note to deliver between turns, given how many have been.
    pub notes: &'a dyn Fn(usize) -> Result<Option<String>>,
}

impl Agent<'_> {
    /// The agent's final answer to the conversation's prompt number `round`.
    /// A round that the transcript has finished costs nothing.
    pub async fn respond(
        &self,
        transcript: &mut Transcript,
        round: usize,
        prompt: &str,
    ) -> Result<Result<String, GaveUp>> {
        if transcript.round(round).is_empty() {
            transcript.begin_round(&self.system, prompt)?;
        }
        loop {
            let entries = transcript.round(round);
            let turns = entries
                .iter()
                .filter(|entry| matches!(entry, TranscriptEntry::Reply { .. }))
                .count();
            let unusable = entries.iter().filter(
                |entry| matches!(entry, TranscriptEntry::Reply { reply, .. } if !is_usable(reply)),
            );
            let (calls, answered) = transcript.last_calls();
            let next = match entries.last() {
                Some(TranscriptEntry::Ended { ending }) => return Ok(ending.clone()),
                Some(TranscriptEntry::Reply { reply, .. }) if !is_usable(reply) => {
                    match unusable.count() < MAX_UNUSABLE_REPLIES {
                        true => TranscriptEntry::Nudge { content: UNUSABLE.into() },
                        false => TranscriptEntry::Ended { ending: Err(GaveUp::Unusable) },
                    }
                }
                _ if answered < calls.len() => {
                    // Where nothing is undone, each result is kept before the next call begins.
                    let end = if self.toolbox.rolls_back() { calls.len() } else { answered + 1 };
                    let results = self.use_tools(&calls[answered..end], calls.len(), transcript);
                    TranscriptEntry::Results { results: results.await? }
                }
                Some(TranscriptEntry::Reply { reply, .. }) => {
                    TranscriptEntry::Ended { ending: Ok(spoken(&reply.turn.content).to_owned()) }
                }
                _ if turns >= self.max_turns => {
                    TranscriptEntry::Ended { ending: Err(GaveUp::OutOfTurns) }
                }
                Some(TranscriptEntry::Results { .. }) if turns + 1 == self.max_turns => {
                    TranscriptEntry::Nudge { content: LAST_TURN.into() }
                }
                _ => match (self.notes)(transcript.notes())? {
                    Some(content) => TranscriptEntry::Note { content },
                    None => self.ask(transcript).await?,
                },
            };
            transcript.push(next)?;
        }
    }

    /// Whether the round was hurried or ended by the limit on turns.
    pub fn met_limit(transcript: &Transcript, round: usize) -> bool {
        transcript.round(round).iter().any(|entry| match entry {
            TranscriptEntry::Nudge { content } => content == LAST_TURN,
            other => *other == TranscriptEntry::Ended { ending: Err(GaveUp::OutOfTurns) },
        })
    }

    /// After a round that ran out of turns: the best answer from what it has found, with no tools.
    pub async fn conclude(&self, transcript: &mut Transcript) -> Result<Result<String, GaveUp>> {
        let prompt = include_str!("prompts/conclude.md");
        let asked =
            compact::ask_about(self, transcript, transcript.len(), self.window().into(), prompt);
        let Some(reply) =
            asked.await?.filter(|reply| reply.turn.tool_calls.is_empty() && is_usable(reply))
        else {
            return Ok(Err(GaveUp::OutOfTurns));
        };
        let ending = Ok(spoken(&reply.turn.content).to_owned());
        transcript.push(TranscriptEntry::Reply { model: self.model.spec().name.clone(), reply })?;
        transcript.push(TranscriptEntry::Ended { ending: ending.clone() }).map(|()| ending)
    }

    /// Replaces the older turns with notes, and says whether there were any.
    pub async fn compact(&self, transcript: &mut Transcript) -> Result<bool> {
        if !transcript.can_shrink() {
            return Ok(false);
        }
        let notes = compact::summarise(self, transcript, self.window().into()).await?;
        transcript.push(notes).map(|()| true)
    }

    /// The model's next turn, or a compaction that makes room for it.
    async fn ask(&self, transcript: &Transcript) -> Result<TranscriptEntry> {
        let spec = self.model.spec();
        let (messages, measured) = transcript.messages(&spec.name);
        let tools = self.toolbox.specs();
        let request = Request {
            streams: !tools.is_empty(),
            messages,
            tools,
            measured,
            ..self.blank_request()
        };
        let tokens = request.estimated_tokens();
        if tokens + u64::from(request.max_tokens) > self.window().into() && transcript.can_shrink()
        {
            return compact::summarise(self, transcript, self.window().into()).await;
        }
        match self.call(request).await {
            Ok(reply) => Ok(TranscriptEntry::Reply { model: spec.name.clone(), reply }),
            Err(CallError::TooLong(_)) if transcript.can_shrink() => {
                compact::summarise(self, transcript, tokens).await
            }
            Err(CallError::Stop(reason)) => Err(reason),
            // Something that thinking is bound to has changed, such as the tools. Stating the rules
            // anew leaves that thinking behind.
            Err(refusal)
                if refusal.to_string().contains("signature")
                    && transcript.sends_bound_thinking() =>
            {
                Ok(TranscriptEntry::System { content: self.system.clone() })
            }
            Err(refusal) if transcript.has_reply() => {
                Ok(TranscriptEntry::Ended { ending: Err(GaveUp::Refused(refusal.to_string())) })
            }
            Err(refusal) => Err(Error::Fault(format!(
                "{} cannot be an agent: {refusal}; name a model that takes tools and long prompts",
                spec.name
            ))),
        }
    }

    async fn call(&self, mut request: Request) -> Result<Reply, CallError> {
        loop {
            match self.model.call(request.clone(), self.stage).await {
                Err(CallError::Stop(Error::Spent(SpendingCap::Dollars)))
                    if request.max_tokens / 2 >= MIN_REPLY_TOKENS =>
                {
                    request.max_tokens /= 2;
                }
                other => return other,
            }
        }
    }

    async fn use_tools(
        &self,
        calls: &[ToolCall],
        in_turn: usize,
        transcript: &Transcript,
    ) -> Result<Vec<Message>> {
        self.toolbox.prepare(calls, transcript.len())?;
        // A turn's results fill an eighth of the window at most, so compaction can always keep them.
        let room = self.window() as usize / 2 / in_turn;
        let mut results = Vec::new();
        for call in calls {
            self.model.meter().control.checkpoint().await?;
            let shown = text::headline(&format!("{} {}", call.name, call.arguments), 100);
            self.model
                .meter()
                .events
                .emit(Event::Tool { subject: self.subject.clone(), call: shown });
            results.push(self.toolbox.run(call, room, transcript.entries()).await?);
        }
        Ok(results)
    }

    fn window(&self) -> u32 {
        self.model.spec().context_window.unwrap_or(WINDOW)
    }

    fn blank_request(&self) -> Request {
        let spec = self.model.spec();
        let ours = REPLY_TOKENS.min(self.window() / 4).min(spec.longest_reply.unwrap_or(u32::MAX));
        Request {
            max_tokens: spec.max_tokens.unwrap_or(ours),
            temperature: spec.temperature,
            ..Request::default()
        }
    }
}

/// Half a file, or a verdict that the model was only weighing, must never take effect.
fn is_usable(reply: &Reply) -> bool {
    reply.finish == FinishReason::Done
        && (!reply.turn.tool_calls.is_empty() || !spoken(&reply.turn.content).is_empty())
}

fn spoken(content: &str) -> &str {
    without_thinking(content, &[]).trim()
}
