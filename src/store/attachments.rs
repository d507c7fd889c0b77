//! `.metaharness/attachments/`: the images and PDFs of tasks and requests, each under its hash.

use std::fs;
use std::panic::catch_unwind;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use hayro_syntax::Pdf;
use serde_json::Value;

use super::files::{self, Durability};
use crate::error::{ErrorContext, Result};
use crate::hash;
use crate::runtime::Project;
use crate::types::Attachment;

pub const PDF: &str = "application/pdf";

/// What every provider takes.
const MEDIA_TYPES: [&str; 5] = ["image/png", "image/jpeg", "image/gif", "image/webp", PDF];

/// A file of any other kind counts as a page for each so many bytes.
const PAGE_BYTES: usize = 4096;

#[derive(Debug, Clone)]
pub struct AttachmentStore {
    project: Project,
}

/// Of an image or a PDF, by its first bytes.
pub fn media_type(bytes: &[u8]) -> Option<&'static str> {
    infer::get(bytes).map(|kind| kind.mime_type()).filter(|name| MEDIA_TYPES.contains(name))
}

pub fn describe(bytes: &[u8]) -> Attachment {
    let pages = match media_type(bytes) {
        // A harness may have made the file, and must not be able to end the run with it.
        Some(PDF) => {
            catch_unwind(|| Some(Pdf::new(bytes.to_vec()).ok()?.pages().len())).unwrap_or(None)
        }
        Some(_) => Some(1),
        None => None,
    };
    let pages = pages.unwrap_or(bytes.len().div_ceil(PAGE_BYTES)).max(1);
    Attachment { hash: hash::of_bytes(bytes), pages: pages.try_into().unwrap_or(u32::MAX) }
}

impl AttachmentStore {
    pub fn of(project: &Project) -> Self {
        Self { project: project.clone() }
    }

    pub fn put(&self, bytes: &[u8]) -> Result<Attachment> {
        let attachment = describe(bytes);
        if !fs::read(self.path(&attachment)).is_ok_and(|stored| stored == bytes) {
            files::state_folder(&self.project)?;
            Durability::Kill.write(&self.path(&attachment), bytes)?;
        }
        Ok(attachment)
    }

    /// `None` if it is missing or damaged.
    pub fn get(&self, attachment: &Attachment) -> Option<Vec<u8>> {
        fs::read(self.path(attachment))
            .ok()
            .filter(|bytes| hash::of_bytes(bytes) == attachment.hash)
    }

    /// Stores each file that `value` holds, and leaves a reference. What is not base64 stays.
    pub fn extract(&self, value: &mut Value) -> Result<()> {
        Attachment::swap_all(value, &mut |text| {
            let bytes = BASE64_STANDARD.decode(text).ok();
            bytes.map(|bytes| Ok(self.put(&bytes)?.to_string())).transpose()
        })
    }

    /// The reverse.
    pub fn inline(&self, value: &mut Value) -> Result<()> {
        Attachment::swap_all(value, &mut |text| {
            let path = Attachment::parse(text).map(|attachment| self.path(&attachment));
            path.map(|path| Ok(BASE64_STANDARD.encode(fs::read(&path).or_cannot("read", &path)?)))
                .transpose()
        })
    }

    fn path(&self, attachment: &Attachment) -> PathBuf {
        self.project.path(Project::STATE).join("attachments").join(&attachment.hash)
    }
}
