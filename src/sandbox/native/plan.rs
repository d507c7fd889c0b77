//! What the host tells the stages of the native sandbox.

use std::collections::BTreeMap;
use std::path::{self, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{ErrorContext, Result};
use crate::sandbox::settings::SandboxLimits;
use crate::sandbox::system;
use crate::sandbox::workload::Workload;

pub const DEVICES: [&str; 5] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum IsolationMode {
    /// Its own root, processes and network, with Landlock as a second wall.
    Namespaces,
    /// The host's own, with Landlock and seccomp to refuse access to them.
    Landlock,
}

#[derive(Serialize, Deserialize)]
pub struct ConfinementPlan {
    pub mode: IsolationMode,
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
    pub limits: Option<SandboxLimits>,
    pub env: BTreeMap<String, String>,
}

impl ConfinementPlan {
    pub fn new(
        mode: IsolationMode,
        limits: &SandboxLimits,
        work: Workload<'_>,
        scratch: &Path,
    ) -> Result<Self> {
        let temp = match mode {
            IsolationMode::Namespaces => system::TEMP.into(),
            IsolationMode::Landlock => scratch.join("tmp"),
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
}
