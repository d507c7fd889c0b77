//! The container that a harness works in, from its start until its work is taken out.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};

use super::TaskContainers;
use super::replay::ActionLog;
use super::services::{PhaseAccess, RunningServices};
use super::submission::{SharedContainer, Submission, diff};
use super::verify::clear;
use crate::agent::Browser;
use crate::dataset::{TaskFolder, VerifierMode};
use crate::error::{ErrorContext, Result};
use crate::sandbox::{
    ContainerCommand, ContainerFiles, ContainerLost, WorkContainer, python_command,
};
use crate::store::FileTree;
use crate::types::{Failure, FailureKind};

/// As `python/metaharness/_runner/container.py` serves it. Only one task is on a container's loopback, so these
/// never vary, and a command that prints them can still come from the cache.
const ENDPOINT: [(&str, &str); 4] = [
    ("OPENAI_BASE_URL", "http://127.0.0.1:47115/v1"),
    ("OPENAI_API_KEY", "metaharness"),
    ("ANTHROPIC_BASE_URL", "http://127.0.0.1:47115"),
    ("ANTHROPIC_API_KEY", "metaharness"),
];

/// Where an outside agent's packages are, as `docker/agent.py` expects them.
const AGENT_PACKAGES: &str = "/opt/agent";

/// Lists the folders of packages, caches and virtual environments.
const FIND_BUILT: &str = r#"find "$PWD" -mindepth 1 -type d \( -name node_modules \
    -o -exec test -e {}/CACHEDIR.TAG -o -e {}/pyvenv.cfg \; \) -prune -print"#;
const FINDING_TIMEOUT: Duration = Duration::from_secs(120);

/// What a container is started for.
#[derive(Clone, Copy, Default)]
pub struct ContainerOrder<'a> {
    /// The harness's files. An outside agent finds them in its working folder.
    pub code: Option<&'a FileTree>,
    /// Of a job of the user's own, which has no tests, and goes on where it was cut short.
    pub log: Option<&'a ActionLog>,
}

impl ContainerOrder<'_> {
    fn is_job(&self) -> bool {
        self.log.is_some()
    }
}

pub struct TaskContainer<'a> {
    pub(super) containers: &'a TaskContainers,
    pub(super) task: &'a TaskFolder,
    pub(super) order: ContainerOrder<'a>,
    pub(super) environment: WorkContainer,
    /// Of each command.
    pub(super) variables: BTreeMap<String, String>,
    pub(super) browser: OnceCell<Browser>,
    mode: VerifierMode,
    services: RunningServices,
    access: PhaseAccess,
    kept: Vec<PathBuf>,
    before: ContainerFiles,
}

