//! Runs a task's tests on a harness's work, in a container that the harness never touched.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use bytesize::ByteSize;

use super::container::Submission;
use super::environment::{REWARDS, TEST_SCRIPT};
use super::{TaskContainers, with_unix_lines};
use crate::config::NetworkAccess;
use crate::dataset::TaskFolder;
use crate::error::Result;
use crate::sandbox::{
    CommandOutput, ContainerCommand, ContainerFiles, ContainerLost, WorkContainer,
};
use crate::stats::mean;
use crate::types::{Failure, FailureKind, Grade};

/// The end of the feedback of tests that were stopped.
pub const OUT_OF_TIME: &str = "The tests ran out of time.";

const MAX_OUTPUT_LEN: usize = 16_000;
const MAX_REWARD_SIZE: ByteSize = ByteSize::mb(1);
const CLEARING_TIMEOUT: Duration = Duration::from_secs(120);

/// The folder itself stays, since commands start in it.
const CLEAR: &str = r#"shopt -s dotglob
for path; do if [[ $path == "$PWD" ]]; then rm -rf -- "$path"/*; else rm -rf -- "$path"; fi; done"#;

impl TaskContainers {
    /// The inner error is the candidate's. A container that is lost once may
    /// have been taken away; one that is lost twice was brought down.
    pub async fn test(
        &self,
        task: &TaskFolder,
        work: &Submission,
    ) -> Result<Result<Grade, Failure>> {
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
    ) -> Result<Result<Result<Grade, Failure>, ContainerLost>> {
        let mut tests = self.tests.files(task)?;
        with_unix_lines(&mut tests, TEST_SCRIPT);
        tests.add_folder(REWARDS);
        let has_network = self.tests.network >= NetworkAccess::Tests && !task.tests.forbids_network;
        let environment = self.start(task, has_network).await?;
        let tested = run(&environment, task, work, &tests).await;
        environment.remove().await;
        Ok(tested)
    }
}

async fn run(
    environment: &WorkContainer,
    task: &TaskFolder,
    work: &Submission,
    tests: &ContainerFiles,
) -> Result<Result<Grade, Failure>, ContainerLost> {
    let kept: Vec<_> = work.kept.iter().filter_map(|path| path.to_str()).collect();
    let script = ContainerCommand {
        script: TEST_SCRIPT,
        arguments: &[],
        input: &[],
        user: task.tests.user.as_deref(),
        variables: &task.tests.variables,
        timeout: task.tests.timeout.unwrap_or_default(),
        max_output: MAX_OUTPUT_LEN,
    };
    let (arguments, timeout) = (&kept[..], CLEARING_TIMEOUT);
    environment
        .run(ContainerCommand { script: CLEAR, arguments, user: Some("0"), timeout, ..script })
        .await?;
    environment.put(&work.files).await?;
    environment.put(tests).await?;
    let CommandOutput { output, status } = environment.run(script).await?;
    environment.halt().await?;
    if status.is_none() {
        let feedback = Some(format!("{output}\n{OUT_OF_TIME}"));
        return Ok(Ok(Grade { feedback, ..Grade::default() }));
    }
    for name in ["reward.json", "reward.txt"] {
        let path = Path::new(REWARDS).join(name);
        let files = environment.take(&path, MAX_REWARD_SIZE).await?.unwrap_or_default();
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
