//! Puts the embedded model behind the same call as any provider.

use super::message::Request;
use super::wire::{ProviderError, ProviderReply};
use crate::error::Result;
use crate::runtime::AppContext;

#[cfg(feature = "embedded")]
pub struct InProcess(super::embedded::EmbeddedEngine);

#[cfg(feature = "embedded")]
impl InProcess {
    pub async fn load(id: &str, context: &AppContext) -> Result<Self> {
        use super::embedded::{DownloadProgress, EmbeddedEngine};
        use crate::types::Event;

        let progress = |DownloadProgress { file, done, total }| {
            context.events.emit(Event::Download { file, done, total })
        };
        EmbeddedEngine::load(id, &context.project, &context.env, &progress).await.map(Self)
    }

    pub async fn send(&self, request: &Request) -> Result<ProviderReply, ProviderError> {
        use super::embedded::{GenerateError, Prompt};
        use super::message::{AssistantTurn, FinishReason, TokenCounts};
        use super::wire::{BilledUsage, ProviderErrorKind};
        use crate::error::Error;

        if !request.tools.is_empty() {
            return Err(ProviderError::new(
                ProviderErrorKind::Final,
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
                GenerateError::TooLong { .. } => ProviderErrorKind::TooLong,
                GenerateError::Fault(Error::Input(_)) => ProviderErrorKind::Refused,
                GenerateError::Fault(_) => ProviderErrorKind::Final,
            };
            ProviderError::new(kind, refusal.to_string())
        })?;
        let tokens = TokenCounts {
            input: completion.input_tokens,
            output: completion.output_tokens,
            ..TokenCounts::default()
        };
        Ok(ProviderReply {
            turn: AssistantTurn { content: completion.text, ..AssistantTurn::default() },
            finish: if completion.cut_short { FinishReason::Length } else { FinishReason::Done },
            bill: Some(BilledUsage { tokens, dollars: None }),
            served_by: None,
        })
    }
}

#[cfg(not(feature = "embedded"))]
pub enum InProcess {}

#[cfg(not(feature = "embedded"))]
impl InProcess {
    pub async fn load(id: &str, _: &AppContext) -> Result<Self> {
        Err(crate::error::Error::Input(format!(
            "this build cannot run embedded:{id}; install with the `embedded` feature, or name another model"
        )))
    }

    pub async fn send(&self, _: &Request) -> Result<ProviderReply, ProviderError> {
        match *self {}
    }
}
