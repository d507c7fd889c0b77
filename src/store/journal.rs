//! Files of JSON lines that only grow.

use std::fs::{self, File};
use std::io::Write;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::files::{self, Durability};
use crate::error::{ErrorContext, Result};

/// Entries are synced in batches: a power cut loses about this much work.
const SYNC_INTERVAL: Duration = Duration::from_secs(1);

/// An entry exists once its newline is written. What follows the last newline
/// was torn by a kill or a full disk: readers skip it and the writer drops it.
pub struct Journal<T> {
    path: PathBuf,
    writer: Mutex<JournalWriter>,
    entries: PhantomData<fn(T)>,
}

struct JournalWriter {
    file: File,
    synced_at: Instant,
    is_synced: bool,
}

impl Drop for JournalWriter {
    fn drop(&mut self) {
        if !self.is_synced {
            // What was lost is found missing, and done again.
            let _ = self.file.sync_data();
        }
    }
}

impl<T: Serialize + DeserializeOwned> Journal<T> {
    /// Opens the journal for its one writer, and returns what it holds.
    pub fn open(path: &Path) -> Result<(Self, Vec<T>)> {
        let (entries, length) = Self::parse(path)?;
        let open = || {
            fs::create_dir_all(files::folder_of(path))?;
            let file = File::options().create(true).append(true).open(path)?;
            if length == 0 {
                Durability::PowerCut.sync(files::folder_of(path))?;
            }
            file.set_len(length).map(|()| file)
        };
        let file = open().or_cannot("open", path)?;
        let writer = Mutex::new(JournalWriter { file, synced_at: Instant::now(), is_synced: true });
        Ok((Self { path: path.to_owned(), writer, entries: PhantomData }, entries))
    }

    /// What a journal holds, even while another process writes it.
    pub fn read(path: &Path) -> Result<Vec<T>> {
        Ok(Self::parse(path)?.0)
    }

    pub fn append(&self, entry: &T) -> Result<()> {
        let line = files::json_line(entry).or_cannot("encode", &self.path)?;
        let JournalWriter { file, synced_at, is_synced } = &mut *self.writer.lock();
        let mut append = || {
            let length = file.metadata()?.len();
            // Left in place, half a line would corrupt the next one that fits.
            file.write_all(line.as_bytes())
                .or_else(|cause| file.set_len(length).and(Err(cause)))?;
            *is_synced = synced_at.elapsed() >= SYNC_INTERVAL;
            if *is_synced {
                file.sync_data()?;
                *synced_at = Instant::now();
            }
            std::io::Result::Ok(())
        };
        append().or_cannot("write", &self.path)
    }

    /// The whole entries, and the number of bytes that they take.
    fn parse(path: &Path) -> Result<(Vec<T>, u64)> {
        let bytes = files::read(path)?.unwrap_or_default();
        let length = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        let entries = serde_json::Deserializer::from_slice(&bytes[..length]).into_iter();
        let entries =
            entries.collect::<Result<_, _>>().map_err(|cause| files::damaged(path, cause));
        Ok((entries?, length as u64))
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
