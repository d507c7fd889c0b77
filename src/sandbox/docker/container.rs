//! One container's life: create, attach, start, inspect, remove.
//!
//! `AutoRemove` is left off because it races with the inspection that tells a
//! candidate's crash from a container that someone took away.

use std::collections::HashMap;
use std::pin::{Pin, pin};
use std::time::Duration;

use async_trait::async_trait;
use bollard::container::LogOutput;
use bollard::errors::Error as ApiError;
use bollard::models::ContainerCreateBody;
use bollard::query_parameters::{AttachContainerOptions, EventsOptions, RemoveContainerOptions};
use futures::{Stream, StreamExt};
use tokio::io::{self, AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::runtime;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::error::{ErrorContext, Result, with_causes};
use crate::sandbox::capture::OutputCapture;
use crate::sandbox::process::{
    ExitCause, PIPE_CAPACITY, RunningProcess, SandboxProcess, StderrTail,
};
use crate::sandbox::workload::Workload;

/// Docker's status for a command that died of SIGKILL, or chose this number.
const KILLED: i64 = 137;

/// How long to listen for a past event. The daemon never says "that is all".
const EVENT_GRACE: Duration = Duration::from_millis(500);

pub const NOT_FOUND: u16 = 404;
const CONFLICT: u16 = 409;

pub struct Container {
    api: bollard::Docker,
    id: String,
    warnings: Vec<String>,
    feeder: JoinSet<()>,
    removed: bool,
}

impl Container {
    pub async fn start(
        api: &bollard::Docker,
        config: ContainerCreateBody,
        work: Workload<'_>,
    ) -> Result<SandboxProcess> {
        let mut container = Self::create(api, config).await?;
        match container.launch(work.job().is_none()).await {
            Ok((stdin, stdout, stderr)) => {
                Ok(SandboxProcess::new(stdin, stdout, stderr, container))
            }
            Err(error) => {
                container.remove().await;
                Err(error)
            }
        }
    }

    pub async fn create(api: &bollard::Docker, config: ContainerCreateBody) -> Result<Self> {
        let created = api.create_container(None, config).await;
        let created = created.or_fault("Docker cannot create a container")?;
        Ok(Self {
            api: api.clone(),
            id: created.id,
            warnings: created.warnings,
            feeder: JoinSet::new(),
            removed: false,
        })
    }

    pub fn api(&self) -> &bollard::Docker {
        &self.api
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// Attaches before starting, so that no early output is lost. Standard
    /// error is kept `apart`, or else joins standard output.
    pub(in crate::sandbox) async fn launch(
        &mut self,
        apart: bool,
    ) -> Result<(DuplexStream, DuplexStream, StderrTail)> {
        let options = AttachContainerOptions {
            stream: true,
            stdin: true,
            stdout: true,
            stderr: true,
            ..Default::default()
        };
        let attached = self.api.attach_container(&self.id, Some(options)).await;
        let attached = attached.or_fault("Docker cannot attach to a container")?;
        let started = self.api.start_container(&self.id, None).await;
        started.or_fault("Docker cannot start a container")?;

        let (stdin, from_caller) = io::duplex(PIPE_CAPACITY);
        self.feeder.spawn(feed(from_caller, attached.input));
        let (stdout, to_caller) = io::duplex(PIPE_CAPACITY);
        let stderr =
            StderrTail::read_by(|tail| split(attached.output, to_caller, apart.then_some(tail)));
        Ok((stdin, stdout, stderr))
    }

    async fn outcome(&self) -> ExitCause {
        let state = match self.api.inspect_container(&self.id, None).await {
            Ok(found) => found.state.unwrap_or_default(),
            Err(error) if status_of(&error) == Some(NOT_FOUND) => {
                return ExitCause::Lost("the container was removed from outside".into());
            }
            Err(error) => {
                return ExitCause::Lost(format!(
                    "Docker no longer answers: {}",
                    with_causes(&error)
                ));
            }
        };
        if state.running == Some(true) {
            return ExitCause::Stopped;
        }
        // `oom_killed` alone may be about a task, which the runner outlives.
        match state.exit_code.unwrap_or_default() {
            KILLED if self.was_killed_by_request().await => {
                ExitCause::Lost("the container was killed from outside".into())
            }
            KILLED if state.oom_killed == Some(true) => ExitCause::OutOfMemory,
            // Under cgroup v2 that flag can be missing after a real shortage.
            KILLED => ExitCause::Killed,
            code => ExitCause::Status(i32::try_from(code).unwrap_or(i32::MAX)),
        }
    }

    /// Asks the daemon's log of events, because the status cannot be trusted:
    /// by exiting with 137, a candidate could pass its failure off as a fault.
    async fn was_killed_by_request(&self) -> bool {
        let options = EventsOptions {
            since: Some("1".into()),
            until: None,
            filters: Some(HashMap::from([
                ("container".into(), vec![self.id.clone()]),
                ("event".into(), vec!["kill".into()]),
            ])),
        };
        let mut events = pin!(self.api.events(Some(options)));
        matches!(timeout(EVENT_GRACE, events.next()).await, Ok(Some(Ok(_))))
    }

    /// One that cannot be removed now is left to the sweep, which reports it.
    pub async fn remove(&mut self) {
        let _ = remove(&self.api, &self.id).await;
        self.removed = true;
    }
}

#[async_trait]
impl RunningProcess for Container {
    async fn exited(&mut self) {
        // A status other than 0 arrives as an error. Whatever this says,
        // `outcome` asks again.
        let _ = pin!(self.api.wait_container(&self.id, None)).next().await;
    }

    async fn stop(mut self: Box<Self>) -> ExitCause {
        let outcome = self.outcome().await;
        self.remove().await;
        outcome
    }

    fn warnings(&self) -> Vec<String> {
        let named = |warning| format!("Docker warns: {warning}");
        self.warnings.iter().map(named).collect()
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        if !self.removed
            && let Ok(runtime) = runtime::Handle::try_current()
        {
            // Nothing is left to own this task. If the runtime ends before it
            // does, the sweep does its work.
            let (api, id) = (self.api.clone(), self.id.clone());
            runtime.spawn(async move { remove(&api, &id).await });
        }
    }
}

/// Kills and removes a container, unless it is already gone or going.
pub async fn remove(api: &bollard::Docker, id: &str) -> Result<(), ApiError> {
    let options = RemoveContainerOptions { force: true, v: true, link: false };
    match api.remove_container(id, Some(options)).await {
        Err(error) if matches!(status_of(&error), Some(NOT_FOUND | CONFLICT)) => Ok(()),
        result => result,
    }
}

pub fn status_of(error: &ApiError) -> Option<u16> {
    match error {
        ApiError::DockerResponseServerError { status_code, .. } => Some(*status_code),
        _ => None,
    }
}

/// Passes input on, and then its end, which merely dropping `input` would not.
async fn feed(mut from_caller: DuplexStream, mut input: Pin<Box<dyn AsyncWrite + Send>>) {
    let _ = io::copy(&mut from_caller, &mut input).await;
    let _ = input.shutdown().await;
}

/// Sorts the daemon's frames. With no `stderr`, both streams go to `stdout`.
async fn split(
    mut frames: impl Stream<Item = Result<LogOutput, ApiError>> + Unpin,
    mut stdout: DuplexStream,
    stderr: Option<OutputCapture>,
) {
    while let Some(Ok(frame)) = frames.next().await {
        match (frame, &stderr) {
            (LogOutput::StdErr { message }, Some(tail)) => tail.push(&message),
            (LogOutput::StdOut { message } | LogOutput::StdErr { message }, _) => {
                // Standard error is still wanted after the reader has gone.
                let _ = stdout.write_all(&message).await;
            }
            // What `bollard` makes of a frame that was cut short.
            (LogOutput::Console { .. } | LogOutput::StdIn { .. }, _) => {}
        }
    }
}
