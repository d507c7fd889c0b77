//! The keys and values of the tokens that a sequence has read.
//!
//! They live in pages that are copied on write. A token's take 80 KB even in a
//! small model, so sequences with a common prefix share its pages.

use std::sync::Arc;

use crate::config::{AttentionHeads, LlamaConfig};

/// The positions in a page, and the numbers that attention sums side by side.
pub const STRIP: usize = 64;

pub type Strip = [f32; STRIP];

/// One key and value head of one layer, over [`STRIP`] positions, laid out so
/// that both halves of attention are weighted sums of strips.
#[derive(Clone)]
pub struct KvBlock {
    /// For each dimension, its value at every position.
    pub keys: Vec<Strip>,
    /// For each [`STRIP`] dimensions, their values position by position.
    pub values: Vec<[Strip; STRIP]>,
}

/// A block for every head of every layer.
type KvPage = Vec<KvBlock>;

/// A sequence's memory. Cloning it copies no keys or values.
#[derive(Clone)]
pub struct KvCache {
    layers: usize,
    heads: AttentionHeads,
    tokens: Vec<u32>,
    pages: Vec<Arc<KvPage>>,
}

impl KvCache {
    pub fn new(config: &LlamaConfig) -> KvCache {
        KvCache {
            layers: config.layers,
            heads: config.heads,
            tokens: Vec::new(),
            pages: Vec::new(),
        }
    }

    /// The tokens read so far.
    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    /// This cache as it was after its first `length` tokens.
    pub fn prefix(&self, length: usize) -> KvCache {
        KvCache {
            tokens: self.tokens[..length].to_vec(),
            pages: self.pages[..length.div_ceil(STRIP)].to_vec(),
            ..*self
        }
    }

    /// Makes room for more tokens, each of which every layer must then `write`.
    pub fn extend(&mut self, tokens: &[u32]) {
        self.tokens.extend(tokens);
        let AttentionHeads { key_value, size, .. } = self.heads;
        let length = self.tokens.len().div_ceil(STRIP);
        self.pages.resize_with(length, || {
            let block = KvBlock {
                keys: vec![[0.0; STRIP]; size],
                values: vec![[[0.0; STRIP]; STRIP]; size.div_ceil(STRIP)],
            };
            Arc::new(vec![block; self.layers * key_value])
        });
    }

    /// Records one token's keys and values, head after head, in one layer.
    pub fn write(&mut self, layer: usize, position: usize, keys: &[f32], values: &[f32]) {
        let page = Arc::make_mut(&mut self.pages[position / STRIP]);
        let slot = position % STRIP;
        let blocks = &mut page[layer * self.heads.key_value..];
        let size = self.heads.size;
        let heads = keys.chunks_exact(size).zip(values.chunks_exact(size));
        for (block, (key, value)) in blocks.iter_mut().zip(heads) {
            for (strip, &number) in block.keys.iter_mut().zip(key) {
                strip[slot] = number;
            }
            for (strips, part) in block.values.iter_mut().zip(value.chunks(STRIP)) {
                strips[slot][..part.len()].copy_from_slice(part);
            }
        }
    }

    /// One head's blocks, in order. Past the last token they hold leftovers.
    pub fn blocks(&self, layer: usize, head: usize) -> impl Iterator<Item = &KvBlock> + Clone {
        let index = layer * self.heads.key_value + head;
        self.pages.iter().map(move |page| &page[index])
    }

    /// The address and size in bytes of each page, so that a page shared by
    /// several caches can be counted once.
    pub fn allocations(&self) -> impl Iterator<Item = (usize, usize)> {
        let strips = |block: &KvBlock| block.keys.len() + block.values.len() * STRIP;
        self.pages.iter().map(move |page| {
            let bytes = page.len() * page.first().map_or(0, strips) * size_of::<Strip>();
            (Arc::as_ptr(page).addr(), bytes)
        })
    }
}
