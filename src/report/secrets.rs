//! Keeps keys off a page that is made to be sent. We never record one, but an
//! outside proposer can print its environment, and a seed can hold its author's.

use std::borrow::Cow;
use std::cmp::Reverse;

use regex::Regex;

use crate::error::{Error, Result};

/// Anything shorter is a placeholder, such as `ollama`, and may be an ordinary word.
const SHORTEST_KEY: usize = 8;

/// The keys of OpenAI, Anthropic and OpenRouter, Hugging Face, GitHub, AWS and Google.
/// In text that is itself JSON, a word also starts after an escape such as `\n`.
const SHAPES: &str = r"((?-u:\b)|\\[nrt])(?:sk-[A-Za-z0-9_-]{20,}|hf_[A-Za-z0-9]{30,}|gh[pousr]_[A-Za-z0-9]{30,}|AKIA[A-Z0-9]{16}|AIza[A-Za-z0-9_-]{35})";

pub struct Secrets(Regex);

impl Secrets {
    pub fn new(known: &[String]) -> Result<Self> {
        let mut known: Vec<_> = known.iter().filter(|key| key.len() >= SHORTEST_KEY).collect();
        // One key may be the start of another.
        known.sort_by_key(|key| Reverse(key.len()));
        let patterns = known.into_iter().map(|key| regex::escape(key)).chain([SHAPES.to_owned()]);
        // The library's own message would quote the keys.
        let failed = |_| Error::Fault("cannot search the report for keys".to_owned());
        Regex::new(&patterns.collect::<Vec<_>>().join("|")).map(Self).map_err(failed)
    }

    pub fn remove<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.0.replace_all(text, "${1}[key removed]")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_go_and_words_stay() {
        let secrets = Secrets::new(&["local".to_owned(), "a.b+c-1234".to_owned()]).unwrap();
        let text =
            "local a.b+c-1234 task-with-a-very-long-name-indeed sk-or-v1-0123456789abcdef0123";
        assert_eq!(
            secrets.remove(text),
            "local [key removed] task-with-a-very-long-name-indeed [key removed]"
        );
        assert_eq!(secrets.remove(r"a\nsk-0123456789abcdef01234"), r"a\n[key removed]");
    }
}
