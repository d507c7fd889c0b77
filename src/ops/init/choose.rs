//! Decides which columns are the input and the expected answer, and what kind of job that makes.

use serde::Serialize;

use super::profile::ColumnProfile;
use crate::dataset::{GROUP, MIN_GROUPS};
use crate::error::{Error, Result};
use crate::text::{self, regex};

/// Names that say what a column is for. Those of an earlier list say it more surely.
const ANSWERS: [&[&str]; 2] = [
    &[
        "expected", "answer", "answers", "label", "labels", "target", "gold", "truth", "output",
        "ideal",
    ],
    &[
        "category",
        "class",
        "intent",
        "queue",
        "sentiment",
        "topic",
        "solution",
        "response",
        "completion",
        "summary",
    ],
];
const INPUTS: &[&str] = &[
    "input",
    "text",
    "question",
    "prompt",
    "query",
    "problem",
    "message",
    "ticket",
    "body",
    "subject",
    "title",
    "context",
    "passage",
    "description",
    "content",
    "sentence",
    "review",
    "instruction",
    "choices",
    "options",
    "premise",
    "hypothesis",
];
const GROUPS: &[&str] = &["group", "group id"];

/// Up to this many different numbers, they are marks or codes, and no sums.
const MAX_NUMBERED_LABELS: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum AnswerKind {
    /// One of a set of labels
    Label,
    /// Any number of a set of labels
    #[value(alias = "set", alias = "multi-label")]
    Labels,
    /// A few words, scored by their overlap with the expected ones
    #[value(alias = "short", alias = "text")]
    ShortAnswer,
    /// A formula, a code or a query, right only as it stands
    Exact,
    /// A number, or a worked solution that ends with one
    Number,
    /// An object, scored field by field
    Json,
    /// Python, scored by the unit tests in the expected column
    Code,
}

/// What the user has said already.
#[derive(Clone, Default)]
pub struct ColumnFlags {
    pub input: Vec<String>,
    pub expected: Vec<String>,
    pub group: Option<String>,
    pub kind: Option<AnswerKind>,
}

impl ColumnFlags {
    pub(super) fn columns(&self) -> Vec<&str> {
        self.input.iter().chain(&self.expected).chain(&self.group).map(String::as_str).collect()
    }
}

/// Names that a header often holds.
pub(super) fn usual_names() -> Vec<&'static str> {
    [INPUTS, ANSWERS[0], ANSWERS[1], &["id"]].concat()
}

/// What the file leaves open.
pub struct ColumnQuestion<'a> {
    pub wording: &'static str,
    /// The flag that answers it.
    pub flag: &'static str,
    pub columns: Vec<&'a str>,
}

/// Gives the names of the chosen columns.
pub type AskUser<'a> = &'a dyn Fn(&ColumnQuestion<'_>) -> Result<Vec<String>>;

pub struct ChosenColumns<'a> {
    pub input: Vec<&'a ColumnProfile>,
    pub expected: Vec<&'a ColumnProfile>,
    pub group: Option<&'a ColumnProfile>,
    pub kind: AnswerKind,
}

pub fn choose<'a>(
    columns: &'a [ColumnProfile],
    flags: &ColumnFlags,
    ask: AskUser<'_>,
) -> Result<ChosenColumns<'a>> {
    let (mut input, mut expected) =
        (named(columns, &flags.input)?, named(columns, &flags.expected)?);
    let group = named(columns, flags.group.as_slice())?.pop();
    let left = |taken: &[&[&ColumnProfile]]| {
        let is_free = |column: &&ColumnProfile| {
            !taken.concat().iter().chain(&group).any(|other| other.name == column.name)
        };
        columns.iter().filter(is_free).filter(|column| !is_id(column)).collect::<Vec<_>>()
    };
    let settle = |guess: Option<_>, among: &[&ColumnProfile], flag, wording| match guess {
        Some(guess) => Ok(guess),
        None if among.is_empty() => Err(Error::Input(format!(
            "no column is left for {flag}; each row needs an input and an expected answer"
        ))),
        None => {
            let names = among.iter().map(|column| column.name.as_str()).collect();
            named(columns, &ask(&ColumnQuestion { wording, flag, columns: names })?)
        }
    };
    let tests =
        columns.iter().filter(|column| column.is_tests() && has_word(column, &["test", "tests"]));
    // MBPP keeps its tests in one column, and a few harder ones in another.
    let tests = tests
        .min_by_key(|column| column.name.len())
        .filter(|_| flags.kind.is_none_or(|kind| kind == AnswerKind::Code));
    if let Some(tests) = tests.filter(|_| expected.is_empty()) {
        expected.push(tests);
    }
    if expected.is_empty() {
        let among = left(&[&input]);
        let guess = answer_among(&among, !input.is_empty()).map(|column| vec![column]);
        expected = settle(guess, &among, "--expected", "Which column holds the expected answer?")?;
    }
    if input.is_empty() {
        let among = left(&[&expected]);
        input =
            settle(inputs_among(&among), &among, "--input", "Which columns may the model see?")?;
    }
    // MBPP's text does not name the function, so by its own protocol the model sees the tests.
    if let Some(tests) = tests.filter(|column| flags.input.is_empty() && column.name == "test_list")
    {
        input.push(tests);
    } else if let Some(both) =
        input.iter().find(|column| expected.iter().any(|other| other.name == column.name))
    {
        return Err(Error::Input(format!(
            "`{}` cannot be both the input and the expected answer; change --input or --expected",
            both.name
        )));
    }
    let is_grouping = |column: &&ColumnProfile| {
        is_called(column, &["group id"])
            || column.name == GROUP && column.distinct().is_none_or(|count| count >= MIN_GROUPS)
    };
    let group = group.or_else(|| left(&[&input, &expected]).into_iter().find(is_grouping));
    Ok(ChosenColumns {
        kind: flags.kind.unwrap_or_else(|| kind_of(&expected)),
        input,
        expected,
        group,
    })
}

