//! The built-in scorers. Each gives 0 to 1.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scorer {
    /// Equal, but for letter case and white space.
    Exact,
    /// The expected text stands in the answer, as whole words.
    Contains,
    /// The overlap in words.
    F1,
}

impl Scorer {
    pub fn score(self, answer: &Value, expected: &Value) -> f64 {
        // A list gives answers that are all acceptable.
        let alternatives =
            expected.as_array().map_or(std::slice::from_ref(expected), Vec::as_slice);
        let best = |score: fn(&str, &str) -> f64| {
            let answer = plain(answer);
            alternatives.iter().map(|expected| score(&answer, &plain(expected))).fold(0.0, f64::max)
        };
        match self {
            Self::Exact => f64::from(answer == expected || plain(answer) == plain(expected)),
            Self::Contains => best(|answer, expected| contains(answer, expected).into()),
            Self::F1 => best(f1),
        }
    }
}

fn plain(value: &Value) -> String {
    text::squeeze(&text::of_value(value)).to_lowercase()
}

/// "no" is not in "know", nor "12" in "120".
fn contains(answer: &str, expected: &str) -> bool {
    let joins = |one: Option<char>, next: Option<char>| {
        [one, next].iter().all(|c| c.is_some_and(|c| c.is_ascii_alphanumeric()))
    };
    answer.match_indices(expected).any(|(start, _)| {
        let (before, after) = (&answer[..start], &answer[start + expected.len()..]);
        !joins(before.chars().last(), expected.chars().next())
            && !joins(expected.chars().last(), after.chars().next())
    })
}

/// As reading-comprehension benchmarks count it: without punctuation or English articles.
fn f1(answer: &str, expected: &str) -> f64 {
    let words = |text: &str| -> Vec<String> {
        let kept: String =
            text.chars().filter(|c| c.is_alphanumeric() || c.is_whitespace()).collect();
        kept.split_whitespace()
            .filter(|word| !["a", "an", "the"].contains(word))
            .map(str::to_owned)
            .collect()
    };
    let (given, mut wanted) = (words(answer), words(expected));
    if wanted.is_empty() {
        return f64::from(answer == expected);
    }
    let total = given.len() + wanted.len();
    let mut take = |word: &&String| {
        wanted.iter().position(|other| other == *word).map(|at| wanted.swap_remove(at)).is_some()
    };
    2.0 * given.iter().filter(&mut take).count() as f64 / total as f64
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn scores() {
        let cases = [
            (Scorer::Exact, json!(" Billing\n"), json!("billing"), 1.0),
            (Scorer::Exact, json!("42"), json!(42), 1.0),
            (Scorer::Exact, json!({"b": 1, "a": 2}), json!({"a": 2, "b": 1}), 1.0),
            (Scorer::Exact, json!("billing."), json!("billing"), 0.0),
            (Scorer::Contains, json!("It is 12, I think"), json!(12), 1.0),
            (Scorer::Contains, json!("I know 120"), json!(["no", "12"]), 0.0),
            (Scorer::F1, json!("The Herring Market!"), json!("herring market"), 1.0),
            (Scorer::F1, json!("red red red"), json!(["blue", "red"]), 0.5),
            (Scorer::F1, json!(""), json!("A"), 0.0),
        ];
        for (scorer, answer, expected, score) in cases {
            assert_eq!(scorer.score(&answer, &expected), score, "{scorer:?} {answer} {expected}");
        }
    }
}
