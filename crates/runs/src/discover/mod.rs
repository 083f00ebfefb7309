//! The discovery resolver: which lookups and requests one host takes.

mod cache;
pub(crate) mod reads;
mod survey;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use tollscope_discovery::resolution::{Attempt, Fetched, Problem, Report};
use tollscope_discovery::suggest::{Suggestion, suggest};
use tollscope_discovery::{Read, Site};
use tollscope_evidence::{Capture, Reply, Request, Step, VantageCheck, host_of};
use tollscope_net::{Access, Client, KeepAlive, now};
use url::Origin;

use self::cache::Failures;
use crate::probe::Fetch;
use crate::{Policy, References, Source};

/// A report, with the captures that it rests on.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Discovered {
    /// The verdict, and all that led to it.
    pub report: Report,
    /// Every request, in order. A remembered failure has none.
    pub captures: Vec<Capture>,
}

/// Resolves hosts to their x402 manifests. It uses no suffix list and reads no robots.txt.
pub struct Discoverer {
    client: Client,
    policy: Policy,
    references: References,
    failures: Mutex<Failures>,
}

impl Discoverer {
    /// A resolver that sends through `client`.
    pub fn new(client: Client, policy: Policy, references: References) -> Self {
        Self { client, policy, references, failures: Mutex::default() }
    }

    /// Resolves a host now: its own name, and then its ancestors until one has a valid manifest.
    /// A failure is a verdict, not an error.
    pub async fn discover(&self, site: &Site, source: Source) -> Discovered {
        let (observed_at, mut visit) = (now(), self.visit(site, source));
        let has_names = site.host.walk().next().is_some();
        let own = visit.resolve(site, has_names).await;
        let mut ancestors: Vec<Attempt> = Vec::new();
        for host in site.host.walk().skip(1) {
            if ancestors.last().unwrap_or(&own).ends_walk() {
                break;
            }
            ancestors.push(visit.resolve(&Site { host, port: site.port }, true).await);
        }
        let mut report = Report::new(site, own, ancestors, observed_at);
        if report.problem == Some(Problem::NoAnswer) && self.is_cut_off(&visit.captures).await {
            report.blame_our_connection();
        }
        Discovered { report, captures: visit.captures }
    }

    /// The same for a crawler or a server: a host that failed lately is not asked again.
    ///
    /// No record is remembered for 30 minutes, an invalid one for 5, and the rest for one. A
    /// success never is. The report's `observed_at` shows its age.
    pub async fn discover_cached(&self, site: &Site, source: Source) -> Discovered {
        let key = (site.clone(), source == Source::Typed);
        if let Some(report) = self.failures().get(&key, Instant::now()) {
            return Discovered { report, captures: Vec::new() };
        }
        let discovered = self.discover(site, source).await;
        self.failures().note(key, &discovered.report, Instant::now());
        discovered
    }

    /// A record and a manifest for the host to publish, from what it serves.
    ///
    /// `None` if its manifest could not be read, since a suggestion might then replace a good one.
    pub async fn suggest(&self, discovered: &Discovered, source: Source) -> Option<Suggestion> {
        let report = &discovered.report;
        let site = Site { host: report.host.clone(), port: report.port };
        let served = self.visit(&site, source).survey(&site, discovered).await?;
        Some(suggest(&served))
    }

    fn visit(&self, site: &Site, source: Source) -> Visit<'_> {
        Visit {
            client: &self.client,
            policy: self.policy,
            typed: (source == Source::Typed).then(|| site.url("/").origin()),
            idle: KeepAlive::default(),
            captures: Vec::new(),
            barred: Vec::new(),
        }
    }

    fn failures(&self) -> MutexGuard<'_, Failures> {
        self.failures.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn is_cut_off(&self, captures: &[Capture]) -> bool {
        let is_suspect =
            |c: &Capture| matches!(c.reply, Reply::Failed(_)) && self.references.bear_on(c);
        captures.iter().all(|capture| capture.reply.response().is_none())
            && captures.iter().any(is_suspect)
            && matches!(
                VantageCheck::of(&self.references.ask(&self.client).await),
                VantageCheck::Failed(_)
            )
    }
}

impl Default for Discoverer {
    fn default() -> Self {
        Self::new(Client::new(Default::default()), Policy::default(), References::Default)
    }
}

/// The requests for one host, behind the address guard.
struct Visit<'d> {
    client: &'d Client,
    policy: Policy,
    typed: Option<Origin>,
    idle: KeepAlive,
    captures: Vec<Capture>,
    /// The hosts that have turned us away, and are asked nothing more.
    barred: Vec<String>,
}

impl Visit<'_> {
    fn keep(&mut self, capture: Capture) {
        let bars = Read::of(&capture).bars_host();
        self.barred.extend(bars.then(|| host_of(&capture.request.url).to_owned()));
        self.captures.push(capture);
    }

    async fn resolve(&mut self, site: &Site, asks_dns: bool) -> Attempt {
        let name = &site.host;
        let lookup = if asks_dns { Some(reads::look_up(self.client, name).await) } else { None };
        let mut attempt = Attempt::begin(site, lookup.as_ref());
        let Some(url) = attempt.url.clone() else { return attempt };
        let doc = reads::get(self, Step::Discovery, url.clone(), name).await;
        let ctrl = reads::get_control(self, Step::Discovery, (&url, &Read::of(&doc)), name).await;
        attempt.read(Fetched { doc: &doc, ctrl: &ctrl });
        if let Some(url) = attempt.supported_url().cloned() {
            attempt.check_live(&self.fetch(Step::Discovery, reads::request(url)).await);
        }
        attempt
    }
}

impl Fetch for Visit<'_> {
    async fn fetch(&mut self, step: Step, request: Request) -> Capture {
        let may_be_private = self.policy.allow_private || self.typed == Some(request.url.origin());
        let access = if may_be_private { Access::Any } else { Access::PublicOnly };
        let capture = match self.barred.iter().any(|host| host == host_of(&request.url)) {
            true => Capture::skipped(step, request, reads::turned_away(), now()),
            false => self.client.send(step, request, access, &mut self.idle).await,
        };
        self.keep(capture.clone());
        capture
    }
}
