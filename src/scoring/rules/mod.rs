//! The scorers that need nothing but the two answers. Each gives 0 to 1.
//!
//! Two rules hold for all of them. Texts are compared as [`text::fold`] leaves them. An expected
//! value that gives nothing to check, or can be read in two ways, is refused before any task runs.

mod json;
mod number;
mod set;
#[cfg(test)]
mod tests;
mod words;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::json::object;
pub use self::number::DecimalMark;
use self::number::{Number, Tolerance};
pub use self::set::labels_in;
use super::Grade;
use crate::error::{Context, Result};
use crate::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Comparison {
    Exact,
    Contains,
    F1,
    Label,
    Set,
    Number,
    Regex,
    Json,
}

/// The keys of `[evaluator]` that a rule reads.
#[derive(Debug, Clone, Default)]
pub struct RuleOptions {
    pub pattern: Option<String>,
    pub tolerance: f64,
    pub relative_tolerance: f64,
    pub fields: Vec<String>,
    pub case_sensitive: bool,
    pub decimal_mark: Option<DecimalMark>,
    /// The expected object is made of a table's cells, where a number is text like any other.
    pub is_from_cells: bool,
}

/// A comparison, with its settings.
pub struct Rule {
    comparison: Comparison,
    options: RuleOptions,
    /// Picks the part of an answer that is compared.
    pattern: Option<Regex>,
    tolerance: Tolerance,
}

impl Rule {
    pub fn new(comparison: Comparison, options: RuleOptions) -> Result<Self> {
        let pattern = options.pattern.as_deref().map(Regex::new).transpose();
        Ok(Self {
            comparison,
            pattern: pattern.or_input("evaluator.pattern is not a regular expression")?,
            tolerance: Tolerance::new(options.tolerance, options.relative_tolerance),
            options,
        })
    }

    /// Runs store its hash, so an option is listed only where it is set.
    pub fn identity(&self) -> Value {
        let it = &self.options;
        let always =
            json!([self.comparison, it.pattern, it.tolerance, it.relative_tolerance, it.fields]);
        match it.case_sensitive || it.decimal_mark.is_some() {
            true => json!([always, it.case_sensitive, it.decimal_mark]),
            false => always,
        }
    }

