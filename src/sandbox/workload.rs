//! What a back end is asked to run: a harness, or a command in the jail.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::system;
use crate::error::Error;

/// What a back end is asked to run.
#[derive(Clone, Copy)]
pub enum Workload<'a> {
    /// A command that sees nothing of the user's.
    Harness(&'a [String]),
    /// A command in the jail. Its standard error joins its standard output.
    Job(&'a JailJob),
}

impl<'a> Workload<'a> {
    pub fn command(self) -> &'a [String] {
        match self {
            Self::Harness(command) => command,
            Self::Job(job) => &job.command,
        }
    }

    pub fn job(self) -> Option<&'a JailJob> {
        match self {
            Self::Harness(_) => None,
            Self::Job(job) => Some(job),
        }
    }

    pub fn has_network(self) -> bool {
        self.job().is_some_and(|job| job.network)
    }

    /// An outside proposer, which has the network, is the user's own choice
    /// of program, and would not fit in limits that were set for a harness.
    pub fn is_limited(self) -> bool {
        self.job().is_none_or(|job| !job.network || job.stays_limited)
    }

    /// The host's system files that it needs, where it has no image.
    pub fn system(self) -> Vec<PathBuf> {
        match self {
            Self::Harness(_) => system::for_harnesses(),
            Self::Job(job) => system::for_jobs(job.network),
        }
    }

    /// Its whole environment, given its `PATH` and its temporary folder.
    pub fn environment(self, path: &str, temp: &Path) -> BTreeMap<String, String> {
        let temp = temp.to_string_lossy();
        let clean = [
            ("PATH", path),
            ("HOME", &temp),
            ("TMPDIR", &temp),
            ("LANG", "C.UTF-8"),
            ("PYTHONHASHSEED", "0"),
        ];
        let clean = clean.map(|(name, value)| (name.to_owned(), value.to_owned()));
        let added = self.job().into_iter().flat_map(|job| job.env.clone());
        clean.into_iter().chain(added).collect()
    }
}

/// One command, and all that it may reach.
#[derive(Debug, Clone, Default)]
pub struct JailJob {
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The working folder: writable, and at the same path inside.
    pub folder: PathBuf,
    /// Read-only folders, each with the name of the link to it in `folder`.
    /// The caller makes the links.
    pub mounts: Vec<(PathBuf, String)>,
    /// More files or folders, read-only at their own paths. One that does not
    /// exist is passed over.
    pub readable: Vec<PathBuf>,
    /// Files and folders, inside those that it is given, that it can neither read nor
    /// change, by their real paths. See [`Jail::can_hide`].
    pub hidden: Vec<PathBuf>,
    /// Whether it has the host's network, loopback included.
    pub network: bool,
    /// Whether the limits hold even though it has the network.
    pub stays_limited: bool,
    /// Variables to set over a clean environment.
    pub env: Vec<(String, String)>,
    /// All of its input.
    pub stdin: String,
    /// How long it may run.
    pub timeout: Duration,
    /// How many bytes of its output to keep.
    pub output_cap: usize,
}

pub fn empty_command() -> Error {
    Error::Input("the command is empty: name a program to run".into())
}
