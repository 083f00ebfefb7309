//! Keeps few hosts under way while our own CPU is the limit.
//!
//! More would not finish sooner. Each would wait on us, which inflates its recorded times, and their
//! state would no longer fit in the processor's cache, which costs a fifth more CPU.

use std::cell::Cell;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::{Mutex, Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep};

/// How many hosts may start however busy the thread is.
const HOSTS_WHILE_BUSY: usize = 24;
const SAMPLE_TIME: Duration = Duration::from_millis(25);

pub(crate) struct Load {
    places: Semaphore,
    /// Held by the one waiting host that watches the thread for the others.
    watching: Mutex<()>,
    sample: Cell<Option<Sample>>,
}

#[derive(Clone, Copy)]
struct Sample {
    at: Instant,
    worked: Duration,
    was_busy: bool,
}

impl Load {
    pub fn new() -> Self {
        let (watching, sample) = Default::default();
        Self { places: Semaphore::new(HOSTS_WHILE_BUSY), watching, sample }
    }

    /// Waits for one of the few places, or until the thread has time to spare.
    pub async fn admit(&self) -> Option<SemaphorePermit<'_>> {
        let has_time = async {
            let _watching = self.watching.lock().await;
            while self.is_busy() {
                sleep(SAMPLE_TIME).await;
            }
        };
        tokio::select! { biased; place = self.places.acquire() => place.ok(), () = has_time => None }
    }

    /// Whether the thread has lately worked for more than half of the time.
    fn is_busy(&self) -> bool {
        let (last, at) = (self.sample.get(), Instant::now());
        if let Some(last) = last.filter(|last| at - last.at < SAMPLE_TIME) {
            return last.was_busy;
        }
        let worked = Handle::current().metrics().worker_total_busy_duration(0);
        let was_busy =
            last.is_none_or(|last| worked.saturating_sub(last.worked) * 2 > at - last.at);
        self.sample.set(Some(Sample { at, worked, was_busy }));
        was_busy
    }
}
