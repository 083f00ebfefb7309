//! When a request must end, and how much of its time we lost ourselves.
//!
//! A wait is cut into a few parts, and each timer that fires late shows that this thread was held
//! up: by other work, by a starved CPU or by a stop signal. A quick request never reaches the first.

use std::pin::pin;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

/// How many times the thread is checked on in one timeout.
const CHECKS: u32 = 16;

/// Any busy machine loses less than this now and then, so it excuses only a very short timeout.
const ORDINARY_DELAY: Duration = Duration::from_millis(500);

pub(crate) struct Deadline {
    pub at: Instant,
    timeout: Duration,
    next_check: Instant,
    held_up: Duration,
}

impl Deadline {
    pub fn after(timeout: Duration) -> Self {
        let now = Instant::now();
        let next_check = now + timeout / CHECKS;
        Self { at: now + timeout, timeout, next_check, held_up: Duration::ZERO }
    }

    /// The step's result, unless the deadline comes first.
    pub async fn within<T>(&mut self, step: impl Future<Output = T>) -> Option<T> {
        let mut step = pin!(step);
        loop {
            let due = self.next_check.min(self.at);
            let result = timeout_at(due, &mut step).await;
            // Time lost after the deadline was not the server's to use.
            let now = Instant::now().min(self.at);
            if now >= due {
                self.held_up += now - due;
                self.next_check = now + self.timeout / CHECKS;
            }
            if result.is_ok() || now == self.at {
                return result.ok();
            }
        }
    }

    /// Runs a step that keeps to the deadline itself, so as to say where it stopped.
    pub async fn watch<T>(&mut self, step: impl Future<Output = T>) -> T {
        let mut step = pin!(step);
        match self.within(&mut step).await {
            Some(result) => result,
            None => step.await,
        }
    }

    /// Like [`Self::within`], for a wait that is all our own doing.
    pub async fn queue<T>(&mut self, turn: impl Future<Output = T>) -> Option<T> {
        let (began, before) = (Instant::now(), self.held_up);
        let result = self.within(turn).await;
        self.held_up = self.held_up.max(before + began.elapsed());
        result
    }

    /// The time that we lost, if it is enough to explain a timeout or a server that gave up on us.
    pub fn stall(&self) -> Option<Duration> {
        (self.held_up > self.share(4)).then_some(self.held_up)
    }

    /// Whether a lookup that took this long left the host too little time.
    pub fn is_spent_by(&self, lookup: Duration) -> bool {
        lookup > self.share(2)
    }

    fn share(&self, divisor: u32) -> Duration {
        (self.timeout / divisor).max(ORDINARY_DELAY.min(self.timeout * 3 / 4))
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use tokio::time::{advance, sleep};

    use super::*;

    /// Whether a wait to the deadline counts as stalled, when the clock jumps at each `(at, by)`.
    async fn is_stalled(timeout_ms: u64, jumps: &[(u64, u64)]) -> bool {
        let (began, ms) = (Instant::now(), Duration::from_millis);
        let mut deadline = Deadline::after(ms(timeout_ms));
        let jump = async {
            for &(at, by) in jumps {
                sleep(ms(at).saturating_sub(began.elapsed())).await;
                advance(ms(by)).await;
            }
        };
        assert_eq!(tokio::join!(deadline.within(pending::<()>()), jump).0, None);
        assert!(began.elapsed() >= ms(timeout_ms));
        deadline.stall().is_some()
    }

    #[tokio::test(start_paused = true)]
    async fn a_stall_is_a_quarter_of_the_timeout_lost_before_the_deadline() {
        assert!(!is_stalled(10_000, &[]).await);
        assert!(!is_stalled(10_000, &[(1000, 2400)]).await);
        assert!(is_stalled(10_000, &[(1000, 3200)]).await);
        assert!(is_stalled(10_000, &[(100, 1500), (3000, 1500), (6000, 1500)]).await);
        assert!(!is_stalled(10_000, &[(9000, 60_000)]).await, "the server had nine seconds");
    }

    #[tokio::test(start_paused = true)]
    async fn a_short_timeout_is_not_excused_by_an_ordinary_delay() {
        assert!(!is_stalled(500, &[(10, 300)]).await);
        assert!(is_stalled(500, &[(10, 500)]).await);
    }
}