impl TaskContainers {
    pub async fn begin<'a>(
        &'a self,
        task: &'a TaskFolder,
        order: ContainerOrder<'a>,
    ) -> Result<TaskContainer<'a>> {
        let mode = self.verifier_mode(task).await?;
        self.begin_in(mode, task, order).await
    }

    pub(super) async fn begin_in<'a>(
        &'a self,
        mode: VerifierMode,
        task: &'a TaskFolder,
        order: ContainerOrder<'a>,
    ) -> Result<TaskContainer<'a>> {
        let failed = format!("cannot set up {}", task.path.display());
        let agent = self.agent.as_ref().zip(order.code);
        let lent = if agent.is_some() { self.agent_packages(task).await? } else { None };
        let lent = lent.map(|folder| (folder, AGENT_PACKAGES.into()));
        let services = self.start_services(task).await?;
        let access = self.access_of_work(task, &services).await?;
        let environment = self.start_with_packages(task, lent, services.networks(&access)).await?;
        if task.has_own_files_only {
            clear(&environment, &[&environment.workdir.to_string_lossy()])
                .await
                .or_fault(&failed)?;
        }
        if task.container_spec.build.is_none() && task.services.is_empty() {
            let files = task.files("environment", &environment.workdir)?;
            environment.put(&files).await.or_fault(&failed)?;
        }
        let kept = self.tests.kept(task, &environment.workdir)?;
        let before = self.take(&environment, &kept).await.or_fault(&failed)?.or_input(&failed)?;
        if let Some((agent, code)) = agent {
            agent.install(code, &environment, &before).await.or_fault(&failed)?;
        }
        let is_free = |(name, _): &(&str, &str)| !task.container_spec.variables.contains_key(*name);
        let ours =
            ENDPOINT.into_iter().filter(is_free).map(|(name, value)| (name.into(), value.into()));
        Ok(TaskContainer {
            containers: self,
            task,
            order,
            environment,
            variables: ours.chain(access.variables.clone()).collect(),
            browser: OnceCell::new(),
            mode,
            services,
            access,
            kept,
            before,
        })
    }

    async fn take(
        &self,
        environment: &WorkContainer,
        paths: &[PathBuf],
    ) -> Result<Result<ContainerFiles, Failure>, ContainerLost> {
        let mut all = ContainerFiles::default();
        for path in paths {
            match environment.take(path, self.max_submission).await? {
                Ok(files) => all.extend(files),
                Err(cause) => {
                    let problem = format!("cannot keep {}: {cause} (sandbox.temp)", path.display());
                    return Ok(Err(Failure::new(FailureKind::Limit, problem)));
                }
            }
        }
        Ok(Ok(all))
    }
}

impl TaskContainer<'_> {
    /// Starts the HTTP endpoint at which programs in the container reach the models, and returns its
    /// input and its output. It ends at once if the image has no Python.
    pub async fn start_endpoint(
        &self,
    ) -> Option<(impl AsyncWrite + Unpin + Send + use<>, impl AsyncRead + Unpin + Send + use<>)>
    {
        let enter = ["bash", "-c", r#"cd "$(mktemp -d)" && PYTHONPATH= exec "$@""#, "bash"]
            .map(String::from);
        let words = [enter.into(), python_command("container")].concat();
        self.environment.programs().spawn(words).await.ok()
    }

    /// Takes out the work. Unless the tests are to run here, what still runs is killed first, and
    /// the container is removed.
    pub async fn close(self) -> Result<Result<Submission, Failure>, ContainerLost> {
        let Self { containers, order, environment, mode, services, access, kept, before, .. } =
            self;
        let (workdir, has_internet) = (environment.workdir.clone(), access.has_internet);
        access.close().await;
        if order.is_job() {
            remove_built_folders(&environment, &before).await?;
        }
        if mode == VerifierMode::Separate {
            environment.halt().await?;
        }
        let after = containers.take(&environment, &kept).await?;
        let shared = match mode {
            VerifierMode::Separate => {
                environment.remove().await;
                None
            }
            VerifierMode::Shared => Some(SharedContainer::new(environment, has_internet)),
        };
        Ok(after.map(|mut files| {
            if let Some(agent) = containers.agent.as_ref().filter(|_| order.code.is_some()) {
                files.revert(&before, |path: &Path| agent.owns(path, &workdir));
            }
            let diff = diff(&before, &files, &workdir);
            let mut work = Submission { diff, workdir, kept, files, shared, services };
            if !order.is_job() {
                work.disarm(&before);
            }
            work
        }))
    }
}

/// They can be gigabytes, and are no part of the work. One that the job began with stays.
async fn remove_built_folders(
    environment: &WorkContainer,
    before: &ContainerFiles,
) -> Result<(), ContainerLost> {
    let find = ContainerCommand::new(FIND_BUILT, FINDING_TIMEOUT);
    let found = environment.run(ContainerCommand { max_output: 1 << 20, ..find }).await?.output;
    let is_new = |folder: &&str| {
        Path::new(folder).starts_with(&environment.workdir)
            && !before.paths().any(|path| path.starts_with(folder))
    };
    clear(environment, &Vec::from_iter(found.lines().filter(is_new))).await
}
