//! What a tick adds to the session's rules: stored back-offs and robots.txt copies, and slots.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use tollscope_archive::Event;
use tollscope_evidence::{Probe, Skip, Step, Url, host_of};
use tollscope_net::KeepAlive;
use tollscope_session::robots::{StoredCopy, origin_of};
use tollscope_session::{Hooks, Host};
use url::Position;

use super::scheduler::{Slots, long_wait, too_slow};
use super::tick::Running;

/// A redirect waits no longer than this on the host that it leads to.
const MAX_WAIT_ON_ANOTHER: Duration = Duration::from_secs(30);

/// One listed host's requests, for the length of its turn.
pub(super) struct TickHooks<'r, 't> {
    pub tick: &'r Running<'t>,
    pub name: &'r str,
    pub host: &'r Arc<Host>,
    pub slots: Slots<'r>,
}

impl Hooks for TickHooks<'_, '_> {
    const KEEPS_BACKOFFS: bool = true;

    fn backoff(&self, url: &Url) -> Option<Skip> {
        self.tick.backoff(host_of(url))
    }

    fn host(&self, url: &Url) -> Option<Arc<Host>> {
        // Only a redirect needs a search of the list.
        let name = host_of(url);
        Some(if name == self.name { self.host.clone() } else { self.tick.host(name) })
    }

    /// Releases the slots and the connection while it waits out a long crawl delay.
    async fn wait_for(&mut self, next: &Host, step: Step, idle: &mut KeepAlive) -> Option<Skip> {
        let ready_at = long_wait(next)?;
        let is_another_host = !std::ptr::eq(next, &**self.host);
        if ready_at >= self.tick.deadline
            || (is_another_host && ready_at > Instant::now() + MAX_WAIT_ON_ANOTHER)
        {
            return Some(too_slow());
        }
        // Others may be waiting on this robots.txt with the only slots that there are.
        if step != Step::Robots {
            (self.slots, *idle) = Default::default();
            sleep_until(ready_at).await;
            self.slots = self.tick.slots(self.host).await;
        }
        None
    }

    fn obeys_robots(&self, _: &Url) -> bool {
        true
    }

    fn robots_copy(&self, url: &Url) -> Option<StoredCopy> {
        self.tick.memory.borrow().robots_copy(&origin_of(url), self.tick.started_at)
    }

    fn record_robots(&mut self, probe: Probe, is_unreachable: bool) -> Range<u64> {
        let url = &probe.captures()[0].request.url;
        let speaks_for = if is_unreachable { self.tick.waiting_on(url) } else { Vec::new() };
        self.tick.record(&Event::Robots { probe, speaks_for })
    }
}

impl Running<'_> {
    /// The targets on a URL's origin that have no row yet.
    fn waiting_on(&self, url: &Url) -> Vec<Range<usize>> {
        let origin = &url[..Position::BeforePath];
        let is_waiting = |at: &usize| {
            !self.has_row(*at) && self.list.target(*at).url[..Position::BeforePath] == *origin
        };
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for at in self.list.on_host(host_of(url)).filter(is_waiting) {
            match ranges.last_mut().filter(|range| range.end == at) {
                Some(range) => range.end += 1,
                None => ranges.push(at..at + 1),
            }
        }
        ranges
    }
}
