//! `[tasks]`, key for key.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::read::{LogFormat, log_column};
use crate::types::Split;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TasksConfig {
    /// A file of examples (CSV, TSV, JSONL, JSON or xlsx), which is split by a stable hash.
    pub file: Option<PathBuf>,
    /// A folder of tasks in Harbor's format, in place of `file`.
    pub folder: Option<PathBuf>,
    /// The examples that a harness may learn from, if they have a file of their own.
    pub train: Option<PathBuf>,
    /// The same for the tasks whose traces the agents read.
    pub search: Option<PathBuf>,
    /// The same for the tasks that choose the winner.
    pub validation: Option<PathBuf>,
    /// The same for the tasks that measure it.
    pub test: Option<PathBuf>,
    /// Says that the files are logs of model calls, and whose.
    pub format: Option<LogFormat>,
    /// The output file of a batch, where `file` is its input.
    pub replies: Option<PathBuf>,
    /// The sheet of a workbook. By default, the only one with rows.
    pub sheet: Option<String>,
    /// Such as `windows-1252`. It is never guessed. By default, UTF-8, or UTF-16 with its
    /// byte-order mark.
    pub encoding: Option<String>,
    /// The column that a harness gets. A list of columns makes an object. By default, `input`.
    pub input: Option<ColumnNames>,
    /// The column that it should answer with, or a list of them. By default, `expected`.
    pub expected: Option<ColumnNames>,
    /// Those columns of the input whose cells name images or PDFs.
    pub files: Option<ColumnNames>,
    /// The column that names a task and its trace. By default, `id`, else a hash of the input.
    pub id: Option<String>,
    /// Tasks with one value in this column share a split, and count as one in an interval. By
    /// default, a column called exactly `group`, else the input; `false` ignores that column. With
    /// under 20 values, it decides splits only if it is named here.
    pub group: Option<GroupColumn>,
    /// Change it to get other splits.
    pub salt: String,
    /// The most tasks in each split. A split that has its own file is cut only by a size that you
    /// give.
    pub max: SplitSizes,
    /// For a run of revision 0, whose splits must not move: a column called `Group` groups, no
    /// label is brought into train, and `max` leaves a split's own file whole.
    #[serde(skip)]
    pub splits_as_revision_0: bool,
}

impl TasksConfig {
    /// Whether a score is agreement with what a model said before.
    pub fn expects_logged_replies(&self) -> bool {
        let expected = self.expected.as_ref().map(ColumnNames::names);
        self.format.is_some() && expected.is_some_and(|names| names == [log_column::REPLY])
    }

    /// The files or folders that the splits have to themselves.
    pub fn split_paths(&self) -> impl Iterator<Item = (Split, &PathBuf)> {
        let paths = [&self.train, &self.search, &self.validation, &self.test];
        Split::ALL.into_iter().zip(paths).filter_map(|(split, path)| Some((split, path.as_ref()?)))
    }
}

/// The most tasks in each split.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SplitSizes {
    /// By default, 2,000.
    pub train: Option<usize>,
    /// By default, 100.
    pub search: Option<usize>,
    /// By default, 100.
    pub validation: Option<usize>,
    /// By default, 300.
    pub test: Option<usize>,
}

impl SplitSizes {
    pub fn given(self, split: Split) -> Option<usize> {
        match split {
            Split::Train => self.train,
            Split::Search => self.search,
            Split::Validation => self.validation,
            Split::Test => self.test,
        }
    }

    pub fn or_default(self, split: Split) -> usize {
        self.given(split).unwrap_or(match split {
            Split::Train => 2000,
            Split::Search | Split::Validation => 100,
            Split::Test => 300,
        })
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a column's name, or a list of names")]
pub enum ColumnNames {
    One(String),
    /// They make an object, by the names as the domain file writes them.
    Several(Vec<String>),
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a column's name, or false")]
pub enum GroupColumn {
    Named(String),
    /// Whether the column called `group` groups the tasks.
    Switch(bool),
}
