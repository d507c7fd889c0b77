//! A task's own container: writable, with a root of few powers, and worked in by commands.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bollard::container::LogOutput;
use bollard::errors::Error as ApiError;
use bollard::exec::StartExecResults;
use bollard::models::{ContainerCreateBody, ExecConfig, HostConfig};
use bollard::query_parameters::{
    DownloadFromContainerOptions, StopContainerOptions, UploadToContainerOptions,
};
use bytesize::ByteSize;
use futures::{StreamExt, TryStreamExt};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::sync::Mutex;
use tokio::time::timeout;
use tokio_util::io::StreamReader;

use super::DockerBackend;
use super::container::{Container, NOT_FOUND, status_of};
use super::daemon::DockerDaemon;
use super::ignore::DockerIgnore;
use super::image::{DockerImage, HOST_IMAGE};
use crate::error::{Error, ErrorContext, Result, with_causes};
use crate::sandbox::capture::OutputCapture;
use crate::sandbox::process::StderrTail;
use crate::sandbox::settings::{Notice, SandboxSettings};
use crate::sandbox::system;
use crate::sandbox::tree::{self, ContainerFiles};
use crate::sandbox::workload::Workload;

/// Enough to install packages and to change user; none reaches outside the container.
const CAPABILITIES: [&str; 8] =
    ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "NET_BIND_SERVICE", "SETGID", "SETUID"];

/// As the first process, bash reaps orphans and cannot be killed from inside. It ends when we do.
const IDLE: [&str; 3] = ["bash", "-c", "while read -r _; do :; done"];

/// After its timeout, a command that has tampered with `timeout` is no longer waited for.
const TIMEOUT_GRACE: Duration = Duration::from_secs(5);

/// For moving files, on a busy machine.
const TRANSFER_DEADLINE: Duration = Duration::from_secs(600);

const MAX_CONTEXT_SIZE: ByteSize = ByteSize::gb(1);

/// What a task asks of its container.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ContainerSpec {
    /// Ready made. With neither this nor a `context`, it is the sandbox's own.
    pub image: Option<String>,
    /// A folder with a Dockerfile, for when there is no `image` to be had.
    pub context: Option<PathBuf>,
    pub build_timeout: Duration,
    pub workdir: Option<PathBuf>,
    pub variables: BTreeMap<String, String>,
    pub cpus: Option<f64>,
    pub memory: Option<u64>,
}

/// Starts tasks' containers. It needs Docker, whatever the harnesses' sandbox is.
pub struct WorkContainerFactory {
    docker: DockerBackend,
    images: Mutex<HashMap<ImageSources, Arc<DockerImage>>>,
}

/// A `ContainerSpec`'s `image` and `context`.
type ImageSources = (Option<String>, Option<PathBuf>);

pub struct WorkContainer {
    container: Container,
    pub workdir: PathBuf,
    /// The container lives while these are open.
    _streams: (DuplexStream, StderrTail),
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

impl WorkContainerFactory {
    pub async fn open(settings: &SandboxSettings, owner: &str) -> Result<Self> {
        let daemon = DockerDaemon::connect(&settings.env).await.map_err(|cause| {
            Error::Input(format!("tasks with an environment need Docker, but {cause}"))
        })?;
        let docker = DockerBackend::open(daemon, settings, owner, &drop).await?;
        Ok(Self { docker, images: Mutex::default() })
    }

    pub async fn sweep(&self, owner: &str) -> Result<usize> {
        self.docker.sweep(owner).await
    }

    pub async fn start(
        &self,
        container_spec: &ContainerSpec,
        has_network: bool,
        notice: Notice<'_>,
    ) -> Result<WorkContainer> {
        let image = self.image(container_spec, notice).await?;
        let workdir =
            container_spec.workdir.clone().or(image.workdir.clone()).unwrap_or("/app".into());
        let config = self.configure(container_spec, &image, &workdir, has_network);
        let mut container = Container::create(self.docker.daemon.api(), config).await?;
        let (stdin, _, stderr) = container.launch(true).await?;
        Ok(WorkContainer { container, workdir, _streams: (stdin, stderr) })
    }

    /// Each is found, pulled or built once.
    async fn image(
        &self,
        container_spec: &ContainerSpec,
        notice: Notice<'_>,
    ) -> Result<Arc<DockerImage>> {
        let ContainerSpec { image, context, build_timeout, .. } = container_spec;
        let (daemon, sources) = (&self.docker.daemon, (image.clone(), context.clone()));
        let mut known = self.images.lock().await;
        if let Some(image) = known.get(&sources) {
            return Ok(Arc::clone(image));
        }
        let named = match image {
            Some(name) => Some(DockerImage::resolve(daemon, Some(name), notice).await),
            None => None,
        };
        let image = match (named, context) {
            (Some(Ok(image)), _) => image,
            (_, Some(folder)) => {
                let ignored = DockerIgnore::of(folder)?;
                let files =
                    ContainerFiles::read_chosen(folder, Path::new("/"), MAX_CONTEXT_SIZE, |path| {
                        ignored.keeps(path)
                    })
                    .or_input(format_args!("cannot read {}", folder.display()))?;
                DockerImage::build(daemon, &files, folder, *build_timeout, notice).await?
            }
            (Some(Err(cause)), None) => return Err(cause),
            (None, None) => self.docker.image.clone(),
        };
        Ok(Arc::clone(known.entry(sources).or_insert(Arc::new(image))))
    }

    fn configure(
        &self,
        container_spec: &ContainerSpec,
        image: &DockerImage,
        workdir: &Path,
        has_network: bool,
    ) -> ContainerCreateBody {
        let work = Workload::Harness(&[]);
        let hardened = self.docker.hardening(work);
        let memory =
            container_spec.memory.and_then(|bytes| bytes.try_into().ok()).or(hardened.memory);
        let bare = [("PATH", system::PATH), ("HOME", system::TEMP), ("LANG", "C.UTF-8")];
        let bare = bare.into_iter().filter(|_| image.name == HOST_IMAGE);
        let own =
            container_spec.variables.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let variables = BTreeMap::from_iter(bare.chain(own)).into_iter();
        ContainerCreateBody {
            // The image's entry point stays, as it may start what the task needs.
            cmd: Some(IDLE.map(String::from).into()),
            env: Some(variables.map(|(name, value)| format!("{name}={value}")).collect()),
            working_dir: Some(workdir.display().to_string()),
            // Commands' output differs less between runs, so more calls come from the cache.
            hostname: Some("task".into()),
            host_config: Some(HostConfig {
                network_mode: Some(if has_network { "bridge" } else { "none" }.into()),
                readonly_rootfs: Some(false),
                tmpfs: None,
                cap_add: Some(CAPABILITIES.map(String::from).into()),
                memory,
                memory_swap: memory,
                nano_cpus: self
                    .docker
                    .quota(container_spec.cpus.unwrap_or(self.docker.limits.cpus)),
                mounts: Some(super::read_only_mounts(image, work)),
                ..hardened
            }),
            ..self.docker.attached(image)
        }
    }
}

impl WorkContainer {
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

    /// Starts a program that lives as long as the container. Returns its input and its output.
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
        let api = self.container.api();
        let id = api.create_exec(self.container.id(), config).await?.id;
        let StartExecResults::Attached { output, input } = api.start_exec(&id, None).await? else {
            return Err(ContainerLost("Docker did not attach to a command".into()));
        };
        let printed = output.map_ok(LogOutput::into_bytes).map_err(std::io::Error::other);
        Ok((input, StreamReader::new(printed)))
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
