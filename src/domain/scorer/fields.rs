//! Compares JSON objects field by field.

use serde_json::{Deserializer, Map, Value};

use super::{Grade, Rule, plain};

/// An object, or the first one in a text, as a model or a spreadsheet would hold it.
pub fn object(value: &Value) -> Option<Map<String, Value>> {
    let Value::String(text) = value else { return value.as_object().cloned() };
    let from = |(start, _)| Deserializer::from_str(&text[start..]).into_iter().next()?.ok();
    // Each try may read to the end, so a reply of nothing but braces must not get them all.
    text.match_indices('{').take(16).find_map(from)
}

/// The share of the expected fields that are right, and a metric for each.
pub fn grade(rule: &Rule, answer: &Value, expected: &Value) -> Grade {
    let mut expected = object(expected).unwrap_or_default();
    expected.retain(|name, _| rule.fields.is_empty() || rule.fields.contains(name));
    let answer = object(answer);
    let is_right = |name: &str, wanted: &Value| {
        let given = answer.as_ref().map(|answer| answer.get(name).unwrap_or(&Value::Null));
        given.is_some_and(|given| agree(rule, given, wanted))
    };
    let marks: Vec<_> = expected.iter().map(|(name, it)| (name, is_right(name, it))).collect();
    let wrong: Vec<_> = marks.iter().filter(|(_, right)| !right).map(|it| it.0.as_str()).collect();
    Grade {
        score: crate::stats::mean(marks.iter().map(|&(_, right)| right.into()))
            .unwrap_or(f64::from(answer.is_some())),
        metrics: marks.iter().map(|&(name, it)| (format!("field.{name}"), it.into())).collect(),
        feedback: match answer {
            None => Some("The answer holds no JSON object.".to_owned()),
            Some(_) => (!wrong.is_empty()).then(|| format!("Wrong: {}.", wrong.join(", "))),
        },
        label: None,
    }
}

fn agree(rule: &Rule, given: &Value, wanted: &Value) -> bool {
    let number = |value: &Value| plain(value).parse::<f64>().ok().filter(|it| it.is_finite());
    match (given, wanted) {
        (Value::Array(given), Value::Array(wanted)) => {
            given.len() == wanted.len() && given.iter().zip(wanted).all(|(a, b)| agree(rule, a, b))
        }
        (Value::Object(given), Value::Object(wanted)) => {
            wanted.iter().all(|(name, it)| agree(rule, given.get(name).unwrap_or(&Value::Null), it))
        }
        (Value::String(text), Value::Null) => text.trim().is_empty(),
        _ => {
            plain(given) == plain(wanted)
                || number(given).zip(number(wanted)).is_some_and(|(a, b)| rule.is_close(a, b))
        }
    }
}
