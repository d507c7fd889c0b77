//! A domain's tasks, in their four splits.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::file_columns::FileColumns;
use super::harbor::TaskFolder;
use super::split::Splits;
use crate::error::Result;
use crate::types::Split;
use crate::{hash, text};

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Task {
    pub id: String,
    /// Tasks of one group stay in one split, and count as one in an interval.
    pub group: String,
    pub input: Value,
    pub expected: Value,
    /// Under `evaluator.repeats`, how many runs of this task come before this one.
    pub round: usize,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "by_content")]
    pub environment: Option<Arc<TaskFolder>>,
}

/// So that a run notices an edit, and survives a move.
fn by_content<S: Serializer>(folder: &Option<Arc<TaskFolder>>, to: S) -> Result<S::Ok, S::Error> {
    folder.as_ref().map(|folder| &folder.hash).serialize(to)
}

impl Task {
    pub(super) fn in_folder((folder, instruction): (TaskFolder, String)) -> Self {
        let task = Self::bare(folder.name(), instruction.into());
        let group = folder.group.clone().unwrap_or(folder.name());
        Self { group, environment: Some(Arc::new(folder)), ..task }
    }

    /// A task with no expected answer.
    pub fn bare(id: impl Into<String>, input: Value) -> Self {
        let id = id.into();
        Self { group: id.clone(), id, input, expected: Value::Null, round: 0, environment: None }
    }

    /// As a harness's `learn` gets it.
    pub fn example(&self) -> Value {
        json!({"input": self.input, "expected": self.expected})
    }
}

#[derive(Debug, Default)]
pub struct Tasks {
    pub(super) splits: Splits,
    /// The absolute paths of the files that they were read from.
    pub files: Vec<PathBuf>,
    /// Those of the files that hold more than train examples.
    pub(super) secret_files: Vec<PathBuf>,
    /// How many the files hold, before any split is capped.
    pub rows: usize,
    /// Inputs that one file gives more than one expected answer.
    pub conflicts: Vec<Value>,
    pub file_columns: FileColumns,
}

impl Tasks {
    /// Has each scored task run this many times. Its runs share a group, so they count as one.
    pub fn repeat(&mut self, times: usize) {
        for (_, tasks) in self.splits.iter_mut().filter(|(split, _)| **split != Split::Train) {
            let again = |round| {
                let id = move |task: &Task| format!("{}#{}", task.id, round + 1);
                tasks.iter().map(move |task| Task { id: id(task), round, ..task.clone() })
            };
            let more: Vec<_> = (1..times).flat_map(again).collect();
            tasks.extend(more);
        }
    }

    pub fn of(&self, split: Split) -> &[Task] {
        self.splits.get(&split).map_or(&[], Vec::as_slice)
    }

    pub fn sizes(&self) -> BTreeMap<Split, usize> {
        Split::ALL.map(|split| (split, self.of(split).len())).into()
    }

    /// In an order that is fixed, and unrelated to the file's.
    pub fn shuffled(&self, split: Split) -> Vec<Task> {
        let mut tasks = self.of(split).to_vec();
        tasks.sort_by_cached_key(|task| (task.round, hash::to_number(&task.id)));
        tasks
    }

    /// The absolute paths of the files that hold more than train examples.
    pub fn secret_files(&self) -> &[PathBuf] {
        &self.secret_files
    }

    /// Whether any file that holds more than train examples is inside one of these folders.
    pub fn are_within(&self, folders: &[PathBuf]) -> bool {
        self.secret_files.iter().any(|file| folders.iter().any(|folder| file.starts_with(folder)))
    }

    /// The same however the rows are ordered, but for train, whose order a
    /// harness can see. Repeats are the evaluator's affair.
    pub fn hash(&self, split: Split) -> String {
        let once = self.of(split).iter().filter(|task| task.round == 0);
        let mut hashes: Vec<_> = once.map(|task| hash::of_json(&json!(task))).collect();
        if split != Split::Train {
            hashes.sort();
        }
        hash::of_bytes(hashes.concat())
    }

    /// How many tasks of `split` have an input that is also in one of `others`.
    pub fn overlap(&self, split: Split, others: &[Split]) -> usize {
        let others = others.iter().flat_map(|&other| self.of(other));
        let seen: HashSet<_> = others.map(|task| fingerprint(&task.input)).collect();
        let once = self.of(split).iter().filter(|task| task.round == 0);
        once.filter(|task| seen.contains(&fingerprint(&task.input))).count()
    }

    /// What tells whether another test set is in part this one.
    pub fn test_fingerprints(&self) -> Vec<String> {
        let once = self.of(Split::Test).iter().filter(|task| task.round == 0);
        once.map(|task| fingerprint(&task.input)[..FINGERPRINT_DIGITS].to_owned()).collect()
    }
}

const FINGERPRINT_DIGITS: usize = 16;

/// Equal for values that differ only in letter case and white space.
pub(super) fn fingerprint(value: &Value) -> String {
    match value {
        Value::String(text) => hash::of_bytes(text::squeeze(text).to_lowercase()),
        other => hash::of_json(other),
    }
}
