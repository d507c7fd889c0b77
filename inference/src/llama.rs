//! The Llama architecture, as one pass over the tokens of many sequences.
//!
//! Every token is a row, whichever sequence it belongs to, and the rows go
//! through each matrix together. Only attention tells them apart.

use rayon::prelude::*;

use crate::attention::attend;
use crate::cache::KvCache;
use crate::config::LlamaConfig;
use crate::linear::Linear;
use crate::math::{RotaryEmbedding, rms_norm, swiglu};
use crate::weights::{Weights, WeightsResult};

/// One sequence's share of a pass.
pub struct TokenChunk<'a> {
    /// What follows the tokens in `cache`. Never empty.
    pub tokens: &'a [u32],
    pub cache: &'a mut KvCache,
}

/// Where a row of a pass comes from.
struct RowOrigin {
    chunk: usize,
    position: usize,
    rotation: RotaryEmbedding,
}

/// A language model, ready to run.
pub struct Llama {
    config: LlamaConfig,
    embeddings: Linear,
    layers: Vec<TransformerLayer>,
    norm: Vec<f32>,
    /// Absent when the embeddings serve as the output layer too.
    output: Option<Linear>,
}

/// Matrices with the same input are stacked, to make one product of them.
struct TransformerLayer {
    attention_norm: Vec<f32>,
    query_key_value: Linear,
    attention_output: Linear,
    feed_forward_norm: Vec<f32>,
    gate_up: Linear,
    down: Linear,
}

impl Llama {
    /// Reads a safetensors file's bytes, checking each tensor against `config`.
    pub fn parse(bytes: &[u8], config: LlamaConfig) -> WeightsResult<Llama> {
        let weights = &Weights::parse(bytes)?;
        let table = |name| stacked(weights, "", &[(name, config.vocabulary)], config.hidden);
        Ok(Llama {
            embeddings: table("model.embed_tokens")?,
            layers: (0..config.layers)
                .map(|index| {
                    TransformerLayer::build(weights, &format!("model.layers.{index}."), &config)
                })
                .collect::<WeightsResult<_>>()?,
            norm: weights.get("model.norm", &[config.hidden])?,
            output: (!config.tied_embeddings).then(|| table("lm_head")).transpose()?,
            config,
        })
    }

    pub fn config(&self) -> &LlamaConfig {
        &self.config
    }

    /// Reads each chunk into its cache, and returns the state of its last token.
    pub fn read(&self, chunks: &mut [TokenChunk]) -> Vec<Vec<f32>> {
        let (mut states, mut places, mut last_rows) = (Vec::new(), Vec::new(), Vec::new());
        for (index, chunk) in chunks.iter_mut().enumerate() {
            for (position, &token) in (chunk.cache.tokens().len()..).zip(chunk.tokens) {
                states.push(self.embeddings.row(token as usize));
                places.push(RowOrigin {
                    chunk: index,
                    position,
                    rotation: RotaryEmbedding::at(position, &self.config.frequencies),
                });
            }
            chunk.cache.extend(chunk.tokens);
            last_rows.push(states.len() - 1);
        }

        for (index, layer) in self.layers.iter().enumerate() {
            let normed = self.normed(&states, &layer.attention_norm);
            let projected = layer.query_key_value.apply(&normed);
            let gathered = self.attention(index, projected, &places, chunks);
            add(&mut states, &layer.attention_output.apply(&gathered));

            let normed = self.normed(&states, &layer.feed_forward_norm);
            let mut gated = layer.gate_up.apply(&normed);
            gated.iter_mut().for_each(swiglu);
            add(&mut states, &layer.down.apply(&gated));
        }
        let take = |row: usize| std::mem::take(&mut states[row]);
        last_rows.into_iter().map(take).collect()
    }

    /// For each state, the logit of every token that could come next. This is
    /// the largest matrix, so it is kept out of [`Llama::read`].
    pub fn predict(&self, states: &[Vec<f32>]) -> Vec<Vec<f32>> {
        let output = self.output.as_ref().unwrap_or(&self.embeddings);
        output.apply(&self.normed(states, &self.norm))
    }

    /// Records every row's keys and values first, because the later tokens of
    /// a chunk attend to the earlier ones.
    fn attention(
        &self,
        layer: usize,
        mut projected: Vec<Vec<f32>>,
        places: &[RowOrigin],
        chunks: &mut [TokenChunk],
    ) -> Vec<Vec<f32>> {
        let heads = self.config.heads;
        for (row, place) in projected.iter_mut().zip(places) {
            let (queries, rest) = row.split_at_mut(heads.query * heads.size);
            let (keys, values) = rest.split_at_mut(heads.key_value * heads.size);
            place.rotation.apply(queries);
            place.rotation.apply(keys);
            let cache = &mut chunks[place.chunk].cache;
            cache.write(layer, place.position, keys, values);
            row.truncate(heads.query * heads.size);
        }
        projected
            .par_iter()
            .zip(places)
            .map(|(queries, place)| {
                let cache = &chunks[place.chunk].cache;
                attend(queries, place.position, cache, layer, heads)
            })
            .collect()
    }

    fn normed(&self, rows: &[Vec<f32>], weights: &[f32]) -> Vec<Vec<f32>> {
        rows.iter().map(|row| rms_norm(row, weights, self.config.norm_epsilon)).collect()
    }
}

impl TransformerLayer {
    fn build(
        weights: &Weights<'_>,
        prefix: &str,
        config: &LlamaConfig,
    ) -> WeightsResult<TransformerLayer> {
        let (hidden, intermediate) = (config.hidden, config.intermediate);
        let queries = config.heads.query * config.heads.size;
        let keys = config.heads.key_value * config.heads.size;
        let norm = |name| weights.get(&format!("{prefix}{name}"), &[hidden]);
        let linear = |parts: &[_], inputs| stacked(weights, prefix, parts, inputs);
        let query_key_value =
            [("self_attn.q_proj", queries), ("self_attn.k_proj", keys), ("self_attn.v_proj", keys)];
        let gate_up = [("mlp.gate_proj", intermediate), ("mlp.up_proj", intermediate)];
        Ok(TransformerLayer {
            attention_norm: norm("input_layernorm")?,
            query_key_value: linear(&query_key_value, hidden)?,
            attention_output: linear(&[("self_attn.o_proj", hidden)], queries)?,
            feed_forward_norm: norm("post_attention_layernorm")?,
            gate_up: linear(&gate_up, hidden)?,
            down: linear(&[("mlp.down_proj", hidden)], intermediate)?,
        })
    }
}

/// One matrix of several, each given by its name and its number of outputs.
fn stacked(
    weights: &Weights<'_>,
    prefix: &str,
    parts: &[(&str, usize)],
    inputs: usize,
) -> WeightsResult<Linear> {
    let mut all = Vec::new();
    for &(name, outputs) in parts {
        all.append(&mut weights.get(&format!("{prefix}{name}"), &[outputs, inputs])?);
    }
    Ok(Linear::new(&all, inputs))
}

fn add(states: &mut [Vec<f32>], updates: &[Vec<f32>]) {
    for (state, update) in states.iter_mut().zip(updates) {
        for (number, change) in state.iter_mut().zip(update) {
            *number += change;
        }
    }
}
