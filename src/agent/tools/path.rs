//! Where a path that an agent wrote leads. Nothing leads out of its workspace:
//! `cap-std` refuses any `..` or link that would.

use std::io::{Read, Seek, Write};
use std::path::{Component, Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, File, MetadataExt};

use super::tool::ToolError;
use crate::agent::secrets::{SecretFiles, is_secret};
use crate::agent::workspace::Workspace;
use crate::error::Result;
use crate::runtime::{Project, redact, secrets};

/// Passed over in a walk, though they can be named.
const SKIPPED_FOLDERS: [&str; 5] = [".git", "__pycache__", "node_modules", ".venv", Project::STATE];

/// How much of a file shows whether it is a key.
const SECRET_START: u64 = 4_096;

pub struct WorkspacePath {
    root: Dir,
    inner: PathBuf,
    is_mount: bool,
    secrets: SecretFiles,
    /// From the workspace's folder, as the agent should write it.
    pub shown: String,
}

pub struct FolderEntry {
    pub shown: String,
    /// `None` for a folder.
    pub size: Option<u64>,
}

impl WorkspacePath {
    pub fn find(workspace: &Workspace, path: &str) -> Result<Self, ToolError> {
        let written = Path::new(path);
        let mut relative = PathBuf::new();
        for part in written.strip_prefix(&workspace.folder).unwrap_or(written).components() {
            match part {
                Component::CurDir => {}
                Component::Normal(name) => relative.push(name),
                Component::ParentDir if relative.pop() => {}
                _ => {
                    return Err(ToolError::new(format!(
                        "{path} is outside your folder. Use a relative path."
                    )));
                }
            }
        }
        let mount = workspace
            .mounts
            .iter()
            .find_map(|(target, name)| Some((target, relative.strip_prefix(name).ok()?)));
        let (root, inner) = mount.unwrap_or((&workspace.folder, &relative));
        let place = Self {
            root: Dir::open_ambient_dir(root, ambient_authority())
                .map_err(|cause| ToolError::of_io(path, &cause))?,
            inner: Path::new(".").join(inner),
            is_mount: mount.is_some(),
            secrets: workspace.secrets.clone(),
            shown: relative.to_string_lossy().into_owned(),
        };
        if is_secret(&relative, place.is_folder()) { Err(closed(path)) } else { Ok(place) }
    }

    pub fn is_folder(&self) -> bool {
        self.root.is_dir(&self.inner)
    }

    /// Only a regular file: a pipe would block for ever.
    pub fn open(&self) -> Result<File, ToolError> {
        let metadata = self.attempt(self.root.metadata(&self.inner))?;
        let real = self.attempt(self.root.canonicalize(&self.inner))?;
        if is_secret(&real, metadata.is_dir())
            || self.secrets.includes(metadata.dev(), metadata.ino())
        {
            return Err(closed(&self.shown));
        }
        if !metadata.is_file() {
            return Err(ToolError::new(format!(
                "{} is not a file. Use `list` for a folder.",
                self.shown
            )));
        }
        let (mut file, mut start) = (self.attempt(self.root.open(&self.inner))?, Vec::new());
        self.attempt(Read::by_ref(&mut file).take(SECRET_START).read_to_end(&mut start))?;
        if secrets::is_secret_content(&real, &start) {
            return Err(closed(&self.shown));
        }
        self.attempt(file.rewind()).map(|()| file)
    }

    /// The whole file, unless it is larger than `limit`.
    pub fn bytes(&self, limit: u64) -> Result<Vec<u8>, ToolError> {
        let mut bytes = Vec::new();
        match self.attempt(self.open()?.take(limit + 1).read_to_end(&mut bytes))? as u64 > limit {
            true => Err(ToolError::new(format!("{} is too large.", self.shown))),
            false => Ok(bytes),
        }
    }

    /// Writes the file whole or not at all, and keeps its permissions.
    pub fn replace(&self, contents: impl AsRef<[u8]>) -> Result<(), ToolError> {
        if self.is_mount {
            return Err(ToolError::new(format!(
                "{} is read-only. Work on a copy in your own folder.",
                self.shown
            )));
        }
        if self.secrets_lie_here() {
            return Err(closed(&self.shown));
        }
        let has_mark = |bytes: &[u8]| String::from_utf8_lossy(bytes).contains(redact::MARK);
        if has_mark(contents.as_ref())
            && self.root.read(&self.inner).is_ok_and(|old| !has_mark(&old))
        {
            return Err(ToolError::new(format!(
                "`{}` stands for a key that is hidden from you, and writing it would lose that key. Use `edit` on the lines around it.",
                redact::MARK
            )));
        }
        let draft = self.inner.with_file_name(format!(".draft-{:08x}", fastrand::u32(..)));
        let write = || {
            self.root.create_dir_all(self.inner.parent().unwrap_or(Path::new(".")))?;
            let mut file = self.root.create(&draft)?;
            file.write_all(contents.as_ref())?;
            if let Ok(old) = self.root.metadata(&self.inner) {
                file.set_permissions(old.permissions())?;
            }
            self.root.rename(&draft, &self.root, &self.inner)
        };
        self.attempt(write().inspect_err(|_| drop(self.root.remove_file(&draft))))
    }

    /// A folder's files and folders, sorted. Links are left out, but for the mounts.
    pub fn children(&self, workspace: &Workspace) -> Result<Vec<FolderEntry>, ToolError> {
        let mut children = Vec::new();
        for entry in self.attempt(self.root.read_dir(&self.inner))?.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let shown = Path::new(&self.shown).join(&name).to_string_lossy().into_owned();
            let is_mount = workspace.mounts.iter().any(|(_, mount)| *mount == shown);
            match entry.metadata() {
                _ if SKIPPED_FOLDERS.contains(&name.as_str())
                    || is_secret(
                        shown.as_ref(),
                        entry.file_type().is_ok_and(|kind| kind.is_dir()),
                    ) => {}
                Ok(metadata) if metadata.is_file() => {
                    children.push(FolderEntry { shown, size: Some(metadata.len()) })
                }
                Ok(metadata) if metadata.is_dir() || is_mount => {
                    children.push(FolderEntry { shown, size: None })
                }
                _ => {}
            }
        }
        children.sort_by(|one, other| one.shown.cmp(&other.shown));
        Ok(children)
    }

    /// Whether this is the file that a `.env` is a link to.
    fn secrets_lie_here(&self) -> bool {
        let metadata = self.root.symlink_metadata(&self.inner);
        metadata.is_ok_and(|metadata| self.secrets.includes(metadata.dev(), metadata.ino()))
    }

    pub fn attempt<T>(&self, result: std::io::Result<T>) -> Result<T, ToolError> {
        result.map_err(|cause| ToolError::of_io(&self.shown, &cause))
    }
}

fn closed(path: &str) -> ToolError {
    ToolError::new(format!("{path} may hold keys, so it is closed to you."))
}
