//! A tick while it runs: what its hosts share, its reference checks, and how it ends.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops::Range;
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use jiff::Timestamp;
use tokio::sync::{Notify, OnceCell, Semaphore};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tollscope_archive::{Error, Event, Result, TargetList};
use tollscope_evidence::{Probe, Skip, SkipReason, Url, host_of};
use tollscope_net::pace::{DomainPace, HostPace, registrable_domain};
use tollscope_net::{Client, now};
use tollscope_runs::Limits;
use tollscope_runs::references::ask_reference;

use super::Notice;
use super::journal::Journal;
use super::lanes::LONG_REST;
use super::machine::Machine;
use super::memory::{Memory, Scene};
use super::robots::Verdict;

/// A crash loses at most this much of a tick. Shorter frames would compress worse.
pub const FLUSH_INTERVAL: Duration = Duration::from_secs(10);
pub const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

/// How long requests in flight may take to finish once a tick must end.
const GRACE: Duration = Duration::from_secs(2);

/// Enough hosts to fill a domain's rate. More would only hold turns that other domains could use.
pub const TURNS_FOR_A_PACED_DOMAIN: usize = 32;

/// A domain's pace, and the turns that its hosts share.
type Domain = (Arc<DomainPace>, Rc<Semaphore>);

pub struct Host {
    pub pace: HostPace,
    pub domain_turns: Rc<Semaphore>,
    /// A back-off that one shard began, for the others that are led to this host.
    pub backoff: RefCell<Option<Skip>>,
}

