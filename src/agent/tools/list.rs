//! `list`: what a folder holds.

use schemars::JsonSchema;
use serde::Deserialize;

use super::output::ToolOutput;
use super::path::WorkspacePath;
use super::tool::{FileTool, ToolError};
use crate::agent::workspace::Workspace;
use crate::error::Result;

#[derive(Deserialize, JsonSchema)]
pub struct ListTool {
    /// By default, your own folder.
    path: Option<String>,
}

impl FileTool for ListTool {
    const NAME: &str = "list";
    const DESCRIPTION: &str = "List the files in a folder, with their sizes, and its subfolders.";

    fn run(self, workspace: &Workspace, room: usize) -> Result<String, ToolError> {
        let mut page = ToolOutput::new(room);
        for child in
            WorkspacePath::find(workspace, &self.path.unwrap_or_default())?.children(workspace)?
        {
            page.add(&match child.size {
                Some(size) => format!("{} ({size} bytes)", child.shown),
                None => format!("{}/", child.shown),
            });
        }
        Ok(page.finish("[The folder is empty.]", "Use `grep` to find a file by what it holds."))
    }
}
