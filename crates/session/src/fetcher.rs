//! The checks that every request passes, in order.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::SemaphorePermit;
use tollscope_evidence::{Capture, Probe, Request, Skip, Step, Url};
use tollscope_health::Rubric;
use tollscope_net::{Access, KeepAlive, now};

use crate::budget::Spending;
use crate::{Budget, Host, Session, robots};

/// Sends one request, or declines to. A [`Fetcher`] is the only one that reaches the network.
#[expect(async_fn_in_trait, reason = "callers name the type, so they see whether it is Send")]
pub trait Fetch {
    /// What came of the request, or why it was not sent.
    async fn fetch(&mut self, step: Step, request: Request) -> Capture;

    /// The version of the health rubric that recognises a block.
    fn rubric(&self) -> Rubric;
}

/// What a run adds to the session's rules. The defaults add nothing.
#[expect(async_fn_in_trait, reason = "callers name the type, so they see whether it is Send")]
pub trait Hooks {
    /// Whether the run grades every answer itself and keeps its blocks for later runs. It then
    /// reports them through [`Hooks::backoff`], and no answer is graded twice.
    const KEEPS_BACKOFFS: bool = false;

    /// A back-off that the run has on record for this URL's host.
    fn backoff(&self, _url: &Url) -> Option<Skip> {
        None
    }

    /// This URL's host, where the run sets hosts up itself.
    fn host(&self, _url: &Url) -> Option<Arc<Host>> {
        None
    }

    /// Lets the run give up what it holds during a long pause, or refuse to wait that long.
    async fn wait_for(&mut self, _host: &Host, _idle: &mut KeepAlive) -> Option<Skip> {
        None
    }

    /// Lets the run give up what it holds while it waits for something other than a host.
    async fn while_idle<T>(&mut self, wait: impl Future<Output = T>) -> T {
        wait.await
    }

    /// A request has waited out its pace, and starts now.
    fn request_starts(&mut self) {}

    /// Whether our own connection may be why a request failed. Asked before each further try, and
    /// after the last.
    async fn own_fault(&mut self, _failed: &Capture, _is_last_try: bool) -> Option<Skip> {
        None
    }

    /// Whether this URL's robots.txt is to be fetched and obeyed.
    fn obeys_robots(&self, _url: &Url) -> bool {
        false
    }

    /// The rules that an earlier run read for this URL's origin.
    fn robots_copy(&self, _url: &Url) -> Option<robots::StoredCopy> {
        None
    }

    /// Whether this URL's host has blocked us, and no route has been asked since. Its robots.txt is then
    /// left for later, since a block there would hide whether the endpoints are blocked.
    fn was_blocked(&self, _url: &Url) -> bool {
        false
    }

    /// Whether to ask for this URL although no connection could be made for its robots.txt. A run
    /// that cannot use that failure as the URL's evidence needs one of the URL's own.
    fn asks_though_unreachable(&self, _url: &Url) -> bool {
        false
    }

    /// Past this `Crawl-delay`, robots.txt would use up the run's only request, and so does not count.
    fn long_crawl_delay(&self) -> Duration {
        Duration::MAX
    }

    /// Keeps a fetch of robots.txt as evidence, and gives the numbers of its captures if the run
    /// numbers them. `is_unreachable` says that its failure stands for the whole origin.
    fn record_robots(&mut self, _probe: Probe, _is_unreachable: bool) -> Range<u64> {
        0..0
    }

    /// Whether requests carry a signature. Bot protection exists to tell such an agent from an
    /// anonymous one, so its refusal of the one is no answer to the other. A rate limit holds for both.
    fn is_signed(&self) -> bool {
        false
    }

    /// Adds the headers that say who we are. Called after any wait, so that a signature is fresh.
    fn identify(&self, request: Request) -> Request {
        request
    }
}

impl Hooks for () {}

/// A place in [`Host::domain_line`].
impl Hooks for Option<SemaphorePermit<'_>> {
    fn request_starts(&mut self) {
        self.take();
    }
}

