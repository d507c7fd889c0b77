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

use async_trait::async_trait;
use regex::Regex;
use serde_json::{Value, json};

pub use self::json::object;
use self::number::{ParsedNumber, Tolerance};
pub use self::set::labels_in;
use super::expected::alternatives;
use super::scorer::{Scorer, ScorerIdentity, ScorerProperties, ScoringCase, ScoringServices};
use crate::config::{DecimalMark, DomainFile, RuleKind};
use crate::dataset::{ColumnNames, ExpectedValueRules};
use crate::error::{ErrorContext, Result};
use crate::stats::interval::ROUNDING;
use crate::text;
use crate::types::{Grade, Graded, TaskResult};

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

impl RuleOptions {
    pub(super) fn of(file: &DomainFile) -> Self {
        let (config, expected) =
            (&file.evaluator, file.tasks.as_ref().map(|tasks| &tasks.expected));
        Self {
            pattern: config.pattern.clone(),
            tolerance: config.tolerance,
            relative_tolerance: config.relative_tolerance,
            fields: config.fields.clone(),
            case_sensitive: config.case_sensitive,
            decimal_mark: config.decimal_mark,
            is_from_cells: matches!(expected, Some(Some(ColumnNames::Several(_)))),
        }
    }
}

/// A rule, with its settings.
pub struct RuleScorer {
    kind: RuleKind,
    options: RuleOptions,
    /// Picks the part of an answer that is compared.
    pattern: Option<Regex>,
    tolerance: Tolerance,
}

impl RuleScorer {
    pub fn new(kind: RuleKind, options: RuleOptions) -> Result<Self> {
        let pattern = options.pattern.as_deref().map(Regex::new).transpose();
        Ok(Self {
            kind,
            pattern: pattern.or_input("evaluator.pattern is not a regular expression")?,
            tolerance: Tolerance::new(options.tolerance, options.relative_tolerance),
            options,
        })
    }

    /// Runs store its hash, so an option is listed only where it is set.
    pub(super) fn options_identity(&self) -> Value {
        let options = &self.options;
        let always = json!([
            self.kind,
            options.pattern,
            options.tolerance,
            options.relative_tolerance,
            options.fields
        ]);
        match options.case_sensitive || options.decimal_mark.is_some() {
            true => json!([always, options.case_sensitive, options.decimal_mark]),
            false => always,
        }
    }

    pub fn score(&self, answer: &Value, expected: &Value) -> Grade {
        let Some(answer) = self.pick(answer) else {
            let feedback = Some("The pattern matches nothing in the answer.".to_owned());
            return Grade { feedback, ..Grade::default() };
        };
        let grades =
            self.acceptable(expected).iter().map(|accepted| self.compare(&answer, accepted));
        grades.max_by(|one, other| one.score.total_cmp(&other.score)).unwrap_or_default()
    }

