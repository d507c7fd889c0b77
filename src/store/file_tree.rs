//! A folder of files held in memory: a harness, or a domain's resources.
//!
//! It walks with `walkdir`, not `ignore`: a harness may need a file that git ignores, and what is left
//! out goes by our own rule for secrets.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use bytesize::ByteSize;
use encoding_rs::UTF_8;
use include_dir::{Dir, DirEntry};
use serde::Deserialize;
use serde_json::json;
use walkdir::WalkDir;

use super::files::{self, Durability};
use crate::error::{ErrorContext, Result};
use crate::hash;
use crate::runtime::{Project, read_variables, redact, secrets};

/// What tools leave beside code. Taking it would make two equal harnesses differ.
const IGNORED_NAMES: [&str; 8] = [
    "__pycache__",
    ".git",
    ".DS_Store",
    ".mypy_cache",
    ".ruff_cache",
    ".pytest_cache",
    ".venv",
    ".env",
];

/// What each file counts for at least, so that a size limit bounds their number too.
const SMALLEST_FILE: u64 = 256;

#[derive(Debug, Clone, PartialEq)]
pub struct FileEntry {
    pub bytes: Vec<u8>,
    pub executable: bool,
}

impl FileEntry {
    pub fn read(path: &Path) -> io::Result<Self> {
        let executable = path.metadata()?.permissions().mode() & 0o100 != 0;
        Ok(Self { bytes: fs::read(path)?, executable })
    }
}

/// Regular files by relative path. Links are never followed: one could point
/// at the expected answers.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct FileTree(pub(super) BTreeMap<String, FileEntry>);

#[derive(Debug, thiserror::Error)]
pub enum FileTreeError {
    #[error("it is larger than the limit of {0}")]
    TooLarge(ByteSize),
    #[error("it is not a folder")]
    NotAFolder,
    #[error("by its name or contents it holds keys, which no harness or agent may have")]
    Secret,
    #[error(transparent)]
    Unreadable(#[from] io::Error),
}

impl FromIterator<(String, FileEntry)> for FileTree {
    fn from_iter<I: IntoIterator<Item = (String, FileEntry)>>(files: I) -> Self {
        Self(files.into_iter().collect())
    }
}

impl FileTree {
    /// The file that holds `class Harness`.
    pub const ENTRY: &str = "harness.py";
    /// The file that gives `ctx.knob` its values.
    pub const KNOBS: &str = "knobs.json";
    /// The file that names the command of a harness in another language.
    pub const LAUNCH: &str = "harness.toml";
    pub const REQUIREMENTS: &str = "requirements.txt";

    pub fn is_ignored(path: &Path) -> bool {
        path.iter().any(|part| IGNORED_NAMES.iter().any(|name| part == *name))
    }

    /// A folder that is compiled into the binary.
    pub fn bundled(folder: &Dir<'_>) -> Self {
        let mut code = Self::default();
        for entry in folder.entries() {
            let name = entry.path().file_name().unwrap_or_default().to_string_lossy();
            match entry {
                _ if IGNORED_NAMES.contains(&&*name) => {}
                DirEntry::Dir(inner) => code.extend(Self::bundled(inner).within(&name)),
                DirEntry::File(file) => code.insert(name, file.contents()),
            }
        }
        code
    }

    pub fn read(folder: &Path, limit: ByteSize) -> Result<Self, FileTreeError> {
        if !fs::symlink_metadata(folder)?.is_dir() {
            return Err(FileTreeError::NotAFolder);
        }
        Self::walk(folder, "", limit, |_| true)
    }

    /// Reads a file or a folder of the user's, and calls it `name`. Secrets, runs, our own state and
    /// the absolute paths in `left_out` stay behind.
    pub fn import(
        path: &Path,
        name: &str,
        limit: ByteSize,
        left_out: &[PathBuf],
    ) -> Result<Self, FileTreeError> {
        Self::import_where(path, name, limit, |entry| !left_out.iter().any(|path| path == entry))
    }

    /// The same, of the files and folders whose absolute paths are `allowed`.
    pub fn import_where(
        path: &Path,
        name: &str,
        limit: ByteSize,
        allowed: impl Fn(&Path) -> bool,
    ) -> Result<Self, FileTreeError> {
        let is_wanted = |entry: &Path| {
            let inner = Path::new(name).join(entry.strip_prefix(path).unwrap_or(entry));
            let is_secret = entry.is_file() && secrets::is_secret_path(&inner);
            if is_secret {
                // The app may print them, or have them in its code too.
                redact::learn_variables(
                    read_variables(entry, &BTreeMap::new()).unwrap_or_default(),
                );
            }
            let is_run = entry.join("run.json").exists() && entry.join("history").is_dir();
            let is_ours = is_run || entry.ends_with(Project::STATE);
            !is_secret && !is_ours && allowed(entry)
        };
        match Self::walk(path, name, limit, is_wanted)?.without_secrets() {
            code if code.0.is_empty() && path.is_file() => Err(FileTreeError::Secret),
            code => Ok(code),
        }
    }

    /// Without secret files, and with the keys in its other files struck out.
    pub fn without_secrets(mut self) -> Self {
        self.0.retain(|name, file| {
            !secrets::is_secret_path(name.as_ref())
                && !secrets::is_secret_content(name.as_ref(), &file.bytes)
        });
        for file in self.0.values_mut() {
            if let Ok(text) = str::from_utf8(&file.bytes) {
                file.bytes = redact::code(text).into_bytes();
            }
        }
        self
    }

