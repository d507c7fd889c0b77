//! The first Ctrl-C stops work cleanly; the second stops it at once. So does SIGTERM, and a
//! terminal that closes counts as the first.

use nix::sys::signal::{SigHandler, Signal};
use tokio::signal::unix::{SignalKind, signal};

use super::exit::Exit;
use super::output;
use crate::error::{Error, ErrorContext, Result};
use crate::runtime::RunControl;

pub fn listen(control: RunControl) -> Result<()> {
    let listen = |kind| signal(kind).or_fault("cannot listen for signals");
    let (mut interrupt, mut terminate) =
        (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    if !is_under_nohup() {
        let (mut hangup, control) = (listen(SignalKind::hangup())?, control.clone());
        tokio::spawn(async move {
            hangup.recv().await;
            control.stop(Error::Interrupted);
        });
    }
    tokio::spawn(async move {
        let mut next =
            async || tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} };
        next().await;
        control.stop(Error::Interrupted);
        output::say(
            "Stopping when the calls in flight are done. Press Ctrl-C again to stop at once.",
        );
        next().await;
        // Files are only appended to or replaced, so there is nothing to tidy.
        std::process::exit(Exit::Interrupted as i32);
    });
    Ok(())
}

/// `nohup` leaves the signal ignored, and listening for it would undo that.
#[allow(unsafe_code, reason = "the only way to learn a signal's handling is to set it")]
fn is_under_nohup() -> bool {
    // SAFETY: ignoring a signal runs no code of ours, and the old handler is compared, never called.
    let before = unsafe { nix::sys::signal::signal(Signal::SIGHUP, SigHandler::SigIgn) };
    matches!(before, Ok(SigHandler::SigIgn))
}
