//! Finds the secret files in a folder. What a tool reads is sent to a provider, so none may read these.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::os::unix::{DirEntryExt, MetadataExt as _};
use walkdir::{DirEntry, WalkDir};

use crate::error::Result;
use crate::runtime::Project;
use crate::runtime::secrets::{is_secret_content, is_secret_path};

/// By its path within the workspace. A folder may have a secret file's name, as Python's virtual
/// environments do.
pub fn is_secret(path: &Path, is_folder: bool) -> bool {
    is_secret_path(&if is_folder { path.join("") } else { path.to_owned() })
}

/// The `.env` files in use, by device and inode: a link gives a file a second name.
#[derive(Debug, Clone, Default)]
pub struct SecretFiles(Vec<(u64, u64)>);

impl SecretFiles {
    pub fn of(folder: &Path, project: &Project) -> Self {
        let files = [project.path(".env"), folder.join(".env")].map(fs::metadata);
        let files = files.iter().flatten().filter(|file| file.is_file());
        Self(files.map(|file| (file.dev(), file.ino())).collect())
    }

    pub fn includes(&self, device: u64, inode: u64) -> bool {
        self.0.contains(&(device, inode))
    }

    /// All that a command must not see under `folder`, by real paths. No
    /// subfolder is passed over, as a command could move one there for the next.
    pub fn find(&self, folder: &Path) -> Vec<PathBuf> {
        // A command could unlock a folder that we cannot list or enter, so that is hidden whole.
        let closed = |path: &Path| path.ancestors().find_map(|path| path.canonicalize().ok());
        let secret = |entry: Result<DirEntry, walkdir::Error>| match entry {
            Ok(entry) if !self.is_secret(&entry, folder) => None,
            Ok(entry) if entry.metadata().is_err() => closed(entry.path()),
            Ok(entry) => entry.path().canonicalize().ok(),
            Err(error) if error.io_error()?.kind() == ErrorKind::NotFound => None,
            Err(error) => closed(error.path()?),
        };
        let mut found: Vec<_> = WalkDir::new(folder).into_iter().filter_map(secret).collect();
        found.retain(|path| path.starts_with(folder));
        found.sort();
        found.dedup_by(|inner, outer| inner.starts_with(outer));
        found
    }

    fn is_secret(&self, entry: &DirEntry, folder: &Path) -> bool {
        let may_be_known = self.0.iter().any(|&(_, inode)| inode == entry.ino());
        let is_known = || {
            entry.metadata().map_or(true, |metadata| self.includes(metadata.dev(), metadata.ino()))
        };
        let inner = entry.path().strip_prefix(folder).unwrap_or(entry.path());
        let is_folder =
            entry.file_type().is_dir() || entry.file_type().is_symlink() && entry.path().is_dir();
        // Reading every file would take too long, and the redactor still stands behind this.
        let has_password = || {
            inner.ends_with(".git/config")
                && fs::read(entry.path()).is_ok_and(|contents| is_secret_content(inner, &contents))
        };
        is_secret(inner, is_folder) || has_password() || may_be_known && is_known()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_found_under_any_name_and_templates_are_not() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().canonicalize().unwrap();
        fs::create_dir_all(folder.join("node_modules/app")).unwrap();
        fs::create_dir_all(folder.join("venv/.env")).unwrap();
        for name in ["keys.txt", ".env.example", "node_modules/app/.env.local", "notes"] {
            fs::write(folder.join(name), "").unwrap();
        }
        std::os::unix::fs::symlink("keys.txt", folder.join(".env")).unwrap();
        fs::hard_link(folder.join("keys.txt"), folder.join("twin")).unwrap();
        let expected = ["keys.txt", "node_modules/app/.env.local", "twin"];
        assert_eq!(
            SecretFiles::of(&folder, &Project::new("")).find(&folder),
            expected.map(|name| folder.join(name))
        );
    }
}
