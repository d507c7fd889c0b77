//! The forms that an expected value may take, whatever the scorer.

use serde_json::Value;

/// A list gives answers that are all acceptable. So do SQuAD's spans, as Hugging Face stores them.
pub fn alternatives(expected: &Value) -> &[Value] {
    let expected = expected.get("answer_start").and(expected.get("text")).unwrap_or(expected);
    expected.as_array().map_or(std::slice::from_ref(expected), Vec::as_slice)
}
