//! Marks work outside any run as under way, so that a later command can clear up after a kill.

use std::fs::{self, File};
use std::path::PathBuf;

use super::files;
use crate::error::{ErrorContext, Result};
use crate::runtime::Project;

/// A locked file. One that is there and not locked was left by a kill.
pub struct ActivityLock {
    path: PathBuf,
    _lock: File,
}

impl ActivityLock {
    pub fn acquire(project: &Project, name: &str) -> Result<Self> {
        let folder = folder(project)?;
        let acquire = || {
            fs::create_dir_all(&folder)?;
            // Locked before it has its name, so that no one takes it for abandoned.
            let draft = tempfile::NamedTempFile::new_in(folder.join(".."))?;
            draft.as_file().lock()?;
            std::io::Result::Ok(draft.persist(folder.join(name))?)
        };
        Ok(Self { _lock: acquire().or_cannot("write to", &folder)?, path: folder.join(name) })
    }

    /// Takes over each mark that its process left behind.
    pub fn abandoned(project: &Project) -> Result<Vec<Self>> {
        let adopt = |path: PathBuf| {
            let lock = File::open(&path).ok()?;
            lock.try_lock().ok().map(|()| Self { path, _lock: lock })
        };
        Ok(files::list(&folder(project)?)?.into_iter().filter_map(adopt).collect())
    }

    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

impl Drop for ActivityLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn folder(project: &Project) -> Result<PathBuf> {
    Ok(files::state_folder(project)?.join("working"))
}