fn named<'a>(columns: &'a [ColumnProfile], names: &[String]) -> Result<Vec<&'a ColumnProfile>> {
    let find =
        |name: &str| columns.iter().find(|column| text::loosen(&column.name) == text::loosen(name));
    let unknown = |name: &str| {
        let all: Vec<_> = columns.iter().map(|column| text::headline(&column.name, 40)).collect();
        Error::Input(format!(
            "no column with values is called `{name}`; choose from: {}",
            all.join(", ")
        ))
    };
    // A comma parts names, unless a column's own name holds it.
    let parts = names.iter().flat_map(|name| match find(name) {
        Some(_) => vec![name.as_str()],
        None => name.split(',').collect(),
    });
    parts.map(|name| find(name).ok_or_else(|| unknown(name))).collect()
}

fn is_called(column: &ColumnProfile, names: &[&str]) -> bool {
    names.contains(&text::loosen(&column.name).as_str())
}

fn has_word(column: &ColumnProfile, words: &[&str]) -> bool {
    text::loosen(&column.name).split(' ').any(|word| words.contains(&word))
}

/// A row's own number or key, such as the unnamed one that pandas writes.
fn is_id(column: &ColumnProfile) -> bool {
    let is_index = is_called(column, &["column 1", "unnamed: 0", "index", "idx", "row", "#"])
        && column.is_numbers();
    is_index || has_word(column, &["id", "uuid"]) && column.labels().is_none()
}

fn only<'a>(
    columns: &[&'a ColumnProfile],
    test: impl Fn(&ColumnProfile) -> bool,
) -> Option<&'a ColumnProfile> {
    let mut passing = columns.iter().filter(|column| test(column));
    passing.next().filter(|_| passing.next().is_none()).copied()
}

fn answer_among<'a>(columns: &[&'a ColumnProfile], has_input: bool) -> Option<&'a ColumnProfile> {
    if let Some(words) =
        ANSWERS.iter().find(|words| columns.iter().any(|column| has_word(column, words)))
    {
        return only(columns, |column| has_word(column, words));
    }
    let by_elimination = || match *columns {
        [last] if has_input => Some(last),
        _ if columns.len() < 2 => None,
        _ => only(columns, |column| !has_word(column, INPUTS) && !is_called(column, GROUPS))
            .or(only(columns, |column| !column.is_prose())),
    };
    only(columns, |column| column.labels().is_some() && !column.is_prose()).or_else(by_elimination)
}

/// Never by a loose guess: a column such as `resolution` would give the answer away.
fn inputs_among<'a>(columns: &[&'a ColumnProfile]) -> Option<Vec<&'a ColumnProfile>> {
    // The choices of a question, or the sentences of a pair.
    let is_part = |column: &ColumnProfile| {
        regex!(r"^(?:[a-j]|(?:option|choice|ending|sentence|question|text) ?(?:\d|[a-j]))$")
            .is_match(&text::loosen(&column.name))
    };
    let is_input = |column: &&ColumnProfile| {
        is_part(column)
            || column.is_files()
            || has_word(column, INPUTS) && !ANSWERS.iter().any(|words| has_word(column, words))
    };
    let known: Vec<_> = columns.iter().copied().filter(is_input).collect();
    match columns {
        [last] => Some(vec![last]),
        _ if known
            .iter()
            .all(|column| is_called(column, INPUTS) || is_part(column) || column.is_files())
            && !known.is_empty() =>
        {
            Some(known)
        }
        _ => only(columns, ColumnProfile::is_prose).map(|column| vec![column]),
    }
}

fn kind_of(expected: &[&ColumnProfile]) -> AnswerKind {
    let [column] = expected else { return AnswerKind::Json };
    let is_called_label = has_word(column, &["label", "class", "category", "intent"]);
    let is_label = match column.labels() {
        Some(count) => count <= MAX_NUMBERED_LABELS || !column.is_numbers() || is_called_label,
        None => is_called_label && column.distinct().is_some(),
    };
    match () {
        () if column.is_objects() => AnswerKind::Json,
        () if column.is_tests() => AnswerKind::Code,
        () if column.is_sequences() => AnswerKind::Exact,
        () if column.set_labels().is_some() => AnswerKind::Labels,
        () if is_label && !column.has_lists() => AnswerKind::Label,
        () if column.is_quantities() || column.is_solutions() => AnswerKind::Number,
        () if column.is_symbolic() => AnswerKind::Exact,
        () => AnswerKind::ShortAnswer,
    }
}
