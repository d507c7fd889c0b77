//! One Pod's life: create, wait, attach, inspect, delete.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use k8s_openapi::api::core::v1::{ContainerState, Pod as Object};
use kube::api::{Api, AttachParams, AttachedProcess, DeleteParams, PostParams};
use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::runtime;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::ask;
use crate::error::{Error, Result};
use crate::sandbox::process::{
    ExitCause, PIPE_CAPACITY, RunningProcess, SandboxProcess, StderrTail,
};

const POLL: Duration = Duration::from_millis(250);

/// Time for a cluster to add a node, and for the node to pull an image.
const START_DEADLINE: Duration = Duration::from_secs(600);

/// Waiting will not fix these.
const HOPELESS: [&str; 4] =
    ["ImagePullBackOff", "InvalidImageName", "CreateContainerConfigError", "CreateContainerError"];

pub struct Pod {
    pods: Api<Object>,
    name: String,
    /// Dropping it hangs up.
    attached: Option<AttachedProcess>,
    feeder: JoinSet<()>,
    deleted: bool,
}

impl Pod {
    pub async fn start(pods: &Api<Object>, spec: &Object) -> Result<SandboxProcess> {
        let created = ask("create a Pod", pods.create(&PostParams::default(), spec)).await?;
        let name = created.metadata.name.unwrap_or_default();
        let mut pod = Self {
            pods: pods.clone(),
            name,
            attached: None,
            feeder: JoinSet::new(),
            deleted: false,
        };
        pod.await_running().await?;
        let streams = AttachParams::default().stdin(true).stdout(true).stderr(true);
        let streams = streams.max_stdin_buf_size(PIPE_CAPACITY).max_stdout_buf_size(PIPE_CAPACITY);
        let attached =
            pod.attached.insert(ask("attach to a Pod", pods.attach(&pod.name, &streams)).await?);
        let (Some(mut input), Some(stdout), Some(stderr)) =
            (attached.stdin(), attached.stdout(), attached.stderr())
        else {
            return Err(Error::Fault("a Pod was attached without its streams".into()));
        };
        let (stdin, from_caller) = io::duplex(PIPE_CAPACITY);
        pod.feeder.spawn(async move {
            // The first byte opens the gate, `docker/gate.py`.
            let _ = io::copy(&mut b"\n".chain(from_caller), &mut input).await;
            let _ = input.shutdown().await;
        });
        let stderr = StderrTail::read_by(|tail| tail.fill(stderr));
        Ok(SandboxProcess::new(stdin, stdout, stderr, pod))
    }

    async fn await_running(&self) -> Result<()> {
        let began = Instant::now();
        loop {
            let pod = ask("inspect a Pod", self.pods.get(&self.name)).await?;
            let ContainerState { running, waiting, .. } = state_of(&pod);
            let reason = waiting.and_then(|waiting| waiting.reason).unwrap_or_default();
            if running.is_some() {
                return Ok(());
            }
            if outcome_of(&pod) != ExitCause::Stopped
                || HOPELESS.contains(&&*reason)
                || began.elapsed() > START_DEADLINE
            {
                return Err(Error::Fault(format!(
                    "the Pod {} did not start: {}",
                    self.name,
                    explain(&pod)
                )));
            }
            sleep(POLL).await;
        }
    }

    async fn outcome(&self) -> ExitCause {
        match ask("inspect a Pod", self.pods.get_opt(&self.name)).await {
            Ok(Some(pod)) => outcome_of(&pod),
            Ok(None) => ExitCause::Lost("the Pod was evicted or deleted".into()),
            Err(cause) => ExitCause::Lost(cause.to_string()),
        }
    }
}

#[async_trait]
impl RunningProcess for Pod {
    async fn exited(&mut self) {
        while self.outcome().await == ExitCause::Stopped {
            sleep(POLL).await;
        }
    }

    async fn stop(mut self: Box<Self>) -> ExitCause {
        let outcome = self.outcome().await;
        // One that cannot be deleted now is left to the sweep, which reports it.
        let _ = delete(&self.pods, &self.name).await;
        self.deleted = true;
        outcome
    }
}

impl Drop for Pod {
    fn drop(&mut self) {
        if !self.deleted
            && let Ok(runtime) = runtime::Handle::try_current()
        {
            // If the runtime ends before this task does, the sweep does its work.
            let (pods, name) = (self.pods.clone(), self.name.clone());
            runtime.spawn(async move { delete(&pods, &name).await });
        }
    }
}

pub async fn delete(pods: &Api<Object>, name: &str) -> Result<()> {
    ask("delete a Pod", pods.delete_opt(name, &DeleteParams::default())).await.map(drop)
}

fn state_of(pod: &Object) -> ContainerState {
    let containers = pod.status.iter().flat_map(|status| &status.container_statuses).flatten();
    containers.into_iter().find_map(|container| container.state.clone()).unwrap_or_default()
}

/// What the cluster did to it comes first: code cannot forge that, as it can an exit status.
fn outcome_of(pod: &Object) -> ExitCause {
    let status = pod.status.clone().unwrap_or_default();
    let mut conditions = status.conditions.iter().flatten();
    let is_disrupted = conditions
        .any(|condition| condition.type_ == "DisruptionTarget" && condition.status == "True");
    if is_disrupted || status.reason.is_some() || pod.metadata.deletion_timestamp.is_some() {
        return ExitCause::Lost(
            format!("the Pod was evicted or deleted. {}", explain(pod)).trim().into(),
        );
    }
    match state_of(pod).terminated {
        None => ExitCause::Stopped,
        Some(end) if end.reason.as_deref() == Some("OOMKilled") => ExitCause::OutOfMemory,
        Some(end) => ExitCause::Status(end.exit_code),
    }
}

/// The most particular of the cluster's own messages.
fn explain(pod: &Object) -> String {
    let (status, state) = (pod.status.clone().unwrap_or_default(), state_of(pod));
    let own = [
        status.message,
        state.waiting.and_then(|waiting| waiting.message),
        state.terminated.and_then(|ended| ended.message),
    ];
    let conditions = status.conditions.into_iter().flatten().map(|condition| condition.message);
    own.into_iter().chain(conditions).flatten().next().unwrap_or_default()
}
