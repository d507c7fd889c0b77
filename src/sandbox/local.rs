//! A child process on this machine, with a temporary folder: the whole of the
//! `none` back end, and the host's half of the native one.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;
use std::{env, io};

use async_trait::async_trait;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::net::unix::pipe;
use tokio::process::Command;
use tokio::time::timeout;

use super::process::{ExitCause, RunningProcess, SandboxProcess, StderrTail};
use super::system;
use super::workload::{Workload, empty_command};
use crate::error::{ErrorContext, Result};
use crate::runtime::Env;

/// Killing is quick, but a process that is stuck in the kernel never dies.
const STOP_DEADLINE: Duration = Duration::from_secs(10);

/// Starts `work` with nothing to confine it.
pub fn start_plain(work: Workload<'_>, env: &Env) -> Result<SandboxProcess> {
    let [program, arguments @ ..] = work.command() else {
        return Err(empty_command());
    };
    let scratch = ScratchFolder::new()?;
    let path = env.shell("PATH").unwrap_or_else(|| system::PATH.into());
    let mut command = Command::new(program);
    command
        .args(arguments)
        .env_clear()
        .envs(work.environment(&path, scratch.path()))
        .current_dir(work.job().map_or(scratch.path(), |job| &job.folder));
    spawn(command, work, scratch, ChildRole::Command)
        .or_fault(format_args!("cannot start {program}"))
}

/// What the child process is.
pub enum ChildRole {
    /// The command itself.
    Command,
    /// The native supervisor, which says in this file how the command ended.
    #[cfg(target_os = "linux")]
    Supervisor(super::status_file::StatusFile),
}

/// Spawns `command` in a process group of its own, where the terminal's
/// Ctrl-C cannot pass for a candidate's crash.
pub fn spawn(
    mut command: Command,
    work: Workload<'_>,
    scratch: ScratchFolder,
    role: ChildRole,
) -> io::Result<SandboxProcess> {
    let (stdin, to_stdin) = io::pipe()?;
    let (from_stdout, stdout) = io::pipe()?;
    let stderr = match work {
        Workload::Harness(_) => Stdio::piped(),
        Workload::Job(_) => stdout.try_clone()?.into(),
    };
    let to_stdin = pipe::Sender::from_owned_fd(to_stdin.into())?;
    let from_stdout = pipe::Receiver::from_owned_fd(from_stdout.into())?;

    command.stdin(stdin).stdout(stdout).stderr(stderr);
    let mut process = command.process_group(0).spawn()?;
    let from_stderr = process.stderr.take();
    let stderr = StderrTail::read_by(|tail| async {
        if let Some(stream) = from_stderr {
            tail.fill(stream).await;
        }
    });
    let child = LocalChild {
        group: process.id().map(|id| Pid::from_raw(id.cast_signed())),
        process,
        role,
        _scratch: scratch,
    };
    Ok(SandboxProcess::new(to_stdin, from_stdout, stderr, child))
}

pub struct LocalChild {
    process: tokio::process::Child,
    /// Taken when it is signalled, as the number may then be given to another.
    group: Option<Pid>,
    role: ChildRole,
    _scratch: ScratchFolder,
}

impl LocalChild {
    fn signal(&mut self) {
        let signal = match self.role {
            ChildRole::Command => Signal::SIGKILL,
            // It must live long enough to kill what has left the group.
            #[cfg(target_os = "linux")]
            ChildRole::Supervisor(_) => Signal::SIGTERM,
        };
        if let Some(group) = self.group.take() {
            // This fails only when the group has already gone.
            let _ = killpg(group, signal);
        }
    }
}

#[async_trait]
impl RunningProcess for LocalChild {
    async fn exited(&mut self) {
        let _ = self.process.wait().await;
    }

    async fn stop(mut self: Box<Self>) -> ExitCause {
        let status = self.process.try_wait().ok().flatten();
        self.signal();
        let _ = timeout(STOP_DEADLINE, self.exited()).await;
        match &mut self.role {
            ChildRole::Command => status.map_or(ExitCause::Stopped, ExitCause::from),
            #[cfg(target_os = "linux")]
            ChildRole::Supervisor(report) => report.read().unwrap_or_else(|| match status {
                Some(status) => ExitCause::Lost(format!(
                    "the sandbox's supervisor was ended from outside ({status})"
                )),
                None => ExitCause::Stopped,
            }),
        }
    }
}

impl Drop for LocalChild {
    fn drop(&mut self) {
        self.signal();
    }
}

impl From<ExitStatus> for ExitCause {
    fn from(status: ExitStatus) -> Self {
        match status.code() {
            Some(code) => Self::Status(code),
            None => Self::Signal(status.signal().unwrap_or_default()),
        }
    }
}

/// A temporary folder that is removed on drop, even if the code that used it
/// left folders that cannot be written (which defeats `tempfile`'s own).
pub struct ScratchFolder(PathBuf);

impl ScratchFolder {
    pub fn new() -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("metaharness-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir();
        let folder = folder.or_cannot("make a folder in", &env::temp_dir())?;
        Ok(Self::adopt(folder.keep()))
    }

    /// Takes on the removal of `folder`.
    pub fn adopt(folder: PathBuf) -> Self {
        Self(folder)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        match fs::remove_dir_all(&self.0) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {}
            _ => return,
        }
        let mut folders = vec![self.0.clone()];
        while let Some(folder) = folders.pop() {
            let _ = fs::set_permissions(&folder, Permissions::from_mode(0o700));
            let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
            let inner = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            folders.extend(inner.map(|entry| entry.path()));
        }
        let _ = fs::remove_dir_all(&self.0);
    }
}
