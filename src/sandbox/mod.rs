//! Where code that a model wrote is run.
//!
//! A [`Sandbox`] runs a harness, which gets its standard streams and nothing
//! else. A [`Jail`] runs an agent's commands, which also need live folders.
//! Both stand on the same back ends: Docker, native Linux, a plain process and, for a
//! sandbox, Kubernetes. An [`Environment`] is a task's own container, which a harness works in.

mod backend;
mod capture;
mod docker;
mod jail;
#[cfg(feature = "kubernetes")]
mod kubernetes;
mod local;
#[cfg(target_os = "linux")]
mod native;
mod process;
mod system;
mod tree;

use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::backend::{Backend, Work};
use self::docker::Daemon;
pub use self::docker::{Blueprint, Command, Environment, Environments, Lost, NOBODY, Ran};
pub use self::jail::{Finished, Jail, Job};
pub use self::process::{Ending, Handle, Process};
pub use self::tree::Tree;
use crate::error::{Error, Result};

/// Hears what the user should know: a pull, a fallback, a limit not enforced.
type Notice<'a> = &'a (dyn Fn(String) + Send + Sync);

/// The value of `sandbox.kind`.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Docker if a daemon answers, else native.
    #[default]
    Auto,
    /// A container.
    Docker,
    /// Linux's own namespaces, Landlock and seccomp.
    Native,
    /// Pods, in a build with the `kubernetes` feature.
    Kubernetes,
    /// A plain process, which can do whatever the user can.
    None,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Auto => "auto",
            Self::Docker => "docker",
            Self::Native => "native",
            Self::Kubernetes => "kubernetes",
            Self::None => "none",
        })
    }
}

/// What all the processes of one sandbox may use between them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Limits {
    /// Bytes of memory.
    pub memory: u64,
    /// Processor time, in whole or part CPUs.
    pub cpus: f64,
    /// Processes and threads.
    pub processes: u32,
    /// Bytes in the temporary folder.
    pub temp: u64,
}

/// The sandbox that the user asked for.
#[derive(Debug, Clone)]
pub struct Settings {
    /// Which back end to use.
    pub kind: Kind,
    /// Docker's image. `None` is the default, with a fallback to `host`.
    pub image: Option<String>,
    /// Where Pods go.
    #[cfg_attr(not(feature = "kubernetes"), expect(dead_code))]
    pub namespace: String,
    /// What each sandbox may use.
    pub limits: Limits,
}

/// The sandbox that the user got, for the run's record.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Description {
    /// Never [`Kind::Auto`].
    pub kind: Kind,
    /// Docker's image, by name.
    pub image: Option<String>,
    /// Docker's image, by content.
    pub digest: Option<String>,
    /// The means of isolation, in a few words.
    pub isolation: String,
    /// It should have none, but the cluster does not enforce that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_network: bool,
}

/// A back end that is known to work, from which to start fresh sandboxes.
pub struct Sandbox {
    backend: Backend,
    description: Description,
    owner: String,
}

impl Sandbox {
    /// Picks the back end and proves that `python3` starts in it.
    ///
    /// `owner` labels this run's containers, for [`sweep`](Self::sweep).
    pub async fn open(settings: &Settings, owner: &str, notice: Notice<'_>) -> Result<Self> {
        let backend = choose(settings, owner, notice).await?;
        let description = backend.describe();
        let python = ["python3", "-s", "-B", "-c", ""].map(String::from);
        let trial = backend.try_out(Work::Harness(&python)).await;
        let warnings = trial.map_err(|cause| without_python(&description, &cause))?;
        warnings.into_iter().for_each(notice);
        Ok(Self { backend, description, owner: owner.to_owned() })
    }

    /// What labels its containers.
    pub fn owner(&self) -> &str {
        &self.owner
    }

    /// What [`open`](Self::open) settled on.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// The host's files and folders that code inside can read. Empty for
    /// [`Kind::None`], where no place is safer than another.
    pub fn readable(&self) -> Vec<PathBuf> {
        self.backend.readable(system::for_harnesses())
    }

    /// Removes every container with this owner's label, and counts them.
    pub async fn sweep(&self, owner: &str) -> Result<usize> {
        match &self.backend {
            Backend::Docker(docker) => docker.sweep(owner).await,
            #[cfg(feature = "kubernetes")]
            Backend::Kubernetes(cluster) => cluster.sweep(owner).await,
            _ => Ok(0),
        }
    }

    /// Starts `command` in a fresh sandbox, with a clean environment, in an
    /// empty folder that is also its `HOME` and `TMPDIR`.
    pub async fn start(&self, command: &[String]) -> Result<Process> {
        self.backend.start(Work::Harness(command)).await
    }
}

/// Runs the native back end's hidden command, if that is what the arguments
/// are. `main` must call this first: a process with threads cannot enter a
/// user namespace.
pub fn reenter() -> Option<ExitCode> {
    #[cfg(target_os = "linux")]
    return native::reenter();
    #[cfg(not(target_os = "linux"))]
    None
}

async fn choose(settings: &Settings, owner: &str, notice: Notice<'_>) -> Result<Backend> {
    let no_docker = match settings.kind {
        Kind::None => return Ok(Backend::Plain),
        Kind::Kubernetes => return Backend::kubernetes(settings, owner).await,
        Kind::Native => {
            return Backend::native(&settings.limits, notice).await.map_err(|cause| {
                Error::Input(format!("{cause}. Use Docker (sandbox.kind = \"docker\"), {OR_NONE}"))
            });
        }
        Kind::Docker | Kind::Auto => match Daemon::connect().await {
            Ok(daemon) => return Backend::docker(daemon, settings, owner, notice).await,
            Err(cause) => cause,
        },
    };
    if settings.kind == Kind::Docker {
        return Err(Error::Input(format!(
            "{no_docker}. Start Docker, set DOCKER_HOST, or pass --no-docker"
        )));
    }
    notice(format!("{no_docker}; trying the native sandbox"));
    Backend::native(&settings.limits, notice).await.map_err(|no_native| {
        Error::Input(format!(
            "no sandbox is available: {no_docker}; {no_native}. Start Docker, \
             use Linux with user namespaces or Landlock (\"native\"), {OR_NONE}"
        ))
    })
}

const OR_NONE: &str = "or set sandbox.kind = \"none\" to run model-written code unprotected";

fn without_python(sandbox: &Description, cause: &Error) -> Error {
    let remedy = match (sandbox.kind, sandbox.image.as_deref()) {
        (Kind::None, _) => "Put python3 on your PATH",
        (_, None | Some(docker::HOST_IMAGE)) => "Install Python 3 as /usr/bin/python3",
        (_, Some(_)) => "Set sandbox.image to an image that has python3 on its PATH",
    };
    Error::Input(format!(
        "python3 does not start in the sandbox ({}): {cause}. {remedy}",
        sandbox.kind
    ))
}
