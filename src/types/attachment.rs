//! Images and PDFs within JSON.
//!
//! The APIs carry a file as base64. Here that text is swapped for an [`Attachment`], a short reference
//! to the file by its hash. So tasks, traces and the cache stay small, and each file is stored once.

use std::fmt;

use serde_json::{Map, Value};

const MARK: &str = "attachment:sha256:";

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Attachment {
    /// In hex.
    pub hash: String,
    /// What it costs a model to read. An image is one.
    pub pages: u32,
}

impl Attachment {
    /// The one that this reference, or this data URL, stands for.
    pub fn parse(text: &str) -> Option<Self> {
        let reference = text.get(base64_start(text)..)?.strip_prefix(MARK)?;
        let (hash, pages) = reference.split_once("#pages=").unwrap_or((reference, "1"));
        let is_hash = hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hash.then_some(Self { hash: hash.to_owned(), pages: pages.parse().ok()? })
    }

    pub fn all_in(value: &Value) -> Vec<Self> {
        match value {
            Value::String(text) => Vec::from_iter(Self::parse(text)),
            Value::Array(items) => items.iter().flat_map(Self::all_in).collect(),
            Value::Object(fields) => fields.values().flat_map(Self::all_in).collect(),
            _ => Vec::new(),
        }
    }

    /// Offers `swap` each file in `value`, as base64 or as a reference. What it returns takes its place.
    pub fn swap_all<E>(
        value: &mut Value,
        swap: &mut impl FnMut(&str) -> Result<Option<String>, E>,
    ) -> Result<(), E> {
        match value {
            Value::Array(items) => items.iter_mut().try_for_each(|item| Self::swap_all(item, swap)),
            Value::Object(fields) => {
                if let Some(text) = file_in(fields) {
                    let start = base64_start(text);
                    if let Some(mut new) = swap(&text[start..])? {
                        new.insert_str(0, &text[..start]);
                        *text = new;
                    }
                }
                fields.values_mut().try_for_each(|field| Self::swap_all(field, swap))
            }
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Attachment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.pages {
            1 => write!(f, "{MARK}{}", self.hash),
            pages => write!(f, "{MARK}{}#pages={pages}", self.hash),
        }
    }
}

/// The places where the APIs put a file.
fn file_in(fields: &mut Map<String, Value>) -> Option<&mut String> {
    let is_base64 = fields.get("type").is_some_and(|kind| kind == "base64");
    fields.iter_mut().find_map(|(name, field)| {
        let Value::String(text) = field else { return None };
        let is_file = match name.as_str() {
            "url" | "image_url" => base64_start(text) > 0,
            "data" => is_base64,
            name => name == "file_data",
        };
        is_file.then_some(text)
    })
}

/// Past the head of a data URL, or else 0.
fn base64_start(text: &str) -> usize {
    let head = text.starts_with("data:").then(|| text.split_once(',')).flatten();
    head.filter(|(head, _)| head.ends_with(";base64")).map_or(0, |(head, _)| head.len() + 1)
}
