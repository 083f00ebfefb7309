//! A tick while it runs: what its hosts share, its reference checks, and how it ends.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use jiff::Timestamp;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tollscope_archive::{Error, Event, Result, TargetList};
use tollscope_evidence::{Probe, Skip, SkipReason, Url, host_of};
use tollscope_health::shortened;
use tollscope_net::{Client, now};
use tollscope_session::{Host, Hosts, Pace, Session, ask_reference, registrable_domain};

use super::journal::Journal;
use super::machine::Machine;
use super::memory::{Memory, TickContext};
use super::scheduler::{LONG_WAIT, long_wait};
use super::{Limits, Notice};

/// A crash loses at most this much of a tick. Shorter frames would compress worse.
pub const FLUSH_INTERVAL: Duration = Duration::from_secs(10);
pub const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

/// How long requests in flight may take to finish once a tick must end.
const GRACE: Duration = Duration::from_secs(2);

/// Everything runs on one thread, so cells are enough, and none is borrowed across an await.
pub struct Running<'t> {
    pub session: Session<'t>,
    pub limits: &'t Limits,
    pub list: &'t TargetList,
    pub started_at: Timestamp,
    pub deadline: Instant,
    pub memory: RefCell<Memory>,
    pub machine: &'t Machine,
    /// The domains whose rate is shared with other shards, and in how many parts.
    pub domain_parts: HashMap<String, u32>,
    /// Whether to end at a failed check, since another worker may do better.
    pub yields_if_cut_off: bool,
    /// The paced domains with so many hosts that their robots.txt is not asked for in every tick.
    pub(super) crowded_domains: HashSet<&'t str>,
    /// Notified to have our own connection checked now, and not at the next regular time.
    pub(super) check_wanted: Notify,
    /// When the last check that is on the record began.
    recorded_check: Cell<Option<Instant>>,
    /// Keeps the pause between the last request of one tick and the first of the next.
    first_start: Instant,
    open: &'t RefCell<dyn Journal + 't>,
    write_error: RefCell<Option<Error>>,
    write_failed: Notify,
}

impl<'t> Running<'t> {
    pub fn new(
        client: &'t Client,
        limits: &'t Limits,
        list: &'t TargetList,
        started_at: Timestamp,
        machine: &'t Machine,
        open: &'t RefCell<dyn Journal + 't>,
        memory: Memory,
    ) -> Self {
        let rested =
            memory.finished_at.map(|at| now().duration_since(at).try_into().unwrap_or_default());
        let pace =
            Pace { host_pause: Some(limits.host_pause), domain_interval: limits.domain_interval };
        Self {
            session: Session::new(client, limits.policy, &limits.references, &limits.opt_out)
                .with_hosts(Hosts::new(pace)),
            limits,
            list,
            started_at,
            deadline: Instant::now() + limits.budget,
            memory: memory.into(),
            machine,
            domain_parts: HashMap::new(),
            yields_if_cut_off: false,
            crowded_domains: HashSet::new(),
            check_wanted: Notify::new(),
            recorded_check: Cell::new(None),
            first_start: Instant::now()
                + limits.host_pause.saturating_sub(rested.unwrap_or(Duration::MAX)),
            open,
            write_error: RefCell::new(None),
            write_failed: Notify::new(),
        }
    }

