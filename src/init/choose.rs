//! Decides which columns are the input and the expected answer, and what kind of job that makes.

use serde::Serialize;

use super::profile::Column;
use crate::domain::{GROUP, MIN_GROUPS};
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
const MOST_NUMBERED_LABELS: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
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
#[derive(Default)]
pub struct Wishes {
    pub input: Vec<String>,
    pub expected: Vec<String>,
    pub group: Option<String>,
    pub kind: Option<Kind>,
}

impl Wishes {
    pub(super) fn columns(&self) -> Vec<&str> {
        self.input.iter().chain(&self.expected).chain(&self.group).map(String::as_str).collect()
    }
}

/// Names that a header often holds.
pub(super) fn usual_names() -> Vec<&'static str> {
    [INPUTS, ANSWERS[0], ANSWERS[1], &["id"]].concat()
}

/// What the file leaves open.
pub struct Question<'a> {
    pub wording: &'static str,
    /// The flag that answers it.
    pub flag: &'static str,
    pub columns: Vec<&'a str>,
}

/// Gives the names of the chosen columns.
pub type Ask<'a> = &'a dyn Fn(&Question<'_>) -> Result<Vec<String>>;

pub struct Chosen<'a> {
    pub input: Vec<&'a Column>,
    pub expected: Vec<&'a Column>,
    pub group: Option<&'a Column>,
    pub kind: Kind,
}

pub fn choose<'a>(columns: &'a [Column], wishes: &Wishes, ask: Ask<'_>) -> Result<Chosen<'a>> {
    let (mut input, mut expected) =
        (named(columns, &wishes.input)?, named(columns, &wishes.expected)?);
    let group = named(columns, wishes.group.as_slice())?.pop();
    let left = |taken: &[&[&Column]]| {
        let is_free =
            |it: &&Column| !taken.concat().iter().chain(&group).any(|other| other.name == it.name);
        columns.iter().filter(is_free).filter(|it| !is_id(it)).collect::<Vec<_>>()
    };
    let settle = |guess: Option<_>, among: &[&Column], flag, wording| match guess {
        Some(guess) => Ok(guess),
        None if among.is_empty() => Err(Error::Input(format!(
            "no column is left for {flag}; each row needs an input and an expected answer"
        ))),
        None => {
            let names = among.iter().map(|it| it.name.as_str()).collect();
            named(columns, &ask(&Question { wording, flag, columns: names })?)
        }
    };
    let tests = columns.iter().filter(|it| it.is_tests() && has_word(it, &["test", "tests"]));
    // MBPP keeps its tests in one column, and a few harder ones in another.
    let tests = tests
        .min_by_key(|it| it.name.len())
        .filter(|_| wishes.kind.is_none_or(|it| it == Kind::Code));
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
    if let Some(tests) = tests.filter(|it| wishes.input.is_empty() && it.name == "test_list") {
        input.push(tests);
    } else if let Some(both) =
        input.iter().find(|it| expected.iter().any(|other| other.name == it.name))
    {
        return Err(Error::Input(format!(
            "`{}` cannot be both the input and the expected answer; change --input or --expected",
            both.name
        )));
    }
    let is_grouping = |it: &&Column| {
        is_called(it, &["group id"])
            || it.name == GROUP && it.distinct().is_none_or(|it| it >= MIN_GROUPS)
    };
    let group = group.or_else(|| left(&[&input, &expected]).into_iter().find(is_grouping));
    Ok(Chosen { kind: wishes.kind.unwrap_or_else(|| kind_of(&expected)), input, expected, group })
}

fn named<'a>(columns: &'a [Column], names: &[String]) -> Result<Vec<&'a Column>> {
    let find = |name: &str| columns.iter().find(|it| text::loosen(&it.name) == text::loosen(name));
    let unknown = |name: &str| {
        let all: Vec<_> = columns.iter().map(|it| text::headline(&it.name, 40)).collect();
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

fn is_called(column: &Column, names: &[&str]) -> bool {
    names.contains(&text::loosen(&column.name).as_str())
}

fn has_word(column: &Column, words: &[&str]) -> bool {
    text::loosen(&column.name).split(' ').any(|word| words.contains(&word))
}

/// A row's own number or key, such as the unnamed one that pandas writes.
fn is_id(column: &Column) -> bool {
    let is_index = is_called(column, &["column 1", "unnamed: 0", "index", "idx", "row", "#"])
        && column.is_numbers();
    is_index || has_word(column, &["id", "uuid"]) && column.labels().is_none()
}

fn only<'a>(columns: &[&'a Column], test: impl Fn(&Column) -> bool) -> Option<&'a Column> {
    let mut passing = columns.iter().filter(|it| test(it));
    passing.next().filter(|_| passing.next().is_none()).copied()
}

fn answer_among<'a>(columns: &[&'a Column], has_input: bool) -> Option<&'a Column> {
    if let Some(words) = ANSWERS.iter().find(|words| columns.iter().any(|it| has_word(it, words))) {
        return only(columns, |it| has_word(it, words));
    }
    let by_elimination = || match *columns {
        [last] if has_input => Some(last),
        _ if columns.len() < 2 => None,
        _ => only(columns, |it| !has_word(it, INPUTS) && !is_called(it, GROUPS))
            .or(only(columns, |it| !it.is_prose())),
    };
    only(columns, |it| it.labels().is_some() && !it.is_prose()).or_else(by_elimination)
}

/// Never by a loose guess: a column such as `resolution` would give the answer away.
fn inputs_among<'a>(columns: &[&'a Column]) -> Option<Vec<&'a Column>> {
    // The choices of a question, or the sentences of a pair.
    let is_part = |it: &Column| {
        regex!(r"^(?:[a-j]|(?:option|choice|ending|sentence|question|text) ?(?:\d|[a-j]))$")
            .is_match(&text::loosen(&it.name))
    };
    let is_input = |it: &&Column| {
        is_part(it) || has_word(it, INPUTS) && !ANSWERS.iter().any(|words| has_word(it, words))
    };
    let known: Vec<_> = columns.iter().copied().filter(is_input).collect();
    match columns {
        [last] => Some(vec![last]),
        _ if known.iter().all(|it| is_called(it, INPUTS) || is_part(it)) && !known.is_empty() => {
            Some(known)
        }
        _ => only(columns, Column::is_prose).map(|column| vec![column]),
    }
}

fn kind_of(expected: &[&Column]) -> Kind {
    let [column] = expected else { return Kind::Json };
    let is_called_label = has_word(column, &["label", "class", "category", "intent"]);
    let is_label = match column.labels() {
        Some(count) => count <= MOST_NUMBERED_LABELS || !column.is_numbers() || is_called_label,
        None => is_called_label && column.distinct().is_some(),
    };
    match () {
        () if column.is_objects() => Kind::Json,
        () if column.is_tests() => Kind::Code,
        () if column.is_sequences() => Kind::Exact,
        () if column.set_labels().is_some() => Kind::Labels,
        () if is_label && !column.has_lists() => Kind::Label,
        () if column.is_quantities() || column.is_solutions() => Kind::Number,
        () if column.is_symbolic() => Kind::Exact,
        () => Kind::ShortAnswer,
    }
}
