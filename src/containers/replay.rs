//! Lets a job go on where it was cut short, without paying for its calls again.
//!
//! Its harness starts over in a fresh container, and each action is done again there. But the harness
//! is told what it was told the first time, down to a command's timings. So it makes the same calls,
//! and the cache answers them, until it reaches the end of the log, acts otherwise, or a command
//! ends with another status.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::actions::{ActionResult, ContainerAction};
use crate::error::Result;
use crate::store::{Journal, files};

pub struct ActionLog {
    path: PathBuf,
    earlier: Vec<LoggedAction>,
    /// How many of those have been done again.
    repeated: Cell<usize>,
    /// Opened at the first action that is new.
    journal: RefCell<Option<Journal<LoggedAction>>>,
}

#[derive(Serialize, Deserialize)]
struct LoggedAction {
    action: ContainerAction,
    result: ActionResult,
}

impl ActionLog {
    pub fn open(path: &Path) -> Result<Self> {
        let (earlier, repeated) = (Journal::read(path)?, Cell::new(0));
        Ok(Self { path: path.to_owned(), earlier, repeated, journal: RefCell::default() })
    }

    /// What the harness is told of an action that has just given `result`.
    pub(super) fn recall_or_record(
        &self,
        action: &ContainerAction,
        result: ActionResult,
    ) -> Result<ActionResult> {
        let (mut journal, repeated) = (self.journal.borrow_mut(), self.repeated.get());
        let status =
            |result: &ActionResult| result.as_ref().ok().map(|told| told.get("status").cloned());
        let is_same = |next: &&LoggedAction| {
            next.action == *action && status(&next.result) == status(&result)
        };
        let next = self.earlier.get(repeated).filter(is_same);
        let journal = match (&mut *journal, next) {
            (Some(journal), _) => journal,
            (None, Some(next)) => {
                self.repeated.set(repeated + 1);
                return Ok(next.result.clone());
            }
            (unopened, None) => {
                files::write_lines(&self.path, &self.earlier[..repeated])?;
                unopened.insert(Journal::open(&self.path)?.0)
            }
        };
        let entry = LoggedAction { action: action.clone(), result };
        journal.append(&entry).map(|()| entry.result)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_recalled_after_a_harness_has_acted_otherwise() {
        let folder = tempfile::tempdir().unwrap();
        let run = |paths: &str, now: u8| {
            let log = ActionLog::open(&folder.path().join("log")).unwrap();
            let read = |path: char| ContainerAction::Read { path: path.into() };
            let told = |path| log.recall_or_record(&read(path), Ok(now.into())).unwrap().unwrap();
            Vec::from_iter(paths.chars().map(told))
        };
        assert_eq!(run("abc", 1), [1, 1, 1]);
        assert_eq!(run("axc", 2), [1, 2, 2]);
        assert_eq!(run("axcd", 3), [1, 2, 2, 3]);
    }
}
