//! What all the probing of one machine shares: its turns, the checks of its connection, and the
//! hosts to which only redirects lead.
//!
//! A local tick has one to itself. The shards that a worker holds have one between them.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::{Mutex, Semaphore};
use tokio::time::{Instant, sleep_until};
use tollscope_evidence::{Probe, Skip, VantageCheck};
use tollscope_session::Host;

use crate::load::Load;

pub struct Machine {
    pub turns: Semaphore,
    pub(crate) load: Load,
    started: Instant,
    last_check: Mutex<Option<Check>>,
    /// Whether no reference answered the last check.
    pub is_cut_off: Cell<bool>,
    last_failed_check: Cell<Option<Instant>>,
    /// With the start of the tick that they belong to.
    redirect_hosts: RefCell<(Timestamp, HashMap<String, RedirectHost>)>,
}

/// A host that the shard which was led to it does not list.
struct RedirectHost {
    host: Arc<Host>,
    /// A back-off that one shard began, for the others that are led here.
    backoff: Option<Skip>,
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
            load: Load::new(),
            started: Instant::now(),
            last_check: Mutex::default(),
            is_cut_off: Cell::new(false),
            last_failed_check: Cell::new(None),
            redirect_hosts: RefCell::default(),
        }
    }

    /// The host that all shards of this tick share for a name to which redirects lead.
    pub(crate) fn redirect_host(
        &self,
        tick_start: Timestamp,
        name: &str,
        new: impl FnOnce() -> Arc<Host>,
    ) -> Arc<Host> {
        let (tick, hosts) = &mut *self.redirect_hosts.borrow_mut();
        if std::mem::replace(tick, tick_start) != tick_start {
            hosts.clear();
        }
        let new = || RedirectHost { host: new(), backoff: None };
        hosts.entry(name.to_owned()).or_insert_with(new).host.clone()
    }

    pub(crate) fn backoff(&self, tick_start: Timestamp, name: &str) -> Option<Skip> {
        let (tick, hosts) = &*self.redirect_hosts.borrow();
        hosts.get(name).filter(|_| *tick == tick_start)?.backoff.clone()
    }

    pub(crate) fn share_backoff(&self, tick_start: Timestamp, name: &str, backoff: Option<Skip>) {
        let (tick, hosts) = &mut *self.redirect_hosts.borrow_mut();
        if let Some(host) = hosts.get_mut(name).filter(|_| *tick == tick_start) {
            host.backoff = backoff;
        }
    }

    /// When the next regular check is due. All shards get the same answer, and so share the check.
    pub fn next_check(&self, interval: Duration) -> Instant {
        let (now, period) = (Instant::now(), interval.as_nanos().max(1));
        let into_period = (now - self.started).as_nanos() % period;
        now + Duration::from_nanos((period - into_period) as u64)
    }

    /// Whether a check has failed since this time, or the last one did.
    pub(crate) fn was_cut_off_since(&self, since: Instant) -> bool {
        self.is_cut_off.get() || self.last_failed_check.get().is_some_and(|ended| ended >= since)
    }

    /// A check that began at `since` or later, and when it did: the last one, or else a new one,
    /// which starts at least `pause` after the last.
    pub async fn check(
        &self,
        since: Instant,
        pause: Duration,
        ask: impl Future<Output = Option<Probe>>,
    ) -> Option<(Instant, Probe)> {
        let mut last = self.last_check.lock().await;
        match &*last {
            Some(check) if check.began >= since => return Some((check.began, check.probe.clone())),
            Some(check) if !pause.is_zero() => sleep_until(check.ended + pause).await,
            _ => {}
        }
        let (began, probe) = (Instant::now(), ask.await?);
        self.is_cut_off.set(matches!(VantageCheck::of(probe.captures()), VantageCheck::Failed(_)));
        let ended = Instant::now();
        if self.is_cut_off.get() {
            self.last_failed_check.set(Some(ended));
        }
        Some((began, last.insert(Check { began, ended, probe }).probe.clone()))
    }
}