    /// Probes until every target has its row or the tick must end, and then says why it had to.
    pub async fn run(
        mut self,
        stop: impl Future<Output = ()>,
        notify: &dyn Fn(Notice<'_>),
    ) -> Result<(Memory, Option<SkipReason>)> {
        self.crowded_domains = self.find_crowded_domains();
        let mut stop = pin!(stop.fuse());
        let ending = {
            let mut work = self.work_boxed().fuse();
            let ending = tokio::select! {
                biased;
                () = &mut stop => Some(SkipReason::Interrupted),
                () = self.write_failed.notified() => Some(SkipReason::ArchiveWriteFailed),
                () = sleep_until(self.deadline) => Some(SkipReason::BudgetExhausted),
                () = self.flush_periodically(notify) => None,
                () = &mut work => None,
            };
            self.session.stop();
            let landed = async {
                while self.session.is_busy() {
                    sleep(Duration::from_millis(10)).await;
                }
            };
            tokio::select! { () = work, if ending.is_some() => {}, _ = timeout(GRACE, landed) => {} }
            ending
        };
        match ending {
            Some(SkipReason::Interrupted | SkipReason::ArchiveWriteFailed) => {
                drop(timeout(GRACE, self.check_vantage(Instant::now())).await)
            }
            _ => tokio::select! { () = self.check_vantage(Instant::now()) => {}, () = stop => {} },
        }
        notify(Notice::Progress(self.open.borrow().covered()));
        match self.write_error.into_inner() {
            Some(error) => Err(error),
            None => Ok((self.memory.into_inner(), ending)),
        }
    }

    /// Boxed, so that it is compiled here and for speed, and not again in each caller's crate.
    #[inline(never)]
    fn work_boxed(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(self.work())
    }

    async fn work(&self) {
        // A shard that begins mid-tick can go by the machine's last regular check.
        let age = Duration::try_from(now().duration_since(self.started_at)).unwrap_or_default();
        let since = Instant::now().checked_sub(age.min(self.limits.reference_interval));
        self.check_vantage(since.unwrap_or_else(Instant::now)).await;
        self.open.borrow_mut().probing_begins();
        let keep_checking = async {
            while !(self.yields_if_cut_off && self.machine.is_cut_off.get()) {
                let due = self.machine.next_check(self.limits.reference_interval);
                let since = tokio::select! {
                    () = sleep_until(due) => due,
                    () = self.check_wanted.notified() => Instant::now(),
                };
                self.check_vantage(since).await;
            }
        };
        tokio::select! { biased; () = keep_checking => {}, () = self.probe_all() => {} }
    }

    async fn flush_periodically(&self, notify: &dyn Fn(Notice<'_>)) {
        let mut flushed = Instant::now();
        loop {
            sleep(PROGRESS_INTERVAL).await;
            notify(Notice::Progress(self.open.borrow().covered()));
            if flushed.elapsed() >= FLUSH_INTERVAL {
                flushed = Instant::now();
                self.write(|open| open.flush());
            }
        }
    }

    /// Puts on the record a check of our own connection that began at `since` or later.
    pub(super) async fn check_vantage(&self, since: Instant) {
        // A reference may be a listed host too. Its Crawl-delay must not hold up the check.
        let ask = async |url: Url| {
            let host = self.host(host_of(&url));
            if host.pause() > LONG_WAIT || long_wait(&host).is_some() {
                return ask_reference(self.session.client, url).await;
            }
            let permit = host.wait().await;
            let capture = ask_reference(self.session.client, url).await;
            permit.end(&capture.route, capture.reply.was_sent());
            capture
        };
        let round = async { Probe::new(self.limits.references.ask_each(&ask).await) };
        let pause = Some(self.limits.host_pause).filter(|pause| *pause <= LONG_WAIT);
        let check = self.machine.check(since, pause.unwrap_or_default(), round).await;
        // Many hosts may have waited for one check.
        if let Some((began, probe)) = check
            && self.recorded_check.replace(Some(began)) != Some(began)
        {
            self.record(Event::Check(probe));
        }
    }

    /// Archives an event, learns from it, and gives the numbers of its captures.
    pub fn record(&self, event: Event) -> Range<u64> {
        let first = self.open.borrow().next_capture();
        let (rubric, started_at) = (self.limits.policy.rubric, self.started_at);
        let event = &match event {
            Event::Check(probe) => Event::Check(shortened(probe, rubric)),
            Event::Probed { target, probe } => {
                Event::Probed { target, probe: shortened(probe, rubric) }
            }
            Event::Robots { probe, speaks_for } => {
                Event::Robots { probe: shortened(probe, rubric), speaks_for }
            }
            skipped @ Event::Skipped { .. } => skipped,
        };
        let context = TickContext { list: self.list, rubric, started_at };
        self.write(|open| {
            let observation = open.record(event)?;
            let began_backoff =
                self.memory.borrow_mut().learn(context, event, observation.as_ref());
            let Some(last) = event.captures().last().filter(|_| began_backoff) else {
                return Ok(());
            };
            let name = host_of(&last.request.url);
            let backoff = self.memory.borrow().host_backoff(name, started_at);
            self.machine.share_backoff(started_at, name, backoff);
            // A block must be on disk at once, or a crash would have us ask that host again.
            open.flush()
        });
        first..first + event.captures().len() as u64
    }

    pub fn skip(&self, target: usize, skip: Skip, rests_on: Range<u64>) {
        self.write(|open| open.skip(target, skip, now(), rests_on));
    }

    /// After one failed write the files may end in a torn frame, so nothing more is written.
    fn write(&self, write: impl FnOnce(&mut dyn Journal) -> Result<()>) {
        if self.write_error.borrow().is_none()
            && let Err(error) = write(&mut *self.open.borrow_mut())
        {
            self.write_error.replace(Some(error));
            self.session.stop();
            self.write_failed.notify_one();
        }
    }

    pub fn has_row(&self, target: usize) -> bool {
        self.open.borrow().has_row(target)
    }

    /// Waits while what was recorded is leaving the machine more slowly than it is made.
    pub async fn wait_for_room(&self) {
        while self.open.borrow().is_backed_up() {
            sleep(PROGRESS_INTERVAL).await;
        }
    }

    /// Why a host is being left alone, if it is.
    pub fn backoff(&self, name: &str) -> Option<Skip> {
        let stored = self.memory.borrow().host_backoff(name, self.started_at);
        stored.or_else(|| self.machine.backoff(self.started_at, name))
    }

    pub(super) fn parts_of(&self, domain: &str) -> u32 {
        self.domain_parts.get(domain).map_or(1, |parts| *parts)
    }

    pub fn host(&self, name: &str) -> Arc<Host> {
        let start = || {
            let delay_ends = Instant::now() + self.memory.borrow().crawl_delay_left(name, now());
            (self.first_start.max(delay_ends), self.parts_of(registrable_domain(name)))
        };
        let own = || self.session.hosts.named(name, start);
        if self.list.on_host(name).is_empty() {
            self.machine.redirect_host(self.started_at, name, own)
        } else {
            own()
        }
    }
}
