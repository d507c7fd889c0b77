//! The file in which the native supervisor says how its command ended.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use super::process::ExitCause;
use crate::error::{ErrorContext, Result};

const NAME: &str = "report";

/// A file in which the stages say how the command ended. An exit status would
/// not do: the command could forge it, and pass its failure off as a fault.
///
/// Each side holds it open, so it outlasts the folder that it is in.
pub struct StatusFile(File);

impl StatusFile {
    /// The host's end.
    pub(super) fn create(scratch: &Path) -> Result<Self> {
        let path = scratch.join(NAME);
        File::create_new(&path).map(Self).or_cannot("create", &path)
    }

    /// A stage's end, which closes when the stage becomes the command.
    pub(super) fn open(scratch: &Path) -> std::io::Result<Self> {
        File::options().append(true).open(scratch.join(NAME)).map(Self)
    }

    /// If this fails, the host finds no report and counts the sandbox as lost.
    pub(super) fn write(&mut self, outcome: &ExitCause) {
        if let Ok(line) = serde_json::to_string(outcome) {
            let _ = writeln!(self.0, "{line}");
        }
    }

    /// The first word counts: a failure to confine comes before the exit that
    /// the supervisor then sees.
    pub(super) fn read(&mut self) -> Option<ExitCause> {
        let line = BufReader::new(&self.0).lines().next()?.ok()?;
        serde_json::from_str(&line).ok()
    }
}
