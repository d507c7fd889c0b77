//! The page's long texts, each stored once, within an allowance of bytes.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::Value;

use crate::evaluate::trajectory::TraceSection;
use crate::runtime::redact;
use crate::text;

pub const MEGABYTE: i64 = 1_000_000;

const MAX_PASSAGE_LEN: usize = 16_000;
const MAX_PASSAGES: usize = 200;
/// A text's number where it is used, with the brackets and commas around it.
const REFERENCE_BYTES: usize = 10;

/// A text's place in the page's `texts`.
pub type TextId = usize;

#[derive(Default)]
pub struct StringTable {
    places: HashMap<String, TextId>,
    /// Below zero when what the page cannot do without took more than was allowed.
    room: i64,
}

impl StringTable {
    pub fn allow(&mut self, bytes: i64) {
        self.room += bytes;
    }

    pub fn is_full(&self) -> bool {
        self.room <= 0
    }

    /// Counts something that the page holds outside the table, whether or not it fits.
    pub fn charge(&mut self, value: &impl Serialize) {
        let json = serde_json::to_string(value).unwrap_or_default();
        self.room -= (json.len() + 5 * json.matches('<').count()) as i64;
    }

    /// Takes all of `texts`, each cut to `limit` bytes, or none of them.
    pub fn admit<T: AsRef<str>>(&mut self, texts: &[T], limit: usize) -> Option<Vec<TextId>> {
        if self.is_full() {
            return None;
        }
        let texts: Vec<_> = texts.iter().map(|text| self.clip(text.as_ref(), limit)).collect();
        let (room, first_new) = (self.room, self.places.len());
        let places = texts.iter().map(|text| self.place(text)).collect();
        if self.room >= 0 {
            return Some(places);
        }
        for text in &texts {
            if self.places.get(text).is_some_and(|&place| place >= first_new) {
                self.places.remove(text);
            }
        }
        self.room = room;
        None
    }

    /// Labels and texts by turns. Of very many passages, the middle ones go.
    pub fn admit_passages(&mut self, mut passages: Vec<TraceSection>) -> Option<Vec<TextId>> {
        if let extra @ 1.. = passages.len().saturating_sub(MAX_PASSAGES) {
            let gap =
                TraceSection { label: "left out".to_owned(), text: text::count(extra, "passage") };
            passages.splice(MAX_PASSAGES / 2..MAX_PASSAGES / 2 + extra, [gap]);
        }
        let texts: Vec<_> =
            passages.iter().flat_map(|section| [&section.label, &section.text]).collect();
        self.admit(&texts, MAX_PASSAGE_LEN)
    }

    /// A key is removed first: cut in two, it would no longer be found.
    pub fn clip(&self, text: &str, limit: usize) -> String {
        match text.len() > limit {
            true => text::shorten(&redact::all(text), limit).into_owned(),
            false => text.to_owned(),
        }
    }

    /// Cuts each string in `value`.
    pub fn clip_within(&self, value: &mut Value, limit: usize) {
        match value {
            Value::String(text) => *text = self.clip(text, limit),
            Value::Array(items) => items.iter_mut().for_each(|item| self.clip_within(item, limit)),
            Value::Object(fields) => {
                fields.values_mut().for_each(|field| self.clip_within(field, limit))
            }
            _ => {}
        }
    }

    pub fn into_texts(self) -> Vec<String> {
        let mut texts: Vec<_> = self.places.into_iter().collect();
        texts.sort_unstable_by_key(|&(_, place)| place);
        // Whole, since the page's encoder sees a text only in the pieces between its escapes.
        texts.into_iter().map(|(text, _)| redact::all(&text).into_owned()).collect()
    }

    fn place(&mut self, text: &str) -> TextId {
        self.room -= REFERENCE_BYTES as i64;
        if let Some(&place) = self.places.get(text) {
            return place;
        }
        self.charge(&text);
        let place = self.places.len();
        self.places.insert(text.to_owned(), place);
        place
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_stored_once_and_a_refusal_takes_nothing() {
        let mut pool = StringTable::default();
        pool.allow(100);
        assert_eq!(pool.admit(&["a", "b", "a"], 99), Some(vec![0, 1, 0]));
        // Each `<` takes six bytes on the page.
        assert_eq!(pool.admit(&["b", "c", &"<".repeat(10)], 99), None);
        assert_eq!(pool.admit(&["d", "b"], 99), Some(vec![2, 1]));
        assert_eq!(pool.into_texts(), ["a", "b", "d"]);
    }

    #[test]
    fn a_cut_leaves_no_part_of_a_key() {
        redact::learn(["0123-secret"]);
        let clipped = StringTable::default().clip(&format!("x 0123-secret{}", "y".repeat(50)), 20);
        assert!(!clipped.contains("0123"), "{clipped}");
    }
}
