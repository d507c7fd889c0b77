//! How many calls a provider gets at once: halved when it says "too many",
//! and raised by one after each full round of successes.

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

pub struct Throttle {
    ceiling: usize,
    places: Semaphore,
    state: Mutex<ThrottleState>,
}

#[derive(Default)]
struct ThrottleState {
    limit: usize,
    /// Places in use that are not to be handed on.
    withdrawn: usize,
    successes: usize,
    /// Counts the cuts, so that one burst of refusals makes one cut.
    cuts: u64,
}

pub struct ThrottlePermit<'a> {
    throttle: &'a Throttle,
    permit: Option<SemaphorePermit<'a>>,
    cuts: u64,
}

impl Throttle {
    pub fn new(ceiling: usize) -> Self {
        let state = Mutex::new(ThrottleState { limit: ceiling, ..ThrottleState::default() });
        Self { ceiling, places: Semaphore::new(ceiling), state }
    }

    pub async fn enter(&self) -> ThrottlePermit<'_> {
        let permit = self.places.acquire().await.ok();
        ThrottlePermit { throttle: self, permit, cuts: self.state.lock().cuts }
    }
}

impl ThrottlePermit<'_> {
    pub fn succeeded(self) {
        let mut state = self.throttle.state.lock();
        state.successes += 1;
        if state.successes >= state.limit && state.limit < self.throttle.ceiling {
            state.successes = 0;
            state.limit += 1;
            match state.withdrawn {
                0 => self.throttle.places.add_permits(1),
                _ => state.withdrawn -= 1,
            }
        }
    }

    pub fn rate_limited(self) {
        let mut state = self.throttle.state.lock();
        if state.cuts == self.cuts {
            let cut = state.limit / 2;
            state.limit -= cut;
            state.withdrawn += cut - self.throttle.places.forget_permits(cut);
            state.successes = 0;
            state.cuts += 1;
        }
    }
}

impl Drop for ThrottlePermit<'_> {
    fn drop(&mut self) {
        let mut state = self.throttle.state.lock();
        if let Some(permit) = self.permit.take().filter(|_| state.withdrawn > 0) {
            state.withdrawn -= 1;
            permit.forget();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;

    use super::*;

    #[tokio::test]
    async fn a_burst_of_refusals_halves_once_and_successes_restore() {
        let throttle = Throttle::new(8);
        join_all((0..8).map(|_| throttle.enter()))
            .await
            .into_iter()
            .for_each(ThrottlePermit::rate_limited);
        assert_eq!(throttle.places.available_permits(), 4);
        for _ in 0..100 {
            throttle.enter().await.succeeded();
        }
        assert_eq!(throttle.places.available_permits(), 8);
    }
}
