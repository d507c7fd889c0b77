//! Where the agents' `bash` and outside proposers run.
//!
//! They work on live folders, so the jail is on the user's own machine,
//! whatever kind of sandbox the harnesses get.

use std::path::PathBuf;

use futures::future::{FutureExt, join};
use nix::sys::signal::Signal;
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;

use super::backend::SandboxBackend;
use super::capture::OutputCapture;
use super::docker::DockerDaemon;
use super::local::ScratchFolder;
use super::process::{DRAIN_GRACE, ExitCause, SandboxProcess};
use super::settings::SandboxSettings;
use super::system;
use super::workload::{JailJob, Workload};
use crate::error::{Error, Result};

/// A shell reports death by a signal as this plus the signal's number.
const SIGNALLED: i32 = 128;

/// Runs commands that can write to one folder and read a few others.
pub struct Jail {
    backend: SandboxBackend,
}

/// What came of a [`JailJob`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JailOutput {
    /// The exit status as a shell would give it, or `None` if it timed out.
    pub status: Option<i32>,
    /// The head and tail of stdout and stderr, saying what was left out.
    pub output: String,
}

impl Jail {
    /// Takes the means of the native sandbox, else a local container, else
    /// nothing: see [`is_enforced`](Self::is_enforced).
    pub async fn open(settings: &SandboxSettings, owner: &str) -> Self {
        let backend = match SandboxBackend::native(settings, &drop).await {
            Ok(native) => native,
            Err(_) => container(settings, owner)
                .await
                .unwrap_or(SandboxBackend::Plain(settings.env.clone())),
        };
        Self { backend }
    }

    /// Whether anything keeps a job to its folders.
    pub fn is_enforced(&self) -> bool {
        !matches!(self.backend, SandboxBackend::Plain(_))
    }

    /// Whether [`JailJob::hidden`] has any effect. Landlock alone cannot make an
    /// exception inside a folder that it grants.
    pub fn can_hide(&self) -> bool {
        match &self.backend {
            SandboxBackend::Docker(_) => true,
            #[cfg(target_os = "linux")]
            SandboxBackend::Native(native) => native.has_own_mounts(),
            _ => false,
        }
    }

    /// A jail in a local container, if one can be had, or else this one.
    pub async fn in_container(self, settings: &SandboxSettings, owner: &str) -> Self {
        container(settings, owner).await.map_or(self, |backend| Self { backend })
    }

    /// The host's system files and folders that a job can read unasked.
    pub fn readable(&self) -> Vec<PathBuf> {
        self.backend.readable(system::for_jobs(true))
    }

    /// Runs `job` to its end. Nothing that it started survives it, its
    /// timeout, or this future being dropped. In a jail that is not enforced,
    /// that holds only for what stays in its process group.
    pub async fn run(&self, job: JailJob) -> Result<JailOutput> {
        let SandboxProcess { mut stdin, stdout, mut handle } =
            self.backend.start(Workload::Job(&job)).await?;
        let output = OutputCapture::new(job.output_cap / 2, job.output_cap.div_ceil(2));
        let input = job.stdin.as_bytes();
        let write = async move {
            // A job is free to ignore its input.
            let _ = stdin.write_all(input).await;
        };
        let streams = join(write, output.clone().fill(stdout)).shared();

        // The job ends when its command does. Its streams may close sooner,
        // or be held open by something that it left in the background.
        let end = async {
            let _ = timeout(job.timeout, handle.exited()).await;
            handle.stop().await.0
        };
        let serve = streams.clone().then(|_| std::future::pending());
        let outcome = tokio::select! {
            outcome = end => outcome,
            never = serve => never,
        };
        let _ = timeout(DRAIN_GRACE, streams).await;

        let status = match outcome {
            ExitCause::Status(code) => Some(code),
            ExitCause::Signal(number) => Some(SIGNALLED + number),
            ExitCause::OutOfMemory | ExitCause::Killed | ExitCause::TooManyProcesses => {
                output.push(format!("\n[{outcome}]\n").as_bytes());
                Some(SIGNALLED + Signal::SIGKILL as i32)
            }
            ExitCause::Stopped => None,
            ExitCause::Lost(reason) => return Err(Error::Fault(reason)),
        };
        Ok(JailOutput { status, output: output.text() })
    }
}

impl JailJob {
    /// The user's files and folders that it may read, as absolute paths.
    pub(super) fn lent(&self) -> impl Iterator<Item = PathBuf> {
        let mounts = self.mounts.iter().map(|(target, _name)| target);
        let present = mounts.chain(&self.readable).filter(|path| path.exists());
        present.filter_map(|path| std::path::absolute(path).ok())
    }
}

/// A Docker back end whose containers are seen to write to our folders, which
/// those of a remote or a rootless daemon cannot.
async fn container(settings: &SandboxSettings, owner: &str) -> Option<SandboxBackend> {
    let daemon = DockerDaemon::connect(&settings.env).await.ok().filter(DockerDaemon::is_local)?;
    let backend = SandboxBackend::docker(daemon, settings, owner, &drop).await.ok()?;
    let folder = ScratchFolder::new().ok()?;
    let trial = JailJob {
        command: vec!["touch".into(), "proof".into()],
        folder: folder.path().into(),
        ..JailJob::default()
    };
    backend.try_out(Workload::Job(&trial)).await.ok()?;
    folder.path().join("proof").exists().then_some(backend)
}
