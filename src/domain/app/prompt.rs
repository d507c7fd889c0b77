//! An app that is one text with `{placeholders}`. `python/metaharness/_runner/prompt.py` fills them in.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::Value;

use crate::text::{self, regex};

fn placeholder() -> &'static Regex {
    regex!(r"\{\{ *([^\W\d][\w -]*?) *\}\}|\{([^\W\d][\w -]*)\}")
}

/// Each once, in the order that they stand in.
pub fn placeholders(prompt: &str) -> Vec<&str> {
    let names =
        placeholder().captures_iter(prompt).filter_map(|found| found.get(1).or(found.get(2)));
    let mut seen = BTreeSet::new();
    names.map(|name| name.as_str()).filter(|name| seen.insert(text::loosen(name))).collect()
}

/// A list of messages. The prompt is then the system's message, as it stands.
pub fn is_conversation(input: &Value) -> bool {
    input[0]["role"].is_string()
}

/// Why inputs like this one cannot fill it in, if they cannot.
pub fn mismatch(prompt: &str, input: &Value) -> Option<String> {
    let names = placeholders(prompt);
    let is_field = |name: &str| {
        let mut fields = input.as_object().into_iter().flat_map(|fields| fields.keys());
        fields.any(|field| text::loosen(field) == text::loosen(name))
    };
    let unknown = names.iter().find(|name| !is_field(name))?;
    // One placeholder, of any name, stands for the whole input.
    (names.len() > 1 && !is_conversation(input)).then(|| {
        format!("whose {{{unknown}}} is no field of the input; name its column in tasks.input")
    })
}

/// What a changed prompt does that would break the user's own code for filling it in.
pub fn breach(new: &str, old: &str) -> Option<String> {
    let written =
        |prompt| BTreeSet::from_iter(placeholder().find_iter(prompt).map(|it| it.as_str()));
    let (had, has) = (written(old), written(new));
    if let Some(odd) = had.symmetric_difference(&has).next() {
        let verb = if has.contains(odd) { "adds" } else { "drops" };
        return Some(format!(
            "it {verb} the placeholder {odd}; the prompt must keep the same ones"
        ));
    }
    let has_lone_brace = |prompt| {
        placeholder()
            .replace_all(prompt, "")
            .replace("{{", "")
            .replace("}}", "")
            .contains(['{', '}'])
    };
    let is_format = had.iter().any(|it| !it.starts_with("{{")) && !has_lone_brace(old);
    (is_format && has_lone_brace(new))
        .then(|| "a brace that is no placeholder must be doubled, as {{ or }}".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_in_a_prompt_is_no_placeholder() {
        let prompt = r#"{"a": {"b": 1}} {Ticket text} {{ tier }} {ticket_text} {} {0}"#;
        assert_eq!(placeholders(prompt), ["Ticket text", "tier"]);
    }

    #[test]
    fn a_changed_prompt_is_filled_in_as_the_old_one_was() {
        let allowed = |new, old| breach(new, old).is_none();
        assert!(allowed(r#"As {{"a": 1}}: {text}"#, "{text}"));
        assert!(allowed(r#"As {"a": 1}: {{text}}"#, "{{text}}"));
        assert!(!allowed(r#"As {"a": 1}: {text}"#, "{text}"));
        assert!(!allowed("{text} {more}", "{text}") && !allowed("text", "{text}"));
    }
}
