//! What every tool has: a specification for the model, arguments, and errors.

use std::io::{self, ErrorKind};

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;

use crate::agent::workspace::Workspace;
use crate::error::{Error, Result};
use crate::model::{ToolCall, ToolSpec};

#[derive(Debug)]
pub enum ToolError {
    /// The agent can fix it.
    Agent(String),
    Fault(Error),
}

impl ToolError {
    pub fn new(message: impl Into<String>) -> Self {
        Self::Agent(message.into())
    }

    pub fn of_io(path: &str, cause: &io::Error) -> Self {
        match cause.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                Self::Fault(Error::Fault(format!("cannot write {path}: {cause}")))
            }
            ErrorKind::NotFound => {
                Self::new(format!("{path} does not exist. Use `list` to see what does."))
            }
            _ => Self::new(format!("{path}: {cause}. Use a path inside your folder.")),
        }
    }
}

/// A tool that works on files. The type is its arguments.
pub trait FileTool: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &str;
    const DESCRIPTION: &str;

    /// `room` is the most bytes that its output may take.
    fn run(self, workspace: &Workspace, room: usize) -> Result<String, ToolError>;
}

pub fn tool_spec<T: JsonSchema>(name: &'static str, description: &'static str) -> ToolSpec {
    // Gemini takes neither a list of types, as an optional argument has, nor our formats of numbers.
    let simplify = RecursiveTransform(|schema: &mut Schema| {
        schema.remove("format");
        if let Some(kind) = schema.get_mut("type").filter(|kind| kind.is_array()) {
            *kind = kind[0].take();
        }
    });
    let generator = SchemaSettings::draft07().with_transform(simplify).into_generator();
    let mut schema = generator.into_root_schema_for::<T>();
    for key in ["$schema", "title"] {
        schema.remove(key);
    }
    ToolSpec { name: name.into(), description: description.into(), parameters: schema.to_value() }
}

pub fn parse_arguments<T: DeserializeOwned>(call: &ToolCall) -> Result<T, ToolError> {
    let written = Some(call.arguments.trim()).filter(|written| !written.is_empty()).unwrap_or("{}");
    serde_json::from_str(written).map_err(|cause| {
        ToolError::new(format!(
            "bad arguments: {cause}. Send one JSON object that fits the tool's schema."
        ))
    })
}
