//! A folder of files held in memory: a harness, or a domain's resources.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use include_dir::{Dir, DirEntry};
use serde::Deserialize;
use serde_json::json;
use similar::TextDiff;
use walkdir::WalkDir;

use super::files;
use crate::error::{Context, Result};
use crate::hash;

/// What tools leave beside code. Taking it would make two equal harnesses
/// differ, and a `.env` would carry keys into the sandbox.
const LITTER: [&str; 8] = [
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
pub struct File {
    pub bytes: Vec<u8>,
    pub executable: bool,
}

/// Regular files by relative path. Links are never followed: one could point
/// at the expected answers.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Code(BTreeMap<String, File>);

#[derive(Debug, thiserror::Error)]
pub enum CodeError {
    #[error("it is larger than the limit of {0}")]
    TooLarge(ByteSize),
    #[error("it is not a folder")]
    NotAFolder,
    #[error(transparent)]
    Unreadable(#[from] io::Error),
}

impl Code {
    /// The file that holds `class Harness`.
    pub const ENTRY: &str = "harness.py";
    /// The file that gives `ctx.knob` its values.
    pub const KNOBS: &str = "knobs.json";
    /// The file that names the command of a harness in another language.
    pub const LAUNCH: &str = "harness.toml";
    pub const REQUIREMENTS: &str = "requirements.txt";

    pub fn is_litter(path: &Path) -> bool {
        path.iter().any(|part| LITTER.iter().any(|name| part == *name))
    }

    /// A folder that is compiled into the binary.
    pub fn bundled(folder: &Dir<'_>) -> Self {
        let mut code = Self::default();
        for entry in folder.entries() {
            let name = entry.path().file_name().unwrap_or_default().to_string_lossy();
            match entry {
                _ if LITTER.contains(&&*name) => {}
                DirEntry::Dir(inner) => code.extend(Self::bundled(inner).within(&name)),
                DirEntry::File(file) => code.insert(name, file.contents()),
            }
        }
        code
    }

    pub fn read(folder: &Path, limit: ByteSize) -> Result<Self, CodeError> {
        if !fs::symlink_metadata(folder)?.is_dir() {
            return Err(CodeError::NotAFolder);
        }
        Self::read_as(folder, "", limit)
    }

    /// Reads a file or a folder, and calls it `name`.
    pub fn read_as(path: &Path, name: &str, limit: ByteSize) -> Result<Self, CodeError> {
        let mut code = Self::default();
        let mut size = 0;
        let wanted = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !LITTER.iter().any(|name| entry.file_name() == *name)
        };
        for entry in WalkDir::new(path).into_iter().filter_entry(wanted) {
            let entry = entry.map_err(io::Error::from)?;
            let metadata = fs::symlink_metadata(entry.path())?;
            if !metadata.is_file() {
                continue;
            }
            size += metadata.len().max(SMALLEST_FILE);
            if size > limit.as_u64() {
                return Err(CodeError::TooLarge(limit));
            }
            let inner = entry.path().strip_prefix(path).unwrap_or(entry.path());
            let name: PathBuf = Path::new(name).components().chain(inner.components()).collect();
            let executable = metadata.permissions().mode() & 0o100 != 0;
            let file = File { bytes: fs::read(entry.path())?, executable };
            code.0.insert(name.to_string_lossy().into_owned(), file);
        }
        Ok(code)
    }

    /// Reads a folder that we wrote ourselves.
    pub fn load(folder: &Path) -> Result<Self> {
        Self::read(folder, ByteSize(u64::MAX)).or_cannot("read", folder)
    }

    /// Makes `folder` hold these files and no others. It is never half written.
    pub fn write(&self, folder: &Path) -> Result<()> {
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
            io::Result::Ok(())
        };
        fill().or_cannot("write", folder)?;
        files::remove_folder(folder)?;
        fs::rename(&draft, folder).or_cannot("write", folder)
    }

    pub fn files(&self) -> impl Iterator<Item = (&str, &File)> {
        self.0.iter().map(|(name, file)| (name.as_str(), file))
    }

    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.0.get(name).map(|file| file.bytes.as_slice())
    }

    pub fn insert(&mut self, name: impl Into<String>, bytes: impl Into<Vec<u8>>) {
        self.0.insert(name.into(), File { bytes: bytes.into(), executable: false });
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

    /// The same files, inside a folder of this name.
    pub fn within(self, folder: &str) -> Self {
        Self(self.0.into_iter().map(|(name, file)| (format!("{folder}/{name}"), file)).collect())
    }

    pub fn hash(&self) -> String {
        let files = self.files().map(|(name, file)| json!([name, hash::of_bytes(&file.bytes)]));
        hash::of_json(&files.collect())
    }

    /// A patch, for `git apply` or `patch -p1`, that turns `old` into this.
    pub fn diff_from(&self, old: &Self) -> String {
        let names: BTreeSet<_> = old.0.keys().chain(self.0.keys()).collect();
        let changed = names.into_iter().filter(|name| old.get(name) != self.get(name));
        changed.map(|name| file_diff(name, old.get(name), self.get(name))).collect()
    }
}

fn file_diff(name: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> String {
    let mode = match (old, new) {
        (None, _) => "new file mode 100644\n",
        (_, None) => "deleted file mode 100644\n",
        _ => "",
    };
    let from = old.map_or("/dev/null".to_owned(), |_| format!("a/{name}"));
    let to = new.map_or("/dev/null".to_owned(), |_| format!("b/{name}"));
    let body = match [old, new].map(|bytes| str::from_utf8(bytes.unwrap_or_default())) {
        [Ok(old), Ok(new)] => {
            TextDiff::from_lines(old, new).unified_diff().header(&from, &to).to_string()
        }
        _ => format!("Binary files {from} and {to} differ\n"),
    };
    format!("diff --git a/{name} b/{name}\n{mode}{body}")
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
        let code = Code::load(folder.path()).unwrap();
        assert_eq!(code.files().map(|(name, _)| name).collect::<Vec<_>>(), ["harness.py"]);
    }
}
