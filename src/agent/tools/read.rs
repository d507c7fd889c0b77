//! `read`: a page of a file.

use std::io::{self, BufRead, BufReader, Read as _};

use schemars::JsonSchema;
use serde::Deserialize;

use super::output::ToolOutput;
use super::path::WorkspacePath;
use super::tool::{FileTool, ToolError};
use crate::agent::workspace::Workspace;
use crate::error::Result;

#[derive(Deserialize, JsonSchema)]
pub struct ReadTool {
    path: String,
    /// The first line to show, from 1.
    offset: Option<usize>,
    /// The most lines to show.
    limit: Option<usize>,
}

impl FileTool for ReadTool {
    const NAME: &str = "read";
    const DESCRIPTION: &str =
        "Read a text file, with line numbers. A long file comes a page at a time.";

    fn run(self, workspace: &Workspace, room: usize) -> Result<String, ToolError> {
        let place = WorkspacePath::find(workspace, &self.path)?;
        let mut file = BufReader::new(place.open()?);
        if place.attempt(file.fill_buf())?.contains(&0) {
            return Err(ToolError::new(format!(
                "{} is not UTF-8 text, so it cannot be shown.",
                self.path
            )));
        }
        let first = self.offset.unwrap_or(1).max(1);
        for _ in 1..first {
            if place.attempt(file.skip_until(b'\n'))? == 0 {
                break;
            }
        }
        let mut page = ToolOutput::new(room);
        for number in (first..=usize::MAX).take(self.limit.unwrap_or(usize::MAX)) {
            let Some(line) = place.attempt(next_line(&mut file, room / 4))? else { break };
            if !page.add(&format!("{number}\t{line}")) {
                break;
            }
        }
        let next = format!("Go on with offset {}.", first.saturating_add(page.lines()));
        Ok(page.finish(&format!("[{} has no line {first}.]", self.path), &next))
    }
}

/// At most `limit` bytes of the next line, however long it is.
fn next_line(file: &mut impl BufRead, limit: usize) -> io::Result<Option<String>> {
    let mut bytes = Vec::new();
    if file.take(limit as u64).read_until(b'\n', &mut bytes)? == 0 {
        return Ok(None);
    }
    let rest = if bytes.ends_with(b"\n") { 0 } else { file.skip_until(b'\n')? };
    let line = String::from_utf8_lossy(&bytes).trim_end_matches(['\r', '\n']).to_owned();
    Ok(Some(if rest > 1 {
        format!("{line} [... {rest} more bytes on this line; `grep` can search it]")
    } else {
        line
    }))
}
