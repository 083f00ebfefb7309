//! Every request of a tick passes here, a redirect's included, and obeys its own host's opt-out,
//! back-off, robots.txt, pace and address guard.

use std::ops::Range;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use tollscope_evidence::{Capture, Request, Skip, SkipReason, Step, Url, host_of};
use tollscope_net::{Access, KeepAlive, now};
use tollscope_runs::probe::Fetch;
use tollscope_runs::robots::origin_of;

use super::lanes::{Turn, too_slow};
use super::tick::{Host, Running};

/// A redirect waits no longer than this on the host that it leads to.
const MAX_WAIT_ON_ANOTHER: Duration = Duration::from_secs(30);

/// One host's way to the network for the length of its turn.
pub(super) struct Gate<'r, 't> {
    tick: &'r Running<'t>,
    host: &'r Host,
    turn: Turn<'r>,
    idle: KeepAlive,
    /// The robots.txt captures behind the last refusal, if that is what refused.
    pub rests_on: Range<u64>,
}

impl<'r, 't> Gate<'r, 't> {
    pub fn new(tick: &'r Running<'t>, host: &'r Host, turn: Turn<'r>) -> Self {
        Self { tick, host, turn, idle: KeepAlive::default(), rests_on: 0..0 }
    }

    /// Sits out a long pause without a turn or a connection, or says why it is too long.
    async fn rest(&mut self, step: Step, next: &Host) -> Option<Skip> {
        let ready_at = next.long_rest()?;
        let is_another_hosts = !std::ptr::eq(next, self.host);
        if ready_at >= self.tick.deadline
            || (is_another_hosts && ready_at > Instant::now() + MAX_WAIT_ON_ANOTHER)
        {
            return Some(too_slow());
        }
        // Others may be waiting on this robots.txt with the only turns that there are.
        if step != Step::Robots {
            (self.turn, self.idle) = Default::default();
            sleep_until(ready_at).await;
            self.turn = self.tick.turn(self.host).await;
        }
        None
    }

    async fn robots_refusal(&mut self, url: &Url) -> Option<Skip> {
        let (tick, cell) = (self.tick, self.tick.robots_cell(origin_of(url)));
        let verdict = match cell.get() {
            Some(verdict) => verdict,
            // Boxed, because the fetch comes back through this gate.
            None => Box::pin(cell.get_or_init(|| tick.fetch_robots(self, url))).await,
        };
        verdict.refusal(url).inspect(|_| self.rests_on = verdict.rests_on.clone())
    }

    async fn send(&mut self, step: Step, request: Request) -> Capture {
        let tick = self.tick;
        let access =
            if tick.limits.policy.allow_private { Access::Any } else { Access::PublicOnly };
        let host = tick.host(host_of(&request.url));
        if let Some(skip) = self.rest(step, &host).await {
            return Capture::skipped(step, request, skip, now());
        }
        let send = async {
            tick.stall_if_stopping().await;
            // The host may have refused another request while this one waited.
            if let Some(skip) = tick.host_refusal(&request.url) {
                return Capture::skipped(step, request, skip, now());
            }
            let _in_flight = tick.in_flight();
            tick.client.send(step, request, access, &mut self.idle).await
        };
        host.pace.run(send).await
    }
}

impl Fetch for Gate<'_, '_> {
    async fn fetch(&mut self, step: Step, request: Request) -> Capture {
        self.rests_on = 0..0;
        let mut refusal = self.tick.host_refusal(&request.url);
        if refusal.is_none() && step != Step::Robots {
            refusal = self.robots_refusal(&request.url).await;
        }
        match refusal {
            Some(skip) => Capture::skipped(step, request, skip, now()),
            None => self.send(step, request).await,
        }
    }
}

impl Running<'_> {
    /// Why we are leaving a URL alone, whatever its robots.txt says.
    pub(super) fn host_refusal(&self, url: &Url) -> Option<Skip> {
        if self.limits.opt_out.covers(url) {
            return Some(Skip::new(SkipReason::OptedOut, "on the opt-out list"));
        }
        let (name, since) = (host_of(url), self.started_at);
        let shared = || self.machine.stranger(since, name)?.backoff.borrow().clone();
        self.memory.borrow().host_backoff(name, since).or_else(shared)
    }
}
