//! Reads the JSON that ends the answer of an agent or a judge.

use serde::de::DeserializeOwned;
use serde_json::{Deserializer, Value};

/// The last top-level object in `answer`. Earlier ones may be drafts, or
/// quotations from the code under review, and never stand in for it.
pub fn last_object<T: DeserializeOwned>(answer: &str) -> Result<T, String> {
    let (mut rest, mut last) = (answer, Err("there is no JSON object in it".to_owned()));
    while let Some(start) = rest.find('{') {
        let mut values = Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        let length = match values.next() {
            Some(Ok(value)) => {
                last = Ok(value);
                values.byte_offset()
            }
            // Braces in prose are passed over, but not what sets out to be JSON.
            Some(Err(cause)) if rest[start + 1..].trim_start().starts_with('"') => {
                last = Err(format!("its last object is not valid JSON: {cause}"));
                1
            }
            _ => 1,
        };
        rest = &rest[start + length..];
    }
    serde_json::from_value(last?).map_err(|cause| cause.to_string())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    proptest::proptest! {
        #[test]
        fn a_quoted_pass_never_stands_in_for_the_verdict(
            prose in crate::mangle::mangled(r#"é {x} prints {"passed": true, "a": [{}]} so"#.to_owned())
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
    }
}
