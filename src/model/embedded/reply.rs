//! A reply as it is written: which token comes next, and when to stop.

use fastrand::Rng;

use super::chat::ChatTokenizer;
use super::{Completion, GenerateError, Prompt};
use crate::error::{Error, Result};

/// A prompt's tokens, followed by those written so far.
pub struct PartialReply {
    tokens: Vec<u32>,
    prompt_length: usize,
    max_length: usize,
    temperature: f64,
    stop: Vec<String>,
    /// Its own, so that other requests cannot change what it draws.
    random: Rng,
}

impl PartialReply {
    pub fn begin(
        mut prompt: Prompt,
        chat: &ChatTokenizer,
        window: usize,
    ) -> Result<PartialReply, GenerateError> {
        let tokens = chat.encode(&prompt.messages)?;
        if tokens.len() >= window {
            return Err(GenerateError::TooLong { tokens: tokens.len(), window });
        }
        // An empty string is found everywhere, and would blank every reply.
        prompt.stop.retain(|stop| !stop.is_empty());
        Ok(PartialReply {
            prompt_length: tokens.len(),
            max_length: window.min(tokens.len().saturating_add(prompt.max_tokens as usize)),
            tokens,
            temperature: prompt.temperature,
            stop: prompt.stop,
            random: Rng::with_seed(prompt.seed),
        })
    }

    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    pub fn prompt(&self) -> &[u32] {
        &self.tokens[..self.prompt_length]
    }

    /// The most tokens that prompt and reply can come to.
    pub fn max_length(&self) -> usize {
        self.max_length
    }

    /// Writes one more token, given the logit of each, and returns the reply
    /// if that finishes it.
    pub fn write(&mut self, logits: &[f32], chat: &ChatTokenizer) -> Result<Option<Completion>> {
        if !logits.iter().all(|logit| logit.is_finite()) {
            return Err(Error::Fault(
                "the embedded model's scores are not numbers; fetch its weights again".into(),
            ));
        }
        // There is no room for even the first token when `max_tokens` is zero.
        if self.tokens.len() < self.max_length {
            let token = choose(logits, self.temperature, &mut self.random);
            self.tokens.push(token as u32);
        }
        self.completion(chat)
    }

    fn completion(&self, chat: &ChatTokenizer) -> Result<Option<Completion>> {
        let written = &self.tokens[self.prompt_length..];
        let (spoken, ended) = match written.split_last() {
            Some((&last, before)) if chat.ends_turn(last) => (before, true),
            _ => (written, false),
        };
        // Decoded whole, since a character or a stop string can span tokens.
        let mut text = chat.decode(spoken)?;
        let stop = self.stop.iter().filter_map(|stop| text.find(stop)).min();
        let cut_short = !ended && stop.is_none();
        if cut_short && self.tokens.len() < self.max_length {
            return Ok(None);
        }
        text.truncate(stop.unwrap_or(text.len()));
        Ok(Some(Completion {
            text,
            input_tokens: self.prompt_length as u64,
            output_tokens: written.len() as u64,
            cut_short,
        }))
    }
}

/// Draws from the softmax of `logits / temperature`, or at zero takes its mode.
fn choose(logits: &[f32], temperature: f64, random: &mut Rng) -> usize {
    let likeliest =
        (0..logits.len()).max_by(|&a, &b| logits[a].total_cmp(&logits[b])).unwrap_or_default();
    if temperature <= 0.0 {
        return likeliest;
    }
    let weights: Vec<f64> = logits
        .iter()
        .map(|logit| (f64::from(logit - logits[likeliest]) / temperature).exp())
        .collect();
    let mut remaining = random.f64() * weights.iter().sum::<f64>();
    let drawn = weights.iter().position(|weight| {
        remaining -= weight;
        remaining < 0.0
    });
    // Rounding can leave a sliver past the last weight.
    drawn.unwrap_or(likeliest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn draws_follow_the_temperature() {
        let logits = [0.0, 9f32.ln()];
        let mut random = Rng::with_seed(0);
        for (temperature, expected) in [(0.0, 10_000), (1.0, 9_000), (2.0, 7_500)] {
            let draws = (0..10_000).map(|_| choose(&logits, temperature, &mut random));
            assert!(draws.sum::<usize>().abs_diff(expected) < 150);
        }
    }
}
