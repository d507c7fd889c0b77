//! A domain's tasks, in their four splits.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::columns::Layout;
use super::config::TasksConfig;
use super::rows::Source;
use super::{Evaluator, HiddenTests, Method, TaskFolder, harbor, split};
use crate::error::{Context, Error, Result};
use crate::store::Split;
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
    splits: BTreeMap<Split, Vec<Task>>,
    secret_files: Vec<PathBuf>,
    /// How many the files hold, before any split is capped.
    pub rows: usize,
    /// Inputs that one file gives more than one expected answer.
    pub conflicts: Vec<Value>,
}

impl Tasks {
    pub(super) fn load(
        config: Option<&TasksConfig>,
        evaluator: &Evaluator,
        near: &Path,
    ) -> Result<Self> {
        let mut tasks = Self::default();
        let Some(config) = config else {
            let problem = vec![Task::bare("problem", Value::Null)];
            let splits = [Split::Search, Split::Validation].map(|split| (split, problem.clone()));
            return Ok(Self { splits: splits.into(), rows: 1, ..tasks });
        };
        let files = [&config.train, &config.search, &config.validation, &config.test];
        if let Method::HiddenTests(tests) = &evaluator.method {
            return tasks.read_folders(config, tests, near).map(|()| tasks);
        }
        if config.folder.is_some() {
            return Err(Error::Input("a `folder` of tasks needs scorer = \"hidden_tests\"".into()));
        }
        match (&config.file, files) {
            (Some(file), [None, None, None, None]) => {
                let path = near.join(file);
                let all = tasks.read(&path, config, evaluator)?;
                tasks.divide(all, &path, config)?;
            }
            (None, [_, Some(_), Some(_), Some(_)]) => {
                for (split, file) in Split::ALL.into_iter().zip(files) {
                    let Some(path) = file.as_ref().map(|file| near.join(file)) else { continue };
                    let all = tasks.read(&path, config, evaluator)?;
                    tasks.take(split, all, &path)?;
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

    /// Has each scored task run this many times. Its runs share a group, so they count as one.
    pub(super) fn repeat(&mut self, times: usize) {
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

    /// A split may be empty, so that a few tasks can be checked and compared on.
    fn read_folders(
        &mut self,
        config: &TasksConfig,
        tests: &HiddenTests,
        near: &Path,
    ) -> Result<()> {
        let read = |folder: &PathBuf| {
            let tasks = harbor::read(&near.join(folder))?;
            tasks.iter().try_for_each(|task| tests.refuse_untestable(task)).map(|()| tasks)
        };
        let named = Split::ALL.into_iter().zip([
            &config.train,
            &config.search,
            &config.validation,
            &config.test,
        ]);
        for (split, folder) in named.filter_map(|(split, folder)| Some((split, folder.as_ref()?))) {
            self.splits.insert(split, read(folder)?);
        }
        match (config.folder.as_ref().or(config.file.as_ref()), self.splits.is_empty()) {
            (Some(folder), true) => {
                self.splits = split::divide(read(folder)?, &config.salt, config.max);
            }
            (None, false) => {}
            _ => {
                return Err(Error::Input(
                    "[tasks] needs either one `folder`, or one each for `search`, `validation` and `test`".into(),
                ));
            }
        }
        let folders = self.splits.values().flatten().filter_map(|it| it.environment.as_ref());
        let folders: HashSet<_> = folders.map(|folder| &folder.path).collect();
        let secrets = folders
            .iter()
            .flat_map(|it| ["tests/test.sh", "solution/solve.sh"].map(|name| it.join(name)));
        self.secret_files = secrets.filter(|path| path.is_file()).collect();
        self.rows = folders.len();
        Ok(())
    }

    fn divide(&mut self, all: Vec<Task>, path: &Path, config: &TasksConfig) -> Result<()> {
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

    fn take(&mut self, split: Split, tasks: Vec<Task>, path: &Path) -> Result<()> {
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

    fn read(
        &mut self,
        path: &Path,
        config: &TasksConfig,
        evaluator: &Evaluator,
    ) -> Result<Vec<Task>> {
        let layout = Layout::new(config, evaluator.needs_expected());
        let source = Source { path, sheet: config.sheet.as_deref(), likely: &layout.names() };
        let (mut tasks, mut places) = (Vec::new(), HashMap::new());
        source.read(|row| {
            let wrong = |problem| source.wrong_at(row.place, problem);
            let (task, is_named) = layout.task(&row).map_err(wrong)?;
            if is_named && let Some(first) = places.insert(task.id.clone(), row.place) {
                return Err(wrong(format!(
                    "the id `{}` is also at {}{first}; give each task its own",
                    task.id,
                    path.display()
                )));
            }
            if let Some(objection) = evaluator.objection(&task.expected) {
                let shown = text::headline(&text::of_value(&task.expected), 60);
                return Err(wrong(format!("the expected answer `{shown}` {objection}")));
            }
            tasks.push(task);
            Ok(())
        })?;
        number_twins(&mut tasks);
        self.rows += tasks.len();
        self.conflicts.extend(conflicts(&tasks));
        Ok(tasks)
    }
}

/// Equal for values that differ only in letter case and white space.
pub(super) fn fingerprint(value: &Value) -> String {
    match value {
        Value::String(text) => hash::of_bytes(text::squeeze(text).to_lowercase()),
        other => hash::of_json(other),
    }
}

fn conflicts(tasks: &[Task]) -> Vec<Value> {
    let (mut first, mut conflicts) = (HashMap::new(), BTreeMap::new());
    for task in tasks {
        let input = fingerprint(&task.input);
        let other = *first.entry(input.clone()).or_insert(&task.expected);
        if *other != task.expected && fingerprint(other) != fingerprint(&task.expected) {
            conflicts.entry(input).or_insert_with(|| task.input.clone());
        }
    }
    conflicts.into_values().collect()
}

/// Rows with equal inputs get equal ids. Numbers them by content, not by position.
fn number_twins(tasks: &mut [Task]) {
    let mut by_id: Vec<_> = tasks.iter_mut().collect();
    by_id.sort_by(|one, other| one.id.cmp(&other.id));
    for same in by_id.chunk_by_mut(|one, other| one.id == other.id).filter(|same| same.len() > 1) {
        same.sort_by_cached_key(|task| (task.example().to_string(), task.group.clone()));
        for (number, task) in (1..).zip(same).skip(1) {
            task.id = format!("{}-{number}", task.id);
        }
    }
}
