//! Small things that several layers do to text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::Value;

/// Opens a user's text file as UTF-8, whichever byte-order mark it carries.
pub fn open(path: &Path) -> io::Result<impl Read + use<>> {
    let file = File::open(path)?;
    Ok(DecodeReaderBytesBuilder::new().strip_bom(true).build(file))
}

/// The whole of a user's text file.
pub fn read(path: &Path) -> io::Result<String> {
    io::read_to_string(open(path)?)
}

/// A string as it stands; any other value as JSON.
pub fn of_value(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => Cow::Borrowed(text),
        other => Cow::Owned(other.to_string()),
    }
}

/// At most `limit` bytes of `text`: its start and its end, where causes and
/// conclusions stand, around a note of how much is missing.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    let head = text.floor_char_boundary(limit / 2);
    let tail = text.ceil_char_boundary(text.len() - limit / 2);
    format!("{} [... {} bytes left out ...] {}", &text[..head], tail - head, &text[tail..]).into()
}

/// `text` on one line of at most `limit` characters.
pub fn headline(text: &str, limit: usize) -> String {
    let line = squeeze(text);
    match line.char_indices().nth(limit) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line,
    }
}

/// `text` on one line of about `limit` bytes, with its end, where a traceback names its error.
pub fn gist(text: &str, limit: usize) -> String {
    let line = squeeze(text);
    let (head, tail) = (
        line.floor_char_boundary(limit / 2),
        line.ceil_char_boundary(line.len().saturating_sub(limit / 2)),
    );
    if head < tail { format!("{} ... {}", &line[..head], &line[tail..]) } else { line }
}

/// `text` with each run of white space as one space, and none at the ends.
pub fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A name in lower case, with one space for each run of spaces, underscores and hyphens.
pub fn loosen(name: &str) -> String {
    squeeze(&name.to_lowercase().replace(['_', '-'], " "))
}

/// A label without what a writer may vary. A minus at either end is meant, as in `-1` and `A-`.
pub fn label(text: &str) -> String {
    let bare = text.trim_matches(|c: char| c.is_whitespace() || "\"'`*.".contains(c));
    let is_signed = bare.starts_with('-') || bare.ends_with('-');
    match bare {
        "" => text.trim().to_owned(),
        _ if is_signed => bare.to_lowercase(),
        _ => loosen(bare),
    }
}

/// "1 task", "2 tasks".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortening_never_splits_a_character() {
        assert_eq!(shorten("ééééé", 6), "é [... 6 bytes left out ...] é");
        assert_eq!(headline("é  é\né", 3), "é é...");
    }
}
