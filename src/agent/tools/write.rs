//! `write`: a whole file.

use schemars::JsonSchema;
use serde::Deserialize;

use super::place::Place;
use super::{FileTool, ToolError};
use crate::agent::Workspace;

#[derive(Deserialize, JsonSchema)]
pub struct Write {
    path: String,
    content: String,
}

impl FileTool for Write {
    const NAME: &str = "write";
    const DESCRIPTION: &str = "Create a file, or replace all of it. Missing folders are made.";

    fn run(self, workspace: &Workspace, _room: usize) -> Result<String, ToolError> {
        Place::find(workspace, &self.path)?.replace(&self.content)?;
        Ok(format!("Wrote {} bytes to {}.", self.content.len(), self.path))
    }
}
