//! The one meter: `ledger.jsonl`, and the caps that it enforces.
//!
//! A call reserves the most that it could cost before it is sent, and settles
//! when its bill arrives. A reservation that is never settled (a cut stream,
//! a timeout, a kill) stays on the books in full, so the provider's bill can be
//! below the ledger but never above it.

use std::collections::BTreeMap;
use std::path::Path;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use crate::error::{Error, Result, SpendingCap};
use crate::store::Journal;
use crate::types::{Spending, SpendingTotals, Stage};

#[derive(Debug, Clone, Copy, Default)]
pub struct SpendingCaps {
    pub dollars: Option<f64>,
    /// Runs of a harness on a task, the test aside.
    pub task_runs: Option<u64>,
}

/// What earlier stages must leave, so that a search always ends in a tested winner.
#[derive(Debug, Clone, Copy, Default)]
pub struct BudgetReserve {
    pub gate2_dollars: f64,
    pub gate2_task_runs: u64,
    pub test_dollars: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "entry", rename_all = "snake_case")]
enum LedgerEntry {
    Reserved {
        call: u64,
        model: String,
        stage: Stage,
        dollars: Option<f64>,
    },
    Settled {
        call: u64,
        dollars: Option<f64>,
        tokens: u64,
    },
    /// The provider refused the call, and charged nothing.
    Released {
        call: u64,
    },
    Cached {
        model: String,
        stage: Stage,
    },
    Task {
        stage: Stage,
    },
}

struct OpenCall {
    model: String,
    stage: Stage,
    dollars: Option<f64>,
}

#[derive(Default)]
struct LedgerState {
    spent: Spending,
    /// What the calls with a price came to. One without makes the totals in `spent` unknown.
    priced_dollars: f64,
    open: BTreeMap<u64, OpenCall>,
    next_call: u64,
    capped_task_runs: u64,
    tasks_running: u64,
    largest_gate1_reservation: f64,
    hold: BudgetReserve,
}

pub struct Ledger {
    caps: SpendingCaps,
    journal: Option<Journal<LedgerEntry>>,
    state: Mutex<LedgerState>,
    freed: Notify,
}

impl Ledger {
    /// For work outside any run.
    pub fn in_memory(caps: SpendingCaps) -> Self {
        Self { caps, journal: None, state: Mutex::default(), freed: Notify::new() }
    }

    pub fn open(path: &Path, caps: SpendingCaps) -> Result<Self> {
        let (journal, entries) = Journal::open(path)?;
        Ok(Self {
            caps,
            journal: Some(journal),
            state: Mutex::new(LedgerState::of(entries)),
            freed: Notify::new(),
        })
    }

    /// What a run has spent, with calls in flight counted as assumed.
    pub fn read(path: &Path) -> Result<Spending> {
        Ok(LedgerState::of(Journal::read(path)?).spent)
    }

    pub fn spent(&self) -> Spending {
        self.state.lock().spent.clone()
    }

    /// The dollars not yet spent, held ones included; `None` with no budget.
    pub fn left(&self) -> Option<f64> {
        Some(self.caps.dollars? - self.state.lock().priced_dollars)
    }

    /// The dollars that `stage` may still spend; `None` with no budget.
    pub(super) fn room(&self, stage: Stage) -> Option<f64> {
        Some(self.state.lock().room(self.caps.dollars?, stage))
    }

    /// `None` with no cap.
    pub fn task_runs_left(&self) -> Option<u64> {
        Some(self.caps.task_runs?.saturating_sub(self.state.lock().capped_task_runs))
    }

    /// The room that a harness's call needs, beyond what it will cost.
    pub fn headroom(&self) -> f64 {
        self.state.lock().largest_gate1_reservation
    }

    pub fn hold(&self, hold: BudgetReserve) {
        self.state.lock().hold = hold;
    }

