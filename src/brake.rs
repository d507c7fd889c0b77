//! The one place where work is paused or told to stop.
//!
//! Everything that costs money or time passes the brake before it starts.
//! Nothing is cut off midway, so a call that is paid for is also kept.

use std::time::Duration;

use tokio::sync::watch;

use crate::error::{Error, Result};

/// How long calls in flight get to finish after Ctrl-C.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Default)]
enum State {
    #[default]
    Released,
    Paused,
    Stopped(Error),
}

#[derive(Debug, Clone, Default)]
pub struct Brake(watch::Sender<State>);

impl Brake {
    /// Waits out a pause, then fails if work must stop.
    pub async fn pass(&self) -> Result<()> {
        match self.wait_for(|state| !matches!(state, State::Paused)).await {
            State::Stopped(reason) => Err(reason),
            State::Released | State::Paused => Ok(()),
        }
    }

    /// Resolves when work must stop: for cutting short a wait that loses nothing.
    pub async fn stopped(&self) -> Error {
        match self.wait_for(|state| matches!(state, State::Stopped(_))).await {
            State::Stopped(reason) => reason,
            State::Released | State::Paused => Error::Interrupted,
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
        self.shift(|state| matches!(state, State::Released), State::Paused);
    }

    pub fn unpause(&self) {
        self.shift(|state| matches!(state, State::Paused), State::Released);
    }

    pub fn stop(&self, reason: Error) {
        self.shift(not_interrupted, State::Stopped(reason));
    }

    /// Lets a stopped search choose and test its winner. Ctrl-C stays in force.
    pub fn release(&self) {
        self.shift(not_interrupted, State::Released);
    }

    fn shift(&self, from: fn(&State) -> bool, to: State) {
        self.0.send_modify(|state| {
            if from(state) {
                *state = to;
            }
        });
    }

    async fn wait_for(&self, wanted: fn(&State) -> bool) -> State {
        let mut changes = self.0.subscribe();
        // The channel cannot close: `self` is its sender.
        changes.wait_for(wanted).await.map(|state| state.clone()).unwrap_or_default()
    }
}

fn not_interrupted(state: &State) -> bool {
    !matches!(state, State::Stopped(Error::Interrupted))
}