    /// For the agents.
    pub fn describe(&self) -> String {
        let rule = match self.comparison {
            Comparison::Regex if self.pattern.is_none() => {
                "1 if the expected regular expression matches somewhere in the answer, else 0"
            }
            Comparison::Exact | Comparison::Regex if self.options.case_sensitive => {
                "1 if the answer equals the expected one, white space aside, else 0"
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
            Comparison::Set => {
                "F1 between the expected labels and the answer's, given as a list or parted by commas, in any order"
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
    pub fn objection(&self, expected: &Value) -> Option<&'static str> {
        let objection = |expected: &Value| {
            let text = text::of_value(expected);
            match self.comparison {
                _ if expected.is_null() || text::fold(&text).is_empty() => Some(NOTHING_TO_CHECK),
                Comparison::Number => number::objection(&text, self.mark_in(expected)),
                Comparison::Regex if self.pattern.is_none() => match Regex::new(&text) {
                    Ok(wanted) if wanted.is_match("") && wanted.is_match("\0") => {
                        Some("matches any answer, so there is nothing to check")
                    }
                    Ok(_) => None,
                    Err(_) => Some("is not a regular expression"),
                },
                Comparison::Json => json::objection(expected, &self.options.fields),
                _ => None,
            }
        };
        match self.acceptable(expected) {
            [] => Some(NOTHING_TO_CHECK),
            acceptable => acceptable.iter().find_map(objection),
        }
    }

    /// What only a whole file's expected values show to be wrong: the place of one, and why.
    pub fn objection_among(&self, expected: &[&Value]) -> Option<(usize, String)> {
        match self.comparison {
            Comparison::Number if self.options.decimal_mark.is_none() => number::in_doubt(expected),
            Comparison::Json => json::unknown_field(expected, &self.options.fields),
            Comparison::Label
                if expected.len() > 1 && expected.iter().all(|it| text::of_value(it) == "-1") =>
            {
                Some((
                    0,
                    "stands in every row, as where labels are withheld; leave this file out"
                        .to_owned(),
                ))
            }
            _ => None,
        }
    }

    /// Whether the expected value, given as the answer, should score in full.
    pub fn expects_itself(&self) -> bool {
        self.pattern.is_none() && self.comparison != Comparison::Regex
    }

    /// Whether an empty cell is an answer: that no label applies.
    pub fn takes_empty_expected(&self) -> bool {
        self.comparison == Comparison::Set
    }

    /// The labels that `expected` names; none unless this rule scores labels.
    pub fn labels(&self, expected: &Value) -> Vec<String> {
        match self.comparison {
            Comparison::Set => labels_in(expected).iter().map(|it| text::label(it)).collect(),
            Comparison::Label => {
                let first = alternatives(expected).first();
                first.map(|it| text::label(&text::of_value(it))).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn grade(&self, answer: &Value, expected: &Value) -> Grade {
        let Some(answer) = self.pick(answer) else {
            let feedback = Some("The pattern matches nothing in the answer.".to_owned());
            return Grade { feedback, ..Grade::default() };
        };
        let grades = self.acceptable(expected).iter().map(|it| self.compare(&answer, it));
        grades.max_by(|one, other| one.score.total_cmp(&other.score)).unwrap_or_default()
    }

    fn acceptable<'a>(&self, expected: &'a Value) -> &'a [Value] {
        match self.comparison {
            Comparison::Exact | Comparison::Set => std::slice::from_ref(expected),
            _ => alternatives(expected),
        }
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
                let wanted = Regex::new(&text::compose(&wanted));
                wanted.is_ok_and(|wanted| wanted.is_match(&text::compose(&given))).into()
            }
            Comparison::Exact | Comparison::Regex => {
                (self.is_same(&given, &wanted) || json::is_equal(self, answer, expected)).into()
            }
            Comparison::Contains => words::contains(&self.fold(&given), &self.fold(&wanted)).into(),
            Comparison::F1 => words::f1(&given, &wanted),
            Comparison::Number => {
                let [given, wanted] = [answer, expected]
                    .map(|it| Number::last(&text::of_value(it), self.mark_in(it)));
                given.zip(wanted).is_some_and(|(it, wanted)| it.is(&wanted, &self.tolerance)).into()
            }
            Comparison::Label => {
                let label = text::label(&given);
                return Grade {
                    score: (label == text::label(&wanted)).into(),
                    label: Some(text::headline(&label, 200)),
                    ..Grade::default()
                };
            }
            Comparison::Set => return set::grade(answer, expected),
            Comparison::Json => return json::grade(self, answer, expected),
        };
        Grade { score, ..Grade::default() }
    }

    fn fold(&self, text: &str) -> String {
        if self.options.case_sensitive { text::normalize(text) } else { text::fold(text) }
    }

    fn is_same(&self, one: &str, other: &str) -> bool {
        self.fold(one) == self.fold(other)
    }

    /// A JSON number has a point, whatever the user's texts have.
    fn mark_in(&self, value: &Value) -> DecimalMark {
        self.options.decimal_mark.filter(|_| value.is_string()).unwrap_or(DecimalMark::Point)
    }
}

const NOTHING_TO_CHECK: &str =
    "is empty, so there is nothing to check; fill it in, or remove the row";

/// A list gives answers that are all acceptable. So do SQuAD's spans, as Hugging Face stores them.
pub fn alternatives(expected: &Value) -> &[Value] {
    let expected = expected.get("answer_start").and(expected.get("text")).unwrap_or(expected);
    expected.as_array().map_or(std::slice::from_ref(expected), Vec::as_slice)
}

/// Whether `number` could score against this text.
pub fn holds_number(text: &str) -> bool {
    number::objection(text, DecimalMark::Point).is_none()
}
