//! Recent prompts, kept so that their beginnings need not be read again.
//!
//! The requests of a search differ mostly in their last lines: the system
//! message and the examples before them are the same.

use std::collections::{HashMap, VecDeque};

use metaharness_inference::KvCache;

/// Caches, from the least to the most recently used. Few enough fit in memory
/// that a scan does as well as a trie.
pub struct PrefixCache {
    caches: VecDeque<KvCache>,
    max_bytes: usize,
}

impl PrefixCache {
    pub fn new(max_bytes: usize) -> PrefixCache {
        PrefixCache { caches: VecDeque::new(), max_bytes }
    }

    /// The cache of the longest known beginning of `tokens`.
    pub fn longest(&mut self, tokens: &[u32]) -> Option<KvCache> {
        // A tie goes to the most recent, which lets the others age and leave.
        let (length, index) = (self.caches.iter())
            .map(|cache| shared_length(cache.tokens(), tokens))
            .zip(0..)
            .max()?;
        let cache = self.caches.remove(index)?;
        let prefix = cache.prefix(length);
        self.caches.push_back(cache);
        Some(prefix)
    }

    /// Keeps a cache, and forgets the least recently used that no longer fit.
    pub fn keep(&mut self, cache: KvCache) {
        self.caches.retain(|kept| !cache.tokens().starts_with(kept.tokens()));
        self.caches.push_back(cache);
        // The newest stays whatever its size: other requests may be waiting
        // for it, and its pages are in use anyway.
        while self.caches.len() > 1 && self.bytes() > self.max_bytes {
            self.caches.pop_front();
        }
    }

    fn bytes(&self) -> usize {
        let pages: HashMap<_, _> = self.caches.iter().flat_map(KvCache::allocations).collect();
        pages.values().sum()
    }
}

/// How many tokens two sequences have in common at their start.
pub fn shared_length(a: &[u32], b: &[u32]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::embedded::fixture::TinyModel;
    use metaharness_inference::STRIP;

    fn cache_of(tokens: &[u32]) -> KvCache {
        let mut cache = KvCache::new(&TinyModel::new().config());
        cache.extend(tokens);
        cache
    }

    fn with_room_for(pages: usize) -> PrefixCache {
        let (_, page_bytes) = cache_of(&[0]).allocations().next().unwrap();
        PrefixCache::new(pages * page_bytes)
    }

    fn known(prefixes: &mut PrefixCache, tokens: &[u32]) -> usize {
        prefixes.longest(tokens).unwrap().tokens().len()
    }

    #[test]
    fn the_least_recently_used_leaves_first() {
        let mut prefixes = with_room_for(2);
        prefixes.keep(cache_of(&[1, 2, 3]));
        prefixes.keep(cache_of(&[1, 4, 5]));
        assert_eq!(known(&mut prefixes, &[1, 2, 9]), 2);
        prefixes.keep(cache_of(&[6]));
        assert_eq!(known(&mut prefixes, &[1, 2, 3]), 3);
        assert_eq!(known(&mut prefixes, &[1, 4, 5]), 1);
    }

    #[test]
    fn a_shared_page_counts_once() {
        let mut prefixes = with_room_for(3);
        let common = cache_of(&[0; STRIP]);
        for last in [1, 2] {
            let mut cache = common.clone();
            cache.extend(&[last]);
            prefixes.keep(cache);
        }
        assert_eq!(prefixes.caches.len(), 2);
    }
}
