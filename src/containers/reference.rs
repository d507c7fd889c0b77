//! Runs a task's reference solution: to prove the task, and to learn where its tests must run.
//!
//! Harbor tests in the container that the work was done in. We do so only for a task whose reference
//! solution passes there and nowhere else, as when it leaves a server running.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::TaskContainers;
use super::container::{ContainerOrder, TaskContainer};
use super::environment::with_unix_lines;
use crate::dataset::{TaskFolder, VerifierMode};
use crate::error::{ErrorContext, Result};
use crate::hash;
use crate::sandbox::ContainerCommand;
use crate::store::files;
use crate::types::Graded;

const SOLUTION: &str = "/solution/solve.sh";

/// Names the format of the files that keep a task's mode.
const VERSION: &str = "v1";

/// What shows that a task is sound: it fails as it stands, and its reference solution passes.
pub struct OracleRuns {
    pub untouched: Graded,
    /// `None` if it has none.
    pub reference: Option<Graded>,
    pub mode: VerifierMode,
}

impl TaskContainers {
    pub async fn prove(&self, task: &TaskFolder) -> Result<OracleRuns> {
        let (mode, reference) = self.try_modes(task).await?;
        Ok(OracleRuns { untouched: self.test_untouched(task, mode).await?, reference, mode })
    }

    pub async fn test_untouched(&self, task: &TaskFolder, mode: VerifierMode) -> Result<Graded> {
        self.finish(self.begin_in(mode, task, ContainerOrder::default()).await?).await
    }

    pub async fn test_reference(&self, task: &TaskFolder, mode: VerifierMode) -> Result<Graded> {
        let mut solution = task.files("solution", Path::new("/solution"))?;
        with_unix_lines(&mut solution, SOLUTION);
        let container = self.begin_in(mode, task, ContainerOrder::default()).await?;
        let mut variables = container.variables.clone();
        variables.extend(task.solution_variables.clone());
        let solve = ContainerCommand { variables: &variables, ..container.command(SOLUTION) };
        let solved = async {
            container.environment.put(&solution).await?;
            container.environment.run(solve).await
        };
        let solved = solved.await.or_cannot("try", &task.path)?;
        let mut tested = self.finish(container).await?;
        if let (Ok(grade), false) = (&mut tested, solved.status == Some(0)) {
            let told = format!("\nsolve.sh failed, after printing:\n{}", solved.output);
            grade.feedback.get_or_insert_default().push_str(&told);
        }
        Ok(tested)
    }

    pub(super) async fn verifier_mode(&self, task: &TaskFolder) -> Result<VerifierMode> {
        let known = self.modes.lock().get(&task.path).copied();
        let known = known.or(task.verifier_mode.filter(|mode| *mode == VerifierMode::Separate));
        match known.or_else(|| files::read_json(&self.mode_path(task).ok()?).ok()?) {
            Some(mode) => Ok(mode),
            None => Ok(self.try_modes(task).await?.0),
        }
    }

    /// The strictest mode in which the reference passes, and what it scored there.
    async fn try_modes(&self, task: &TaskFolder) -> Result<(VerifierMode, Option<Graded>)> {
        use VerifierMode::{Separate, Shared};
        if !task.path.join("solution/solve.sh").is_file() {
            return Ok((task.verifier_mode.unwrap_or(Separate), None));
        }
        let passes = |tested: &Graded| tested.as_ref().is_ok_and(|grade| grade.score >= 1.0);
        let (mut mode, mut tested) = (Separate, self.test_reference(task, Separate).await?);
        if !passes(&tested) && task.verifier_mode != Some(Separate) {
            let shared = self.test_reference(task, Shared).await?;
            if passes(&shared) {
                // One failure may be chance, or a busy machine.
                tested = self.test_reference(task, Separate).await?;
                if !passes(&tested) {
                    (mode, tested) = (Shared, shared);
                }
            }
        }
        self.modes.lock().insert(task.path.clone(), mode);
        if passes(&tested) {
            files::write_json(&self.mode_path(task)?, &mode)?;
        }
        Ok((mode, Some(tested)))
    }

    fn mode_path(&self, task: &TaskFolder) -> Result<PathBuf> {
        let name = hash::of_json(&json!([task.hash, self.tests.identity()]));
        Ok(files::state_folder(&self.context.project)?.join("verifiers").join(VERSION).join(name))
    }

    async fn finish(&self, container: TaskContainer<'_>) -> Result<Graded> {
        let task = container.task;
        match container.close().await.or_cannot("try", &task.path)? {
            Ok(work) => self.test(task, &work).await,
            Err(failure) => Ok(Err(failure)),
        }
    }
}
