//! Reads a tasks file into rows of named fields.

use std::io::{BufRead, BufReader};
use std::path::Path;

use serde_json::{Map, Value};

use crate::error::{Context, Error, Result};
use crate::text;

pub struct Row {
    pub line: usize,
    pub fields: Map<String, Value>,
}

/// Hands over one row at a time, so that a large file is never held whole.
pub fn read(path: &Path, mut take: impl FnMut(Row) -> Result<()>) -> Result<()> {
    let name = path.display();
    let file = text::open(path).or_input(format_args!("cannot read the tasks file {name}"))?;
    for (line, content) in (1..).zip(BufReader::new(file).lines()) {
        let content = content.or_input(format_args!("{name}:{line}: save the file as UTF-8"))?;
        if content.trim().is_empty() {
            continue;
        }
        let fields = serde_json::from_str(&content).map_err(|cause| {
            let cause = cause.to_string().replace(" at line 1 column", " at column");
            Error::Input(format!("{name}:{line}: {cause}; write one JSON object on each line"))
        })?;
        take(Row { line, fields })?;
    }
    Ok(())
}
