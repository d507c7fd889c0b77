//! The first Ctrl-C stops work cleanly; the second stops it at once.

use tokio::signal::unix::{SignalKind, signal};

use super::{Exit, output};
use crate::brake::Brake;
use crate::error::{Context, Error, Result};

pub fn listen(brake: Brake) -> Result<()> {
    let listen = |kind| signal(kind).or_fault("cannot listen for signals");
    let (mut interrupt, mut terminate) =
        (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    tokio::spawn(async move {
        let mut next =
            async || tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} };
        next().await;
        brake.stop(Error::Interrupted);
        output::say(
            "Stopping when the calls in flight are done. Press Ctrl-C again to stop at once.",
        );
        next().await;
        // Files are only appended to or replaced, so there is nothing to tidy.
        std::process::exit(Exit::Interrupted as i32);
    });
    Ok(())
}
