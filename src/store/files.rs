//! Reading and writing whole files, with errors that name them. No JSON is stored with a key in it.

use std::fmt::Display;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, ErrorContext, Result};
use crate::runtime::{Project, redact};

/// What a write must outlast.
#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    /// For what resuming depends on. It waits for the disk.
    PowerCut,
    /// For what is written for each task, or can be made again.
    Kill,
}

/// Replaces `path` whole: a reader, or a later start, sees the old or the new.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    Durability::PowerCut.write(path, contents)
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    Durability::PowerCut.write_json(path, value)
}

/// Writes one JSON value a line.
pub fn write_lines<T: Serialize>(path: &Path, values: impl IntoIterator<Item = T>) -> Result<()> {
    Durability::PowerCut.write_lines(path, values)
}

impl Durability {
    pub fn write(self, path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
        let replace = || {
            let folder = folder_of(path);
            fs::create_dir_all(folder)?;
            // Not `NamedTempFile::new_in`, whose files only their owner can read.
            let mut draft =
                tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
            draft.as_file_mut().write_all(contents.as_ref())?;
            self.sync(draft.path())?;
            draft.persist(path)?;
            self.sync(folder)
        };
        replace().or_cannot("write", path)
    }

    pub fn write_json(self, path: &Path, value: &impl Serialize) -> Result<()> {
        let text = serde_json::to_string_pretty(value).or_cannot("encode", path)? + "\n";
        self.write(path, &*redact::keys(&text))
    }

    pub fn write_lines<T: Serialize>(
        self,
        path: &Path,
        values: impl IntoIterator<Item = T>,
    ) -> Result<()> {
        let lines = values.into_iter().map(|value| json_line(&value).or_cannot("encode", path));
        self.write(path, lines.collect::<Result<String>>()?)
    }

    /// Of a file, or of a folder's list of names. Some file systems cannot sync a folder.
    pub(super) fn sync(self, path: &Path) -> io::Result<()> {
        match self {
            Self::Kill => Ok(()),
            Self::PowerCut => {
                fs::File::open(path)?.sync_all().or_else(|cause| match cause.kind() {
                    ErrorKind::InvalidInput | ErrorKind::Unsupported => Ok(()),
                    _ => Err(cause),
                })
            }
        }
    }
}

pub(super) fn json_line(value: &impl Serialize) -> serde_json::Result<String> {
    Ok(redact::keys(&serde_json::to_string(value)?).into_owned() + "\n")
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The error for a file of ours that cannot be parsed, with the way out.
pub(super) fn damaged(path: &Path, cause: impl Display) -> Error {
    let run = path
        .ancestors()
        .find(|folder| folder_of(folder).ends_with(Project::RUNS))
        .and_then(Path::file_name);
    let next = run.map_or("move it away, or restore it".to_owned(), |run| {
        format!(
            "`metaharness optimize --resume {0}` repairs what it can, and `metaharness optimize --from {0}` \
             starts a new run from what is sound",
            run.display()
        )
    });
    Error::Fault(format!("{} is damaged ({cause}); {next}", path.display()))
}

/// The file's bytes, or `None` if it does not exist.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    unless_missing(fs::read(path)).or_cannot("read", path)
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let parse =
        |bytes: Vec<u8>| serde_json::from_slice(&bytes).map_err(|cause| damaged(path, cause));
    read(path)?.map(parse).transpose()
}

/// What a folder holds, sorted; nothing if it does not exist.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = unless_missing(fs::read_dir(folder)).or_cannot("list", folder)?;
    let paths = entries.into_iter().flatten().map(|entry| Ok(entry?.path()));
    let mut paths: Vec<_> = paths.collect::<io::Result<_>>().or_cannot("list", folder)?;
    paths.sort();
    Ok(paths)
}

/// Removes a folder and all that it holds, if it exists.
pub fn remove_folder(folder: &Path) -> Result<()> {
    unless_missing(fs::remove_dir_all(folder)).map(drop).or_cannot("remove", folder)
}

/// [`Project::STATE`], which is made if it is missing.
pub fn state_folder(project: &Project) -> Result<PathBuf> {
    let folder = project.path(Project::STATE);
    hide_from_git(&folder).map(|()| folder)
}

/// Has a folder ignore itself, as Cargo's `target` does: it holds tasks and their answers.
pub(super) fn hide_from_git(folder: &Path) -> Result<()> {
    let ignore = folder.join(".gitignore");
    if ignore.metadata().is_ok_and(|file| file.len() > 0) { Ok(()) } else { write(&ignore, "*\n") }
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
