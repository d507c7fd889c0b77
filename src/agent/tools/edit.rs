//! `edit`: one exact replacement in a file.

use std::io::{self, Read};

use schemars::JsonSchema;
use serde::Deserialize;

use super::path::WorkspacePath;
use super::tool::{FileTool, ToolError};
use crate::agent::workspace::Workspace;
use crate::error::Result;
use crate::text;

const MAX_FILE_SIZE: u64 = 16 << 20;

#[derive(Deserialize, JsonSchema)]
pub struct EditTool {
    path: String,
    /// The text to replace. It must occur exactly once.
    old: String,
    new: String,
}

impl FileTool for EditTool {
    const NAME: &str = "edit";
    const DESCRIPTION: &str =
        "Replace one piece of text in a file. Leave out the line numbers that `read` shows.";

    fn run(self, workspace: &Workspace, _room: usize) -> Result<String, ToolError> {
        let place = WorkspacePath::find(workspace, &self.path)?;
        let contents = place.attempt(io::read_to_string(place.open()?.take(MAX_FILE_SIZE)))?;
        let unchanged =
            |why: String| Err(ToolError::new(format!("{why} {} is unchanged.", self.path)));
        if contents.len() as u64 == MAX_FILE_SIZE {
            return unchanged("The file is too large to edit.".into());
        }
        // Models write "\n" whatever the file holds, and the file keeps its own endings.
        let ending = if contents.contains("\r\n") { "\r\n" } else { "\n" };
        let fitted = |text: &str| text.replace("\r\n", "\n").replace('\n', ending);
        let (old, new, note) = match contents.contains(&self.old) {
            true => (self.old.clone(), fitted(&self.new), ""),
            false => (
                fitted(&self.old),
                fitted(&self.new),
                " Your text differed only in line endings; the file keeps its own.",
            ),
        };
        match contents.matches(&old).count() {
            _ if old.is_empty() => {
                unchanged("`old` is empty; use `write` for a whole file.".into())
            }
            1 => place
                .replace(contents.replacen(&old, &new, 1))
                .map(|()| format!("Edited {}.{note}", self.path)),
            0 if text::squeeze(&contents).contains(&text::squeeze(&old)) => unchanged(
                "`old` differs from the file in white space; read the file and copy it exactly."
                    .into(),
            ),
            0 => unchanged("`old` is not in the file; read the file and copy it exactly.".into()),
            many => unchanged(format!(
                "`old` occurs {many} times; add lines around it until it occurs once."
            )),
        }
    }
}
