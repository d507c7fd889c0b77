//! Runs a task's tests on a harness's work.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytesize::ByteSize;

use super::TaskContainers;
use super::environment::{REWARDS, TEST_SCRIPT, TESTS};
use super::services::PhaseAccess;
use super::submission::{SharedContainer, Submission};
use crate::dataset::TaskFolder;
use crate::error::Result;
use crate::sandbox::{
    CommandOutput, ContainerCommand, ContainerFiles, ContainerLost, WorkContainer,
};
use crate::stats::mean;
use crate::types::{Failure, FailureKind, Grade, Graded, Incident};

const MAX_OUTPUT_LEN: usize = 16_000;
const MAX_REWARD_SIZE: ByteSize = ByteSize::mb(16);
const CLEARING_TIMEOUT: Duration = Duration::from_secs(120);

/// The folder itself stays, since commands start in it.
const CLEAR: &str = r#"shopt -s dotglob
for path; do if [[ $path == "$PWD" ]]; then rm -rf -- "$path"/*; else rm -rf -- "$path"; fi; done"#;

/// One run of a task's tests.
struct TestRun<'a> {
    task: &'a TaskFolder,
    tests: ContainerFiles,
    access: PhaseAccess,
}

impl TaskContainers {
    /// A container that is lost once may have been taken away; one that is lost twice was brought down.
    pub async fn test(&self, task: &TaskFolder, work: &Submission) -> Result<Graded> {
        let tested = match self.test_once(task, work).await? {
            Err(_) => self.test_once(task, work).await?,
            tested => tested,
        };
        Ok(tested.unwrap_or_else(|lost| Err(Failure::new(FailureKind::Crash, lost.to_string()))))
    }

    async fn test_once(
        &self,
        task: &TaskFolder,
        work: &Submission,
    ) -> Result<Result<Graded, ContainerLost>> {
        let access = self.access_of_tests(task, &work.services).await?;
        let run = TestRun { task, tests: self.tests.files(task)?, access };
        let networks = work.services.networks(&run.access);
        let tested = match (&work.shared, &task.verifier_spec) {
            (Some(shared), _) => run.beside_the_work(shared).await,
            (None, Some(spec)) => {
                let what = format!("the verifier of {}", task.path.display());
                let named = Vec::from_iter(self.tests.named(task, &work.workdir));
                let mut files = work.files.clone();
                files.retain(|path| named.iter().any(|named| path.starts_with(named)));
                run.afresh(self.start(spec, networks, &what).await?, &named, &files).await
            }
            (None, None) => {
                let container = self.start_with_packages(task, None, networks).await?;
                run.afresh(container, &work.kept, &work.files).await
            }
        };
        run.access.close().await;
        Ok(tested)
    }
}

impl TestRun<'_> {
    /// In a container that the harness never touched, where `files` take the place of what is `kept`.
    async fn afresh(
        &self,
        container: WorkContainer,
        kept: &[PathBuf],
        files: &ContainerFiles,
    ) -> Result<Graded, ContainerLost> {
        let test = async {
            clear(&container, &Vec::from_iter(kept.iter().filter_map(|path| path.to_str())))
                .await?;
            container.put(files).await?;
            let ran = self.run(&container).await?;
            container.halt().await?;
            grade(&container, ran).await
        };
        let tested = test.await;
        container.remove().await;
        tested
    }

    async fn beside_the_work(
        &self,
        SharedContainer { container, has_internet }: &SharedContainer,
    ) -> Result<Graded, ContainerLost> {
        if self.access.has_internet && !has_internet.replace(true) {
            container.give_internet().await?;
        }
        clear(container, &[TESTS, REWARDS]).await?;
        let graded = grade(container, self.run(container).await?).await?;
        Ok(graded.map(|grade| Grade { incident: Some(Incident::SharedContainer), ..grade }))
    }

    async fn run(&self, container: &WorkContainer) -> Result<CommandOutput, ContainerLost> {
        container.put(&self.tests).await?;
        // An image may hold the script without the right to run it.
        let script = format!("chmod +x {TEST_SCRIPT} 2> /dev/null; {TEST_SCRIPT}");
        let script = ContainerCommand {
            user: self.task.tests.user.as_deref(),
            variables: &self.access.variables,
            max_output: MAX_OUTPUT_LEN,
            ..ContainerCommand::new(&script, self.task.tests.timeout.unwrap_or_default())
        };
        container.run(script).await
    }
}

pub(super) async fn clear(container: &WorkContainer, paths: &[&str]) -> Result<(), ContainerLost> {
    let clear = ContainerCommand::new(CLEAR, CLEARING_TIMEOUT);
    container.run(ContainerCommand { arguments: paths, user: Some("0"), ..clear }).await.map(drop)
}

async fn grade(
    container: &WorkContainer,
    CommandOutput { output, status }: CommandOutput,
) -> Result<Graded, ContainerLost> {
    if status.is_none() {
        let feedback = Some(format!("{output}\nThe tests ran out of time."));
        return Ok(Ok(Grade { feedback, is_late: true, ..Grade::default() }));
    }
    for name in ["reward.json", "reward.txt"] {
        let path = Path::new(REWARDS).join(name);
        let files = container.take(&path, MAX_REWARD_SIZE).await?.unwrap_or_default();
        if let Some(grade) = files.get(&path).and_then(reward) {
            return Ok(Ok(Grade { feedback: Some(output), ..grade }));
        }
    }
    let problem =
        format!("the tests left no number in {REWARDS}/reward.txt. They printed:\n{output}");
    Ok(Err(Failure::new(FailureKind::BadOutput, problem)))
}

/// A number, or named ones: then the score is `reward`, or else their mean, if all are from 0 to 1.
fn reward(written: &[u8]) -> Option<Grade> {
    let written = String::from_utf8_lossy(written);
    // Not as JSON: `bc` prints three quarters as `.75`.
    if let Ok(score) = written.trim().parse::<f64>() {
        return score.is_finite().then(|| Grade { score, ..Grade::default() });
    }
    let mut metrics: BTreeMap<String, f64> = serde_json::from_str(&written).ok()?;
    let are_scores =
        metrics.len() == 1 || metrics.values().all(|value| (0.0..=1.0).contains(value));
    let score = metrics
        .remove("reward")
        .or_else(|| mean(metrics.values().copied()).filter(|_| are_scores))?;
    Some(Grade { score, metrics, ..Grade::default() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reward_is_a_finite_number_or_several() {
        let score = |written: &str| reward(written.as_bytes()).map(|grade| grade.score);
        assert_eq!(["1\n", ".75"].map(score), [Some(1.0), Some(0.75)]);
        assert_eq!(score(r#"{"speed": 0, "reward": 1}"#), Some(1.0));
        assert_eq!(score(r#"{"speed": 0, "right": 1}"#), Some(0.5));
        assert_eq!(score(r#"{"seconds": 30, "right": 1}"#), None);
        assert_eq!(["", "NaN", "1e999", "{}", "\"1\""].map(score), [None; 5]);
    }
}