    fn acceptable<'a>(&self, expected: &'a Value) -> &'a [Value] {
        match self.kind {
            RuleKind::Exact | RuleKind::Set => std::slice::from_ref(expected),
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
        let score = match self.kind {
            RuleKind::Regex if self.pattern.is_none() => {
                let wanted = Regex::new(&text::compose(&wanted));
                wanted.is_ok_and(|wanted| wanted.is_match(&text::compose(&given))).into()
            }
            RuleKind::Exact | RuleKind::Regex => {
                (self.is_same(&given, &wanted) || json::is_equal(self, answer, expected)).into()
            }
            RuleKind::Contains => words::contains(&self.fold(&given), &self.fold(&wanted)).into(),
            RuleKind::F1 => words::f1(&given, &wanted),
            RuleKind::Number => {
                let [given, wanted] = [answer, expected]
                    .map(|value| ParsedNumber::last(&text::of_value(value), self.mark_in(value)));
                given
                    .zip(wanted)
                    .is_some_and(|(number, wanted)| number.is(&wanted, &self.tolerance))
                    .into()
            }
            RuleKind::Label => {
                let label = text::label(&given);
                return Grade {
                    score: (label == text::label(&wanted)).into(),
                    label: Some(text::headline(&label, 200)),
                    ..Grade::default()
                };
            }
            RuleKind::Set => return set::grade(answer, expected),
            RuleKind::Json => return json::grade(self, answer, expected),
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

#[async_trait(?Send)]
impl Scorer for RuleScorer {
    async fn grade(&self, case: ScoringCase<'_>, _: &ScoringServices<'_>) -> Result<Graded> {
        Ok(Ok(self.score(case.answer, &case.task.expected)))
    }

    fn describe(&self) -> String {
        let rule = match self.kind {
            RuleKind::Regex if self.pattern.is_none() => {
                "1 if the expected regular expression matches somewhere in the answer, else 0"
            }
            RuleKind::Exact | RuleKind::Regex if self.options.case_sensitive => {
                "1 if the answer equals the expected one, white space aside, else 0"
            }
            RuleKind::Exact | RuleKind::Regex => {
                "1 if the answer equals the expected one, letter case and white space aside, else 0"
            }
            RuleKind::Contains => {
                "1 if the expected text stands in the answer as whole words, else 0"
            }
            RuleKind::F1 => {
                "word-overlap F1 with the expected answer, ignoring case, punctuation and articles"
            }
            RuleKind::Label => {
                "1 if the answer is the expected label and no more, letter case and separators aside, else 0"
            }
            RuleKind::Set => {
                "F1 between the expected labels and the answer's, given as a list or parted by commas, in any order"
            }
            RuleKind::Number => {
                "1 if the last number in the answer is the last in the expected text, else 0"
            }
            RuleKind::Json => {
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

    fn identity(&self) -> ScorerIdentity {
        ScorerIdentity { method: "rule".into(), rule: Some(self.options_identity()) }
    }

    fn expectations(&self) -> &dyn ExpectedValueRules {
        self
    }

    fn properties(&self) -> ScorerProperties {
        ScorerProperties {
            is_bounded: true,
            takes_text: true,
            expects_itself: self.pattern.is_none() && self.kind != RuleKind::Regex,
            ..ScorerProperties::default()
        }
    }

    fn change_since_revision_0(&self, result: &TaskResult) -> Option<&'static str> {
        let differs =
            (self.score(&result.answer, &result.expected).score - result.score).abs() > ROUNDING;
        differs.then_some("its scorer now scores some of its answers otherwise")
    }
}

impl ExpectedValueRules for RuleScorer {
    fn are_required(&self) -> bool {
        true
    }

    /// That no label applies.
    fn if_empty(&self) -> Option<Value> {
        (self.kind == RuleKind::Set).then(|| json!([]))
    }

    fn objection(&self, expected: &Value) -> Option<&'static str> {
        let objection = |expected: &Value| {
            let text = text::of_value(expected);
            match self.kind {
                _ if expected.is_null() || text::fold(&text).is_empty() => Some(NOTHING_TO_CHECK),
                RuleKind::Number => number::objection(&text, self.mark_in(expected)),
                RuleKind::Regex if self.pattern.is_none() => match Regex::new(&text) {
                    Ok(wanted) if wanted.is_match("") && wanted.is_match("\0") => {
                        Some("matches any answer, so there is nothing to check")
                    }
                    Ok(_) => None,
                    Err(_) => Some("is not a regular expression"),
                },
                RuleKind::Json => json::objection(expected, &self.options.fields),
                _ => None,
            }
        };
        match self.acceptable(expected) {
            [] => Some(NOTHING_TO_CHECK),
            acceptable => acceptable.iter().find_map(objection),
        }
    }

    fn objection_among(&self, expected: &[&Value]) -> Option<(usize, String)> {
        match self.kind {
            RuleKind::Number if self.options.decimal_mark.is_none() => number::in_doubt(expected),
            RuleKind::Json => json::unknown_field(expected, &self.options.fields),
            RuleKind::Label
                if expected.len() > 1
                    && expected.iter().all(|value| text::of_value(value) == "-1") =>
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

    fn labels(&self, expected: &Value) -> Vec<String> {
        match self.kind {
            RuleKind::Set => labels_in(expected).iter().map(|label| text::label(label)).collect(),
            RuleKind::Label => {
                let first = alternatives(expected).first();
                first.map(|label| text::label(&text::of_value(label))).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }
}

const NOTHING_TO_CHECK: &str =
    "is empty, so there is nothing to check; fill it in, or remove the row";

/// Whether `number` could score against this text.
pub fn holds_number(text: &str) -> bool {
    number::objection(text, DecimalMark::Point).is_none()
}
