//! Time limits that count only while this process is running.
//!
//! After Ctrl-Z, or a stall on a slow disk, a plain timer fires at once, though the code that it
//! timed was only waiting for us. So time passes in short ticks, and a late tick counts as one.

use std::time::Duration;

pub const TICK: Duration = Duration::from_millis(200);

/// `None` if `work` takes longer than `limit`.
pub async fn timeout<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
    let ticks = async {
        let mut left = limit;
        while !left.is_zero() {
            tokio::time::sleep(left.min(TICK)).await;
            left = left.saturating_sub(TICK);
        }
    };
    tokio::select! {
        biased;
        done = work => Some(done),
        () = ticks => None,
    }
}
