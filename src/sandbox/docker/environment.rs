//! A task's own container, worked in by commands.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::time::{Duration, Instant};

use bollard::container::LogOutput;
use bollard::errors::Error as ApiError;
use bollard::exec::StartExecResults;
use bollard::models::{
    ExecConfig, HealthStatusEnum, NetworkConnectRequest, NetworkDisconnectRequest,
};
use bollard::query_parameters::{
    DownloadFromContainerOptions, StopContainerOptions, UploadToContainerOptions,
};
use bytesize::ByteSize;
use futures::{StreamExt, TryStreamExt};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::time::{sleep, timeout};
use tokio_util::io::StreamReader;

use super::container::{Container, NOT_FOUND, status_of};
use crate::error::{Error, ErrorContext, Result, with_causes};
use crate::sandbox::capture::OutputCapture;
use crate::sandbox::process::StderrTail;
use crate::sandbox::tree::{self, ContainerFiles};
use crate::text;

/// Docker's own networks.
pub(super) const INTERNET: &str = "bridge";
pub(super) const NO_NETWORK: &str = "none";

/// After its timeout, a command that has tampered with `timeout` is no longer waited for.
const TIMEOUT_GRACE: Duration = Duration::from_secs(5);

/// For moving files, or for a service to come up, on a busy machine.
const TRANSFER_DEADLINE: Duration = Duration::from_secs(600);

const DEFAULT_MAX_OUTPUT: usize = 100_000;

const HEALTH_POLL: Duration = Duration::from_millis(250);
const MAX_LAST_WORDS_LEN: usize = 1_500;

pub struct WorkContainer {
    container: Container,
    pub workdir: PathBuf,
    /// The container lives while this is open.
    _stdin: DuplexStream,
    stderr: StderrTail,
}

/// Starts programs in a container, for tasks that do not own it.
#[derive(Clone)]
pub struct ProgramStarter {
    api: bollard::Docker,
    container: String,
}

pub struct ContainerCommand<'a> {
    /// For bash, with `arguments` from `$1` on.
    pub script: &'a str,
    pub arguments: &'a [&'a str],
    pub input: &'a [u8],
    /// By default the image's.
    pub user: Option<&'a str>,
    pub variables: &'a BTreeMap<String, String>,
    pub timeout: Duration,
    /// Of more output than this, the middle is left out.
    pub max_output: usize,
}

impl<'a> ContainerCommand<'a> {
    /// As the image's user, with no arguments, input or variables.
    pub fn new(script: &'a str, timeout: Duration) -> Self {
        static NONE: BTreeMap<String, String> = BTreeMap::new();
        let (arguments, input, max_output) = (&[], &[], DEFAULT_MAX_OUTPUT);
        Self { script, arguments, input, user: None, variables: &NONE, timeout, max_output }
    }
}

pub struct CommandOutput {
    /// Both streams. `status` is `None` if it ran out of time.
    pub output: String,
    pub status: Option<i64>,
}

/// The container is gone, whether by the harness's doing or another's.
#[derive(Debug, thiserror::Error)]
#[error("the task's container is lost: {0}")]
pub struct ContainerLost(String);

impl<E: Into<ApiError>> From<E> for ContainerLost {
    fn from(cause: E) -> Self {
        Self(with_causes(&cause.into()))
    }
}

impl ProgramStarter {
    /// Starts a program that may live as long as the container. Returns its input and its output.
    pub async fn spawn(
        &self,
        words: Vec<String>,
    ) -> Result<
        (impl AsyncWrite + Unpin + Send + use<>, impl AsyncRead + Unpin + Send + use<>),
        ContainerLost,
    > {
        let config = ExecConfig {
            cmd: Some(words),
            attach_stdin: Some(true),
            attach_stdout: Some(true),
            ..Default::default()
        };
        let id = self.api.create_exec(&self.container, config).await?.id;
        let StartExecResults::Attached { output, input } = self.api.start_exec(&id, None).await?
        else {
            return Err(ContainerLost("Docker did not attach to a command".into()));
        };
        let printed = output.map_ok(LogOutput::into_bytes).map_err(std::io::Error::other);
        Ok((input, StreamReader::new(printed)))
    }
}

impl WorkContainer {
    /// A container is created on one network. It `needs_internet` if that is to be its second.
    pub(super) async fn launch(
        mut container: Container,
        workdir: PathBuf,
        needs_internet: bool,
    ) -> Result<Self> {
        if needs_internet {
            join_internet(&container)
                .await
                .or_fault("Docker cannot give a container the network")?;
        }
        let (stdin, _, stderr) = container.launch(true).await?;
        Ok(Self { container, workdir, _stdin: stdin, stderr })
    }

    /// One with no health check need only be running.
    pub(super) async fn when_healthy(self) -> Result<Self> {
        let began = Instant::now();
        let problem = loop {
            let found = self.container.api().inspect_container(self.container.id(), None).await;
            let state = found.or_fault("cannot inspect a container")?.state.unwrap_or_default();
            match state.health.and_then(|health| health.status) {
                _ if state.running != Some(true) => break "it stopped as soon as it had started",
                Some(HealthStatusEnum::STARTING) if began.elapsed() < TRANSFER_DEADLINE => {
                    sleep(HEALTH_POLL).await;
                }
                Some(HealthStatusEnum::STARTING | HealthStatusEnum::UNHEALTHY) => {
                    break "its health check does not pass";
                }
                _ => return Ok(self),
            }
        };
        let Self { mut container, stderr, .. } = self;
        container.remove().await;
        let said = stderr.text().await;
        let message = format!("{problem}\n{}", text::shorten(said.trim(), MAX_LAST_WORDS_LEN));
        Err(Error::Fault(message.trim_end().to_owned()))
    }

