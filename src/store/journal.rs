//! Files of JSON lines that only grow.

use std::fs::{self, File};
use std::io::Write;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::files;
use crate::error::{Context, Result};

/// An entry exists once its newline is written. What follows the last newline
/// was torn by a kill or a full disk: readers skip it and the writer drops it.
pub struct Journal<T> {
    path: PathBuf,
    file: Mutex<File>,
    entries: PhantomData<fn(T)>,
}

impl<T: Serialize + DeserializeOwned> Journal<T> {
    /// Opens the journal for its one writer, and returns what it holds.
    pub fn open(path: &Path) -> Result<(Self, Vec<T>)> {
        let (entries, length) = Self::parse(path)?;
        let open = || {
            fs::create_dir_all(path.parent().unwrap_or(Path::new(".")))?;
            let file = File::options().create(true).append(true).open(path)?;
            file.set_len(length).map(|()| file)
        };
        let file = Mutex::new(open().or_cannot("open", path)?);
        Ok((Self { path: path.to_owned(), file, entries: PhantomData }, entries))
    }

    /// What a journal holds, even while another process writes it.
    pub fn read(path: &Path) -> Result<Vec<T>> {
        Ok(Self::parse(path)?.0)
    }

    pub fn append(&self, entry: &T) -> Result<()> {
        let mut line = serde_json::to_vec(entry).or_cannot("encode", &self.path)?;
        line.push(b'\n');
        let mut file = self.file.lock();
        let length = file.metadata().or_cannot("write", &self.path)?.len();
        // Left in place, half a line would corrupt the next one that fits.
        let written = file.write_all(&line).or_else(|cause| file.set_len(length).and(Err(cause)));
        written.or_cannot("write", &self.path)
    }

    /// The whole entries, and the number of bytes that they take.
    fn parse(path: &Path) -> Result<(Vec<T>, u64)> {
        let bytes = files::read(path)?.unwrap_or_default();
        let length = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        let entries = serde_json::Deserializer::from_slice(&bytes[..length]).into_iter();
        Ok((entries.collect::<Result<_, _>>().or_cannot("read", path)?, length as u64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_torn_last_line_is_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log.jsonl");
        fs::write(&path, "[1]\n[2").unwrap();
        let (journal, entries) = Journal::<Vec<u8>>::open(&path).unwrap();
        assert_eq!(entries, [[1]]);
        journal.append(&vec![3]).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "[1]\n[3]\n");
    }

    #[test]
    fn damage_before_the_end_names_its_line() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log.jsonl");
        fs::write(&path, "[1]\noops\n[2]\n").unwrap();
        let error = Journal::<Vec<u8>>::read(&path).unwrap_err().to_string();
        assert!(error.contains("log.jsonl") && error.contains("line 2"), "{error}");
    }
}
