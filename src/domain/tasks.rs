//! A domain's tasks, in their four splits.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use super::config::TasksConfig;
use super::rows::{self, Row};
use super::split;
use crate::error::{Context, Error, Result};
use crate::store::Split;
use crate::{hash, text};

/// Hex digits in an id made from an input: a clash takes millions of rows.
const ID_DIGITS: usize = 12;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Task {
    pub id: String,
    /// Tasks of one group stay in one split, and count as one in an interval.
    pub group: String,
    pub input: Value,
    pub expected: Value,
}

impl Task {
    /// A task with no expected answer.
    pub fn bare(id: impl Into<String>, input: Value) -> Self {
        let id = id.into();
        Self { group: id.clone(), id, input, expected: Value::Null }
    }

    /// As a harness's `learn` gets it.
    pub fn example(&self) -> Value {
        json!({"input": self.input, "expected": self.expected})
    }
}

#[derive(Debug, Default)]
pub struct Tasks {
    splits: BTreeMap<Split, Vec<Task>>,
    secret_files: Vec<PathBuf>,
    /// A task that has no expected answer, as a message about it.
    pub(super) unlabelled: Option<String>,
}

impl Tasks {
    pub(super) fn load(config: Option<&TasksConfig>, near: &Path) -> Result<Self> {
        let mut tasks = Self::default();
        let Some(config) = config else {
            let problem = vec![Task::bare("problem", Value::Null)];
            tasks.splits =
                [Split::Search, Split::Validation].map(|split| (split, problem.clone())).into();
            return Ok(tasks);
        };
        let files = [&config.train, &config.search, &config.validation, &config.test];
        match (&config.file, files) {
            (Some(file), [None, None, None, None]) => tasks.split_file(&near.join(file), config)?,
            (None, [_, Some(_), Some(_), Some(_)]) => {
                for (split, file) in Split::ALL.into_iter().zip(files) {
                    file.iter()
                        .try_for_each(|file| tasks.take_file(split, &near.join(file), config))?;
                }
            }
            _ => {
                return Err(Error::Input(
                    "[tasks] needs either one `file`, or a file each for `search`, `validation` and `test` \
                     (and `train`, if you have one)"
                        .into(),
                ));
            }
        }
        Ok(tasks)
    }

    pub fn of(&self, split: Split) -> &[Task] {
        self.splits.get(&split).map_or(&[], Vec::as_slice)
    }

    /// The absolute paths of the files that hold more than train examples.
    pub fn secret_files(&self) -> &[PathBuf] {
        &self.secret_files
    }

    /// The same however the rows are ordered, but for train, whose order a
    /// harness can see.
    pub fn hash(&self, split: Split) -> String {
        let mut hashes: Vec<_> =
            self.of(split).iter().map(|task| hash::of_json(&json!(task))).collect();
        if split != Split::Train {
            hashes.sort();
        }
        hash::of_bytes(hashes.concat())
    }

    /// How many tasks of `split` have an input that is also in one of `others`.
    pub fn overlap(&self, split: Split, others: &[Split]) -> usize {
        let seen: HashSet<_> =
            others.iter().flat_map(|&other| self.of(other)).map(|task| &task.input).collect();
        self.of(split).iter().filter(|task| seen.contains(&task.input)).count()
    }

    fn split_file(&mut self, path: &Path, config: &TasksConfig) -> Result<()> {
        let all = self.read(path, config)?;
        let count = text::count(all.len(), "task");
        self.splits = split::divide(all, &config.salt, config.max);
        self.secret_files.push(path.canonicalize().or_cannot("find", path)?);
        match Split::ALL.into_iter().find(|&split| self.of(split).is_empty()) {
            Some(split) => Err(Error::Input(format!(
                "the {split} split is empty: {} has {count}, too few or in too few groups; add rows, or give each split a file",
                path.display()
            ))),
            None => Ok(()),
        }
    }

    fn take_file(&mut self, split: Split, path: &Path, config: &TasksConfig) -> Result<()> {
        let tasks = self.read(path, config)?;
        if tasks.is_empty() {
            return Err(Error::Input(format!(
                "the {split} split is empty; add tasks to {}",
                path.display()
            )));
        }
        self.splits.insert(split, tasks);
        if split != Split::Train {
            self.secret_files.push(path.canonicalize().or_cannot("find", path)?);
        }
        Ok(())
    }

    fn read(&mut self, path: &Path, config: &TasksConfig) -> Result<Vec<Task>> {
        let mut tasks = Vec::new();
        let mut lines = HashMap::new();
        rows::read(path, |row| {
            let place = format!("{}:{}", path.display(), row.line);
            let (task, is_named) = parse(&row, config)
                .map_err(|problem| Error::Input(format!("{place}: {problem}")))?;
            if is_named && let Some(first) = lines.insert(task.id.clone(), row.line) {
                return Err(Error::Input(format!(
                    "{place}: the id `{}` is also on line {first}; give each task its own",
                    task.id
                )));
            }
            if task.expected.is_null() && self.unlabelled.is_none() {
                self.unlabelled =
                    Some(format!("{place}: {}", missing(&row, "expected", "expected")));
            }
            tasks.push(task);
            Ok(())
        })?;
        number_repeats(&mut tasks);
        Ok(tasks)
    }
}

/// The row's task, and whether the row gave it its id.
fn parse(row: &Row, config: &TasksConfig) -> Result<(Task, bool), String> {
    // A field that the domain file names must be there. One by default may not be.
    let field = |key: &str, named: &Option<String>| {
        let name = named.as_deref().unwrap_or(key);
        let value = row.fields.get(name).filter(|value| !value.is_null());
        if value.is_none() && named.is_some() { Err(missing(row, key, name)) } else { Ok(value) }
    };
    let input =
        field("input", &config.input)?.ok_or_else(|| missing(row, "input", "input"))?.clone();
    let expected = field("expected", &config.expected)?.cloned().unwrap_or_default();
    let id = field("id", &config.id)?;
    let group = field("group", &config.group)?;
    let by_input = hash::of_json(&input);
    let name = |value: Option<&Value>| {
        value.map_or(by_input[..ID_DIGITS].to_owned(), |value| text::of_value(value).into())
    };
    Ok((Task { id: name(id), group: name(group), input, expected }, id.is_some()))
}

fn missing(row: &Row, key: &str, name: &str) -> String {
    let present: Vec<_> = row.fields.keys().map(String::as_str).collect();
    format!(
        "there is no value for `{name}`; add one, or set tasks.{key} to one of: {}",
        present.join(", ")
    )
}

/// Rows with equal inputs get equal ids. Numbers them by content, not by position.
fn number_repeats(tasks: &mut [Task]) {
    let mut by_id: Vec<_> = tasks.iter_mut().collect();
    by_id.sort_by(|one, other| one.id.cmp(&other.id));
    for same in by_id.chunk_by_mut(|one, other| one.id == other.id).filter(|same| same.len() > 1) {
        same.sort_by_cached_key(|task| (task.expected.to_string(), task.group.clone()));
        for (number, task) in (1..).zip(same).skip(1) {
            task.id = format!("{}-{number}", task.id);
        }
    }
}
