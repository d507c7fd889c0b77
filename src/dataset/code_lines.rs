//! The lines by which a coding task's solution is known, wherever they are quoted.

use std::collections::HashSet;

use crate::text::regex;

/// A shorter line turns up in honest text by chance.
const MIN_LINE_LEN: usize = 24;

/// So that indenting, wrapping and requoting hide nothing.
pub fn plain(text: &str) -> String {
    text.chars().filter(|c| !c.is_whitespace() && !"\"'`\\".contains(*c)).collect()
}

/// The [`plain`] lines of these texts that tell of one program and no other.
pub fn telling<'a>(texts: impl IntoIterator<Item = &'a [u8]>) -> HashSet<String> {
    let is_common =
        regex!(r"^(?:import |from \S+ import |use |#!|#include|\+\+ |if __name__)|/solution/");
    let lines =
        texts.into_iter().filter_map(|bytes| str::from_utf8(bytes).ok()).flat_map(str::lines);
    let lines = lines.filter(|line| !is_common.is_match(line.trim_start())).map(plain);
    lines.filter(|line| line.len() >= MIN_LINE_LEN && line.contains(char::is_alphabetic)).collect()
}
