//! Shares the tick among hosts.
//!
//! Each host works through its own targets and waits only on its own pace. At most `concurrency`
//! hosts have a turn at once. When others are waiting a turn is short, and the host then goes to
//! the back of the queue, so a big or slow host cannot keep anyone out.

use std::iter::Peekable;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::SemaphorePermit;
use tokio::time::{Instant, sleep_until};
use tollscope_archive::Event;
use tollscope_evidence::{Reply, Skip, SkipReason};
use tollscope_runs::probe;
use tollscope_session::{Fetcher, Host};

use super::hooks::TickHooks;
use super::tick::Running;

/// Long enough to be worth a handshake.
const TURN_PROBES: usize = 32;
const TURN_TIME: Duration = Duration::from_secs(5);

/// A host that must wait longer than this gives up its slots and its connection meanwhile.
pub(super) const LONG_WAIT: Duration = Duration::from_secs(2);

/// What a host holds during its turn: one of its domain's slots, and one of the machine's.
pub(super) type Slots<'r> = [Option<SemaphorePermit<'r>>; 2];

impl Running<'_> {
    pub(super) async fn probe_all(&self) {
        (0..self.list.len()).for_each(|target| self.skip_if_refused(target));
        let mut blocks: Vec<_> =
            self.list.hosts().iter().map(|block| block.targets.clone()).collect();
        blocks
            .sort_by_cached_key(|block| self.memory.borrow().priority(self.list.host(block.start)));
        let probe_host = |block: std::ops::Range<usize>| {
            let host = self.host(self.list.host(block.start));
            let order = self.memory.borrow().order(self.list, block);
            async move { self.work_through(&host, order).await }
        };
        blocks.into_iter().map(probe_host).collect::<FuturesUnordered<_>>().collect::<()>().await;
    }

    /// Gives a target its R20 row at once if the reason is known before any request.
    fn skip_if_refused(&self, index: usize) {
        let target = self.list.target(index);
        let not_live = target.live_from.filter(|from| *from > self.started_at);
        let refusal = self
            .session
            .opted_out(&target.url)
            .or_else(|| {
                not_live.map(|from| {
                    Skip::new(SkipReason::NotYetLive, format!("listed as live from {from}"))
                })
            })
            .or_else(|| probe::refusal(target, self.limits.policy))
            .or_else(|| self.backoff(self.list.host(index)))
            .or_else(|| {
                self.memory.borrow().endpoint_backoff(self.list.id(index), self.started_at)
            });
        if let Some(skip) = refusal {
            self.skip(index, skip, 0..0);
        }
    }

    async fn work_through(&self, host: &Arc<Host>, order: impl Iterator<Item = usize>) {
        let mut queue = order.filter(|&target| !self.has_row(target)).peekable();
        while queue.peek().is_some() {
            match long_wait(host) {
                Some(ready_at) if ready_at >= self.deadline => {
                    return queue.for_each(|target| self.skip(target, too_slow(), 0..0));
                }
                Some(ready_at) => sleep_until(ready_at).await,
                None => {}
            }
            let slots = self.slots(host).await;
            // Boxed, so that the hosts that are waiting do not each hold a probe's worth of state.
            Box::pin(self.take_turn(host, slots, &mut queue)).await;
        }
    }

    pub(super) async fn slots<'r>(&'r self, host: &'r Host) -> Slots<'r> {
        [host.domain_slots().acquire().await.ok(), self.machine.turns.acquire().await.ok()]
    }

    async fn take_turn(
        &self,
        host: &Arc<Host>,
        slots: Slots<'_>,
        queue: &mut Peekable<impl Iterator<Item = usize>>,
    ) {
        let Some(name) = queue.peek().map(|&target| self.list.host(target)) else { return };
        let mut fetcher = self.session.fetcher_with(TickHooks { tick: self, name, host, slots });
        let began = Instant::now();
        for (target, probes) in queue.zip(1..) {
            self.wait_for_room().await;
            self.probe_one(&mut fetcher, target).await;
            let may_be_waited_for = self.machine.turns.available_permits() == 0
                || host.domain_slots().available_permits() == 0;
            let is_over = probes >= TURN_PROBES || began.elapsed() >= TURN_TIME;
            if may_be_waited_for && is_over {
                return;
            }
            // Targets that are refused need no waiting, and a run of them must not hold the thread.
            tokio::task::coop::consume_budget().await;
        }
    }

    async fn probe_one(&self, fetcher: &mut Fetcher<'_, TickHooks<'_, '_>>, target: usize) {
        let guess = self.memory.borrow().guess(self.list.id(target));
        let probe = probe::run(fetcher, self.list.target(target), self.limits.policy, guess).await;
        match probe.captures() {
            // The failed fetch of its robots.txt has become its evidence.
            _ if self.has_row(target) => {}
            [only] if let Reply::Skipped(skip) = &only.reply => {
                self.skip(target, skip.clone(), fetcher.refused_by.clone())
            }
            _ => drop(self.record(&Event::Probed { target, probe })),
        }
    }
}

/// When a host's next request can start, if that is a long way off.
pub(super) fn long_wait(host: &Host) -> Option<Instant> {
    host.ready_at().filter(|ready_at| *ready_at > Instant::now() + LONG_WAIT)
}

pub(super) fn too_slow() -> Skip {
    Skip::new(SkipReason::BudgetExhausted, "the host's pause is longer than this tick can wait")
}
