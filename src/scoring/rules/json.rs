//! Compares JSON by its structure. Text stays text: `"02134"` is not `"2134"`.

use serde_json::{Deserializer, Map, Value};

use super::RuleScorer;
use super::number::ParsedNumber;
use crate::scoring::expected::alternatives;
use crate::text;
use crate::types::Grade;

/// An object, or the first one in a text, as a model or a spreadsheet would hold it.
pub fn object(value: &Value) -> Option<Map<String, Value>> {
    let Value::String(text) = value else { return value.as_object().cloned() };
    let text = text::quote_long_integers(text);
    let mut rest = &*text;
    // Each try may read to the end, so a reply of nothing but braces must not get them all.
    for _ in 0..16 {
        rest = &rest[rest.find('{')?..];
        if let Some(Ok(object)) = Deserializer::from_str(rest).into_iter().next() {
            return Some(object);
        }
        // What a broken object holds is a part of it, and no answer.
        let is_broken = rest[1..].trim_start().starts_with(['"', '\'']);
        rest = &rest[1..];
        rest = &rest[if is_broken { text::closing_brace(rest)? } else { 0 }..];
    }
    None
}

/// A text that is JSON and no more, in a code fence or not, as that value.
pub fn parsed(value: &Value) -> Option<Value> {
    let Value::String(text) = value else { return Some(value.clone()) };
    let bare = text.trim().trim_start_matches("```json").trim_matches('`');
    serde_json::from_str(&text::quote_long_integers(bare)).ok()
}

pub fn objection(expected: &Value, fields: &[String]) -> Option<&'static str> {
    match object(expected) {
        None => Some("is not a JSON object"),
        Some(all) if all.is_empty() => Some("has no field, so there is nothing to check"),
        Some(all) if !fields.is_empty() && !fields.iter().any(|name| all.contains_key(name)) => {
            Some("has none of evaluator.fields, so there is nothing to check; fix their spelling")
        }
        Some(_) => None,
    }
}

/// A misspelt field would go unchecked on every task.
pub fn unknown_field(expected: &[&Value], fields: &[String]) -> Option<(usize, String)> {
    let objects = || expected.iter().flat_map(|expected| alternatives(expected)).filter_map(object);
    let name = fields.iter().find(|name| !objects().any(|row| row.contains_key(*name)))?;
    Some((0, format!("has no `{name}`, nor has any other row; fix evaluator.fields")))
}

/// The share of the expected fields that are right, and a metric for each.
pub fn grade(rule: &RuleScorer, answer: &Value, expected: &Value) -> Grade {
    let (mut expected, fields) = (object(expected).unwrap_or_default(), &rule.options.fields);
    expected.retain(|name, _| fields.is_empty() || fields.contains(name));
    let answer = object(answer);
    let is_right = |name: &str, wanted: &Value| {
        let given = answer.as_ref().map(|answer| answer.get(name).unwrap_or(&Value::Null));
        given.is_some_and(|given| agrees(rule, given, wanted))
    };
    let marks: Vec<_> =
        expected.iter().map(|(name, field)| (name, is_right(name, field))).collect();
    let wrong: Vec<_> =
        marks.iter().filter(|(_, right)| !right).map(|mark| mark.0.as_str()).collect();
    Grade {
        score: crate::stats::mean(marks.iter().map(|&(_, right)| right.into())).unwrap_or(0.0),
        metrics: marks
            .iter()
            .map(|&(name, right)| (format!("field.{name}"), right.into()))
            .collect(),
        feedback: match answer {
            None => Some("The answer holds no JSON object.".to_owned()),
            Some(_) => (!wrong.is_empty()).then(|| format!("Wrong: {}.", wrong.join(", "))),
        },
        ..Grade::default()
    }
}

/// For `exact`: whether the two are the same JSON, however it is spaced and its keys ordered.
pub fn is_equal(rule: &RuleScorer, answer: &Value, expected: &Value) -> bool {
    // The text "1.10" is no number.
    let is_json = |value: &Value| value.is_object() || value.is_array() || !expected.is_string();
    let pair = parsed(expected).filter(is_json).zip(parsed(answer));
    pair.is_some_and(|(wanted, given)| is_same(rule, &given, &wanted))
}

fn is_same(rule: &RuleScorer, given: &Value, wanted: &Value) -> bool {
    match (given, wanted) {
        (Value::Array(given), Value::Array(wanted)) => {
            given.len() == wanted.len()
                && given.iter().zip(wanted).all(|(a, b)| is_same(rule, a, b))
        }
        (Value::Object(given), Value::Object(wanted)) => {
            let has =
                |(name, field)| given.get::<String>(name).is_some_and(|a| is_same(rule, a, field));
            given.len() == wanted.len() && wanted.iter().all(has)
        }
        (Value::String(given), Value::String(wanted)) => rule.is_same(given, wanted),
        (Value::Number(_), Value::Number(_)) => is_same_number(rule, given, wanted),
        _ => given == wanted,
    }
}

/// Looser than [`is_same`]: an answer may add fields, leave out a null, and quote a number.
fn agrees(rule: &RuleScorer, given: &Value, wanted: &Value) -> bool {
    match (given, wanted) {
        (Value::Array(given), Value::Array(wanted)) => {
            given.len() == wanted.len() && given.iter().zip(wanted).all(|(a, b)| agrees(rule, a, b))
        }
        (Value::Object(given), Value::Object(wanted)) if wanted.is_empty() => given.is_empty(),
        (Value::Object(given), Value::Object(wanted)) => wanted
            .iter()
            .all(|(name, field)| agrees(rule, given.get(name).unwrap_or(&Value::Null), field)),
        (Value::String(text), Value::Null) | (Value::Null, Value::String(text)) => {
            text.trim().is_empty()
        }
        // A cell can hold a list only as text.
        (Value::Array(_) | Value::Object(_), Value::String(_)) => {
            parsed(wanted).is_some_and(|wanted| !wanted.is_string() && agrees(rule, given, &wanted))
        }
        _ => {
            let may_be_number = wanted.is_number()
                || !rule.tolerance.is_zero()
                || given.is_number() && rule.options.is_from_cells;
            rule.is_same(&text::of_value(given), &text::of_value(wanted))
                || may_be_number && is_same_number(rule, given, wanted)
        }
    }
}

fn is_same_number(rule: &RuleScorer, given: &Value, wanted: &Value) -> bool {
    let number = |value: &Value| ParsedNumber::whole(&text::of_value(value), rule.mark_in(value));
    number(given)
        .zip(number(wanted))
        .is_some_and(|(number, wanted)| number.is(&wanted, &rule.tolerance))
}
