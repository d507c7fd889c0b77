//! Gives one task to a harness: its seed, its allowance and, if it has one, its environment.

use super::Evaluator;
use super::attempt::{AttemptLimits, AttemptOutcome, TaskAttempt};
use super::protocol::HostMessage;
use super::session::SandboxSession;
use super::trace::TraceStep;
use crate::containers::TaskContainer;
use crate::dataset::Task;
use crate::error::Result;
use crate::hash;
use crate::model::CallOrigin;

impl Evaluator {
    pub(super) async fn attempt(
        &self,
        session: &SandboxSession,
        task: &Task,
        origin: CallOrigin<'_>,
    ) -> Result<AttemptOutcome> {
        let (limits, sandbox) = (&self.domain.config.limits, &self.domain.config.sandbox);
        let (container, time) = match self.containers.as_ref().zip(task.environment.as_ref()) {
            Some((containers, folder)) => {
                (Some(containers.begin(folder).await?), containers.time_for(folder))
            }
            None => (None, sandbox.task_timeout),
        };
        let allowance = AttemptLimits {
            time,
            calls: limits.calls_per_task,
            tokens: limits.tokens_per_task,
            dollars: limits.dollars_per_task,
        };
        // Seeded by the input, since an id may give the answer away. A single
        // problem has no input, and its rerun must not repeat its luck.
        let basis =
            if task.input.is_null() { origin.task.to_owned() } else { task.input.to_string() };
        let seed = (hash::to_number(&basis) as u32).wrapping_add(task.round as u32);
        let channel = session.channel();
        channel.send(&HostMessage::Solve { task: channel.task, input: &task.input, seed });
        let attempt = TaskAttempt::new(self, origin, allowance).at(container.as_ref());
        let mut outcome = attempt.serve(channel).await?;
        if let Some(container) = container {
            collect(container, &mut outcome).await;
        }
        Ok(outcome)
    }
}

async fn collect(container: TaskContainer<'_>, outcome: &mut AttemptOutcome) {
    match container.close().await {
        Ok(Ok(work)) => {
            outcome.trace.push(TraceStep::Diff { text: work.diff.clone() });
            outcome.work = Some(work);
        }
        Ok(Err(failure)) => {
            outcome.ending = outcome.ending.take().map(|ending| ending.and(Err(failure)))
        }
        Err(_) => outcome.ending = None,
    }
}