    fn walk(
        path: &Path,
        name: &str,
        limit: ByteSize,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Result<Self, FileTreeError> {
        let mut code = Self::default();
        let mut size = 0;
        let wanted = |entry: &walkdir::DirEntry| {
            let is_ignored = || IGNORED_NAMES.iter().any(|name| entry.file_name() == *name);
            entry.depth() == 0 || is_wanted(entry.path()) && !is_ignored()
        };
        for entry in WalkDir::new(path).into_iter().filter_entry(wanted) {
            let entry = entry.map_err(io::Error::from)?;
            let metadata = fs::symlink_metadata(entry.path())?;
            if !metadata.is_file() {
                continue;
            }
            size += metadata.len().max(SMALLEST_FILE);
            if size > limit.as_u64() {
                return Err(FileTreeError::TooLarge(limit));
            }
            let inner = entry.path().strip_prefix(path).unwrap_or(entry.path());
            let name: PathBuf = Path::new(name).components().chain(inner.components()).collect();
            code.0.insert(name.to_string_lossy().into_owned(), FileEntry::read(entry.path())?);
        }
        Ok(code)
    }

    /// Reads a folder that we wrote ourselves.
    pub fn load(folder: &Path) -> Result<Self> {
        Self::read(folder, ByteSize(u64::MAX)).or_cannot("read", folder)
    }

    /// Makes `folder` hold these files and no others. It is never half written.
    pub fn write(&self, folder: &Path, durability: Durability) -> Result<()> {
        let draft = folder.with_added_extension("partial");
        files::remove_folder(&draft)?;
        let fill = || {
            fs::create_dir_all(&draft)?;
            for (name, file) in &self.0 {
                let path = draft.join(name);
                fs::create_dir_all(path.parent().unwrap_or(&draft))?;
                fs::write(&path, &file.bytes)?;
                if file.executable {
                    fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
                }
            }
            WalkDir::new(&draft).into_iter().try_for_each(|entry| durability.sync(entry?.path()))
        };
        fill().or_cannot("write", folder)?;
        files::remove_folder(folder)?;
        let renamed = fs::rename(&draft, folder);
        renamed.and_then(|()| durability.sync(files::folder_of(folder))).or_cannot("write", folder)
    }

    pub fn files(&self) -> impl Iterator<Item = (&str, &FileEntry)> {
        self.0.iter().map(|(name, file)| (name.as_str(), file))
    }

    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.0.get(name).map(|file| file.bytes.as_slice())
    }

    /// A file that is text, in UTF-8 or as its byte-order mark says.
    pub fn text(&self, name: &str) -> Option<Cow<'_, str>> {
        let (text, _, is_malformed) = UTF_8.decode(self.get(name)?);
        (!is_malformed).then_some(text)
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(&str) -> bool) {
        self.0.retain(|name, _| keeps(name));
    }

    pub fn insert(&mut self, name: impl Into<String>, bytes: impl Into<Vec<u8>>) {
        self.0.insert(name.into(), FileEntry { bytes: bytes.into(), executable: false });
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// What starts this harness: its own command, or `None` for Python's class.
    /// The error says why it is no harness.
    pub fn command(&self) -> Result<Option<Vec<String>>, String> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Launch {
            command: Vec<String>,
        }
        let (entry, launch) = (Self::ENTRY, Self::LAUNCH);
        match self.get(launch).map(toml::from_slice) {
            Some(Ok(Launch { command })) if !command.is_empty() => Ok(Some(command)),
            Some(_) => Err(format!("has a {launch} that is not command = [\"PROGRAM\", ...]")),
            None if self.get(entry).is_some() => Ok(None),
            None => Err(format!(
                "holds no {entry}; write its `class Harness` there, or name its command in {launch}"
            )),
        }
    }

    /// Whether any file holds this text.
    pub fn mentions(&self, text: &str) -> bool {
        self.0.values().any(|file| String::from_utf8_lossy(&file.bytes).contains(text))
    }

    /// The bytes of all its files, as a size limit counts them.
    pub fn size(&self) -> ByteSize {
        ByteSize(self.0.values().map(|file| (file.bytes.len() as u64).max(SMALLEST_FILE)).sum())
    }

    pub fn without(mut self, name: &str) -> Self {
        self.0.remove(name);
        self
    }

    pub fn renamed(mut self, old: &str, new: &str) -> Self {
        let file = self.0.remove(old);
        self.0.extend(file.map(|file| (new.to_owned(), file)));
        self
    }

    /// The same files, inside a folder of this name.
    pub fn within(self, folder: &str) -> Self {
        Self(self.0.into_iter().map(|(name, file)| (format!("{folder}/{name}"), file)).collect())
    }

    pub fn hash(&self) -> String {
        let files = self.files().map(|(name, file)| json!([name, hash::of_bytes(&file.bytes)]));
        hash::of_json(&files.collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_and_litter_are_not_taken() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        fs::write(at("harness.py"), "pass").unwrap();
        fs::write(at(".env"), "KEY=1").unwrap();
        std::os::unix::fs::symlink(at("harness.py"), at("answers")).unwrap();
        let code = FileTree::load(folder.path()).unwrap();
        assert_eq!(code.files().map(|(name, _)| name).collect::<Vec<_>>(), ["harness.py"]);
    }
}
