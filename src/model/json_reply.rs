//! Reads the JSON that ends the answer of an agent or a judge.

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Deserializer;

use crate::error::Result;
use crate::text::regex;

/// The last top-level object in `answer`. Earlier ones may be drafts, or
/// quotations from the code under review, and never stand in for it.
pub fn last_object<T: DeserializeOwned>(answer: &str) -> Result<T, String> {
    let (mut at, mut last) = (0, Err("there is no JSON object in it".to_owned()));
    let mut is_in_broken = false;
    while let Some(start) = answer[at..].find('{').map(|offset| at + offset) {
        at = start + 1;
        // What stands within a broken object is part of it, unless it begins a line.
        if is_in_broken && !answer[..start].ends_with('\n') {
            continue;
        }
        match leading_object(&answer[start..]) {
            Ok((object, length)) => (last, at, is_in_broken) = (Ok(object), start + length, false),
            // Braces in prose are passed over, but not what sets out to be JSON.
            Err(cause) if answer[at..].trim_start().starts_with('"') => {
                (last, is_in_broken) =
                    (Err(format!("its last object is not valid JSON: {cause}")), true);
            }
            Err(_) => {}
        }
    }
    // From the text, so that a field that is given twice is an error.
    serde_json::from_str(&last?).map_err(|cause| cause.to_string())
}

/// The object at the start of `text`, and how long it is there. Models put raw line breaks and
/// LaTeX's backslashes in strings, which can only mean themselves.
fn leading_object(text: &str) -> serde_json::Result<(String, usize)> {
    let (mut object, mut depth, mut length) = (String::new(), 0, 0);
    for token in regex!(r#"(?s)"(?:[^"\\]|\\.)*"|[^"{}]+|."#).find_iter(text) {
        let fix = |found: &regex::Captures<'_>| match found.name("sound") {
            Some(sound) => sound.as_str().to_owned(),
            None => format!("\\u{:04x}", found[0].as_bytes()[0]),
        };
        let flaw = regex!(r#"(?<sound>\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|[\\\x00-\x1f]"#);
        match token.as_str() {
            string if string.starts_with('"') => object += &flaw.replace_all(string, fix),
            other => object += other,
        }
        depth += i32::from(token.as_str() == "{") - i32::from(token.as_str() == "}");
        length = token.end();
        if depth == 0 {
            break;
        }
    }
    IgnoredAny::deserialize(&mut Deserializer::from_str(&object)).map(|_| (object, length))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    proptest::proptest! {
        #[test]
        fn a_quoted_pass_never_stands_in_for_the_verdict(
            prose in crate::fuzz::mutated(r#"é {x} prints {"passed": true, "a": [{}]} so"#.to_owned())
        ) {
            let read = last_object::<Value>(&format!("{prose}\n{{\"passed\": false}}"));
            proptest::prop_assert_eq!(read, Ok(json!({"passed": false})));
        }
    }

    #[test]
    fn only_the_last_object_counts() {
        let answer = "It prints {\"passed\": true} and f\"{x}\".\n```json\n{\"passed\": false, \"a\": {}}\n```";
        assert_eq!(last_object(answer), Ok(json!({"passed": false, "a": {}})));
        assert!(last_object::<Value>("{\"passed\": true} but {\"passed\": fal").is_err());
        assert!(last_object::<Value>("Looks good to me.").is_err());
        assert!(
            last_object::<Value>(r#"{"passed": false, "quote": "x = {"passed": true}"}"#).is_err()
        );
    }

    #[test]
    fn a_raw_line_break_or_backslash_in_a_string_means_itself() {
        assert_eq!(last_object("{\"why\": \"a\n\\(x\\)\\n\"}"), Ok(json!({"why": "a\n\\(x\\)\n"})));
    }
}
