//! What `eval` and `compare` give a build: an exit status, JUnit XML and a summary in Markdown.

mod junit;
mod markdown;

use std::fs;
use std::path::{Path, PathBuf};

use super::exit::Exit;
use crate::error::{ErrorContext, Result};
use crate::ops::BuildCondition;
use crate::runtime::redact;
use crate::types::{Split, TaskResults};

#[derive(clap::Args)]
pub struct CiFlags {
    /// Write JUnit XML: a case for each task, and for each condition
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a summary for a pull request, such as to "$GITHUB_STEP_SUMMARY"
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
}

pub struct CiResult<'a> {
    pub split: Split,
    /// With their names. Each after the first is paired with that.
    pub harnesses: Vec<(&'a str, &'a TaskResults)>,
    pub conditions: &'a [BuildCondition],
    pub caveats: &'a [String],
}

impl CiFlags {
    pub fn conclude(&self, result: &CiResult<'_>) -> Result<Exit> {
        if let Some(path) = &self.junit {
            write(path, &junit::render(result)?)?;
        }
        if let Some(path) = &self.markdown {
            write(path, &markdown::render(result))?;
        }
        let has_passed = result.conditions.iter().all(|condition| condition.passed);
        Ok(if has_passed { Exit::Done } else { Exit::ConditionFailed })
    }
}

/// In place: it may be a file that the build has open, or a device.
fn write(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| fs::write(path, &*redact::all(text))).or_cannot("write", path)
}

/// For the terminal.
pub fn lines(conditions: &[BuildCondition]) -> impl Iterator<Item = String> {
    conditions.iter().map(|BuildCondition { name, passed, detail }| {
        format!("{}: {name}; {detail}", if *passed { "Passed" } else { "Failed" })
    })
}
