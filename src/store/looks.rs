//! Counts looks at a test set. Each one makes its next figure less trustworthy.
//!
//! A look counts for every test set that shares a task with the one that was looked at, so adding
//! a row to a file does not start the count again.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::files;
use crate::error::Result;
use crate::hash;
use crate::runtime::Project;

const VERSION: u32 = 1;

/// In a test set's folder, beside a JSON file for each look.
const TASKS: &str = "tasks";

#[derive(Default, Serialize, Deserialize)]
struct TestSet {
    version: u32,
    fingerprints: Vec<String>,
}

/// Records which tasks the test set with this hash has.
pub fn register(project: &Project, test_hash: &str, fingerprints: Vec<String>) -> Result<()> {
    let test_set = TestSet { version: VERSION, fingerprints };
    files::write_json(&root(project)?.join(test_hash).join(TASKS), &test_set)
}

/// Records that `by` looked at the test set with this hash. The same look
/// again, as when a killed test is resumed, counts once.
pub fn record(project: &Project, test_hash: &str, by: &str) -> Result<()> {
    let path = root(project)?.join(test_hash).join(hash::of_bytes(by) + ".json");
    files::write_json(&path, &json!({"version": VERSION, "by": by, "at": Timestamp::now()}))
}

pub fn count(project: &Project, test_hash: &str) -> Result<usize> {
    let own = root(project)?.join(test_hash);
    let tasks: HashSet<_> = fingerprints(&own).into_iter().collect();
    let overlaps = |path: &PathBuf| {
        *path == own || fingerprints(path).iter().any(|fingerprint| tasks.contains(fingerprint))
    };
    let mut count = 0;
    for folder in files::list(&root(project)?)?.into_iter().filter(overlaps) {
        let is_look = |path: &PathBuf| path.extension().is_some_and(|end| end == "json");
        count += files::list(&folder)?.into_iter().filter(is_look).count();
    }
    Ok(count)
}

fn fingerprints(folder: &Path) -> Vec<String> {
    files::read_json::<TestSet>(&folder.join(TASKS)).ok().flatten().unwrap_or_default().fingerprints
}

fn root(project: &Project) -> Result<PathBuf> {
    Ok(files::state_folder(project)?.join("looks"))
}
