//! Reads the files that `[tasks]` names, and makes the four splits of them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::columns::{ColumnLayout, GROUP};
use super::config::TasksConfig;
use super::expectations::{ExpectedValueRules, NoExpectedValueRules};
use super::file_columns::FileColumns;
use super::harbor;
use super::read::{DataFile, LogSource, encoding_named};
use super::split::{self, Splits};
use super::tasks::{Task, Tasks, fingerprint};
use crate::error::{Error, ErrorContext, Result};
use crate::text;
use crate::types::Split;

/// A column called `group` with fewer values than this may as well be a team or a tier.
pub const MIN_GROUPS: usize = 20;

/// A single problem is its own search and validation task, and has no test.
pub fn single_problem() -> Tasks {
    let problem = vec![Task::bare("problem", Value::Null)];
    let splits = [Split::Search, Split::Validation].map(|split| (split, problem.clone()));
    Tasks { splits: splits.into(), rows: 1, ..Tasks::default() }
}

/// Tasks in Harbor's format. `config` names them relative to `near`.
pub fn load_folders(
    config: &TasksConfig,
    near: &Path,
    check: &dyn Fn(&Task) -> Result<()>,
) -> Result<Tasks> {
    let mut loader =
        TaskLoader { config, expectations: &NoExpectedValueRules, near, tasks: Tasks::default() };
    loader.read_folders(check).map(|()| loader.tasks)
}

/// Tasks that are rows. `config` names their files relative to `near`.
pub fn load_rows(
    config: &TasksConfig,
    near: &Path,
    expectations: &dyn ExpectedValueRules,
) -> Result<Tasks> {
    let tasks = Tasks { file_columns: FileColumns::new(config, near)?, ..Tasks::default() };
    let mut loader = TaskLoader { config, expectations, near, tasks };
    let own_files: Vec<_> = config.split_paths().collect();
    match &config.file {
        _ if config.folder.is_some() => {
            return Err(Error::Input("a `folder` of tasks needs scorer = \"hidden_tests\"".into()));
        }
        Some(file) if own_files.is_empty() => loader.read_one_file(file)?,
        None if own_files.len() > 2 || own_files.len() == 2 && config.train.is_some() => {
            loader.read_own_files(&own_files)?;
        }
        _ => {
            return Err(Error::Input(
                "[tasks] needs either one `file`, or files for the splits: `train` and any of `search`, \
                 `validation` and `test`, or those three alone"
                    .into(),
            ));
        }
    }
    Ok(loader.tasks)
}

struct TaskLoader<'a> {
    config: &'a TasksConfig,
    expectations: &'a dyn ExpectedValueRules,
    near: &'a Path,
    tasks: Tasks,
}

/// What one file holds.
struct TaskFile {
    path: PathBuf,
    tasks: Vec<Task>,
    /// For each task, the split that the file itself puts it in.
    splits: Vec<Option<Split>>,
    is_grouped_unasked: bool,
}

