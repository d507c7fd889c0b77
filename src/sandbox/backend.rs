//! The one place that knows every back end, and what each is asked to run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::docker::{Daemon, Docker};
use super::jail::Job;
#[cfg(feature = "kubernetes")]
use super::kubernetes::Kubernetes;
#[cfg(target_os = "linux")]
use super::native::Native;
use super::process::Process;
use super::{Description, Kind, Limits, Notice, Settings, local, system};
use crate::error::{Error, Result};

/// A cold start on a busy machine takes seconds; a hung one must still end.
const TRIAL_DEADLINE: Duration = Duration::from_secs(60);

pub enum Backend {
    Docker(Box<Docker>),
    #[cfg(target_os = "linux")]
    Native(Native),
    #[cfg(feature = "kubernetes")]
    Kubernetes(Box<Kubernetes>),
    Plain,
}

impl Backend {
    pub async fn docker(
        daemon: Daemon,
        settings: &Settings,
        owner: &str,
        notice: Notice<'_>,
    ) -> Result<Self> {
        let docker = Docker::open(daemon, settings, owner, notice).await?;
        Ok(Self::Docker(Box::new(docker)))
    }

    #[cfg(target_os = "linux")]
    pub async fn native(limits: &Limits, notice: Notice<'_>) -> Result<Self> {
        Native::open(limits, notice).await.map(Self::Native)
    }

    #[cfg(not(target_os = "linux"))]
    pub async fn native(_: &Limits, _: Notice<'_>) -> Result<Self> {
        Err(Error::Input("the native sandbox needs Linux".into()))
    }

    #[cfg(feature = "kubernetes")]
    pub async fn kubernetes(settings: &Settings, owner: &str) -> Result<Self> {
        Ok(Self::Kubernetes(Box::new(Kubernetes::open(settings, owner).await?)))
    }

    #[cfg(not(feature = "kubernetes"))]
    pub async fn kubernetes(_: &Settings, _: &str) -> Result<Self> {
        Err(Error::Input(
            "this build has no Kubernetes; install it again with `--features kubernetes`".into(),
        ))
    }

    pub fn describe(&self) -> Description {
        let (kind, isolation) = match self {
            Self::Docker(docker) => return docker.describe(),
            #[cfg(feature = "kubernetes")]
            Self::Kubernetes(cluster) => return cluster.describe(),
            #[cfg(target_os = "linux")]
            Self::Native(native) => (Kind::Native, native.isolation()),
            Self::Plain => (Kind::None, "no isolation"),
        };
        Description {
            kind,
            image: None,
            digest: None,
            isolation: isolation.into(),
            has_network: false,
        }
    }

    /// `system`, if this back end lends out the host's system files.
    pub fn readable(&self, system: Vec<PathBuf>) -> Vec<PathBuf> {
        match self {
            Self::Docker(docker) if docker.borrows_system() => system,
            #[cfg(target_os = "linux")]
            Self::Native(_) => system,
            _ => Vec::new(),
        }
    }

    pub async fn start(&self, work: Work<'_>) -> Result<Process> {
        if work.command().is_empty() {
            return Err(empty_command());
        }
        match self {
            Self::Docker(docker) => docker.start(work).await,
            #[cfg(feature = "kubernetes")]
            Self::Kubernetes(cluster) => cluster.start(work).await,
            #[cfg(target_os = "linux")]
            Self::Native(native) => native.start(work),
            Self::Plain => local::start_plain(work),
        }
    }

    /// Runs `work`, which must succeed, and returns the back end's warnings.
    pub async fn try_out(&self, work: Work<'_>) -> Result<Vec<String>> {
        let process = self.start(work).await?;
        let warnings = process.handle.warnings();
        process.succeed_within(TRIAL_DEADLINE).await?;
        Ok(warnings)
    }
}

pub fn empty_command() -> Error {
    Error::Input("the command is empty: name a program to run".into())
}

/// What a back end is asked to run.
#[derive(Clone, Copy)]
pub enum Work<'a> {
    /// A command that sees nothing of the user's.
    Harness(&'a [String]),
    /// A command in the jail. Its standard error joins its standard output.
    Job(&'a Job),
}

impl<'a> Work<'a> {
    pub fn command(self) -> &'a [String] {
        match self {
            Self::Harness(command) => command,
            Self::Job(job) => &job.command,
        }
    }

    pub fn job(self) -> Option<&'a Job> {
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
