//! What all the probing of one machine shares: its turns, and the checks of its connection.
//!
//! A local tick has one to itself. The shards that a worker holds have one between them.

use std::time::Duration;

use tokio::sync::{Mutex, Semaphore};
use tokio::time::{Instant, sleep_until};
use tollscope_evidence::Probe;

pub(super) struct Machine {
    pub turns: Semaphore,
    started: Instant,
    last_check: Mutex<Option<Check>>,
}

struct Check {
    began: Instant,
    ended: Instant,
    probe: Probe,
}

impl Machine {
    pub fn new(concurrency: usize) -> Self {
        Self {
            turns: Semaphore::new(concurrency.clamp(1, Semaphore::MAX_PERMITS)),
            started: Instant::now(),
            last_check: Mutex::default(),
        }
    }

    /// When the next regular check is due. All shards get the same answer, and so share the check.
    pub fn next_check(&self, interval: Duration) -> Instant {
        let (now, period) = (Instant::now(), interval.as_nanos().max(1));
        let into_period = (now - self.started).as_nanos() % period;
        now + Duration::from_nanos((period - into_period) as u64)
    }

    /// A check that began at `since` or later: the last one if it did, or else a new one, which
    /// starts at least `pause` after the last.
    pub async fn check(
        &self,
        since: Instant,
        pause: Duration,
        ask: impl Future<Output = Option<Probe>>,
    ) -> Option<Probe> {
        let mut last = self.last_check.lock().await;
        match &*last {
            Some(check) if check.began >= since => return Some(check.probe.clone()),
            Some(check) if !pause.is_zero() => sleep_until(check.ended + pause).await,
            _ => {}
        }
        let (began, probe) = (Instant::now(), ask.await?);
        Some(last.insert(Check { began, ended: Instant::now(), probe }).probe.clone())
    }
}
