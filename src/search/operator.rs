//! Obeys the orders that `steer` leaves in `orders.jsonl`.

use std::convert::Infallible;
use std::time::Duration;

use crate::error::{Error, Result, SpendingCap};
use crate::model::CostMeter;
use crate::store::Run;
use crate::types::{Candidate, CandidateId, Event, OperatorAction};

const POLL: Duration = Duration::from_millis(100);

pub struct Operator {
    run: Run,
    meter: CostMeter,
    /// The orders from before this start. An old stop or pause no longer holds.
    old: usize,
}

impl Operator {
    pub fn new(run: &Run, meter: &CostMeter) -> Result<Self> {
        Ok(Self { run: run.clone(), meter: meter.clone(), old: run.orders()?.len() })
    }

    /// Does `work` while watching for orders.
    pub async fn attend<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            done = self.meter.control.guard(work) => done,
            Err(unreadable) = self.watch() => Err(unreadable),
        }
    }

    /// Does `work`, and stops the work when its time is up.
    pub async fn within<T>(&self, limit: Option<Duration>, work: impl Future<Output = T>) -> T {
        let alarm = async {
            if let Some(limit) = limit {
                tokio::time::sleep(limit).await;
                self.meter.control.stop(Error::Spent(SpendingCap::Time));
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
                    OperatorAction::Pause => self.meter.control.pause(),
                    OperatorAction::Continue => self.meter.control.unpause(),
                    OperatorAction::Stop => self.meter.control.stop(Error::Halted),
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
            OperatorAction::Note { text } => Some(text),
            OperatorAction::Redirect { text } => {
                Some(format!("Follow this direction, in place of your aim: {text}"))
            }
            _ => None,
        };
        Ok(self.acts()?.filter_map(note).collect())
    }

    /// The candidates that are to go on despite their review.
    pub fn overridden(&self) -> Result<Vec<CandidateId>> {
        let named = |act| {
            if let OperatorAction::Override { candidate } = act { Some(candidate) } else { None }
        };
        Ok(self.acts()?.filter_map(named).collect())
    }

    pub fn redirects(&self) -> Result<usize> {
        Ok(self.acts()?.filter(|act| matches!(act, OperatorAction::Redirect { .. })).count())
    }

    /// Resolves once there are more than `known` changes of direction.
    pub async fn redirected(&self, known: usize) -> Result<()> {
        while self.redirects()? <= known {
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    }

    /// Waits for a yes or a no, unless one was given before.
    pub async fn approves(&self, candidate: &Candidate) -> Result<bool> {
        let id = candidate.candidate_id;
        let decision = |act| match act {
            OperatorAction::Approve { candidate } | OperatorAction::Override { candidate }
                if candidate == id =>
            {
                Some(true)
            }
            OperatorAction::Reject { candidate } if candidate == id => Some(false),
            _ => None,
        };
        let mut question = Some(Event::Awaiting {
            candidate: id,
            diff: self.run.candidate_path(candidate).join("diff.patch"),
        });
        loop {
            if let Some(answer) = self.acts()?.find_map(decision) {
                return Ok(answer);
            }
            self.meter.control.checkpoint().await?;
            if let Some(question) = question.take() {
                self.meter.events.emit(question);
            }
            tokio::time::sleep(POLL).await;
        }
    }

    fn acts(&self) -> Result<impl Iterator<Item = OperatorAction>> {
        Ok(self.run.orders()?.into_iter().map(|order| order.act))
    }
}
