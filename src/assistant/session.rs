//! A conversation's file: a versioned transcript that survives a kill.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::agent::{Transcript, TranscriptEntry};
use crate::error::{Error, ErrorContext, Result};
use crate::runtime::Project;
use crate::store::files;

const VERSION: u32 = 1;
const MAX_OPENING_LEN: u64 = 16 << 10;

#[derive(Default)]
pub struct Session {
    pub transcript: Transcript,
    /// `None` if it is kept only in memory.
    pub path: Option<PathBuf>,
    _lock: Option<File>,
}

/// `sessions/latest.json`, which `--continue` follows.
#[derive(Serialize, Deserialize)]
struct LatestSession {
    version: u32,
    path: PathBuf,
}

impl Session {
    /// A new file among the project's own.
    pub fn fresh_path(project: &Project) -> Result<PathBuf> {
        let now = jiff::ZonedDateTime::now().strftime("%Y%m%d-%H%M%S");
        Ok(files::state_folder(project)?
            .join("sessions")
            .join(format!("{now}-{:04x}.jsonl", fastrand::u16(..))))
    }

    pub fn latest_path(project: &Project) -> Result<PathBuf> {
        let latest = files::read_json::<LatestSession>(&pointer(project))?
            .map(|latest| latest.path)
            .filter(|path| path.exists());
        latest.ok_or_else(|| {
            Error::Input(
                "there is no conversation to continue in this folder; leave out --continue".into(),
            )
        })
    }

    /// The folder that it was begun in; `None` if it is yet to begin. Any other file is refused untouched.
    pub fn workspace_of(path: &Path) -> Result<Option<PathBuf>> {
        let (Ok(file), mut opening) = (File::open(path), Vec::new()) else { return Ok(None) };
        let read = BufReader::new(file.take(MAX_OPENING_LEN)).read_until(b'\n', &mut opening);
        match (
            read.or_input(format_args!("cannot read {}", path.display()))?,
            serde_json::from_slice(&opening),
        ) {
            (0, _) => Ok(None),
            (_, Ok(TranscriptEntry::Session { version: VERSION, workspace })) => {
                Ok(Some(workspace))
            }
            (_, Ok(TranscriptEntry::Session { version, .. })) => Err(Error::Input(format!(
                "{} is a session of format {version}; upgrade metaharness to open it",
                path.display()
            ))),
            _ => Err(Error::Input(format!(
                "{} is not a session; give --session a new file",
                path.display()
            ))),
        }
    }

    pub fn open(path: &Path, workspace: &Path, project: &Project) -> Result<Self> {
        Self::workspace_of(path)?;
        let create = || {
            std::fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
            File::options().create(true).append(true).open(path)
        };
        let lock =
            create().or_input(format_args!("cannot keep the session in {}", path.display()))?;
        lock.try_lock()
            .or_input(format_args!("{} is in use by another conversation", path.display()))?;
        let mut transcript = Transcript::open(path)?;
        if transcript.entries().is_empty() {
            transcript.push(TranscriptEntry::Session {
                version: VERSION,
                workspace: workspace.to_owned(),
            })?;
        }
        // Only `--continue` needs it, and a session may be kept outside a read-only folder.
        let _ = files::state_folder(project).and_then(|_| {
            files::write_json(
                &pointer(project),
                &LatestSession { version: VERSION, path: path.to_owned() },
            )
        });
        Ok(Self { transcript, path: Some(path.to_owned()), _lock: Some(lock) })
    }

    /// Whether its last question still lacks an answer.
    pub fn is_unfinished(&self) -> bool {
        let last =
            self.transcript.rounds().checked_sub(1).map(|round| self.transcript.round(round));
        last.is_some_and(|round| {
            !round.iter().any(|entry| matches!(entry, TranscriptEntry::Ended { .. }))
        })
    }
}

fn pointer(project: &Project) -> PathBuf {
    project.path(Project::STATE).join("sessions/latest.json")
}
