//! Small things that several layers do to text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use ::regex::Captures;
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

/// A regular expression that is written in the source, compiled at its first use.
macro_rules! static_regex {
    ($pattern:expr) => {{
        #[allow(clippy::expect_used, reason = "the pattern is a constant, and tests reach it")]
        static COMPILED: std::sync::LazyLock<::regex::Regex> =
            std::sync::LazyLock::new(|| ::regex::Regex::new($pattern).expect("a sound pattern"));
        &*COMPILED
    }};
}
pub(crate) use static_regex as regex;

/// Opens a user's text file as UTF-8. Its byte-order mark, if it has one, wins over `encoding`.
pub fn open(path: &Path, encoding: Option<&'static Encoding>) -> io::Result<impl Read + use<>> {
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(encoding).bom_override(true).strip_bom(true).utf8_passthru(true);
    Ok(decoder.build(File::open(path)?))
}

/// The whole of a user's text file.
pub fn read(path: &Path) -> io::Result<String> {
    io::read_to_string(open(path, None)?)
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

/// Unicode's composed form, NFC: `é` is the same whether it was typed as one character or two.
pub fn compose(text: &str) -> String {
    text.nfc().collect()
}

/// Without the characters that show nothing, such as a zero-width space or a soft hyphen.
pub fn visible(text: &str) -> Cow<'_, str> {
    match text.is_ascii() {
        true => text.into(),
        false => regex!(r"\p{Default_Ignorable_Code_Point}").replace_all(text, ""),
    }
}

/// One spelling for texts that a reader would call the same: composed, with plain spaces, quotes,
/// hyphens and widths. Not all of NFKC, which would make 10² equal 102.
pub fn normalize(text: &str) -> String {
    if text.is_ascii() {
        return squeeze(text);
    }
    let text = visible(text);
    let narrow = |wide: &Captures<'_>| wide[0].nfkc().collect::<String>();
    let text = regex!(r"[\uff01-\uffee…]+").replace_all(&text, narrow);
    let plain = |c| match c {
        '‘' | '’' | 'ʼ' => '\'',
        '“' | '”' | '„' => '"',
        '‐' | '‑' | '–' | '−' => '-',
        other => other,
    };
    squeeze(&text.nfc().map(plain).collect::<String>())
}

/// [`normalize`], and Unicode's case folding: `STRASSE` equals `Straße`.
pub fn fold(text: &str) -> String {
    let text = normalize(text);
    match text.is_ascii() {
        true => text.to_ascii_lowercase(),
        // Folding gives Turkish İ a second dot.
        false => compose(&caseless::default_case_fold_str(&text).replace("i\u{307}", "i")),
    }
}

/// A name, folded, with one space for each run of spaces, underscores and hyphens.
pub fn loosen(name: &str) -> String {
    squeeze(&fold(name).replace(['_', '-'], " "))
}

/// A label without what a writer may vary. A minus at either end is meant, as in `-1` and `A-`.
pub fn label(text: &str) -> String {
    let is_wrapping = |c: char| " \"'`*「」«»".contains(c);
    let folded = fold(text);
    let bare = folded.trim_end_matches(|c| is_wrapping(c) || ".。।".contains(c));
    let bare = bare.trim_start_matches(is_wrapping);
    // `(B)`, `B)`, `¡sí!`, and the `1.0` that pandas writes for 1.
    let inner = regex!(r"^(?:[(\[¡]?([\w ]+)[)\]!]|(-?\d+)\.0+)$").captures(bare);
    let bare =
        inner.and_then(|found| found.get(1).or(found.get(2))).map_or(bare, |part| part.as_str());
    let is_signed = bare.starts_with('-') || bare.ends_with('-');
    match bare {
        "" => folded,
        _ if is_signed => bare.to_owned(),
        _ => loosen(bare),
    }
}

/// JSON in which each integer too long for 64 bits is a string. A parser would round it.
pub fn quote_long_integers(json: &str) -> Cow<'_, str> {
    if !regex!("[0-9]{19}").is_match(json) {
        return json.into();
    }
    let quote = |token: &Captures<'_>| {
        let (token, digits) = (&token[0], token[0].trim_start_matches('-'));
        let fits = token.parse::<i64>().is_ok() || token.parse::<u64>().is_ok();
        let is_long = !fits && digits.bytes().all(|byte| byte.is_ascii_digit());
        if is_long { format!("\"{token}\"") } else { token.to_owned() }
    };
    regex!(r#""(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*"#).replace_all(json, quote)
}

/// Where the brace closes that was opened just before `text`.
pub fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 1;
    text.find(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0
    })
}

/// The dotted names that a Python source may import: `from a import b` gives `a` and `a.b`.
pub fn python_imports(source: &str) -> Vec<String> {
    let import = regex!(r"(?m)^\s*(?:from\s+\.*([\w.]*)\s+)?import\s+(?:\(([^)]*)|([\w., ]*))");
    let modules = |found: Captures<'_>| {
        let package = found.get(1).map_or("", |part| part.as_str());
        let names = found.get(2).or(found.get(3)).map_or("", |part| part.as_str()).split(',');
        let names = names.filter_map(|name| name.split_whitespace().next());
        let dotted =
            names.map(|name| format!("{package}.{name}").trim_start_matches('.').to_owned());
        dotted.chain([package.to_owned()]).filter(|name| !name.is_empty()).collect::<Vec<_>>()
    };
    import.captures_iter(source).flat_map(modules).collect()
}

pub fn dollars(amount: f64) -> String {
    if amount == 0.0 || amount >= 1.0 { format!("${amount:.2}") } else { format!("${amount:.4}") }
}

/// "1 task", "2 tasks".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "a, b and 40 other files".
pub fn name_some(names: &[impl ToString], noun: &str) -> String {
    const MAX_NAMED: usize = 8;
    let named: Vec<_> = names.iter().take(MAX_NAMED).map(ToString::to_string).collect();
    match names.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {}", named.join(", "), count(more, &format!("other {noun}"))),
    }
}

/// "2 of 5", or "2" where the total is not known.
pub fn place_among(place: usize, total: Option<usize>) -> String {
    total.map_or(place.to_string(), |total| format!("{place} of {total}"))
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
