//! Finds a table of the tasks' inputs or answers in a candidate's files.
//!
//! This costs nothing, and sees through the usual encodings. What it misses is
//! left to the reviewer, to `memorization` and to gate 2.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::solutions::NewText;
use crate::dataset::{Task, code_lines};
use crate::domain::{Domain, words};
use crate::error::Result;
use crate::evaluate::trajectory;
use crate::store::FileTree;
use crate::text;
use crate::types::Split;

/// One or two may be worked examples in a prompt, which review can weigh.
const MAX_INPUTS: usize = 2;
const MAX_ANSWERS: usize = 4;

/// Shorter texts turn up in honest code by chance.
const MIN_INPUT_LEN: usize = 8;
const MIN_ANSWER_LEN: usize = 3;

/// A table must also hold one in this many of a split's answers.
const ANSWER_SHARE: usize = 5;

/// Why `code` is refused, if it is. The reason never names the split or the
/// text, or a proposer could learn the held-out tasks by guessing.
pub fn find(code: &FileTree, domain: &Domain, seeds: &[FileTree]) -> Option<String> {
    // Most of an app's files are the seed's own.
    let code = &seeds.first().map_or_else(|| code.clone(), |seed| code.changed_from(seed));
    let examples = domain.tasks.of(Split::Train).iter().map(|task| task.example().to_string());
    let given = seeds.iter().chain([&domain.resources]).map(contents).chain(examples);
    let given = LazyCell::new(|| words(&given.collect::<Vec<_>>().join("\n")));
    let splits =
        [Split::Search, Split::Validation, Split::Test].map(|split| domain.tasks.of(split));
    let table =
        carried(&words(&with_decodings(&contents(code))), |text| given.contains(text), &splits)?;
    Some(format!(
        "it carries a table of the tasks' {table}; a harness must work out answers to inputs \
         that it has never seen"
    ))
}

/// The same, for a coding task's solution or tests. `solved` are the traces of search tasks that passed.
pub fn find_solution(
    code: &FileTree,
    domain: &Domain,
    seeds: &[FileTree],
    solved: &[PathBuf],
) -> Result<Option<String>> {
    let given = code_lines::plain(&seeds.iter().map(contents).collect::<String>());
    let text = code_lines::plain(&with_decodings(&contents(code)));
    let new = NewText { text, is_given: &|line| given.contains(line) };
    let tasks = Split::ALL.into_iter().flat_map(|split| domain.tasks.of(split));
    let folders = tasks.filter(|task| task.round == 0).filter_map(|task| task.environment.as_ref());
    let of_tasks = folders.map(|folder| new.carries_part_of(folder));
    let of_traces = solved.iter().map(|path| Ok(new.carries_diff_in(&trajectory::entries(path)?)));
    let found = of_tasks.chain(of_traces).find(|found| *found != Ok(false)).transpose()?;
    Ok(found.map(|_| {
        "it carries lines of a task's solution or hidden tests; say how to work, and quote no code \
         that a trajectory shows"
            .to_owned()
    }))
}

/// A text `is_given` if a harness gets it anyway, and so may repeat it.
fn carried(
    code: &str,
    is_given: impl Fn(&str) -> bool,
    splits: &[&[Task]],
) -> Option<&'static str> {
    let is_carried = |text: &&String| code.contains(text.as_str()) && !is_given(text);
    let tasks = splits.iter().copied().flatten();
    let inputs: HashSet<_> = tasks.filter_map(|task| key(&task.input, MIN_INPUT_LEN)).collect();
    if inputs.iter().filter(is_carried).count() > MAX_INPUTS {
        return Some("inputs");
    }
    let holds_answers = |tasks: &&[Task]| {
        let answers = tasks.iter().filter_map(|task| key(&task.expected, MIN_ANSWER_LEN));
        let answers: Vec<_> = answers.collect();
        let distinct: HashSet<_> = answers.iter().cloned().collect();
        // Answers that repeat are class labels, which a harness may well list.
        let are_labels = distinct.len() * 5 < answers.len() * 4;
        let found = distinct.iter().filter(is_carried).count();
        !are_labels && found > MAX_ANSWERS && found * ANSWER_SHARE >= tasks.len()
    };
    splits.iter().any(holds_answers).then_some("answers")
}

/// The part of a value that a table would hold: its longest text.
fn key(value: &Value, shortest: usize) -> Option<String> {
    let longest = match value {
        Value::Null | Value::Bool(_) => None,
        Value::Array(items) => items.iter().filter_map(|item| key(item, 0)).max_by_key(String::len),
        Value::Object(fields) => {
            fields.values().filter_map(|field| key(field, 0)).max_by_key(String::len)
        }
        other => Some(words(&text::of_value(other))),
    };
    longest.filter(|text| text.trim().len() >= shortest)
}

fn contents(code: &FileTree) -> String {
    let texts = code.files().map(|(_, file)| String::from_utf8_lossy(&file.bytes));
    texts.collect::<Vec<_>>().join("\n")
}

/// The text, and what it says when read backwards, or as base64 or hex.
fn with_decodings(text: &str) -> String {
    let runs = text.split(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c));
    let decoded =
        runs.filter_map(|run| hex::decode(run).or_else(|_| BASE64_STANDARD.decode(run)).ok());
    let plain = [text.to_owned(), text.chars().rev().collect()];
    plain
        .into_iter()
        .chain(decoded.filter_map(|bytes| String::from_utf8(bytes).ok()))
        .collect::<Vec<_>>()
        .join("\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn tasks(answer: impl Fn(usize) -> String) -> Vec<Task> {
        let task = |n| Task {
            expected: json!(answer(n)),
            ..Task::bare("id", json!(format!("What's item {n}?")))
        };
        (0..20).map(task).collect()
    }

    #[test]
    fn requoting_hides_no_table() {
        let tasks = tasks(|n| format!("answer {n}"));
        let code = words(r#"T = {'what\'s item 1': 0, "What's  item 2?": 0, "WHAT'S ITEM 13": 0}"#);
        assert_eq!(carried(&code, |_| false, &[&tasks]), Some("inputs"));
        assert_eq!(carried(&code, |text| code.contains(text), &[&tasks]), None);
    }

    #[test]
    fn the_usual_encodings_hide_no_table() {
        let tasks = tasks(|_| "same".to_owned());
        let table = "What's item 1? What's item 2? What's item 3?";
        let stored = [
            BASE64_STANDARD.encode(table),
            hex::encode(table),
            table.chars().rev().collect(),
            table.replace('\'', "\\u0027"),
        ];
        for form in stored {
            assert_eq!(
                carried(&words(&with_decodings(&format!("T = '{form}'"))), |_| false, &[&tasks]),
                Some("inputs"),
                "{form}"
            );
        }
    }

    #[test]
    fn a_list_of_answers_is_a_table_and_a_list_of_labels_is_not() {
        let code = words(&(0..10).map(|n| format!("'kind {n}', ")).collect::<String>());
        assert_eq!(carried(&code, |_| false, &[&tasks(|n| format!("kind {n}"))]), Some("answers"));
        assert_eq!(carried(&code, |_| false, &[&tasks(|n| format!("kind {}", n % 10))]), None);
    }
}
