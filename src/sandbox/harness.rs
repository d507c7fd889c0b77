//! The sandbox that harnesses run in, and the choice of its back end.

use std::path::PathBuf;

use super::backend::SandboxBackend;
use super::docker::{DockerDaemon, HOST_IMAGE};
use super::process::SandboxProcess;
use super::settings::{Notice, SandboxSettings};
use super::system;
use super::workload::Workload;
use crate::error::{Error, Result};
use crate::types::{SandboxInfo, SandboxKind};

/// A back end that is known to work, from which to start fresh sandboxes.
pub struct Sandbox {
    backend: SandboxBackend,
    description: SandboxInfo,
    owner: String,
}

impl Sandbox {
    /// Picks the back end and proves that `python3` starts in it.
    ///
    /// `owner` labels this run's containers, for [`sweep`](Self::sweep).
    pub async fn open(settings: &SandboxSettings, owner: &str, notice: Notice<'_>) -> Result<Self> {
        let backend = choose(settings, owner, notice).await?;
        let description = backend.describe();
        let python = ["python3", "-s", "-B", "-c", ""].map(String::from);
        let trial = backend.try_out(Workload::Harness(&python)).await;
        let warnings = trial.map_err(|cause| without_python(&description, &cause))?;
        warnings.into_iter().for_each(notice);
        Ok(Self { backend, description, owner: owner.to_owned() })
    }

    /// What labels its containers.
    pub fn owner(&self) -> &str {
        &self.owner
    }

    /// What [`open`](Self::open) settled on.
    pub fn description(&self) -> &SandboxInfo {
        &self.description
    }

    /// The host's files and folders that code inside can read. Empty for
    /// [`SandboxKind::None`], where no place is safer than another.
    pub fn readable(&self) -> Vec<PathBuf> {
        self.backend.readable(system::for_harnesses())
    }

    /// Removes every container with this owner's label, and counts them.
    pub async fn sweep(&self, owner: &str) -> Result<usize> {
        match &self.backend {
            SandboxBackend::Docker(docker) => docker.sweep(owner).await,
            #[cfg(feature = "kubernetes")]
            SandboxBackend::Kubernetes(cluster) => cluster.sweep(owner).await,
            _ => Ok(0),
        }
    }

    /// Starts `command` in a fresh sandbox, with a clean environment, in an
    /// empty folder that is also its `HOME` and `TMPDIR`.
    pub async fn start(&self, command: &[String]) -> Result<SandboxProcess> {
        tracing::debug!(kind = %self.description.kind, "starting a sandbox");
        self.backend.start(Workload::Harness(command)).await
    }
}

async fn choose(
    settings: &SandboxSettings,
    owner: &str,
    notice: Notice<'_>,
) -> Result<SandboxBackend> {
    let no_docker = match settings.kind {
        SandboxKind::None => return Ok(SandboxBackend::Plain(settings.env.clone())),
        SandboxKind::Kubernetes => return SandboxBackend::kubernetes(settings, owner).await,
        SandboxKind::Native => {
            return SandboxBackend::native(settings, notice).await.map_err(|cause| {
                Error::Input(format!("{cause}. Use Docker (sandbox.kind = \"docker\"), {OR_NONE}"))
            });
        }
        SandboxKind::Docker | SandboxKind::Auto => match DockerDaemon::connect(&settings.env).await
        {
            Ok(daemon) => return SandboxBackend::docker(daemon, settings, owner, notice).await,
            Err(cause) => cause,
        },
    };
    if settings.kind == SandboxKind::Docker {
        return Err(Error::Input(format!(
            "{no_docker}. Start Docker, set DOCKER_HOST, or pass --no-docker"
        )));
    }
    notice(format!("{no_docker}; trying the native sandbox"));
    SandboxBackend::native(settings, notice).await.map_err(|no_native| {
        Error::Input(format!(
            "no sandbox is available: {no_docker}; {no_native}. Start Docker, \
             use Linux with user namespaces or Landlock (\"native\"), {OR_NONE}"
        ))
    })
}

const OR_NONE: &str = "or set sandbox.kind = \"none\" to run model-written code unprotected";

fn without_python(sandbox: &SandboxInfo, cause: &Error) -> Error {
    let remedy = match (sandbox.kind, sandbox.image.as_deref()) {
        (SandboxKind::None, _) => "Put python3 on your PATH",
        (_, None | Some(HOST_IMAGE)) => "Install Python 3 as /usr/bin/python3",
        (_, Some(_)) => "Set sandbox.image to an image that has python3 on its PATH",
    };
    Error::Input(format!(
        "python3 does not start in the sandbox ({}): {cause}. {remedy}",
        sandbox.kind
    ))
}
