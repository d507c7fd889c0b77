//! The scorers that need nothing but the two answers. Each gives 0 to 1.

mod fields;
mod number;
mod words;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::fields::object;
pub use self::number::last as last_number;
use super::Grade;
use super::config::EvaluatorConfig;
use crate::error::{Context, Result};
use crate::stats::interval::ROUNDING;
use crate::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Comparison {
    Exact,
    Contains,
    F1,
    Label,
    Number,
    Regex,
    Json,
}

/// A comparison, with its settings.
pub struct Rule {
    comparison: Comparison,
    /// Picks the part of an answer that is compared.
    pattern: Option<Regex>,
    tolerance: f64,
    relative_tolerance: f64,
    fields: Vec<String>,
}

impl Rule {
    pub(super) fn new(comparison: Comparison, config: &EvaluatorConfig) -> Result<Self> {
        let pattern = config.pattern.as_deref().map(Regex::new).transpose();
        Ok(Self {
            comparison,
            pattern: pattern.or_input("evaluator.pattern is not a regular expression")?,
            tolerance: config.tolerance,
            relative_tolerance: config.relative_tolerance,
            fields: config.fields.clone(),
        })
    }

    pub(super) fn identity(&self) -> Value {
        let pattern = self.pattern.as_ref().map(Regex::as_str);
        json!([self.comparison, pattern, self.tolerance, self.relative_tolerance, self.fields])
    }

    /// For the agents.
    pub fn describe(&self) -> String {
        let rule = match self.comparison {
            Comparison::Regex if self.pattern.is_none() => {
                "1 if the expected regular expression matches somewhere in the answer, else 0"
            }
            Comparison::Exact | Comparison::Regex => {
                "1 if the answer equals the expected one, letter case and white space aside, else 0"
            }
            Comparison::Contains => {
                "1 if the expected text stands in the answer as whole words, else 0"
            }
            Comparison::F1 => {
                "word-overlap F1 with the expected answer, ignoring case, punctuation and articles"
            }
            Comparison::Label => {
                "1 if the answer is the expected label and no more, letter case and separators aside, else 0"
            }
            Comparison::Number => {
                "1 if the last number in the answer is the last in the expected text, else 0"
            }
            Comparison::Json => {
                "the share of the expected JSON object's fields that the answer has right"
            }
        };
        match &self.pattern {
            Some(pattern) => {
                format!("{rule}; only what the last match of `{pattern}` captures counts")
            }
            None => rule.to_owned(),
        }
    }

    /// Why no answer could be scored against `expected`, if that is so.
    pub(super) fn objection(&self, expected: &Value) -> Option<&'static str> {
        let objection = |expected: &Value| {
            let text = text::of_value(expected);
            match self.comparison {
                Comparison::Number if number::last(&text).is_none() => Some("holds no number"),
                Comparison::Number if number::ends_on_decimal_comma(&text) => {
                    Some("seems to have a decimal comma; write numbers as 1234.5")
                }
                Comparison::Regex if self.pattern.is_none() && Regex::new(&text).is_err() => {
                    Some("is not a regular expression")
                }
                Comparison::Json if object(expected).is_none() => Some("is not a JSON object"),
                _ => None,
            }
        };
        alternatives(expected).iter().find_map(objection)
    }

    /// Whether the expected value, given as the answer, should score in full.
    pub fn expects_itself(&self) -> bool {
        self.pattern.is_none() && self.comparison != Comparison::Regex
    }

    pub fn grade(&self, answer: &Value, expected: &Value) -> Grade {
        let Some(answer) = self.pick(answer) else {
            let feedback = Some("The pattern matches nothing in the answer.".to_owned());
            return Grade { feedback, ..Grade::default() };
        };
        if self.comparison == Comparison::Exact {
            return self.compare(&answer, expected);
        }
        let grades = alternatives(expected).iter().map(|expected| self.compare(&answer, expected));
        grades.max_by(|one, other| one.score.total_cmp(&other.score)).unwrap_or_default()
    }

    fn pick(&self, answer: &Value) -> Option<Value> {
        let Some(pattern) = &self.pattern else { return Some(answer.clone()) };
        let text = text::of_value(answer);
        let found = pattern.captures_iter(&text).last()?;
        Some(found.get(1).or(found.get(0))?.as_str().into())
    }

    fn compare(&self, answer: &Value, expected: &Value) -> Grade {
        let (given, wanted) = (text::of_value(answer), text::of_value(expected));
        let score = match self.comparison {
            Comparison::Regex if self.pattern.is_none() => {
                Regex::new(&wanted).is_ok_and(|wanted| wanted.is_match(&given)).into()
            }
            Comparison::Exact | Comparison::Regex => {
                (answer == expected || plain(answer) == plain(expected)).into()
            }
            Comparison::Contains => words::contains(&plain(answer), &plain(expected)).into(),
            Comparison::F1 => words::f1(&plain(answer), &plain(expected)),
            Comparison::Number => {
                let numbers = number::last(&given).zip(number::last(&wanted));
                numbers.is_some_and(|(given, wanted)| self.is_close(given, wanted)).into()
            }
            Comparison::Label => {
                let label = text::label(&given);
                let score = (label == text::label(&wanted)).into();
                return Grade {
                    score,
                    label: Some(text::headline(&label, 200)),
                    ..Grade::default()
                };
            }
            Comparison::Json => return fields::grade(self, answer, expected),
        };
        Grade { score, ..Grade::default() }
    }

    fn is_close(&self, given: f64, wanted: f64) -> bool {
        (given - wanted).abs()
            <= self.tolerance.max(self.relative_tolerance * wanted.abs()) + ROUNDING
    }
}

