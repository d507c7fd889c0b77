//! Compares sets of labels, for tasks that have several.

use std::collections::BTreeSet;

use serde_json::Value;

use super::json;
use crate::text::{self, regex};
use crate::types::Grade;

const SEPARATORS: [char; 8] = [',', ';', '|', '\n', '，', '、', '；', '،'];

/// The items of a list. Text may hold it as JSON, as Python prints it, or parted by separators.
pub fn labels_in(value: &Value) -> Vec<String> {
    let items: Vec<String> = match json::parsed(value) {
        Some(Value::Array(items)) => items.iter().map(|item| text::of_value(item).into()).collect(),
        Some(Value::Null) => Vec::new(),
        _ => items_in(&text::of_value(value)),
    };
    items.into_iter().filter(|item| !item.trim().is_empty()).collect()
}

fn items_in(text: &str) -> Vec<String> {
    let text = regex!(r"^```\w*\n|```$").replace_all(text.trim(), "");
    let bracketed = regex!(r"(?s)^(?:\[(.*)\]|\{(.*)\}|\(([^()]*)\))$").captures(text.trim());
    let inner = bracketed.as_ref().and_then(|found| found.iter().skip(1).flatten().next());
    let bare = |item: &str| {
        let item = regex!(r"^(?:[-*•]|\d+[.)]) ").replace(item.trim(), "");
        item.trim_matches(['\'', '"']).to_owned()
    };
    match inner.map(|part| part.as_str().trim()) {
        // NumPy prints no commas, and a quoted label may hold one.
        Some(list) if list.starts_with(['\'', '"']) => {
            regex!(r#"'[^']*'|"[^"]*""#).find_iter(list).map(|part| bare(part.as_str())).collect()
        }
        Some(list) if regex!(r"^[\d\s]+$").is_match(list) => {
            list.split_whitespace().map(bare).collect()
        }
        list => list.unwrap_or(&text).split(SEPARATORS).map(bare).collect(),
    }
}

/// F1 for one task, so that the mean over tasks is what scikit-learn calls the samples average.
/// Naming no label is right where none is expected.
pub fn grade(answer: &Value, expected: &Value) -> Grade {
    let set =
        |value| labels_in(value).iter().map(|label| text::label(label)).collect::<BTreeSet<_>>();
    let (given, wanted) = (set(answer), set(expected));
    let (shared, is_equal) = (given.intersection(&wanted).count(), given == wanted);
    let share = |some: usize, all: usize| match all {
        0 => f64::from(is_equal),
        _ => some as f64 / all as f64,
    };
    let lacking = |word: &str, one: &BTreeSet<String>, other| {
        let names: Vec<_> = one.difference(other).map(String::as_str).collect();
        (!names.is_empty()).then(|| format!("{word}: {}.", text::headline(&names.join(", "), 500)))
    };
    let faults = [lacking("Missing", &wanted, &given), lacking("Not expected", &given, &wanted)];
    let metrics = [
        ("precision", share(shared, given.len())),
        ("recall", share(shared, wanted.len())),
        ("exact_set", is_equal.into()),
    ];
    Grade {
        score: share(2 * shared, given.len() + wanted.len()),
        metrics: metrics.map(|(name, value)| (name.to_owned(), value)).into(),
        feedback: faults.into_iter().flatten().reduce(|one, other| format!("{one} {other}")),
        ..Grade::default()
    }
}
