//! Counts looks at a test set. Each one makes its next figure less trustworthy.

use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::json;

use super::files;
use crate::error::Result;
use crate::hash;

const VERSION: u32 = 1;

/// Records that `by` looked at the test set with this hash. The same look
/// again, as when a killed test is resumed, counts once.
pub fn record(test_hash: &str, by: &str) -> Result<()> {
    let path = folder(test_hash)?.join(hash::of_bytes(by) + ".json");
    files::write_json(&path, &json!({"version": VERSION, "by": by, "at": Timestamp::now()}))
}

pub fn count(test_hash: &str) -> Result<usize> {
    let entries = files::list(&folder(test_hash)?)?;
    Ok(entries.iter().filter(|path| path.extension().is_some_and(|end| end == "json")).count())
}

fn folder(test_hash: &str) -> Result<PathBuf> {
    Ok(files::project_folder()?.join("looks").join(test_hash))
}
