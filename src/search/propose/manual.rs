//! The proposer that is a person, or an agent of their own.

use std::fs;
use std::time::Duration;

use super::Desk;
use crate::error::{Context, Result};

const POLL: Duration = Duration::from_millis(200);

/// Prepares the folder, and waits until a file called `DONE` is in it.
pub(super) async fn propose(desk: &Desk<'_>) -> Result<()> {
    let (meter, folder) = (&desk.search.bench.meter, desk.workspace.folder());
    let done = folder.join("DONE");
    // The mark is moved and not removed, so that a resumed run does not ask again.
    let taken = folder.join(format!(".done-{}", desk.candidate.returns.len() + 1));
    if taken.exists() {
        return Ok(());
    }
    desk.restate_task()?;
    meter.events.notice(format!(
        "{} waits for you in {}. Follow TASK.md there, then `touch DONE`.",
        desk.candidate.candidate_id,
        folder.display()
    ));
    let wait = async {
        while !done.exists() {
            meter.brake.pass().await?;
            tokio::time::sleep(POLL).await;
        }
        fs::rename(&done, &taken).or_cannot("move", &done)
    };
    tokio::select! {
        handed_in = wait => handed_in,
        Err(fault) = desk.serve_tries() => Err(fault),
    }
}
