//! `write`: a whole file.

use schemars::JsonSchema;
use serde::Deserialize;

use super::path::WorkspacePath;
use super::tool::{FileTool, ToolError};
use crate::agent::workspace::Workspace;
use crate::error::Result;

#[derive(Deserialize, JsonSchema)]
pub struct WriteTool {
    path: String,
    content: String,
}

impl FileTool for WriteTool {
    const NAME: &str = "write";
    const DESCRIPTION: &str = "Create a file, or replace all of it. Missing folders are made.";

    fn run(self, workspace: &Workspace, _room: usize) -> Result<String, ToolError> {
        WorkspacePath::find(workspace, &self.path)?.replace(&self.content)?;
        Ok(format!("Wrote {} bytes to {}.", self.content.len(), self.path))
    }
}
