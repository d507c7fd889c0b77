//! What passes between the host and the stages of a native sandbox: a
//! [`Plan`] on the way in and a [`Report`] on the way out.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{self, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Context, Result};
use crate::sandbox::backend::Work;
use crate::sandbox::process::Outcome;
use crate::sandbox::{Limits, system};

pub const DEVICES: [&str; 5] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    /// Its own root, processes and network, with Landlock as a second wall.
    Namespaces,
    /// The host's own, with Landlock and seccomp to refuse access to them.
    Landlock,
}

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub mode: Mode,
    /// The process that the sandbox must not outlive.
    pub host: i32,
    /// The host's folder for this sandbox, which the command cannot reach.
    pub scratch: PathBuf,
    /// The command's temporary folder, as the command sees it.
    pub temp: PathBuf,
    pub temp_size: u64,
    /// A job's working folder. A harness has none.
    pub folder: Option<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    pub network: bool,
    pub limits: Option<Limits>,
    pub env: BTreeMap<String, String>,
}

impl Plan {
    pub fn new(mode: Mode, limits: &Limits, work: Work<'_>, scratch: &Path) -> Result<Self> {
        let temp = match mode {
            Mode::Namespaces => system::TEMP.into(),
            Mode::Landlock => scratch.join("tmp"),
        };
        let mut readable = work.system();
        let mut folder = None;
        if let Some(job) = work.job() {
            readable.extend(job.lent());
            folder = Some(path::absolute(&job.folder).or_cannot("find", &job.folder)?);
        }
        Ok(Self {
            mode,
            host: nix::unistd::getpid().as_raw(),
            scratch: scratch.into(),
            env: work.environment(system::PATH, &temp),
            temp,
            temp_size: limits.temp,
            folder,
            readable,
            hidden: work.job().map(|job| job.hidden.clone()).unwrap_or_default(),
            network: work.has_network(),
            limits: work.is_limited().then(|| limits.clone()),
        })
    }

    pub fn is_harness(&self) -> bool {
        self.folder.is_none()
    }

    fn report(&self) -> PathBuf {
        self.scratch.join("report")
    }
}

/// A file in which the stages say how the command ended. An exit status would
/// not do: the command could forge it, and pass its failure off as a fault.
///
/// Each side holds it open, so it outlasts the folder that it is in.
pub struct Report(File);

impl Report {
    /// The host's end.
    pub(super) fn create(plan: &Plan) -> Result<Self> {
        let path = plan.report();
        File::create_new(&path).map(Self).or_cannot("create", &path)
    }

    /// A stage's end, which closes when the stage becomes the command.
    pub(super) fn open(plan: &Plan) -> std::io::Result<Self> {
        File::options().append(true).open(plan.report()).map(Self)
    }

    /// If this fails, the host finds no report and counts the sandbox as lost.
    pub(super) fn write(&mut self, outcome: &Outcome) {
        if let Ok(line) = serde_json::to_string(outcome) {
            let _ = writeln!(self.0, "{line}");
        }
    }

    /// The first word counts: a failure to confine comes before the exit that
    /// the supervisor then sees.
    pub(in crate::sandbox) fn read(&mut self) -> Option<Outcome> {
        let line = BufReader::new(&self.0).lines().next()?.ok()?;
        serde_json::from_str(&line).ok()
    }
}
