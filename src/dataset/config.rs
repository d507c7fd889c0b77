//! `[tasks]`, key for key.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::read::{LogFormat, log_column};
use crate::types::Split;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TasksConfig {
    pub file: Option<PathBuf>,
    /// Of tasks in Harbor's format, in place of `file`.
    pub folder: Option<PathBuf>,
    pub train: Option<PathBuf>,
    pub search: Option<PathBuf>,
    pub validation: Option<PathBuf>,
    pub test: Option<PathBuf>,
    /// Of files that are logs of model calls.
    pub format: Option<LogFormat>,
    /// The output file of a batch, where `file` is its input.
    pub replies: Option<PathBuf>,
    /// Of a workbook.
    pub sheet: Option<String>,
    /// Of files that are not UTF-8, such as `windows-1252`.
    pub encoding: Option<String>,
    pub input: Option<ColumnNames>,
    pub expected: Option<ColumnNames>,
    /// Those columns of the input whose cells name images or PDFs.
    pub files: Option<ColumnNames>,
    pub id: Option<String>,
    pub group: Option<GroupColumn>,
    pub salt: String,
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

/// The most tasks in each split. One that shares a file takes 2000, 100, 100 and 300 by default.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SplitSizes {
    pub train: Option<usize>,
    pub search: Option<usize>,
    pub validation: Option<usize>,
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
