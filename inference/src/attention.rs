//! Causal attention, read straight from a sequence's pages.
//!
//! Each token attends by itself, so a batch of different sequences needs no
//! padding, no mask and no copy of their caches.

use pulp::Arch;
use rayon::prelude::*;

use crate::cache::{KvBlock, KvCache, STRIP, Strip};
use crate::config::AttentionHeads;
use crate::math::softmax;

/// What the token at `position` gathers from itself and those before it, given
/// its queries head after head.
pub fn attend(
    queries: &[f32],
    position: usize,
    cache: &KvCache,
    layer: usize,
    heads: AttentionHeads,
) -> Vec<f32> {
    let arch = Arch::new();
    let group = heads.query / heads.key_value;
    let mut gathered = vec![0.0; heads.query * heads.size];
    gathered.par_chunks_mut(heads.size).zip(queries.par_chunks(heads.size)).enumerate().for_each(
        |(head, (gathered, query))| {
            let blocks = cache.blocks(layer, head / group);
            arch.dispatch(
                #[inline(always)]
                || attend_head(query, position + 1, blocks, gathered),
            );
        },
    );
    gathered
}

#[inline(always)]
fn attend_head<'a>(
    query: &[f32],
    visible: usize,
    blocks: impl Iterator<Item = &'a KvBlock> + Clone,
    gathered: &mut [f32],
) {
    let mut scores = vec![[0.0; STRIP]; visible.div_ceil(STRIP)];
    for (scores, block) in scores.iter_mut().zip(blocks.clone()) {
        *scores = add_weighted(*scores, query, &block.keys);
    }
    let weights = &mut scores.as_flattened_mut()[..visible];
    softmax(weights, (query.len() as f32).sqrt().recip());

    for (part, gathered) in gathered.chunks_mut(STRIP).enumerate() {
        let mut sum = [0.0; STRIP];
        for (weights, block) in weights.chunks(STRIP).zip(blocks.clone()) {
            sum = add_weighted(sum, weights, &block.values[part]);
        }
        gathered.copy_from_slice(&sum[..gathered.len()]);
    }
}

/// Takes the sum by value, so that it can stay in registers.
#[inline(always)]
fn add_weighted(mut sum: Strip, weights: &[f32], strips: &[Strip]) -> Strip {
    for (weight, strip) in weights.iter().zip(strips) {
        for (total, number) in sum.iter_mut().zip(strip) {
            *total += weight * number;
        }
    }
    sum
}
