//! Images and PDFs on their way between the task files, a sandbox and the store.
//!
//! A task gets its own files whole. The train examples' would be too many, so they come as references,
//! which a harness can put in a request as they are. No other reference is taken from a sandbox.

use std::fs;

use serde_json::{Value, json};

use super::Evaluator;
use super::protocol::CallResult;
use crate::error::{Error, ErrorContext, Result};
use crate::types::Attachment;

impl Evaluator {
    /// `value`, a task's or an example's, with its files in it.
    pub(super) fn with_files(&self, value: &Value) -> Result<Value> {
        let (references, mut whole) = (Attachment::all_in(value), value.clone());
        // Text that merely looks like a reference stays text.
        if references.iter().all(|file| self.domain.tasks.file_columns.path_of(file).is_some()) {
            references.iter().try_for_each(|attachment| self.store_file(attachment))?;
            self.attachments.inline(&mut whole)?;
        }
        Ok(whole)
    }

    /// Stores the files in a harness's request, and leaves references. The inner error is for the harness.
    pub(super) fn take_files(&self, request: &mut Value) -> Result<Result<(), String>> {
        let references = Attachment::all_in(request);
        self.attachments.extract(request)?;
        for reference in references {
            if !self.train_files.contains(&reference) {
                return Ok(Err(format!("`{reference}` is not a file of a train example")));
            }
            self.store_file(&reference)?;
        }
        Ok(Ok(()))
    }

    /// The data URL that a train example's reference stands for.
    pub(super) fn train_file(&self, url: &str) -> Result<CallResult> {
        match Attachment::parse(url).is_some_and(|reference| self.train_files.contains(&reference))
        {
            true => self.with_files(&json!({"url": url})).map(CallResult::Reply),
            false => Ok(CallResult::Error("that is not a file of a train example".into())),
        }
    }

    fn store_file(&self, attachment: &Attachment) -> Result<()> {
        let path = self.domain.tasks.file_columns.path_of(attachment);
        let Some(path) = path.filter(|_| self.attachments.get(attachment).is_none()) else {
            return Ok(());
        };
        match self.attachments.put(&fs::read(&path).or_cannot("read", &path)?)? == *attachment {
            true => Ok(()),
            false => Err(Error::Fault(format!(
                "{} has changed since the tasks were read; put it back, or start again",
                path.display()
            ))),
        }
    }
}
