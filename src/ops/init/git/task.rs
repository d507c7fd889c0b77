//! A task that is being made, and why one may come to nothing.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::json;

use super::runner::TestFlags;
use crate::dataset::TaskFolder;
use crate::error::Result;
use crate::ops::init::draft::toml;
use crate::store::files;
use crate::template;

#[derive(Default)]
pub struct DraftTask {
    pub folder: PathBuf,
    pub kind: &'static str,
    /// `None` for a planted fault.
    pub message: Option<String>,
    /// What solves it.
    pub code_diff: String,
    pub tests_diff: String,
    /// The tests that fail before the solution, and pass after it.
    pub fail_to_pass: BTreeSet<String>,
    /// What the tests printed before it.
    pub output: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DropReason {
    NoTests,
    NoCode,
    TooLarge,
    PassBefore,
    FailAfter,
    Flaky,
    TooSlow,
    Leak,
    Unfair,
}

impl DraftTask {
    pub fn name(&self) -> String {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn is_planted(&self) -> bool {
        self.message.is_none()
    }

    /// Its `task.toml`. `writer` is the model that wrote its instruction.
    pub fn write_settings(
        &self,
        flags: &TestFlags,
        group: Option<&str>,
        writer: Option<&str>,
    ) -> Result<()> {
        let values = json!({
            "kind": toml(self.kind),
            "image": flags.image.as_deref().map(toml),
            "group": group.filter(|group| *group != self.name()).map(toml),
            "writer": writer.map(toml),
        });
        let settings = template::render(include_str!("templates/task.toml"), &values)?;
        files::write(&self.folder.join("task.toml"), settings + "\n")
    }

    /// As it is on disk now.
    pub fn read(&self) -> Result<TaskFolder> {
        TaskFolder::read(&self.folder)
    }

    /// The lines that its solution adds or removes, by `sign`.
    pub fn code_lines(&self, sign: char) -> impl Iterator<Item = &str> {
        changed_lines(&self.code_diff, sign)
    }
}

pub fn changed_lines(diff: &str, sign: char) -> impl Iterator<Item = &str> {
    let is_header = |line: &&str| line.starts_with("+++ ") || line.starts_with("--- ");
    diff.lines()
        .filter(move |line| !is_header(line))
        .filter_map(move |line| line.strip_prefix(sign))
}

pub fn lines(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    items.into_iter().map(|item| item.as_ref().to_owned() + "\n").collect()
}

/// To follow a number of commits.
impl fmt::Display for DropReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoTests => "with no change to a test file",
            Self::NoCode => "with no change to code",
            Self::TooLarge => "with too large a change",
            Self::PassBefore => "whose tests pass before",
            Self::FailAfter => "whose tests fail after",
            Self::Flaky => "whose tests are flaky",
            Self::TooSlow => "whose tests are too slow",
            Self::Leak => "whose instruction gave the solution away",
            Self::Unfair => "that the model could not describe fairly",
        })
    }
}
