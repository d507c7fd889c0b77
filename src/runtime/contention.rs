//! Keeps a task's limits its own.
//!
//! Tasks run side by side, and so share memory and CPUs. Sharing is free while nothing fails. Work
//! that fails in company is done once more with nothing else running, and only that result counts.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::RwLock;

use crate::error::Result;

#[derive(Default)]
pub struct ContentionGuard {
    /// Read by work that shares the machine, and written by work that has it alone.
    machine: RwLock<()>,
    /// Each piece of work holds a clone while it runs.
    running: Arc<()>,
    begun: AtomicU64,
}

impl ContentionGuard {
    /// Also says whether other work ran at any time beside it.
    pub async fn shared<T>(&self, work: impl Future<Output = T>) -> (T, bool) {
        let _share = self.machine.read().await;
        let (was_busy, _running) =
            (Arc::strong_count(&self.running) > 1, Arc::clone(&self.running));
        let place = self.begun.fetch_add(1, Ordering::Relaxed) + 1;
        let done = work.await;
        (done, was_busy || self.begun.load(Ordering::Relaxed) > place)
    }

    pub async fn alone<T>(&self, work: impl Future<Output = T>) -> T {
        let _all = self.machine.write().await;
        work.await
    }

    /// Does `work`, and again alone if company may be why it failed.
    pub async fn settle<T>(
        &self,
        work: impl AsyncFn() -> Result<T>,
        may_be_crowded_out: impl Fn(&T) -> bool,
    ) -> Result<T> {
        // Boxed, or each caller's future would hold `work` four times over.
        match self.shared(Box::pin(work())).await {
            (Ok(done), true) if may_be_crowded_out(&done) => self.alone(Box::pin(work())).await,
            (done, _) => done,
        }
    }
}
