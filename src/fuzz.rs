//! Damages a valid text, to fuzz the parser that reads it. `PROPTEST_CASES` sets how often.

use proptest::prelude::*;
use proptest::sample::{Index, select};

const FRAGMENTS: [&str; 20] = [
    "",
    "{",
    "}",
    "[",
    "]",
    "\"",
    "\\",
    ",",
    ":",
    "\n",
    "null",
    "true",
    "-",
    "0",
    "99999999999999999999",
    "e999",
    ".5",
    "é",
    "\\ud800",
    "{\"",
];

/// `text`, with up to four short runs of characters replaced.
pub fn mutated(text: String) -> impl Strategy<Value = String> {
    let edits = prop::collection::vec((any::<Index>(), 0..6usize, select(&FRAGMENTS[..])), 0..5);
    edits.prop_map(move |edits| {
        let mut text = text.clone();
        for (place, length, splinter) in edits {
            let start = text.floor_char_boundary(place.index(text.len() + 1));
            text.replace_range(start..text.floor_char_boundary(start + length), splinter);
        }
        text
    })
}
