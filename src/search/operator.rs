//! Obeys the orders that `steer` leaves in `orders.jsonl`.

use std::convert::Infallible;
use std::time::Duration;

use super::Search;
use crate::error::{Cap, Error, Result};
use crate::model::Meter;
use crate::store::{Act, Candidate, Event, Run};

const POLL: Duration = Duration::from_millis(100);

pub struct Operator {
    run: Run,
    meter: Meter,
    /// The orders from before this start. An old stop or pause no longer holds.
    old: usize,
}

impl Operator {
    pub fn new(run: &Run, meter: &Meter) -> Result<Self> {
        Ok(Self { run: run.clone(), meter: meter.clone(), old: run.orders()?.len() })
    }

    /// Does `work` while watching for orders.
    pub async fn attend<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            done = self.meter.brake.guard(work) => done,
            Err(unreadable) = self.watch() => Err(unreadable),
        }
    }

    /// Does `work`, and applies the brake when its time is up.
    pub async fn within<T>(&self, limit: Option<Duration>, work: impl Future<Output = T>) -> T {
        let alarm = async {
            if let Some(limit) = limit {
                tokio::time::sleep(limit).await;
                self.meter.brake.stop(Error::Spent(Cap::Time));
            }
            std::future::pending().await
        };
        tokio::select! {
            done = work => done,
            never = alarm => never,
        }
    }

    async fn watch(&self) -> Result<Infallible> {
        let mut seen = self.old;
        loop {
            for order in self.run.orders()?.into_iter().skip(seen) {
                seen += 1;
                match order.act {
                    Act::Pause => self.meter.brake.pause(),
                    Act::Continue => self.meter.brake.unpause(),
                    Act::Stop => self.meter.brake.stop(Error::Halted),
                    // The stages look these up when they need them.
                    _ => {}
                }
                self.meter.events.emit(Event::Operator(order.act));
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// All that the proposers have been told, oldest first.
    pub fn notes(&self) -> Result<Vec<String>> {
        let note = |act| match act {
            Act::Note { text } => Some(text),
            Act::Redirect { text } => {
                Some(format!("Follow this direction, in place of your aim: {text}"))
            }
            _ => None,
        };
        Ok(self.acts()?.filter_map(note).collect())
    }

    pub fn redirects(&self) -> Result<usize> {
        Ok(self.acts()?.filter(|act| matches!(act, Act::Redirect { .. })).count())
    }

    /// Resolves once there are more than `known` changes of direction.
    pub async fn redirected(&self, known: usize) -> Result<()> {
        while self.redirects()? <= known {
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    }

    /// Waits for a yes or a no, unless one was given before.
    pub async fn approves(&self, it: &Candidate) -> Result<bool> {
        let id = it.candidate_id;
        let decision = |act| match act {
            Act::Approve { candidate } | Act::Override { candidate } if candidate == id => {
                Some(true)
            }
            Act::Reject { candidate } if candidate == id => Some(false),
            _ => None,
        };
        let mut question = Some(Event::Awaiting {
            candidate: id,
            diff: self.run.candidate_path(it).join("diff.patch"),
        });
        loop {
            if let Some(answer) = self.acts()?.find_map(decision) {
                return Ok(answer);
            }
            self.meter.brake.pass().await?;
            if let Some(question) = question.take() {
                self.meter.events.emit(question);
            }
            tokio::time::sleep(POLL).await;
        }
    }

    fn acts(&self) -> Result<impl Iterator<Item = Act>> {
        Ok(self.run.orders()?.into_iter().map(|order| order.act))
    }
}

impl Search {
    /// Clears for gate 1 each blocked candidate that the operator has named.
    pub(super) fn apply_overrides(&self) -> Result<()> {
        let acts: Vec<_> = self.operator.acts()?.collect();
        for blocked in self.history()?.all().iter().filter(|it| it.is_blocked_by_review()) {
            if acts.contains(&Act::Override { candidate: blocked.candidate_id }) {
                let mut cleared = Candidate { outcome: None, reason: None, ..blocked.clone() };
                cleared.review.iter_mut().for_each(|review| review.overridden = true);
                self.run.save_candidate(&cleared)?;
            }
        }
        Ok(())
    }
}