    /// Waits while only calls in flight stand in the way: most of what they
    /// reserved will come back.
    pub async fn reserve(
        &self,
        model: &str,
        stage: Stage,
        dollars: Option<f64>,
    ) -> Result<Reservation<'_>> {
        let wanted = dollars.unwrap_or(0.0);
        loop {
            let freed = self.freed.notified();
            {
                let mut state = self.state.lock();
                let room = self.caps.dollars.map_or(f64::INFINITY, |cap| state.room(cap, stage));
                if wanted > room.max(0.0) {
                    return Err(Error::Spent(SpendingCap::Dollars));
                }
                let in_flight: f64 = state.open.values().filter_map(|open| open.dollars).sum();
                if wanted == 0.0 || wanted + in_flight <= room {
                    let call = state.next_call;
                    let entry =
                        LedgerEntry::Reserved { call, model: model.to_owned(), stage, dollars };
                    self.write(&entry)?;
                    state.enter(entry);
                    return Ok(Reservation { ledger: self, call });
                }
            }
            freed.await;
        }
    }

    pub(super) fn record_cached(&self, model: &str, stage: Stage) -> Result<()> {
        self.record(LedgerEntry::Cached { model: model.to_owned(), stage })
    }

    /// Claims one run of a harness on a task. It counts once it is finished, so
    /// that a task cut off by a kill counts once.
    pub fn begin_task(&self, stage: Stage) -> Result<TaskRun<'_>> {
        let mut state = self.state.lock();
        let held = if stage == Stage::Gate2 { 0 } else { state.hold.gate2_task_runs };
        let claimed = state.capped_task_runs + state.tasks_running + held;
        if ![Stage::Test, Stage::Replay].contains(&stage)
            && self.caps.task_runs.is_some_and(|cap| claimed >= cap)
        {
            return Err(Error::Spent(SpendingCap::TaskRuns));
        }
        state.tasks_running += u64::from(stage != Stage::Replay);
        Ok(TaskRun { ledger: self, stage })
    }

    /// The books follow what happened even if the disk does not.
    fn record(&self, entry: LedgerEntry) -> Result<()> {
        let written = self.write(&entry);
        self.state.lock().enter(entry);
        written
    }

    fn write(&self, entry: &LedgerEntry) -> Result<()> {
        self.journal.as_ref().map_or(Ok(()), |journal| journal.append(entry))
    }
}

/// Dropped unsettled, it is booked in full.
pub struct Reservation<'a> {
    ledger: &'a Ledger,
    call: u64,
}

impl Reservation<'_> {
    /// A full disk must not cost a reply that is paid for. The file then keeps
    /// the whole reservation, and the next one stops the run.
    pub fn settle(self, dollars: Option<f64>, tokens: u64) {
        let _ = self.ledger.record(LedgerEntry::Settled { call: self.call, dollars, tokens });
    }

    pub fn release(self) -> Result<()> {
        self.ledger.record(LedgerEntry::Released { call: self.call })
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.ledger.state.lock().assume(self.call);
        self.ledger.freed.notify_waiters();
    }
}

pub struct TaskRun<'a> {
    ledger: &'a Ledger,
    stage: Stage,
}

impl TaskRun<'_> {
    pub fn finish(self) -> Result<()> {
        self.ledger.record(LedgerEntry::Task { stage: self.stage })
    }
}

impl Drop for TaskRun<'_> {
    fn drop(&mut self) {
        self.ledger.state.lock().tasks_running -= u64::from(self.stage != Stage::Replay);
    }
}

impl LedgerState {
    fn of(entries: Vec<LedgerEntry>) -> Self {
        let mut state = Self::default();
        entries.into_iter().for_each(|entry| state.enter(entry));
        while let Some(&call) = state.open.keys().next() {
            state.assume(call);
        }
        state
    }

    fn room(&self, cap: f64, stage: Stage) -> f64 {
        let held = match stage {
            Stage::Test => 0.0,
            Stage::Gate2 => self.hold.test_dollars,
            _ => self.hold.test_dollars + self.hold.gate2_dollars,
        };
        cap - held - self.priced_dollars
    }

