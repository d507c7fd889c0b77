//! The one place that knows every back end, and what each is asked to run.

use std::path::PathBuf;
use std::time::Duration;

use super::docker::{DockerBackend, DockerDaemon};
#[cfg(feature = "kubernetes")]
use super::kubernetes::KubernetesBackend;
use super::local;
#[cfg(target_os = "linux")]
use super::native::NativeBackend;
use super::process::SandboxProcess;
use super::settings::{Notice, SandboxSettings};
use super::workload::{Workload, empty_command};
use crate::error::Result;
use crate::runtime::Env;
use crate::types::{SandboxInfo, SandboxKind};

/// A cold start on a busy machine takes seconds; a hung one must still end.
const TRIAL_DEADLINE: Duration = Duration::from_secs(60);

pub enum SandboxBackend {
    Docker(Box<DockerBackend>),
    #[cfg(target_os = "linux")]
    Native(NativeBackend),
    #[cfg(feature = "kubernetes")]
    Kubernetes(Box<KubernetesBackend>),
    Plain(Env),
}

impl SandboxBackend {
    pub async fn docker(
        daemon: DockerDaemon,
        settings: &SandboxSettings,
        owner: &str,
        notice: Notice<'_>,
    ) -> Result<Self> {
        let docker = DockerBackend::open(daemon, settings, owner, notice).await?;
        Ok(Self::Docker(Box::new(docker)))
    }

    #[cfg(target_os = "linux")]
    pub async fn native(settings: &SandboxSettings, notice: Notice<'_>) -> Result<Self> {
        NativeBackend::open(settings, notice).await.map(Self::Native)
    }

    #[cfg(not(target_os = "linux"))]
    pub async fn native(_: &SandboxSettings, _: Notice<'_>) -> Result<Self> {
        Err(crate::error::Error::Input("the native sandbox needs Linux".into()))
    }

    #[cfg(feature = "kubernetes")]
    pub async fn kubernetes(settings: &SandboxSettings, owner: &str) -> Result<Self> {
        Ok(Self::Kubernetes(Box::new(KubernetesBackend::open(settings, owner).await?)))
    }

    #[cfg(not(feature = "kubernetes"))]
    pub async fn kubernetes(_: &SandboxSettings, _: &str) -> Result<Self> {
        Err(crate::error::Error::Input(
            "this build has no Kubernetes; install it again with `--features kubernetes`".into(),
        ))
    }

    pub fn describe(&self) -> SandboxInfo {
        let (kind, isolation) = match self {
            Self::Docker(docker) => return docker.describe(),
            #[cfg(feature = "kubernetes")]
            Self::Kubernetes(cluster) => return cluster.describe(),
            #[cfg(target_os = "linux")]
            Self::Native(native) => (SandboxKind::Native, native.isolation()),
            Self::Plain(_) => (SandboxKind::None, "no isolation"),
        };
        SandboxInfo {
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

    pub async fn start(&self, work: Workload<'_>) -> Result<SandboxProcess> {
        if work.command().is_empty() {
            return Err(empty_command());
        }
        match self {
            Self::Docker(docker) => docker.start(work).await,
            #[cfg(feature = "kubernetes")]
            Self::Kubernetes(cluster) => cluster.start(work).await,
            #[cfg(target_os = "linux")]
            Self::Native(native) => native.start(work),
            Self::Plain(env) => local::start_plain(work, env),
        }
    }

    /// Runs `work`, which must succeed, and returns the back end's warnings.
    pub async fn try_out(&self, work: Workload<'_>) -> Result<Vec<String>> {
        let process = self.start(work).await?;
        let warnings = process.handle.warnings();
        process.succeed_within(TRIAL_DEADLINE).await?;
        Ok(warnings)
    }
}