/// A list gives answers that are all acceptable.
pub fn alternatives(expected: &Value) -> &[Value] {
    expected.as_array().map_or(std::slice::from_ref(expected), Vec::as_slice)
}

fn plain(value: &Value) -> String {
    text::squeeze(&text::of_value(value)).to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::Comparison::*;
    use super::*;

    fn score(comparison: Comparison, settings: &str, answer: Value, expected: Value) -> f64 {
        let rule = Rule::new(comparison, &toml::from_str(settings).unwrap()).unwrap();
        rule.grade(&answer, &expected).score
    }

    #[test]
    fn scores() {
        let cases = [
            (Exact, json!(" Billing\n"), json!("billing"), 1.0),
            (Exact, json!("42"), json!(42), 1.0),
            (Exact, json!({"b": 1, "a": 2}), json!({"a": 2, "b": 1}), 1.0),
            (Exact, json!("billing."), json!("billing"), 0.0),
            (Contains, json!("It is 12, I think"), json!(12), 1.0),
            (Contains, json!("I know 120"), json!(["no", "12"]), 0.0),
            (F1, json!("The Herring Market!"), json!("herring market"), 1.0),
            (F1, json!("red red red"), json!(["blue", "red"]), 0.5),
            (F1, json!(""), json!("A"), 0.0),
            (Label, json!("\"Card arrival\"."), json!("card_arrival"), 1.0),
            (Label, json!("billing or delivery"), json!("billing"), 0.0),
            (Label, json!("C"), json!("C++"), 0.0),
            (Label, json!("1"), json!(-1), 0.0),
            (Label, json!("A"), json!("A-"), 0.0),
            (Number, json!("2 * 600 = $1,200."), json!("so\n#### 1200"), 1.0),
            (Number, json!("1200, or 7"), json!(1200), 0.0),
            (Regex, json!("Order AB-12"), json!(r"[A-Z]{2}-\d+$"), 1.0),
            (Json, json!("Here: {\"n\": \"3.0\", \"to\": \"x\"}"), json!({"n": 3, "to": "y"}), 0.5),
            (Json, json!("no idea"), json!({"n": null}), 0.0),
        ];
        for (comparison, answer, expected, wanted) in cases {
            let shown = format!("{comparison:?} {answer} {expected}");
            assert_eq!(score(comparison, "", answer, expected), wanted, "{shown}");
        }
    }

    #[test]
    fn settings() {
        assert_eq!(score(Number, "tolerance = 0.05", json!(3.1), json!(3.15)), 1.0);
        assert_eq!(score(Number, "relative_tolerance = 0.01", json!(102), json!(100)), 0.0);
        assert_eq!(score(Regex, r"pattern = 'is (\w)'", json!("is A? No, is B"), json!("b")), 1.0);
        assert_eq!(score(Json, "fields = ['a']", json!({"a": 1}), json!({"a": 1, "b": 2})), 1.0);
    }
}
