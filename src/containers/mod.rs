//! The containers of tasks that are folders, as coding tasks are.
//!
//! [`TaskContainers`] starts them. A harness works in a [`TaskContainer`] through [`ContainerAction`]s, or
//! an outside `agent` works there by itself. A task's `services` run beside it. What is left in the
//! working folder is the [`Submission`]. That is tested in a second container, so nothing else that a
//! harness leaves (a process, a reward file, a replaced program) reaches the tests, unless the
//! `reference` solution shows that the task cannot be solved so.

mod actions;
mod agent;
mod browse;
mod container;
mod environment;
mod packages;
mod reference;
mod replay;
mod services;
mod submission;
mod verify;

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use parking_lot::Mutex;

pub use self::actions::ContainerAction;
pub use self::agent::OutsideAgent;
pub use self::container::{ContainerOrder, TaskContainer};
pub use self::environment::TestEnvironment;
pub use self::reference::OracleRuns;
pub use self::replay::ActionLog;
pub use self::submission::{Submission, WorkingFolder};
use crate::config::SandboxConfig;
use crate::dataset::{TaskFolder, Tasks, VerifierMode};
use crate::error::{Error, Result};
use crate::runtime::AppContext;
use crate::sandbox::{
    ContainerNetworks, ContainerSpec, ImageSources, PythonPackages, SandboxSettings, WorkContainer,
    WorkContainerFactory,
};
use crate::types::Split;

pub struct TaskContainers {
    pub environments: WorkContainerFactory,
    tests: TestEnvironment,
    /// Where the harness is a coding agent of the user's.
    agent: Option<OutsideAgent>,
    packages: PythonPackages,
    /// Pip's flags for the Python of each image.
    pythons: Mutex<HashMap<ImageSources, String>>,
    /// What has been found to suit each task, by its path.
    modes: Mutex<HashMap<PathBuf, VerifierMode>>,
    /// The most that a task's kept paths may hold.
    max_submission: ByteSize,
    /// For a task that gives no timeout of its own.
    default_timeout: Duration,
    context: AppContext,
}

impl TaskContainers {
    pub async fn open(
        tests: &TestEnvironment,
        agent: Option<OutsideAgent>,
        config: &SandboxConfig,
        settings: &SandboxSettings,
        owner: &str,
        context: &AppContext,
    ) -> Result<Self> {
        Ok(Self {
            environments: WorkContainerFactory::open(settings, owner).await?,
            tests: tests.clone(),
            agent,
            packages: PythonPackages::new(config.temp, context),
            pythons: Mutex::default(),
            modes: Mutex::default(),
            max_submission: config.temp,
            default_timeout: config.task_timeout,
            context: context.clone(),
        })
    }

    /// So that packages which cannot be installed are refused before there is a run.
    pub async fn install_packages(&self, tasks: &Tasks) -> Result<()> {
        let tasks = [Split::Search, Split::Validation].map(|split| tasks.of(split));
        let Some(task) = tasks.into_iter().flatten().find_map(|task| task.environment.as_ref())
        else {
            return Ok(());
        };
        self.shared_packages(task).await?;
        self.agent_packages(task).await.map(drop)
    }

    /// Of a harness's own time, its commands included.
    pub fn time_for(&self, task: &TaskFolder) -> Duration {
        task.work.timeout.unwrap_or(self.default_timeout)
    }

    /// `what` names the container in a failure's message.
    async fn start(
        &self,
        spec: &ContainerSpec,
        networks: ContainerNetworks<'_>,
        what: &str,
    ) -> Result<WorkContainer> {
        let notice = |text| self.context.events.notice(text);
        self.environments.start(spec, networks, &notice).await.map_err(|error| match error {
            Error::Fault(cause) => Error::Fault(format!("cannot start {what}: {cause}")),
            other => other,
        })
    }
}
