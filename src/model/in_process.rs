//! Puts the embedded model behind the same call as any provider.

use super::message::Request;
use super::wire::{Answer, Failure};
use crate::error::Result;
use crate::store::Events;

#[cfg(feature = "embedded")]
pub struct InProcess(super::embedded::Engine);

#[cfg(feature = "embedded")]
impl InProcess {
    pub async fn load(id: &str, events: &Events) -> Result<Self> {
        use super::embedded::{Download, Engine};
        use crate::store::Event;

        let progress =
            |Download { file, done, total }| events.emit(Event::Download { file, done, total });
        Engine::load(id, &progress).await.map(Self)
    }

    pub async fn send(&self, request: &Request) -> Result<Answer, Failure> {
        use super::embedded::{Prompt, Refusal};
        use super::message::{Finish, Tokens, Turn};
        use super::wire::{Bill, Kind};
        use crate::error::Error;

        if !request.tools.is_empty() {
            return Err(Failure::new(
                Kind::Final,
                "an embedded model cannot use tools, so it cannot be an agent",
            ));
        }
        let turns = request
            .messages
            .iter()
            .map(|message| (message.role().into(), message.content().into()));
        let prompt = Prompt {
            messages: turns.collect(),
            max_tokens: request.max_tokens,
            temperature: request.temperature.unwrap_or(0.0),
            stop: request.stop.clone(),
            seed: request.seed,
        };
        let completion = self.0.generate(prompt).await.map_err(|refusal| {
            let kind = match refusal {
                Refusal::TooLong { .. } => Kind::TooLong,
                Refusal::Fault(Error::Input(_)) => Kind::Refused,
                Refusal::Fault(_) => Kind::Final,
            };
            Failure::new(kind, refusal.to_string())
        })?;
        let tokens = Tokens {
            input: completion.input_tokens,
            output: completion.output_tokens,
            ..Tokens::default()
        };
        Ok(Answer {
            turn: Turn { content: completion.text, ..Turn::default() },
            finish: if completion.cut_short { Finish::Length } else { Finish::Done },
            bill: Some(Bill { tokens, dollars: None }),
            served_by: None,
        })
    }
}

#[cfg(not(feature = "embedded"))]
pub enum InProcess {}

#[cfg(not(feature = "embedded"))]
impl InProcess {
    pub async fn load(id: &str, _: &Events) -> Result<Self> {
        Err(crate::error::Error::Input(format!(
            "this build cannot run embedded:{id}; install with the `embedded` feature, or name another model"
        )))
    }

    pub async fn send(&self, _: &Request) -> Result<Answer, Failure> {
        match *self {}
    }
}
