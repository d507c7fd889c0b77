//! Columns whose cells name images or PDFs.
//!
//! In a task's input, such a cell becomes a content part that holds an [`Attachment`]. The file's name
//! is left out, as it often gives the answer away.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::config::{ColumnNames, TasksConfig};
use crate::error::{Error, ErrorContext, Result};
use crate::store::attachments::{self, PDF};
use crate::text;
use crate::types::Attachment;

/// Of all the files of one task.
const MAX_SIZE: ByteSize = ByteSize::mb(20);

#[derive(Debug, Default)]
pub struct FileColumns {
    /// Of the input. An empty name stands for all of it.
    fields: Vec<String>,
    /// The domain's folder, which every file must be in.
    folder: PathBuf,
    /// By their hashes.
    paths: Mutex<HashMap<String, PathBuf>>,
}

impl FileColumns {
    pub(super) fn new(config: &TasksConfig, near: &Path) -> Result<Self> {
        let usual = ColumnNames::One("input".to_owned());
        let input = config.input.as_ref().unwrap_or(&usual);
        let field = |column: &String| {
            let found =
                input.names().iter().find(|name| text::loosen(name) == text::loosen(column));
            let name = found.ok_or_else(|| {
                Error::Input(format!(
                    "tasks.files names `{column}`, which is not in tasks.input; add it there"
                ))
            })?;
            Ok(if matches!(input, ColumnNames::One(_)) { String::new() } else { name.clone() })
        };
        Ok(Self {
            fields: config
                .files
                .iter()
                .flat_map(ColumnNames::names)
                .map(field)
                .collect::<Result<_>>()?,
            folder: near.join(".").canonicalize().or_cannot("find", near)?,
            paths: Mutex::default(),
        })
    }

    pub fn fields(&self) -> &[String] {
        &self.fields
    }

    pub fn path_of(&self, attachment: &Attachment) -> Option<PathBuf> {
        self.paths.lock().get(&attachment.hash).cloned()
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.paths.lock().values().cloned().collect()
    }

    /// A name is relative to the folder `beside`, or else to the domain's. A cell may list several.
    pub fn attach(&self, mut input: Value, beside: &Path) -> Result<Value, String> {
        let mut room = MAX_SIZE.as_u64();
        for field in &self.fields {
            let cell = if field.is_empty() { Some(&mut input) } else { input.get_mut(field) };
            let names = match cell {
                None | Some(Value::Null) => continue,
                Some(Value::Array(names)) => &mut names[..],
                Some(name) => std::slice::from_mut(name),
            };
            for name in names {
                let written = text::of_value(name).trim().replace('\\', "/");
                *name = (self.part(&written, beside, &mut room)).map_err(|problem| {
                    format!("the file `{}` {problem}", text::headline(&written, 200))
                })?;
            }
        }
        Ok(input)
    }

    fn part(&self, name: &str, beside: &Path, room: &mut u64) -> Result<Value, String> {
        let found =
            [beside, &self.folder].iter().find_map(|folder| folder.join(name).canonicalize().ok());
        let path = found
            .filter(|path| path.is_file())
            .ok_or("does not exist; write its path from the task file's folder")?;
        if !path.starts_with(&self.folder) {
            return Err("is outside the domain's folder; move it in".into());
        }
        let unreadable = |cause| format!("cannot be read: {cause}");
        let size = path.metadata().map_err(unreadable)?.len();
        *room = (room.checked_sub(size)).ok_or(format!(
            "takes this task past the limit of {}; scale it down",
            MAX_SIZE.display().si()
        ))?;
        let bytes = fs::read(&path).map_err(unreadable)?;
        let kind = attachments::media_type(&bytes)
            .ok_or("is not PNG, JPEG, GIF, WebP or PDF; convert it")?;
        let attachment = attachments::describe(&bytes);
        let url = format!("data:{kind};base64,{attachment}");
        self.paths.lock().insert(attachment.hash, path);
        Ok(match kind {
            PDF => json!({"type": "file", "file": {"filename": "document.pdf", "file_data": url}}),
            _ => json!({"type": "image_url", "image_url": {"url": url}}),
        })
    }
}
