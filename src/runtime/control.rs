//! The one place where work is paused or told to stop.
//!
//! Everything that costs money or time passes a checkpoint before it starts. Nothing is cut off midway,
//! so a call that is paid for is also kept.

use std::time::Duration;

use tokio::sync::watch;

use crate::error::{Error, Result};

/// How long calls in flight get to finish after Ctrl-C.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Default)]
enum ControlState {
    #[default]
    Released,
    Paused,
    Stopped(Error),
}

#[derive(Debug, Clone, Default)]
pub struct RunControl(watch::Sender<ControlState>);

impl RunControl {
    /// Waits out a pause, then fails if work must stop.
    pub async fn checkpoint(&self) -> Result<()> {
        match self.wait_for(|state| !matches!(state, ControlState::Paused)).await {
            ControlState::Stopped(reason) => Err(reason),
            ControlState::Released | ControlState::Paused => Ok(()),
        }
    }

    /// Resolves when work must stop: for cutting short a wait that loses nothing.
    pub async fn stopped(&self) -> Error {
        match self.wait_for(|state| matches!(state, ControlState::Stopped(_))).await {
            ControlState::Stopped(reason) => reason,
            ControlState::Released | ControlState::Paused => Error::Interrupted,
        }
    }

    /// Does `work`, but gives it up if it is still going well after Ctrl-C.
    pub async fn guard<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let overdue = async {
            self.wait_for(|state| !not_interrupted(state)).await;
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            done = work => done,
            () = overdue => Err(Error::Interrupted),
        }
    }

    pub fn pause(&self) {
        self.shift(|state| matches!(state, ControlState::Released), ControlState::Paused);
    }

    pub fn unpause(&self) {
        self.shift(|state| matches!(state, ControlState::Paused), ControlState::Released);
    }

    pub fn stop(&self, reason: Error) {
        self.shift(not_interrupted, ControlState::Stopped(reason));
    }

    /// Lets a stopped search choose and test its winner. Ctrl-C stays in force.
    pub fn release(&self) {
        self.shift(not_interrupted, ControlState::Released);
    }

    fn shift(&self, from: fn(&ControlState) -> bool, to: ControlState) {
        self.0.send_modify(|state| {
            if from(state) {
                *state = to;
            }
        });
    }

    async fn wait_for(&self, wanted: fn(&ControlState) -> bool) -> ControlState {
        let mut changes = self.0.subscribe();
        // The channel cannot close: `self` is its sender.
        changes.wait_for(wanted).await.map(|state| state.clone()).unwrap_or_default()
    }
}

fn not_interrupted(state: &ControlState) -> bool {
    !matches!(state, ControlState::Stopped(Error::Interrupted))
}
