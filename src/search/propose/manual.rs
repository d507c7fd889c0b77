//! The proposer that is a person, or an agent of their own.

use std::fs;
use std::time::Duration;

use async_trait::async_trait;

use super::proposer::{ProposalContext, Proposer};
use super::tries::DraftTrials;
use crate::domain::Domain;
use crate::error::{ErrorContext, Result};
use crate::search::draft::Draft;
use crate::types::HeldOutExposure;

const POLL: Duration = Duration::from_millis(200);

pub struct ManualProposer;

#[async_trait(?Send)]
impl Proposer for ManualProposer {
    /// Prepares the folder, and waits until a file called `DONE` is in it.
    async fn propose(&self, context: &ProposalContext<'_>) -> Result<Draft> {
        let (meter, workspace) = (&context.runner.record.meter, &context.open_workspace()?);
        let done = workspace.folder().join("DONE");
        // The mark is moved and not removed, so that a resumed run does not ask again.
        let taken =
            workspace.folder().join(format!(".done-{}", context.candidate.returns.len() + 1));
        if !taken.exists() {
            context.restate_task(workspace)?;
            meter.events.notice(format!(
                "{} waits for you in {}. Follow TASK.md there, then `touch DONE`.",
                context.candidate.candidate_id,
                workspace.folder().display()
            ));
            let wait = async {
                while !done.exists() {
                    meter.control.checkpoint().await?;
                    tokio::time::sleep(POLL).await;
                }
                fs::rename(&done, &taken).or_cannot("move", &done)
            };
            tokio::select! {
                handed_in = wait => handed_in?,
                Err(fault) = DraftTrials { context, workspace }.serve() => return Err(fault),
            }
        }
        Ok(context.take_draft(workspace, Ok(String::new())))
    }

    fn exposures(&self, _: &Domain) -> Vec<HeldOutExposure> {
        vec![HeldOutExposure::ManualProposer]
    }
}
