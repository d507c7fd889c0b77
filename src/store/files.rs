//! Reading and writing whole files, with errors that name them.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Context, Result};

pub const PROJECT_FOLDER: &str = ".metaharness";

/// Replaces `path` whole: a reader, or a later start, sees the old or the new.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let replace = || {
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // Not `NamedTempFile::new_in`, whose files only their owner can read.
        let mut draft =
            tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
        draft.as_file_mut().write_all(contents.as_ref())?;
        draft.persist(path)?;
        io::Result::Ok(())
    };
    replace().or_cannot("write", path)
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(value).or_cannot("encode", path)?;
    write(path, text + "\n")
}

/// Writes one JSON value a line.
pub fn write_lines<T: Serialize>(path: &Path, values: impl IntoIterator<Item = T>) -> Result<()> {
    let mut bytes = Vec::new();
    for value in values {
        serde_json::to_writer(&mut bytes, &value).or_cannot("encode", path)?;
        bytes.push(b'\n');
    }
    write(path, bytes)
}

/// The file's bytes, or `None` if it does not exist.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    unless_missing(fs::read(path)).or_cannot("read", path)
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    read(path)?.map(|bytes| serde_json::from_slice(&bytes).or_cannot("read", path)).transpose()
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

/// The folder for what outlives a run: the call cache and the looks at test sets.
pub fn project_folder() -> Result<PathBuf> {
    let folder = PathBuf::from(PROJECT_FOLDER);
    let ignore = folder.join(".gitignore");
    if !ignore.exists() {
        write(&ignore, "*\n")?;
    }
    Ok(folder)
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
