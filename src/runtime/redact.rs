//! The one redactor. Requests to providers, stored JSON and the terminal all pass through it.
//!
//! It is global, as a logger is, so that no path out can be built without it. It has two strengths,
//! because a score must not change with the user's shell:
//!
//! - [`keys`] strikes only the user's own secrets that could not be ordinary text. Tasks, answers
//!   and prompts pass through it.
//! - [`all`] also strikes short passwords and whatever is shaped like a key. It is for what agents
//!   and people read.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, MatchKind};
use parking_lot::RwLock;

use super::secrets::{self, SHAPES};
use crate::text::regex;

pub const MARK: &str = "[key removed]";

/// Anything shorter is a placeholder, such as `ollama`, and may be an ordinary word.
const MIN_LEN: usize = 8;

/// A value this long is no ordinary text, even with no digit in it.
const MIN_KEY_LEN: usize = 16;

static REDACTOR: RwLock<Redactor> =
    RwLock::new(Redactor { values: BTreeSet::new(), keys: None, all: None });

struct Redactor {
    values: BTreeSet<String>,
    keys: Option<AhoCorasick>,
    all: Option<AhoCorasick>,
}

/// Has these values struck out from now on.
pub fn learn<'a>(values: impl IntoIterator<Item = &'a str>) {
    let redactor = &mut *REDACTOR.write();
    let known = redactor.values.len();
    for value in values.into_iter().filter(|value| value.len() >= MIN_LEN) {
        let escaped = serde_json::Value::from(value).to_string();
        redactor.values.extend([value.to_owned(), escaped[1..escaped.len() - 1].to_owned()]);
    }
    if redactor.values.len() > known {
        redactor.all = searcher(redactor.values.iter());
        redactor.keys = searcher(redactor.values.iter().filter(|value| is_unmistakable(value)));
    }
}

/// The same, for those of these variables that are secret.
pub fn learn_variables(variables: impl IntoIterator<Item = (String, String)>) {
    let variables: Vec<_> = variables.into_iter().collect();
    learn(variables.iter().filter_map(|(name, value)| secrets::in_variable(name, value)));
}

pub fn keys(text: &str) -> Cow<'_, str> {
    strike(REDACTOR.read().keys.as_ref(), text)
}

pub fn all(text: &str) -> Cow<'_, str> {
    match strike(REDACTOR.read().all.as_ref(), text) {
        Cow::Borrowed(text) => shapes(text),
        Cow::Owned(text) => shapes(&text).into_owned().into(),
    }
}

/// For code that is to run, where a short password could be any word.
pub fn code(text: &str) -> String {
    shapes(&keys(text)).into_owned()
}

fn shapes(text: &str) -> Cow<'_, str> {
    regex!(SHAPES).replace_all(text, |found: &::regex::Captures<'_>| match found.get(2) {
        Some(_)
            if regex!(r"(?i):(?:(?:your|my)?_?password|changeme|postgres)@$")
                .is_match(&found[0]) =>
        {
            found[0].to_owned()
        }
        Some(user) => format!("{}{MARK}@", user.as_str()),
        None => format!("{}{MARK}", found.get(1).map_or("", |before| before.as_str())),
    })
}

fn is_unmistakable(value: &str) -> bool {
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    value.contains(char::is_alphabetic) && (has_digit || value.len() >= MIN_KEY_LEN)
}

fn searcher<'a>(values: impl Iterator<Item = &'a String>) -> Option<AhoCorasick> {
    let mut values: Vec<_> = values.collect();
    // One key may be the start of another.
    values.sort_by_key(|value| Reverse(value.len()));
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostFirst).build(&values).ok().filter(|_| !values.is_empty())
}

fn strike<'a>(searcher: Option<&AhoCorasick>, text: &'a str) -> Cow<'a, str> {
    match searcher.filter(|searcher| searcher.is_match(text)) {
        Some(searcher) => searcher.replace_all(text, &vec![MARK; searcher.patterns_len()]).into(),
        None => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_go_and_words_stay() {
        learn(["local", "a.b+c\"1234", "swordfish"]);
        let text = r#"local swordfish a.b+c"1234 "a.b+c\"1234" task-with-a-very-long-name-indeed"#;
        assert_eq!(
            keys(text),
            r#"local swordfish [key removed] "[key removed]" task-with-a-very-long-name-indeed"#
        );
        assert_eq!(all("swordfish"), MARK);
        assert_eq!(all(r"a\nsk-0123456789abcdef01234"), r"a\n[key removed]");
        assert_eq!(all("https://me:open-sesame@host/"), "https://me:[key removed]@host/");
        assert_eq!(code("db://user:password@host"), "db://user:password@host");
        assert_eq!(code("f'db://{user}:{password}@host'"), "f'db://{user}:{password}@host'");
    }
}
