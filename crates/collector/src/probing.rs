//! One target's probe: its tries, and its place on the record.

use tollscope_archive::Event;
use tollscope_evidence::{Cause, Probe, Reply};
use tollscope_runs::probe;
use tollscope_session::{Fetcher, last_failure};

use super::hooks::TickHooks;
use super::scheduler::long_wait;
use super::tick::Running;

/// What a probe showed of its host's speed.
pub(super) enum Probed {
    NotAsked,
    InTime,
    TimedOut,
}

impl Running<'_> {
    pub(super) async fn probe_one(
        &self,
        fetcher: &mut Fetcher<'_, TickHooks<'_, '_>>,
        index: usize,
    ) -> Probed {
        let (target, guess) =
            (self.list.target(index), self.memory.borrow().guess(self.list.id(index)));
        let mut tries: Option<Probe> = None;
        let probe = loop {
            let this_try = probe::run(fetcher, target, self.limits.policy, guess).await;
            let mut probe = match tries.take() {
                Some(mut earlier) => {
                    earlier.add_try(this_try);
                    earlier
                }
                None => this_try,
            };
            if self.is_second_failure(&fetcher.hooks, &probe)
                || !fetcher.should_retry(&mut probe).await
            {
                break probe;
            }
            tries = Some(probe);
        };
        // The failed fetch of its robots.txt has become its evidence.
        if self.has_row(index) {
            return Probed::NotAsked;
        }
        if let [only] = probe.captures()
            && let Reply::Skipped(skip) = &only.reply
        {
            self.skip(index, skip.clone(), fetcher.refused_by.clone());
            return Probed::NotAsked;
        }
        let failed = last_failure(&probe);
        fetcher.hooks.is_failing = failed.is_some();
        if let Some((failed, _)) = failed
            && !failed.reply.was_sent()
        {
            self.session.doubt_origin(&failed.request.url);
        }
        let has_timed_out = failed.is_some_and(|(_, failure)| is_timeout(failure.cause));
        self.record(Event::Probed { target: index, probe });
        if has_timed_out { Probed::TimedOut } else { Probed::InTime }
    }

    /// A long `Crawl-delay` leaves no room for two tries in a tick, so the last tick's was the first.
    fn is_second_failure(&self, hooks: &TickHooks<'_, '_>, probe: &Probe) -> bool {
        last_failure(probe).is_some()
            && long_wait(hooks.host).is_some_and(|ready_at| ready_at >= self.deadline)
            && self.memory.borrow().awaits_second_try(hooks.name)
    }
}

fn is_timeout(cause: Cause) -> bool {
    matches!(cause, Cause::DnsTimeout | Cause::TcpTimeout | Cause::TlsTimeout | Cause::Silence)
}
