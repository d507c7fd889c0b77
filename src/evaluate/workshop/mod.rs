//! Tasks with an environment.
//!
//! The work is done in one container, and tested in another. Only the working
//! folder goes from the first to the second, so nothing else that a harness
//! leaves (a process, a reward file, a replaced program) is there for the tests.

mod actions;
mod hidden_tests;
mod work;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use bytesize::ByteSize;

pub use self::actions::Action;
pub use self::work::{Work, Workplace};
use super::packages::{Packages, TARGET};
use crate::domain::{Domain, HiddenTests, Method, TaskFolder};
use crate::error::{Context, Error, Result};
use crate::sandbox::{Command, Environment, Environments, Ran, Sandbox, Settings, Tree};
use crate::scoring::Grade;
use crate::store::{Events, Failure, Split};

/// Where `environment.requirements` are, in each container.
const PACKAGES: &str = "/opt/packages";

const ASKING_TIMEOUT: Duration = Duration::from_secs(60);
const LONGEST_TARGET: usize = 10_000;

pub struct Workshop {
    pub environments: Environments,
    tests: HiddenTests,
    packages: Packages,
    /// The most that a task's kept paths may hold.
    largest_work: ByteSize,
    /// For a task that gives no timeout of its own.
    usual_timeout: Duration,
    events: Events,
}

/// What shows that a task is sound: it fails as it stands, and its reference solution passes.
pub struct Proof {
    pub untouched: Result<Grade, Failure>,
    /// `None` if it has none.
    pub reference: Option<Result<Grade, Failure>>,
}

impl Workshop {
    /// `None` for a domain whose tasks have no environment.
    pub async fn open(
        domain: &Domain,
        settings: &Settings,
        sandbox: &Sandbox,
        events: &Events,
    ) -> Result<Option<Self>> {
        let Method::HiddenTests(tests) = &domain.evaluator.method else { return Ok(None) };
        let workshop = Self {
            environments: Environments::open(settings, sandbox.owner()).await?,
            tests: tests.clone(),
            packages: Packages::new(domain.config.sandbox.temp, events),
            largest_work: domain.config.sandbox.temp,
            usual_timeout: domain.config.sandbox.task_timeout,
            events: events.clone(),
        };
        // Requirements that cannot be installed are refused before there is a run.
        let tasks = [Split::Search, Split::Validation].map(|split| domain.tasks.of(split));
        let first = tasks.into_iter().flatten().find_map(|task| task.environment.as_ref());
        if let Some(task) = first.filter(|_| tests.requirements.is_some()) {
            workshop.start(task, false).await?.remove().await;
        }
        Ok(Some(workshop))
    }

    /// Of a harness's own time, its commands included.
    pub fn time_for(&self, task: &TaskFolder) -> Duration {
        task.work.timeout.unwrap_or(self.usual_timeout)
    }

    pub async fn prove(&self, task: &TaskFolder) -> Result<Proof> {
        let failed = format!("cannot try {}", task.path.display());
        let test =
            async |workplace: Workplace<'_>| match workplace.close().await.or_fault(&failed)? {
                Ok(work) => Ok(self.test(task, &work).await?),
                Err(failure) => Result::<_>::Ok(Err(failure)),
            };
        let untouched = test(self.begin(task).await?).await?;
        let solution = task.files("solution", Path::new("/solution"))?;
        if solution.get(Path::new("/solution/solve.sh")).is_none() {
            return Ok(Proof { untouched, reference: None });
        }
        let workplace = self.begin(task).await?;
        let solved = workplace.solve(solution).await.or_fault(&failed)?;
        let mut reference = test(workplace).await?;
        if let (Ok(grade), false) = (&mut reference, solved.status == Some(0)) {
            let told = format!("\nsolve.sh failed, after printing:\n{}", solved.output);
            grade.feedback.get_or_insert_default().push_str(&told);
        }
        Ok(Proof { untouched, reference: Some(reference) })
    }

    /// A fresh container, with the domain's packages in it.
    async fn start(&self, task: &TaskFolder, has_network: bool) -> Result<Environment> {
        let (mut blueprint, events) = (task.blueprint.clone(), &self.events);
        if self.tests.requirements.is_some() {
            blueprint.variables.entry("PYTHONPATH".into()).or_insert(PACKAGES.into());
        }
        let notice = |text| events.notice(text);
        let environment = self.environments.start(&blueprint, has_network, &notice).await?;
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
        environment: &Environment,
    ) -> Result<()> {
        let failed = format!("cannot install environment.requirements for {}", task.path.display());
        let asking = Command {
            script: r#"python3 -I -c "$1" 2> /dev/null"#,
            arguments: &[TARGET],
            input: &[],
            user: None,
            variables: &BTreeMap::new(),
            timeout: ASKING_TIMEOUT,
            most_output: LONGEST_TARGET,
        };
        let Ran { output, status: Some(0) } = environment.run(asking).await.or_fault(&failed)?
        else {
            return Err(Error::Input(format!("{failed}: its image has no working python3")));
        };
        let mut tree = Tree::default();
        for (name, file) in self.packages.fitting(wanted.as_bytes(), &output).await?.files() {
            tree.add_file(Path::new(PACKAGES).join(name), file.bytes.clone());
        }
        environment.put(&tree).await.or_fault(&failed)
    }
}

/// Bash fails obscurely on a script that was checked out on Windows.
fn with_unix_lines(files: &mut Tree, script: &str) {
    let text = String::from_utf8_lossy(files.get(Path::new(script)).unwrap_or_default());
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    files.add_file(script, text);
}