    /// For one that was started without it.
    pub async fn give_internet(&self) -> Result<(), ContainerLost> {
        let container = self.container.id().to_owned();
        let leaving = NetworkDisconnectRequest { container, force: None };
        // This fails for one on a private network, which can be on two.
        let _ = self.container.api().disconnect_network(NO_NETWORK, leaving).await;
        Ok(join_internet(&self.container).await?)
    }

    pub fn programs(&self) -> ProgramStarter {
        ProgramStarter { api: self.container.api().clone(), container: self.container.id().into() }
    }

    pub async fn run(&self, command: ContainerCommand<'_>) -> Result<CommandOutput, ContainerLost> {
        let (api, began) = (self.container.api(), Instant::now());
        let seconds = command.timeout.as_secs_f64().ceil().max(1.0).to_string();
        // Docker has no way to kill a command.
        let words = ["timeout", "-s", "KILL", &seconds, "bash", "-c", command.script, "bash"];
        let variables = command.variables.iter().map(|(name, value)| format!("{name}={value}"));
        let config = ExecConfig {
            cmd: Some(words.iter().chain(command.arguments).map(ToString::to_string).collect()),
            env: Some(variables.collect()),
            user: command.user.map(str::to_owned),
            attach_stdin: Some(!command.input.is_empty()),
            attach_stdout: Some(true),
            attach_stderr: Some(true),
            ..Default::default()
        };
        let id = api.create_exec(self.container.id(), config).await?.id;
        let printed = OutputCapture::new(command.max_output / 2, command.max_output / 2);
        if let StartExecResults::Attached { mut output, mut input } =
            api.start_exec(&id, None).await?
        {
            let feed = async { input.write_all(command.input).await.and(input.flush().await) };
            let drain = async {
                while let Some(Ok(frame)) = output.next().await {
                    printed.push(frame.as_ref());
                }
            };
            let patience = command.timeout.saturating_add(TIMEOUT_GRACE);
            let _ = timeout(patience, async { tokio::join!(feed, drain) }).await;
        }
        let status = api.inspect_exec(&id).await?.exit_code;
        let is_in_time = |status: &i64| *status == 0 || began.elapsed() < command.timeout;
        Ok(CommandOutput { output: printed.text(), status: status.filter(is_in_time) })
    }

    pub async fn put(&self, files: &ContainerFiles) -> Result<(), ContainerLost> {
        let (api, archive) = (self.container.api(), bollard::body_full(files.pack()?.into()));
        let options = UploadToContainerOptions { path: "/".into(), ..Default::default() };
        let upload = api.upload_to_container(self.container.id(), Some(options), archive);
        Ok(timeout(TRANSFER_DEADLINE, upload).await.map_err(std::io::Error::from)??)
    }

    /// What is at `path`, if anything, even after [`halt`](Self::halt). The
    /// inner error says that it is too large.
    pub async fn take(
        &self,
        path: &Path,
        limit: ByteSize,
    ) -> Result<std::io::Result<ContainerFiles>, ContainerLost> {
        let (api, id) = (self.container.api(), self.container.id());
        let options = DownloadFromContainerOptions { path: path.display().to_string() };
        let (mut chunks, mut archive) =
            (pin!(api.download_from_container(id, Some(options))), Vec::new());
        loop {
            match timeout(TRANSFER_DEADLINE, chunks.try_next())
                .await
                .map_err(std::io::Error::from)?
            {
                Ok(Some(chunk)) => archive.extend_from_slice(&chunk),
                Ok(None) => break,
                // A missing file and a missing container have one status.
                Err(cause) if status_of(&cause) == Some(NOT_FOUND) => {
                    api.inspect_container(id, None).await?;
                    break;
                }
                Err(cause) => return Err(cause.into()),
            }
            if let Err(too_large) = tree::within(archive.len() as u64, limit) {
                return Ok(Err(too_large));
            }
        }
        Ok(ContainerFiles::unpack(&archive, path.parent().unwrap_or(path), limit))
    }

    /// Kills every process in it, and waits until they are dead. One that has
    /// stopped already was cut short, so what it left is no result.
    pub async fn halt(&self) -> Result<(), ContainerLost> {
        let (api, id) = (self.container.api(), self.container.id());
        if api.inspect_container(id, None).await?.state.and_then(|state| state.running)
            != Some(true)
        {
            return Err(ContainerLost("it stopped too soon".into()));
        }
        let options = StopContainerOptions { t: Some(0), signal: None };
        Ok(api.stop_container(id, Some(options)).await?)
    }

    pub async fn remove(mut self) {
        self.container.remove().await;
    }
}

async fn join_internet(container: &Container) -> Result<(), ApiError> {
    let joining = NetworkConnectRequest { container: container.id().into(), endpoint_config: None };
    container.api().connect_network(INTERNET, joining).await
}