/// One task's requests, made one after another on a connection that is kept between them.
pub struct Fetcher<'s, H = ()> {
    pub session: &'s Session<'s>,
    pub hooks: H,
    /// The numbers of the robots.txt captures behind the last refusal, if that is what refused.
    pub refused_by: Range<u64>,
    pub(crate) spending: Spending,
    /// Whether each request gets a lookup and a connection of its own.
    pub(crate) is_retrying: bool,
    idle: KeepAlive,
}

impl<'s, H: Hooks> Fetcher<'s, H> {
    pub(crate) fn new(session: &'s Session<'s>, hooks: H) -> Self {
        let (spending, idle) = Default::default();
        Self { session, hooks, refused_by: 0..0, spending, is_retrying: false, idle }
    }

    /// Starts no request once `budget` is spent, counting from now.
    pub fn within(self, budget: Budget) -> Self {
        Self { spending: Spending::of(budget), ..self }
    }

    /// Sends to a node that the user chose. It may be private, and its robots.txt is not read.
    pub async fn fetch_chosen(&mut self, step: Step, request: Request) -> Capture {
        self.send(step, request, Access::Typed).await
    }

    pub(crate) fn host(&self, url: &Url) -> Arc<Host> {
        self.hooks.host(url).unwrap_or_else(|| self.session.hosts.of(url))
    }

    /// Why a request must not be sent, whatever robots.txt says.
    fn refusal(&self, host: &Host, step: Step, request: &Request) -> Option<Skip> {
        let is_signed = self.hooks.is_signed() && step != Step::Robots;
        self.session
            .opted_out(&request.url)
            .or_else(|| self.hooks.backoff(&request.url))
            .or_else(|| host.refusal(request, is_signed))
            .or_else(|| self.spending.refusal())
    }

    /// Sends at the host's pace, without looking at robots.txt.
    pub(crate) async fn send(&mut self, step: Step, request: Request, access: Access) -> Capture {
        let host = self.host(&request.url);
        let refusal = match self.refusal(&host, step, &request) {
            None => self.hooks.wait_for(&host, &mut self.idle).await,
            refusal => refusal,
        };
        if let Some(skip) = refusal {
            return Capture::skipped(step, request, skip, now());
        }
        let permit = host.wait().await;
        self.hooks.request_starts();
        // The host may have blocked another request while this one waited.
        if let Some(skip) = self.refusal(&host, step, &request) {
            return Capture::skipped(step, request, skip, now());
        }
        let request = if step == Step::Robots { request } else { self.hooks.identify(request) };
        if self.is_retrying {
            self.idle = KeepAlive::afresh();
        }
        let capture = self.session.send(step, request, access, &mut self.idle).await;
        if !H::KEEPS_BACKOFFS {
            host.note_answer(&capture, self.session.policy.rubric);
        }
        permit.end(&capture.route, capture.reply.was_sent());
        self.spending.add(&capture);
        capture
    }
}

impl<H: Hooks> Fetch for Fetcher<'_, H> {
    async fn fetch(&mut self, step: Step, request: Request) -> Capture {
        self.refused_by = 0..0;
        let mut trial = None;
        if self.hooks.obeys_robots(&request.url) {
            let allowed = match self.refusal(&self.host(&request.url), step, &request) {
                None => self.check_robots(&request).await,
                Some(skip) => Err(skip),
            };
            match allowed {
                Ok(allowed) => trial = allowed,
                Err(skip) => return Capture::skipped(step, request, skip, now()),
            }
        }
        let session = self.session;
        let access = session.access(&request.url);
        let is_kept = !self.hooks.is_signed() && session.keeps(step, &request);
        if is_kept && let Some(capture) = session.kept(step, &request) {
            return capture;
        }
        let asked = is_kept.then(|| request.clone());
        let capture = self.send(step, request, access).await;
        if let Some(request) = asked {
            session.keep(request, &capture);
        }
        if let Some(trial) = trial {
            trial.end(&capture);
        }
        capture
    }

    fn rubric(&self) -> Rubric {
        self.session.policy.rubric
    }
}