impl TaskLoader<'_> {
    fn read_one_file(&mut self, name: &Path) -> Result<()> {
        let file = self.read(name, None)?;
        self.tasks.secret_files.clone_from(&self.tasks.files);
        if file.splits.iter().all(Option::is_none) {
            file.refuse_doubtful_groups()?;
            self.tasks.splits = split::divide(file.tasks, &self.config.salt);
            return self.finish(&Split::ALL, &Split::ALL, &file.path);
        }
        for (split, task) in file.splits.into_iter().flatten().zip(file.tasks) {
            self.tasks.splits.entry(split).or_default().push(task);
        }
        let from_train = split::fill_from_train(&mut self.tasks.splits, &self.config.salt);
        self.finish(&from_train, &Split::ALL, &file.path)
    }

    fn read_own_files(&mut self, names: &[(Split, &PathBuf)]) -> Result<()> {
        let is_train_divided = self.config.train.is_some() && names.len() < Split::ALL.len();
        for &(split, name) in names {
            let file = self.read(name, Some(split))?;
            if file.tasks.is_empty() {
                let path = file.path.display();
                return Err(Error::Input(format!(
                    "the {split} split is empty; add tasks to {path}"
                )));
            }
            if split != Split::Train || is_train_divided {
                self.tasks.secret_files.extend(self.tasks.files.last().cloned());
            }
            if split == Split::Train && is_train_divided {
                file.refuse_doubtful_groups()?;
            }
            self.tasks.splits.insert(split, file.tasks);
        }
        let from_train = match is_train_divided {
            true => split::fill_from_train(&mut self.tasks.splits, &self.config.salt),
            false => Vec::new(),
        };
        self.finish(&from_train, &from_train, &self.near.join(names[0].1))
    }

    /// Brings each split down to its size. Those in `divided` came out of one pool with train, in
    /// the file at `path`. Those in `capped` have a size even if `max` gives none.
    fn finish(&mut self, divided: &[Split], capped: &[Split], path: &Path) -> Result<()> {
        let (config, splits) = (self.config, &mut self.tasks.splits);
        let size = |split| match capped.contains(&split) {
            true => Some(config.max.or_default(split)),
            false => config.max.given(split).filter(|_| !config.splits_as_revision_0),
        };
        let labels = |task: &Task| match config.splits_as_revision_0 {
            true => Vec::new(),
            false => self.expectations.labels(&task.expected),
        };
        for (_, tasks) in splits.iter_mut().filter(|(split, _)| size(**split).is_some()) {
            split::sort_for_sampling(tasks, &config.salt);
        }
        split::cover_labels(splits, divided, labels);
        for (&split, tasks) in splits.iter_mut() {
            let wanted =
                |task: &Task| if split == Split::Train { labels(task) } else { Vec::new() };
            split::sample(tasks, size(split).unwrap_or(usize::MAX), wanted);
        }
        let mut needed = divided.iter().chain(divided.first().and(Some(&Split::Train)));
        match needed.find(|&&split| self.tasks.of(split).is_empty()) {
            Some(split) => Err(Error::Input(format!(
                "the {split} split is empty: {} has {}, too few or in too few groups; add rows, or give each split a file",
                path.display(),
                text::count(self.tasks.rows, "task")
            ))),
            None => Ok(()),
        }
    }

    /// A split may be empty, so that a few tasks can be checked and compared on.
    fn read_folders(&mut self, check: &dyn Fn(&Task) -> Result<()>) -> Result<()> {
        let config = self.config;
        let read = |folder: &PathBuf| {
            let tasks = harbor::read(&self.near.join(folder))?.into_iter().map(Task::in_folder);
            let tasks = Vec::from_iter(tasks);
            tasks.iter().try_for_each(check).map(|()| tasks)
        };
        let own = config.split_paths().map(|(split, folder)| Ok((split, read(folder)?)));
        let mut splits = own.collect::<Result<Splits>>()?;
        match (config.folder.as_ref().or(config.file.as_ref()), splits.is_empty()) {
            (Some(folder), true) => {
                splits = split::divide(read(folder)?, &config.salt);
                for (&split, tasks) in &mut splits {
                    split::sort_for_sampling(tasks, &config.salt);
                    tasks.truncate(config.max.or_default(split));
                }
            }
            (None, false) => {}
            _ => {
                return Err(Error::Input(
                    "[tasks] needs either one `folder`, or one each for `search`, `validation` and `test`".into(),
                ));
            }
        }
        let folders = splits.values().flatten().filter_map(|task| task.environment.as_ref());
        let folders: HashSet<_> = folders.map(|folder| folder.path.clone()).collect();
        let secrets = folders
            .iter()
            .flat_map(|path| ["tests/test.sh", "solution/solve.sh"].map(|name| path.join(name)));
        self.tasks = Tasks {
            secret_files: secrets.filter(|path| path.is_file()).collect(),
            rows: folders.len(),
            files: folders.into_iter().collect(),
            splits,
            ..Tasks::default()
        };
        Ok(())
    }

    /// Of a file that is divided into splits, only the rows of `only`.
    fn read(&mut self, name: &Path, only: Option<Split>) -> Result<TaskFile> {
        let (path, layout) =
            (self.near.join(name), ColumnLayout::new(self.config, self.expectations));
        let replies = self.config.replies.as_ref().map(|name| self.near.join(name));
        let source = DataFile {
            path: &path,
            sheet: self.config.sheet.as_deref(),
            encoding: self.config.encoding.as_deref().map(encoding_named).transpose()?,
            wanted: &layout.names(),
            usual: &[],
            log: self.config.format.map(|format| LogSource { format, replies: replies.as_deref() }),
        };
        let refuse = |task: &Task, place, objection: &str| {
            let shown = text::headline(&text::of_value(&task.expected), 60);
            source.wrong_at(place, format_args!("the expected answer `{shown}` {objection}"))
        };
        let (mut tasks, mut splits, mut places) = (Vec::new(), Vec::new(), Vec::new());
        let (mut ids, mut is_grouped_unasked) = (HashMap::new(), false);
        let attach =
            |input| self.tasks.file_columns.attach(input, path.parent().unwrap_or(self.near));
        source.read(|row| {
            if row.split.zip(only).is_some_and(|(split, only)| split != only) {
                return Ok(());
            }
            let wrong = |problem| source.wrong_at(row.place, problem);
            let (task, is_named) = layout.task(&row, attach).map_err(wrong)?;
            if is_named && let Some(first) = ids.insert((row.split, task.id.clone()), row.place) {
                return Err(wrong(format!(
                    "the id `{}` is also at {}{first}; give each task its own",
                    task.id,
                    path.display()
                )));
            }
            if let Some(objection) = self.expectations.objection(&task.expected) {
                return Err(refuse(&task, row.place, objection));
            }
            is_grouped_unasked |= layout.groups_unasked(&row);
            tasks.push(task);
            splits.push(row.split);
            places.push(row.place);
            Ok(())
        })?;
        let expected: Vec<_> = tasks.iter().map(|task| &task.expected).collect();
        let objection = self.expectations.objection_among(&expected).filter(|_| !tasks.is_empty());
        if let Some((at, objection)) = objection {
            return Err(refuse(&tasks[at], places[at], &objection));
        }
        number_twins(&mut tasks);
        self.tasks.rows += tasks.len();
        self.tasks.conflicts.extend(conflicts(&tasks));
        for path in replies.iter().chain([&path]) {
            self.tasks.files.push(path.canonicalize().or_cannot("find", path)?);
        }
        Ok(TaskFile { path, tasks, splits, is_grouped_unasked })
    }
}

impl TaskFile {
    fn refuse_doubtful_groups(&self) -> Result<()> {
        let groups = HashSet::<_>::from_iter(self.tasks.iter().map(|task| &task.group)).len();
        if !self.is_grouped_unasked || groups >= MIN_GROUPS || groups == self.tasks.len() {
            return Ok(());
        }
        Err(Error::Input(format!(
            "{}: the column `{GROUP}` has only {}, and would decide the splits; under [tasks], set \
             group = \"{GROUP}\" if rows with one value belong together, or else group = false",
            self.path.display(),
            text::count(groups, "value")
        )))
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