/// Everything runs on one thread, so cells are enough, and none is borrowed across an await.
pub struct Running<'t> {
    pub client: &'t Client,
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
    /// Keeps the pause between the last request of one tick and the first of the next.
    first_start: Instant,
    open: &'t RefCell<dyn Journal + 't>,
    hosts: RefCell<HashMap<String, Rc<Host>>>,
    domains: RefCell<HashMap<String, Domain>>,
    robots: RefCell<HashMap<String, Rc<OnceCell<Verdict>>>>,
    in_flight: Rc<()>,
    is_stopping: Cell<bool>,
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
        Self {
            client,
            limits,
            list,
            started_at,
            deadline: Instant::now() + limits.budget,
            memory: memory.into(),
            machine,
            domain_parts: HashMap::new(),
            yields_if_cut_off: false,
            first_start: Instant::now()
                + limits.host_pause.saturating_sub(rested.unwrap_or(Duration::MAX)),
            open,
            hosts: RefCell::default(),
            domains: RefCell::default(),
            robots: RefCell::default(),
            in_flight: Rc::default(),
            is_stopping: Cell::new(false),
            write_error: RefCell::new(None),
            write_failed: Notify::new(),
        }
    }

    /// Probes until every target has its row or the tick must end, and then says why it had to.
    pub async fn run(
        self,
        stop: impl Future<Output = ()>,
        notify: &dyn Fn(Notice<'_>),
    ) -> Result<(Memory, Option<SkipReason>)> {
        let mut stop = pin!(stop.fuse());
        let ending = {
            let mut work = pin!(self.work().fuse());
            let ending = tokio::select! {
                biased;
                () = &mut stop => Some(SkipReason::Interrupted),
                () = self.write_failed.notified() => Some(SkipReason::ArchiveWriteFailed),
                () = sleep_until(self.deadline) => Some(SkipReason::BudgetExhausted),
                () = self.keep_house(notify) => None,
                () = &mut work => None,
            };
            self.is_stopping.set(true);
            let landed = async {
                while Rc::strong_count(&self.in_flight) > 1 {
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

    async fn work(&self) {
        // A shard that begins mid-tick can go by the machine's last regular check.
        let age = Duration::try_from(now().duration_since(self.started_at)).unwrap_or_default();
        let since = Instant::now().checked_sub(age.min(self.limits.reference_interval));
        self.check_vantage(since.unwrap_or_else(Instant::now)).await;
        self.open.borrow_mut().lanes_begin();
        let keep_checking = async {
            while !(self.yields_if_cut_off && self.machine.is_cut_off.get()) {
                let due = self.machine.next_check(self.limits.reference_interval);
                sleep_until(due).await;
                self.check_vantage(due).await;
            }
        };
        tokio::select! { biased; () = keep_checking => {}, () = self.probe_all() => {} }
    }

    async fn keep_house(&self, notify: &dyn Fn(Notice<'_>)) {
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

    async fn check_vantage(&self, since: Instant) {
        // A reference may be a listed host too. Its Crawl-delay must not hold up the check.
        let ask = async |url: Url| match self.host(host_of(&url)) {
            host if host.pace.pause() > LONG_REST || host.long_rest().is_some() => {
                ask_reference(self.client, url).await
            }
            host => host.pace.run(ask_reference(self.client, url)).await,
        };
        let round = async { Probe::new(self.limits.references.ask_each(&ask).await) };
        let pause = Some(self.limits.host_pause).filter(|pause| *pause <= LONG_REST);
        if let Some(probe) = self.machine.check(since, pause.unwrap_or_default(), round).await {
            self.record(&Event::Check(probe));
        }
    }

    /// Archives an event, learns from it, and gives the numbers of its captures.
    pub fn record(&self, event: &Event) -> Range<u64> {
        let first = self.open.borrow().next_capture();
        let (rubric, started_at) = (self.limits.policy.rubric, self.started_at);
        let scene = Scene { list: self.list, rubric, started_at };
        self.write(|open| {
            let observation = open.record(event)?;
            let began_backoff = self.memory.borrow_mut().learn(scene, event, observation.as_ref());
            let Some(last) = event.captures().last().filter(|_| began_backoff) else {
                return Ok(());
            };
            let name = host_of(&last.request.url);
            if let Some(host) = self.machine.stranger(started_at, name) {
                host.backoff.replace(self.memory.borrow().host_backoff(name, started_at));
            }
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
            self.is_stopping.set(true);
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

    /// Never returns once the tick is ending, so that no new request starts.
    pub async fn stall_if_stopping(&self) {
        if self.is_stopping.get() {
            std::future::pending::<()>().await;
        }
    }

    /// Held for the length of a request.
    pub fn in_flight(&self) -> Rc<()> {
        self.in_flight.clone()
    }

    pub fn robots_cell(&self, origin: String) -> Rc<OnceCell<Verdict>> {
        self.robots.borrow_mut().entry(origin).or_default().clone()
    }

    pub fn host(&self, name: &str) -> Rc<Host> {
        if let Some(host) = self.hosts.borrow().get(name) {
            return host.clone();
        }
        let is_stranger = self.list.on_host(name).is_empty();
        if let Some(host) = self.machine.stranger(self.started_at, name).filter(|_| is_stranger) {
            return host;
        }
        let parts = self.domain_parts.get(registrable_domain(name)).map_or(1, |parts| *parts);
        let interval = self.limits.domain_interval * parts.max(1);
        let turns =
            if interval.is_zero() { Semaphore::MAX_PERMITS } else { TURNS_FOR_A_PACED_DOMAIN };
        let new_domain = || (Arc::new(DomainPace::new(interval)), Rc::new(Semaphore::new(turns)));
        let mut domains = self.domains.borrow_mut();
        let (domain, domain_turns) =
            domains.entry(registrable_domain(name).to_owned()).or_insert_with(new_domain).clone();
        let first_start =
            self.first_start.max(Instant::now() + self.memory.borrow().rest_left(name, now()));
        let host = Rc::new(Host {
            pace: HostPace::new(domain, self.limits.host_pause, first_start),
            domain_turns,
            backoff: RefCell::default(),
        });
        match is_stranger {
            true => self.machine.meet(self.started_at, name, host.clone()),
            false => drop(self.hosts.borrow_mut().insert(name.to_owned(), host.clone())),
        }
        host
    }
}
