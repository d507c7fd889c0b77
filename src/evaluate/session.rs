//! One sandbox with a harness in it.

use std::time::Duration;

use bytesize::ByteSize;
use futures::future::join_all;

use super::link::{RunnerLink, TaskChannel};
use super::protocol::{HostMessage, RunnerMessage, ServicesOrder, VERSION};
use super::{EvalJob, Evaluator};
use crate::domain::app;
use crate::error::{Error, Result};
use crate::runtime::clock;
use crate::sandbox::{ProcessEnd, ProcessHandle, SandboxProcess, file_messages, python_command};

/// For the sandbox to start, on a busy machine.
pub const START_TIMEOUT: Duration = Duration::from_secs(120);

/// It has a second more for each of this many bytes that it must take in.
const SLOWEST_TRANSFER: ByteSize = ByteSize::kb(500);

pub struct SandboxSession {
    pub link: RunnerLink,
    handle: ProcessHandle,
}

impl SandboxSession {
    pub async fn start(evaluator: &Evaluator) -> Result<Self> {
        let SandboxProcess { stdin, stdout, handle } =
            evaluator.sandbox.start(&python_command("supervisor")).await?;
        Ok(Self { link: RunnerLink::new(stdin, stdout), handle })
    }

    /// Sends all that a harness gets: its code and packages, the resources and
    /// the train examples. Returns the channel of its setup, unless the runner never answers.
    pub async fn deliver(
        &self,
        evaluator: &Evaluator,
        job: &EvalJob<'_>,
    ) -> Result<Option<TaskChannel<'_>>> {
        let (code, domain) = (job.code, &evaluator.domain);
        let packages =
            evaluator.packages.of(domain.requirements(code)?, &evaluator.sandbox).await?;
        let mut setup = self.link.channel();
        self.link.send(&HostMessage::Hello { version: VERSION });
        let resources = &domain.resources;
        let mut timeout = START_TIMEOUT;
        for (folder, files) in
            [("harness", code), ("packages", &packages), ("resources", resources)]
        {
            file_messages(folder, files).for_each(|order| self.link.send(&order));
            timeout += Duration::from_secs(files.size().as_u64() / SLOWEST_TRANSFER.as_u64());
        }
        let services = ServicesOrder {
            hosts: domain.config.sandbox.allow_hosts.clone(),
            is_isolated: evaluator.is_isolated(),
        };
        let (examples, command, app) = match &domain.config.app {
            Some(app) => {
                let mut launch = app::launch(app);
                launch["is_agent"] = domain.config.coding_agent().is_some().into();
                (Vec::new(), None, Some(launch))
            }
            None => (job.examples(domain), code.command().ok().flatten(), None),
        };
        self.link.send(&HostMessage::Learn { examples, command, app, services });
        match clock::timeout(timeout, setup.receive()).await {
            Some(Some(RunnerMessage::Hello { version: VERSION })) => Ok(Some(setup)),
            Some(Some(other)) => Err(Error::Fault(format!(
                "the sandbox does not speak protocol {VERSION}: it said {other:?}"
            ))),
            Some(None) | None => Ok(None),
        }
    }

    /// The ending that says most: a loss, else a death.
    pub async fn finish_all(sessions: Vec<Self>) -> ProcessEnd {
        let endings = join_all(
            sessions
                .into_iter()
                .map(async |session| (session.link.is_alive(), session.finish().await)),
        )
        .await;
        let telling = endings
            .into_iter()
            .min_by_key(|(was_alive, end)| (!matches!(end, ProcessEnd::Lost(_)), *was_alive));
        telling.map_or(ProcessEnd::Lost("it never started".into()), |(_, ending)| ending)
    }

    async fn finish(mut self) -> ProcessEnd {
        let broken = self.link.breach();
        match (self.handle.finish().await, broken) {
            (ProcessEnd::Exited { stderr, .. }, Some(reason)) => {
                ProcessEnd::Exited { reason, stderr }
            }
            (ending, _) => ending,
        }
    }
}
