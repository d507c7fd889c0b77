//! Repairs a run's damaged files, so that it can go on.
//!
//! What a run has decided is restored from its second copy. From a journal the damaged lines are
//! dropped, and the work that they recorded is then found missing and done again.

use std::fs;
use std::path::Path;

use serde_json::{Map, Value};
use walkdir::{DirEntry, WalkDir};

use super::files;
use super::overlay::StoredCode;
use super::run::Run;
use crate::error::{ErrorContext, Result};

/// Folders that hold the user's or an agent's files, or that nothing depends on.
const PASSED_OVER: [&str; 8] =
    [StoredCode::APP, "harness", "resources", "earlier", "blocked", "traces", "cache", Run::BACKUP];

impl Run {
    /// Says what it did to each file. The damaged one is kept, as `NAME.damaged`.
    pub fn recover(&self) -> Result<Vec<String>> {
        let work = self.work_path();
        let is_ours = |entry: &DirEntry| {
            let is_desk = entry.path().parent() == Some(&work)
                && !["ahead", "checks", "tries"].iter().any(|name| entry.file_name() == *name);
            entry.depth() == 0
                || !is_desk && !PASSED_OVER.iter().any(|name| entry.file_name() == *name)
        };
        let mut notes = Vec::new();
        for entry in WalkDir::new(self.path()).sort_by_file_name().into_iter().filter_entry(is_ours)
        {
            let entry = entry.or_cannot("list", self.path())?;
            let path = entry.path();
            let repaired = match path.extension().filter(|_| entry.file_type().is_file()) {
                Some(extension) if extension == "json" => self.restore(path)?,
                Some(extension) if extension == "jsonl" => salvage(path)?,
                _ => None,
            };
            notes.extend(repaired.map(|how| format!("{} was damaged; {how}", path.display())));
        }
        Ok(notes)
    }

    fn restore(&self, path: &Path) -> Result<Option<&'static str>> {
        let is_sound = |path| files::read_json::<Value>(path).is_ok_and(|value| value.is_some());
        if is_sound(path) {
            return Ok(None);
        }
        let backup = self.backup_path(path);
        if is_sound(&backup) {
            replace(path, files::read(&backup)?)?;
            return Ok(Some("it is restored from its second copy"));
        }
        // Without these the run would take another course, so their readers refuse it.
        if ["run.json", "candidate.json", "iteration.json"].iter().any(|name| path.ends_with(name))
        {
            return Ok(None);
        }
        replace(path, None).map(|()| Some("it is set aside, and will be made again"))
    }
}

fn salvage(path: &Path) -> Result<Option<&'static str>> {
    let bytes = files::read(path)?.unwrap_or_default();
    let lines = bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
    let is_sound = |line: &&[u8]| serde_json::from_slice::<Map<_, _>>(line).is_ok();
    let is_transcript =
        path.iter().any(|part| part == "transcripts") || path.ends_with("adjudicator.jsonl");
    // An outside proposer's output is kept as it came, and is never read again.
    let is_output = path.with_extension("json").exists();
    if is_output || path.ends_with("train.jsonl") || lines.clone().all(|line| is_sound(&line)) {
        return Ok(None);
    }
    let (kept, how): (Vec<_>, _) = match is_transcript {
        true => (lines.take_while(is_sound).collect(), "its agent goes on from before the damage"),
        false if path.ends_with("ledger.jsonl") => (
            lines.filter(is_sound).collect(),
            "the lines that cannot be read are dropped, so the run may have spent more than it shows",
        ),
        false => (lines.filter(is_sound).collect(), "the lines that cannot be read are dropped"),
    };
    replace(path, Some(kept.concat())).map(|()| Some(how))
}

fn replace(path: &Path, contents: Option<Vec<u8>>) -> Result<()> {
    fs::copy(path, path.with_added_extension("damaged")).or_cannot("set aside", path)?;
    match contents {
        Some(contents) => files::write(path, contents),
        None => fs::remove_file(path).or_cannot("set aside", path),
    }
}
