//! Tasks with an environment.
//!
//! The work is done in one container, and tested in another. Only the working
//! folder goes from the first to the second, so nothing else that a harness
//! leaves (a process, a reward file, a replaced program) is there for the tests.

mod actions;
mod hidden_tests;
mod work;

use std::path::Path;
use std::time::Duration;

use bytesize::ByteSize;

pub use self::actions::Action;
pub use self::work::{Work, Workplace};
use super::Packages;
use crate::domain::{Domain, Grade, HiddenTests, Method, TaskFolder};
use crate::error::{Context, Result};
use crate::sandbox::{Environment, Environments, Sandbox, Settings, Tree};
use crate::store::{Code, Events, Failure};

/// Where `environment.requirements` are, in each container.
const PACKAGES: &str = "/opt/packages";

pub struct Workshop {
    pub environments: Environments,
    tests: HiddenTests,
    packages: Option<Tree>,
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
        packages: &Packages,
        events: &Events,
    ) -> Result<Option<Self>> {
        let Method::HiddenTests(tests) = &domain.evaluator.method else { return Ok(None) };
        let mut workshop = Self {
            environments: Environments::open(settings, sandbox.owner()).await?,
            tests: tests.clone(),
            packages: None,
            largest_work: domain.config.sandbox.temp,
            usual_timeout: domain.config.sandbox.task_timeout,
            events: events.clone(),
        };
        if let Some(requirements) = &tests.requirements {
            let mut wanting = Code::default();
            wanting.insert(Code::REQUIREMENTS, requirements.as_str());
            let tree = workshop.packages.insert(Tree::default());
            for (name, file) in packages.of(&wanting, sandbox).await?.files() {
                tree.add_file(Path::new(PACKAGES).join(name), file.bytes.clone());
            }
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
        if self.packages.is_some() {
            blueprint.variables.entry("PYTHONPATH".into()).or_insert(PACKAGES.into());
        }
        let notice = |text| events.notice(text);
        let environment = self.environments.start(&blueprint, has_network, &notice).await?;
        if let Some(packages) = &self.packages {
            environment.put(packages).await.or_fault("cannot install a task's packages")?;
        }
        Ok(environment)
    }
}

/// Bash fails obscurely on a script that was checked out on Windows.
fn with_unix_lines(files: &mut Tree, script: &str) {
    let text = String::from_utf8_lossy(files.get(Path::new(script)).unwrap_or_default());
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    files.add_file(script, text);
}
