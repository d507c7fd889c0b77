//! A coding harness at work on one job of the user's own, which no tests follow.

use serde_json::Value;

use super::attempt::{AttemptOutcome, TaskAttempt};
use super::calls::{CallLimits, LEARN};
use super::session::SandboxSession;
use super::{EvalJob, Evaluator};
use crate::containers::{ActionLog, ContainerOrder, WorkingFolder};
use crate::dataset::Task;
use crate::error::{Error, Result};
use crate::model::CallOrigin;
use crate::types::Failure;

pub struct FinishedWork {
    /// What the harness said of its work, or how it failed.
    pub ending: Result<Value, Failure>,
    /// The working folder as it was left, if it could be taken out.
    pub folder: Option<WorkingFolder>,
}

impl Evaluator {
    /// Only `job`'s harness and folder count. `log` holds what an earlier try at `task` did.
    pub async fn work_on(
        &self,
        job: &EvalJob<'_>,
        task: &Task,
        log: &ActionLog,
    ) -> Result<FinishedWork> {
        let session = SandboxSession::start(self).await?;
        let outcome = self.work_in(&session, job, task, log).await;
        SandboxSession::finish_all(vec![session]).await;
        let AttemptOutcome { ending, trace, work, .. } = outcome?;
        trace.save_trajectory(&job.folder.trajectory_path(&task.id), &task.input)?;
        let ending = ending.ok_or_else(|| lost(job))?;
        Ok(FinishedWork { ending, folder: work.map(|work| work.working_folder()) })
    }

    async fn work_in(
        &self,
        session: &SandboxSession,
        job: &EvalJob<'_>,
        task: &Task,
        log: &ActionLog,
    ) -> Result<AttemptOutcome> {
        let origin = |task| CallOrigin {
            stage: job.stage,
            harness: &job.subject,
            task,
            round: 0,
            repeat: 0,
        };
        let channel = session.deliver(self, job).await?.ok_or_else(|| lost(job))?;
        let config = &self.domain.config;
        let (time, limits) =
            (config.sandbox.learn_timeout(), CallLimits::in_learn(&config.limits, None));
        match TaskAttempt::new(self, origin(LEARN), time, limits).serve(channel).await?.ending {
            None => Err(lost(job)),
            Some(Err(failure)) => {
                Err(Error::Input(format!("{} does not load:\n{failure}", job.subject)))
            }
            Some(Ok(_)) => {
                let order = ContainerOrder { code: Some(job.code), log: Some(log) };
                self.attempt(session, task, origin(&task.id), None, order).await
            }
        }
    }
}

fn lost(job: &EvalJob<'_>) -> Error {
    Error::Fault(format!("lost the sandbox or the container of {}", job.subject))
}