    fn enter(&mut self, entry: LedgerEntry) {
        match entry {
            LedgerEntry::Reserved { call, model, stage, dollars } => {
                self.next_call = self.next_call.max(call + 1);
                if let (Stage::Gate1, Some(dollars)) = (stage, dollars) {
                    self.largest_gate1_reservation = self.largest_gate1_reservation.max(dollars);
                }
                self.open.insert(call, OpenCall { model, stage, dollars });
            }
            LedgerEntry::Settled { call, dollars, tokens } => {
                if let Some(open) = self.open.remove(&call) {
                    self.add(
                        open.model,
                        open.stage,
                        &SpendingTotals { dollars, calls: 1, tokens, ..SpendingTotals::default() },
                    );
                }
            }
            LedgerEntry::Released { call } => drop(self.open.remove(&call)),
            LedgerEntry::Cached { model, stage } => {
                self.add(
                    model,
                    stage,
                    &SpendingTotals { cached_calls: 1, ..SpendingTotals::default() },
                );
            }
            LedgerEntry::Task { stage: Stage::Replay } => {}
            LedgerEntry::Task { stage } => {
                self.spent.task_runs += 1;
                self.capped_task_runs += u64::from(stage != Stage::Test);
            }
        }
    }

    fn assume(&mut self, call: u64) {
        if let Some(OpenCall { model, stage, dollars }) = self.open.remove(&call) {
            let assumed_dollars = dollars.unwrap_or(0.0);
            self.add(
                model,
                stage,
                &SpendingTotals { dollars, assumed_dollars, calls: 1, ..SpendingTotals::default() },
            );
        }
    }

    fn add(&mut self, model: String, stage: Stage, more: &SpendingTotals) {
        self.priced_dollars += more.dollars.unwrap_or(0.0);
        let Spending { total, by_stage, by_model, .. } = &mut self.spent;
        for tally in [total, by_stage.entry(stage).or_default(), by_model.entry(model).or_default()]
        {
            tally.dollars = tally.dollars.zip(more.dollars).map(|(sum, more)| sum + more);
            tally.assumed_dollars += more.assumed_dollars;
            tally.calls += more.calls;
            tally.cached_calls += more.cached_calls;
            tally.tokens = tally.tokens.saturating_add(more.tokens);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    const ONE_DOLLAR: SpendingCaps = SpendingCaps { dollars: Some(1.0), task_runs: None };

    #[tokio::test]
    async fn a_call_waits_for_reservations_to_come_back() {
        let ledger = Ledger::in_memory(ONE_DOLLAR);
        let first = ledger.reserve("m", Stage::Gate1, Some(0.75)).await.unwrap();
        let mut second = Box::pin(ledger.reserve("m", Stage::Gate1, Some(0.75)));
        assert!(second.as_mut().now_or_never().is_none());
        first.settle(Some(0.25), 10);
        assert!(second.await.is_ok());
    }

    #[tokio::test]
    async fn only_later_stages_may_spend_what_is_held() {
        let ledger = Ledger::in_memory(ONE_DOLLAR);
        ledger.hold(BudgetReserve { gate2_dollars: 0.25, test_dollars: 0.5, gate2_task_runs: 0 });
        let refused = ledger.reserve("m", Stage::Propose, Some(0.5)).await.err();
        assert_eq!(refused, Some(Error::Spent(SpendingCap::Dollars)));
        assert!(ledger.reserve("m", Stage::Gate2, Some(0.5)).await.is_ok());
    }

    #[tokio::test]
    async fn a_call_in_flight_at_a_kill_is_booked_in_full() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("ledger.jsonl");
        let killed = Ledger::open(&path, ONE_DOLLAR).unwrap();
        std::mem::forget(killed.reserve("m", Stage::Gate1, Some(0.25)).await.unwrap());
        assert_eq!(Ledger::open(&path, ONE_DOLLAR).unwrap().left(), Some(0.75));
    }
}
