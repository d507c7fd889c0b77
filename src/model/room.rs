//! Gives a reply the room that its request does not: for thinking, or where it sets no cap.
//!
//! Providers count thinking toward a reply's cap. Ours is a cap on the visible reply, so a request
//! that the model thinks about is sent with `thinking_tokens` more. Any other is sent with its own
//! cap. Whichever is tried first, the reply is the same, so no score depends on the order of calls.

use super::gateway::Model;
use super::message::{FinishReason, Reply, Request};
use super::quirks::Quirk;
use super::request::ModelRequest;
use super::send::SendResult;
use super::thinking::{thinking_tokens, without_thinking};
use super::wire::ProviderErrorKind;
use crate::text::regex;
use crate::types::Stage;

pub const THINKING_TOKENS: u32 = 16_384;

/// Less room than this is seldom of use.
const MIN_ROOM: u32 = 512;

/// A call with room should reserve no more than this share of what the budget has left.
const MAX_SHARE: f64 = 0.25;

/// Whether thinking used up the cap of a stored reply that was given no room for it.
pub(super) fn lacked_room(request: &ModelRequest, reply: &Reply) -> bool {
    let thought = || thinking_tokens(&reply.turn, Some(reply.tokens.output), request) > 0;
    let is_cut = reply.finish == FinishReason::Length && request.api().is_none();
    is_cut && thought() && !reply.quirks.has(Quirk::Thinks)
}

impl Model {
    pub(super) async fn send_with_room(
        &self,
        request: &ModelRequest,
        stage: Stage,
        retries: usize,
    ) -> SendResult {
        match request {
            ModelRequest::Built(built) => {
                let sent = self.send_built(request, built, stage, retries).await?;
                Ok(sent.map(|reply| cut_to_fit(built, reply)))
            }
            ModelRequest::Proxied(proxied) if proxied.is_open_ended() => {
                // With no room, it passes as it came.
                let whole = self.spec().most_output();
                self.send_within_budget(request, whole, 0, stage, retries).await
            }
            ModelRequest::Proxied(_) => self.send(request, 0, stage, retries).await,
        }
    }

    async fn send_built(
        &self,
        request: &ModelRequest,
        built: &Request,
        stage: Stage,
        retries: usize,
    ) -> SendResult {
        let with_room = async || {
            let mut room = self.thinking_room(built);
            loop {
                match self.send_within_budget(request, room, room, stage, retries).await? {
                    // Some servers want the prompt and the whole cap to fit their window.
                    Err(failure)
                        if failure.kind == ProviderErrorKind::TooLong && room > MIN_ROOM =>
                    {
                        room /= 4;
                    }
                    sent => return Ok(sent),
                }
            }
        };
        let effort = built.reasoning_effort.as_ref().or(self.spec().reasoning_effort.as_ref());
        let mut roomy = None;
        if self.quirks().has(Quirk::Thinks) && effort.is_none_or(|effort| effort != "none") {
            match with_room().await? {
                Ok(reply)
                    if reply.tokens.thinking == 0
                        && reply.tokens.output > built.max_tokens.into() =>
                {
                    roomy = Some(reply);
                }
                sent => return Ok(sent),
            }
        }
        let sent = self.send(request, 0, stage, retries).await?;
        let (thought, is_cut) = match &sent {
            Ok(reply) => (reply.tokens.thinking > 0, reply.finish == FinishReason::Length),
            Err(failure) => (failure.lesson == Some(Quirk::Thinks), true),
        };
        if thought {
            self.learn(Quirk::Thinks);
        }
        match roomy {
            _ if !(thought && is_cut) => Ok(sent),
            Some(reply) => Ok(Ok(reply)),
            None => with_room().await,
        }
    }

    /// Sends with `room`, which lets a reply take `tokens`. Where that would hold back much of the
    /// budget, less is tried first: a reply that it does not cut is the one that `room` would give.
    async fn send_within_budget(
        &self,
        request: &ModelRequest,
        tokens: u32,
        room: u32,
        stage: Stage,
        retries: usize,
    ) -> SendResult {
        let share = self.meter.ledger.room(stage).map_or(f64::INFINITY, |left| left * MAX_SHARE);
        let is_dear = |room| self.bound(request, room).is_some_and(|bound| bound > share);
        let mut less = tokens;
        while less / 2 >= MIN_ROOM && is_dear(less) {
            less /= 2;
        }
        while less < tokens {
            match self.send(request, less, stage, retries).await? {
                Ok(reply) if reply.finish == FinishReason::Length => less = less.saturating_mul(4),
                sent => return Ok(sent),
            }
        }
        self.send(request, room, stage, retries).await
    }

    fn thinking_room(&self, request: &Request) -> u32 {
        let spec = self.spec();
        let prompt = u32::try_from(request.estimated_tokens() * 3 / 2).unwrap_or(u32::MAX);
        let limits =
            [spec.longest_reply, spec.context_window.map(|all| all.saturating_sub(prompt))];
        let rooms =
            limits.into_iter().flatten().map(|most| most.saturating_sub(request.max_tokens));
        rooms.fold(spec.thinking_tokens.unwrap_or(THINKING_TOKENS), u32::min)
    }
}

/// Applies what the provider may not have: the stop sequences, and the cap on the visible reply. A
/// word takes a token or more, so no reply that would have fitted is cut.
fn cut_to_fit(request: &Request, mut reply: Reply) -> Reply {
    if reply.finish == FinishReason::Refused {
        return reply;
    }
    let said = without_thinking(&reply.turn.content, &request.messages);
    let stop = request.stop.iter().filter_map(|stop| said.find(stop)).min().unwrap_or(said.len());
    let mut words = regex!(r"\s*\S+").find_iter(&said[..stop]);
    let had_room = reply.tokens.output > request.max_tokens.into();
    let excess =
        words.nth(request.max_tokens as usize).filter(|_| had_room).map(|word| word.start());
    let end = reply.turn.content.len() - said.len() + excess.unwrap_or(stop);
    reply.turn.content.truncate(end);
    if excess.is_some() {
        reply.finish = FinishReason::Length;
    }
    reply
}
