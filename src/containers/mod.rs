//! The containers of tasks that are folders, as coding tasks are.
//!
//! [`TaskContainers`] starts them. A harness works in a [`TaskContainer`] through [`ContainerAction`]s, and what
//! it leaves in the working folder is its [`Submission`]. That is tested in a second container, so
//! nothing else that a harness leaves (a process, a reward file, a replaced program) reaches the tests.

mod actions;
mod container;
mod environment;
mod verify;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use bytesize::ByteSize;

pub use self::actions::ContainerAction;
pub use self::container::{Submission, TaskContainer};
pub use self::environment::TestEnvironment;
pub use self::verify::OUT_OF_TIME;
use crate::config::SandboxConfig;
use crate::dataset::{TaskFolder, Tasks};
use crate::error::{Error, ErrorContext, Result};
use crate::runtime::{AppContext, EventSink};
use crate::sandbox::{
    CommandOutput, ContainerCommand, ContainerFiles, PythonPackages, Requirements, SandboxSettings,
    TARGET, WorkContainer, WorkContainerFactory,
};
use crate::types::{Failure, Grade, Split};

/// Where `environment.requirements` are, in each container.
const PACKAGES: &str = "/opt/packages";

const ASKING_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_TARGET_LEN: usize = 10_000;

pub struct TaskContainers {
    pub environments: WorkContainerFactory,
    tests: TestEnvironment,
    packages: PythonPackages,
    /// The most that a task's kept paths may hold.
    max_submission: ByteSize,
    /// For a task that gives no timeout of its own.
    default_timeout: Duration,
    events: EventSink,
}

/// What shows that a task is sound: it fails as it stands, and its reference solution passes.
pub struct OracleRuns {
    pub untouched: Result<Grade, Failure>,
    /// `None` if it has none.
    pub reference: Option<Result<Grade, Failure>>,
}

impl TaskContainers {
    pub async fn open(
        tests: &TestEnvironment,
        tasks: &Tasks,
        config: &SandboxConfig,
        settings: &SandboxSettings,
        owner: &str,
        context: &AppContext,
    ) -> Result<Self> {
        let containers = Self {
            environments: WorkContainerFactory::open(settings, owner).await?,
            tests: tests.clone(),
            packages: PythonPackages::new(config.temp, context),
            max_submission: config.temp,
            default_timeout: config.task_timeout,
            events: context.events.clone(),
        };
        // Requirements that cannot be installed are refused before there is a run.
        let tasks = [Split::Search, Split::Validation].map(|split| tasks.of(split));
        let first = tasks.into_iter().flatten().find_map(|task| task.environment.as_ref());
        if let Some(task) = first.filter(|_| tests.requirements.is_some()) {
            containers.start(task, false).await?.remove().await;
        }
        Ok(containers)
    }

    /// Of a harness's own time, its commands included.
    pub fn time_for(&self, task: &TaskFolder) -> Duration {
        task.work.timeout.unwrap_or(self.default_timeout)
    }

    pub async fn prove(&self, task: &TaskFolder) -> Result<OracleRuns> {
        let failed = format!("cannot try {}", task.path.display());
        let test =
            async |container: TaskContainer<'_>| match container.close().await.or_fault(&failed)? {
                Ok(work) => Ok(self.test(task, &work).await?),
                Err(failure) => Result::<_>::Ok(Err(failure)),
            };
        let untouched = test(self.begin(task).await?).await?;
        let solution = task.files("solution", Path::new("/solution"))?;
        if solution.get(Path::new("/solution/solve.sh")).is_none() {
            return Ok(OracleRuns { untouched, reference: None });
        }
        let container = self.begin(task).await?;
        let solved = container.solve(solution).await.or_fault(&failed)?;
        let mut reference = test(container).await?;
        if let (Ok(grade), false) = (&mut reference, solved.status == Some(0)) {
            let told = format!("\nsolve.sh failed, after printing:\n{}", solved.output);
            grade.feedback.get_or_insert_default().push_str(&told);
        }
        Ok(OracleRuns { untouched, reference: Some(reference) })
    }

    /// A fresh container, with the domain's packages in it.
    async fn start(&self, task: &TaskFolder, has_network: bool) -> Result<WorkContainer> {
        let (mut container_spec, events) = (task.container_spec.clone(), &self.events);
        if self.tests.requirements.is_some() {
            container_spec.variables.entry("PYTHONPATH".into()).or_insert(PACKAGES.into());
        }
        let notice = |text| events.notice(text);
        let environment = self.environments.start(&container_spec, has_network, &notice).await?;
        if let Some(requirements) = &self.tests.requirements {
            self.install(requirements, task, &environment).await?;
        }
        Ok(environment)
    }

    /// Wheels must suit the Python of the task's image, which may not be the sandbox's.
    async fn install(
        &self,
        wanted: &str,
        task: &TaskFolder,
        environment: &WorkContainer,
    ) -> Result<()> {
        let failed = format!("cannot install environment.requirements for {}", task.path.display());
        let asking = ContainerCommand {
            script: r#"python3 -I -c "$1" 2> /dev/null"#,
            arguments: &[TARGET],
            input: &[],
            user: None,
            variables: &BTreeMap::new(),
            timeout: ASKING_TIMEOUT,
            max_output: MAX_TARGET_LEN,
        };
        let CommandOutput { output, status: Some(0) } =
            environment.run(asking).await.or_fault(&failed)?
        else {
            return Err(Error::Input(format!("{failed}: its image has no working python3")));
        };
        let mut tree = ContainerFiles::default();
        for (name, file) in
            self.packages.fitting(&Requirements::from(wanted), &output).await?.files()
        {
            tree.add_file(Path::new(PACKAGES).join(name), file.bytes.clone());
        }
        environment.put(&tree).await.or_fault(&failed)
    }
}

/// Bash fails obscurely on a script that was checked out on Windows.
fn with_unix_lines(files: &mut ContainerFiles, script: &str) {
    let text = String::from_utf8_lossy(files.get(Path::new(script)).unwrap_or_default());
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    files.add_file(script, text);
}
