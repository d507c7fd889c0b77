//! Gives one task to a harness: its seed, its allowance and, if it has one, its environment.

use serde_json::Value;

use super::Evaluator;
use super::attempt::{AttemptOutcome, TaskAttempt};
use super::calls::CallLimits;
use super::link::RunnerLink;
use super::protocol::{HostMessage, VERSION};
use super::session::{START_TIMEOUT, SandboxSession};
use super::trace::TraceStep;
use crate::containers::{ContainerOrder, TaskContainer};
use crate::dataset::Task;
use crate::error::Result;
use crate::model::{CallOrigin, Model};
use crate::runtime::clock;
use crate::types::{Attachment, Failure, FailureKind};
use crate::{hash, text};

impl Evaluator {
    pub(super) async fn attempt(
        &self,
        session: &SandboxSession,
        task: &Task,
        origin: CallOrigin<'_>,
        only_model: Option<&Model>,
        order: ContainerOrder<'_>,
    ) -> Result<AttemptOutcome> {
        let (limits, sandbox) = (&self.domain.config.limits, &self.domain.config.sandbox);
        let (container, time) = match self.containers.as_ref().zip(task.environment.as_ref()) {
            Some((containers, folder)) => {
                (Some(containers.begin(folder, order).await?), containers.time_for(folder))
            }
            None => (None, sandbox.task_timeout),
        };
        let allowance = CallLimits {
            calls: limits.calls_per_task,
            tokens: limits.tokens_per_task,
            dollars: limits.dollars_per_task,
            only_model,
        };
        // Seeded by the input, since an id may give the answer away. A single
        // problem has no input, and its rerun must not repeat its luck.
        let basis =
            if task.input.is_null() { origin.task.to_owned() } else { task.input.to_string() };
        let seed = (hash::to_number(&basis) as u32).wrapping_add(task.round as u32);
        let link = match &container {
            Some(container) => container
                .start_endpoint()
                .await
                .map(|(input, output)| RunnerLink::new(input, output)),
            None => None,
        };
        let mut endpoint = link.as_ref().map(RunnerLink::channel);
        if let Some(endpoint) = &mut endpoint {
            // It answers once it listens. In an image with no Python it ends instead.
            endpoint.send(&HostMessage::Hello { version: VERSION });
            clock::timeout(START_TIMEOUT, endpoint.receive()).await;
        }
        let channel = session.link.channel();
        let place = match Attachment::all_in(&task.input).is_empty() {
            true => None,
            false => session.link.place_for_large().await,
        };
        let input = self.with_files(&task.input)?;
        session.link.send_in_place(&HostMessage::Solve { task: channel.task, input, seed }, place);
        let attempt =
            TaskAttempt::new(self, origin, time, allowance).at(container.as_ref(), endpoint);
        let mut outcome = attempt.serve(channel).await?;
        if self.domain.config.coding_agent().is_some() && outcome.usage.calls == 0 {
            outcome.ending = outcome.ending.map(|ending| ending.and_then(unless_it_never_started));
        }
        if let Some(container) = container {
            collect(container, &mut outcome).await;
        }
        Ok(outcome)
    }
}

/// For an outside agent that no model has answered.
fn unless_it_never_started(answer: Value) -> Result<Value, Failure> {
    let said = text::of_value(&answer["summary"]).into_owned();
    let problem = format!("the agent ended before any model had answered it:\n{}", said.trim());
    if answer["done"] == true { Ok(answer) } else { Err(Failure::new(FailureKind::Crash, problem)) }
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
