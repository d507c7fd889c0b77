//! When to try a call again, and how long to wait first.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

use super::wire::{ProviderError, ProviderErrorKind};

const FIRST_WAIT: Duration = Duration::from_millis(250);
const MAX_WAIT: Duration = Duration::from_secs(8);

/// A provider that asks for more is out for the day: better to stop, resumably.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(120);

/// A rate limit shows that the provider is up, so it gets more patience.
const RATE_LIMIT_RETRY_FACTOR: usize = 3;

/// A gateway that is in trouble may call a sound request bad, so it is asked again, but not for long.
const REJECTION_RETRIES: usize = 3;

/// The retries that one call has left.
pub struct RetryPolicy {
    errors: ExponentialBackoff,
    rate_limits: ExponentialBackoff,
    rejections: ExponentialBackoff,
}

impl RetryPolicy {
    pub fn new(retries: usize) -> Self {
        let waits = ExponentialBuilder::new()
            .with_min_delay(FIRST_WAIT)
            .with_max_delay(MAX_WAIT)
            .with_jitter();
        Self {
            errors: waits.with_max_times(retries).build(),
            rate_limits: waits.with_max_times(retries * RATE_LIMIT_RETRY_FACTOR).build(),
            rejections: waits.with_max_times(retries.min(REJECTION_RETRIES)).build(),
        }
    }

    /// The wait before the next try, or `None` to give up.
    pub fn after(&mut self, failure: &ProviderError) -> Option<Duration> {
        let ours = match failure.kind {
            ProviderErrorKind::RateLimited => self.rate_limits.next(),
            ProviderErrorKind::Transient | ProviderErrorKind::Empty => self.errors.next(),
            ProviderErrorKind::Rejected => self.rejections.next(),
            ProviderErrorKind::TooLong | ProviderErrorKind::Refused | ProviderErrorKind::Final => {
                None
            }
        }?;
        Some(failure.retry_after.unwrap_or(ours)).filter(|wait| *wait <= MAX_RETRY_AFTER)
    }
}
