//! The folder that an agent works in, and the read-only ones linked into it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;

use super::secrets::SecretFiles;
use crate::error::{ErrorContext, Result};
use crate::runtime::Project;
use crate::sandbox::JailJob;
use crate::store::FileTree;
use crate::store::files::{self, Durability};

/// A folder grown larger than this is not worth copying before each step.
const MAX_SNAPSHOT_SIZE: ByteSize = ByteSize::mib(64);

#[derive(Debug, Clone)]
pub struct Workspace {
    pub(super) folder: PathBuf,
    /// Each read-only folder, with its name inside `folder`.
    pub(super) mounts: Vec<(PathBuf, String)>,
    pub(super) secrets: SecretFiles,
    /// `None` for a folder of the user's, which is never rolled back.
    snapshots: Option<PathBuf>,
}

impl Workspace {
    pub fn of_user(folder: PathBuf, project: &Project) -> Self {
        Self {
            secrets: SecretFiles::of(&folder, project),
            folder,
            mounts: Vec::new(),
            snapshots: None,
        }
    }

    /// Makes `folder`, holding `contents`, unless an earlier start did.
    pub fn open(folder: &Path, contents: &FileTree, mounts: &[(&Path, &str)]) -> Result<Self> {
        if !folder.exists() {
            contents.write(folder, Durability::PowerCut)?;
        }
        let absolute = |path: &Path| path.canonicalize().or_cannot("find", path);
        let mounts = mounts.iter().map(|&(path, name)| Ok((absolute(path)?, name.to_owned())));
        let folder = absolute(folder)?;
        let workspace = Self {
            secrets: SecretFiles::default(),
            snapshots: Some(Self::snapshots_of(&folder)),
            mounts: mounts.collect::<Result<_>>()?,
            folder,
        };
        workspace.link().map(|()| workspace)
    }

    pub fn remove(folder: &Path) -> Result<()> {
        files::remove_folder(&Self::snapshots_of(folder))?;
        files::remove_folder(folder)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// What no command may see here. It walks the whole folder.
    pub fn secret_files(&self) -> Vec<PathBuf> {
        self.secrets.find(&self.folder)
    }

    pub(super) fn rolls_back(&self) -> bool {
        self.snapshots.is_some()
    }

    /// A job for the jail that sees what the agent sees.
    pub fn job(&self, command: Vec<String>) -> JailJob {
        JailJob {
            command,
            folder: self.folder.clone(),
            mounts: self.mounts.clone(),
            ..JailJob::default()
        }
    }

    /// Call before a step that changes files. If a killed process had begun the
    /// same step, its half-done changes are undone, so that no edit lands twice.
    pub fn begin_step(&self, step: usize) -> Result<()> {
        let Some(snapshots) = &self.snapshots else { return Ok(()) };
        let snapshot = snapshots.join(step.to_string());
        if snapshot.exists() {
            FileTree::load(&snapshot)?.write(&self.folder, Durability::Kill)?;
            return self.link();
        }
        files::remove_folder(snapshots)?;
        FileTree::read(&self.folder, MAX_SNAPSHOT_SIZE)
            .map_or(Ok(()), |contents| contents.write(&snapshot, Durability::Kill))
    }

    fn snapshots_of(folder: &Path) -> PathBuf {
        folder.with_added_extension("undo")
    }

    /// Links are made anew, as the run may have moved since the last start.
    fn link(&self) -> Result<()> {
        for (target, name) in &self.mounts {
            let link = self.folder.join(name);
            if link.is_symlink() {
                fs::remove_file(&link).or_cannot("replace", &link)?;
            }
            if !link.exists() {
                symlink(target, &link).or_cannot("create", &link)?;
            }
        }
        Ok(())
    }
}
