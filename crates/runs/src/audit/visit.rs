//! One audit under way. Every request passes here, and obeys the audit's limits and its own host's
//! robots.txt, pace and address guard.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use tokio::time::Instant;
use tollscope_evidence::{
    Capture, Method, Probe, Reply, Request, Response, Skip, SkipReason, Step, Url, VantageCheck,
    host_of,
};
use tollscope_net::pace::{DomainPace, HostPace};
use tollscope_net::robots::Rules;
use tollscope_net::{Access, Client, KeepAlive, is_public, now};
use tollscope_readiness::identity::Claim;
use tollscope_readiness::{Dossier, Fetch, Identity, Purpose, Role};

use super::{Auditor, MAX_REQUESTS, Site};
use crate::robots::{self, Fetched};
use crate::{Source, probe};

const MAX_REDIRECTS: u8 = 10;
/// No request starts once the responses so far, as they came and decoded, add up to this.
const MAX_BYTES: usize = 48 << 20;
const MAX_TIME: Duration = Duration::from_secs(5 * 60);
const MAX_CRAWL_DELAY: Duration = Duration::from_secs(30);
const PUBLIC_HOST_PAUSE: Duration = Duration::from_secs(1);
const SIGNATURE_LIFE_SECONDS: i64 = 60;

pub(super) struct Visit<'a> {
    pub auditor: &'a Auditor,
    pub site: &'a Site,
    pub dossier: Dossier,
    client: &'a Client,
    /// Who the next request is from.
    identity: Identity,
    idle: KeepAlive,
    deadline: Instant,
    requests: usize,
    bytes: usize,
    robots: HashMap<String, Result<Rules, Skip>>,
    rate_limited: HashSet<String>,
    has_tested_vantage: bool,
}

pub(super) fn get(url: Url, accept: &str) -> Request {
    Request::new(Method::Get, url)
        .with_header("Accept", accept)
        .with_header("Accept-Encoding", "gzip, br, zstd")
}

pub(super) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("TLS would have failed before this without randomness");
    bytes
}

impl<'a> Visit<'a> {
    pub fn new(auditor: &'a Auditor, client: &'a Client, site: &'a Site) -> Self {
        let mut dossier = Dossier::new(&site.url, now());
        dossier.particulars.robots_ignored = site.ignore_robots;
        let (idle, requests, bytes, robots, rate_limited, has_tested_vantage) = Default::default();
        let (identity, deadline) = (Identity::Anon, Instant::now() + MAX_TIME);
        Self {
            auditor,
            site,
            dossier,
            client,
            identity,
            idle,
            deadline,
            requests,
            bytes,
            robots,
            rate_limited,
            has_tested_vantage,
        }
    }

    /// A path on the site.
    pub fn at(&self, path: &str) -> Url {
        self.dossier.particulars.origin.join(path).expect("our own paths are valid")
    }

    /// The last fetch's response, if it is a 200 and no refusal.
    pub fn last_document(&self) -> Option<&Response> {
        self.dossier.document(self.dossier.fetches.last()?, &self.auditor.rubric)
    }

    /// Makes a request, follows its redirects if its purpose allows, and files what came of it.
    pub async fn ask(&mut self, role: Role, step: Step, request: Request) -> &Fetch {
        self.identity = role.identity;
        let redirects = if role.purpose.takes_no_redirect() { 0 } else { MAX_REDIRECTS };
        let rubric = self.auditor.rubric.parameters().refusal_rubric;
        let probe = probe::fetch_following(self, step, request, rubric, redirects).await;
        self.file(role, probe)
    }

    /// The same for a health probe's requests, with its knock or its MCP handshake.
    pub async fn probe(&mut self, role: Role, target: &tollscope_evidence::Target) -> &Fetch {
        self.identity = role.identity;
        let policy = self.auditor.policy;
        let probe = probe::run(self, target, policy, probe::Guess::GetThenKnock).await;
        self.file(role, probe)
    }

    pub fn file(&mut self, role: Role, probe: Probe) -> &Fetch {
        self.dossier.fetches.push(Fetch { role, probe });
        &self.dossier.fetches[self.dossier.fetches.len() - 1]
    }

    fn limit_reached(&self, url: &Url) -> Option<Skip> {
        let spent = |what: String| {
            Some(Skip::new(
                SkipReason::BudgetExhausted,
                format!("the audit reached its limit of {what}"),
            ))
        };
        match () {
            () if self.rate_limited.contains(host_of(url)) => {
                Some(Skip::new(SkipReason::Backoff, "the host has rate limited us"))
            }
            () if self.requests >= MAX_REQUESTS => spent(format!("{MAX_REQUESTS} requests")),
            () if self.bytes >= MAX_BYTES => spent(format!("{} MiB", MAX_BYTES >> 20)),
            () if Instant::now() >= self.deadline => {
                spent(format!("{} minutes", MAX_TIME.as_secs() / 60))
            }
            () => None,
        }
    }

    async fn robots_refusal(&mut self, url: &Url) -> Option<Skip> {
        if self.site.ignore_robots && url.origin() == self.site.url.origin() {
            return None;
        }
        let origin = robots::origin_of(url);
        if !self.robots.contains_key(&origin) {
            let rules = self.fetch_robots(url).await;
            self.robots.insert(origin.clone(), rules);
        }
        match &self.robots[&origin] {
            Ok(rules) => robots::refusal(rules, url),
            Err(skip) => Some(skip.clone()),
        }
    }

    async fn fetch_robots(&mut self, of: &Url) -> Result<Rules, Skip> {
        let mut fetched = self.fetch_robots_once(of).await;
        // Its failure will stand for the whole origin, so it gets a second chance.
        if matches!(fetched, Fetched::Unreachable) {
            fetched = self.fetch_robots_once(of).await;
        }
        let rules = fetched.into_rules()?;
        match rules.crawl_delay() {
            Some(delay) if delay > MAX_CRAWL_DELAY => {
                let detail = format!("robots.txt asks for {} s between requests", delay.as_secs());
                return Err(Skip::new(SkipReason::BudgetExhausted, detail));
            }
            delay => self.pace(of).slow_to(delay.unwrap_or_default()),
        }
        Ok(rules)
    }

    async fn fetch_robots_once(&mut self, of: &Url) -> Fetched {
        let rubric = self.auditor.policy.rubric;
        let probe = probe::fetch_robots(&mut Unchecked(self), robots::request(of), rubric).await;
        robots::read(&self.file(Role::new(Purpose::Robots, Identity::Anon, ""), probe).probe)
    }

    fn pace(&self, url: &Url) -> Arc<HostPace> {
        let mut paces = self.auditor.paces.lock().unwrap_or_else(PoisonError::into_inner);
        let pause = self.auditor.host_pause.unwrap_or_default();
        let new = || {
            Arc::new(HostPace::new(
                Arc::new(DomainPace::new(Duration::ZERO)),
                pause,
                Instant::now(),
            ))
        };
        paces.entry(host_of(url).to_owned()).or_insert_with(new).clone()
    }

    fn access(&self, url: &Url) -> Access {
        let named = self.site.paid.iter().map(|target| &target.url).chain([&self.site.url]);
        let is_typed = self.site.source == Source::Typed
            && named.into_iter().any(|n| n.origin() == url.origin());
        if is_typed || self.auditor.policy.allow_private { Access::Any } else { Access::PublicOnly }
    }

    /// Sends within the audit's limits and the host's pace.
    pub async fn send(
        &mut self,
        step: Step,
        request: Request,
        access: Access,
        identity: Identity,
    ) -> Capture {
        if let Some(skip) = self.limit_reached(&request.url) {
            return Capture::skipped(step, request, skip, now());
        }
        let (auditor, pace, idle) = (self.auditor, self.pace(&request.url), &mut self.idle);
        let client = self.client;
        // Signed after the wait, so that the signature is fresh.
        let send =
            async { client.send(step, identified(request, identity, auditor), access, idle).await };
        let capture = pace.run(send).await;

        if auditor.host_pause.is_none() && capture.route.addresses.iter().any(|&a| is_public(a)) {
            pace.slow_to(PUBLIC_HOST_PAUSE);
        }
        self.requests += 1;
        self.bytes += capture.reply.response().map_or(0, |r| r.raw().len() + r.body().len());
        let is_limited = capture.reply.status().is_some_and(|status| status >= 400) && {
            let rule = tollscope_health::grade(
                &capture.reply,
                &VantageCheck::NotNeeded,
                auditor.policy.rubric,
            )
            .rule;
            rule.kind() == tollscope_health::RuleKind::RateLimit
        };
        self.rate_limited.extend(is_limited.then(|| host_of(&capture.request.url).to_owned()));
        self.test_vantage(&capture).await;
        capture
    }

    /// After a failure that could be ours. Once the test has failed, it stands for the audit.
    async fn test_vantage(&mut self, capture: &Capture) {
        let references = &self.auditor.references;
        let is_due = matches!(capture.reply, Reply::Failed(_)) && references.bear_on(capture);
        if is_due && !std::mem::replace(&mut self.has_tested_vantage, true) {
            let role = Role::new(Purpose::Reference, Identity::Anon, "");
            let probe = Probe::new(references.ask(self.client).await);
            self.dossier.fetches.extend(probe.map(|probe| Fetch { role, probe }));
        }
    }
}

fn identified(request: Request, identity: Identity, auditor: &Auditor) -> Request {
    match (identity, &auditor.signer, &auditor.agent_profile) {
        (Identity::Signed, Some(signer), _) => {
            let created = now().as_second();
            let headers = signer.key.sign(&Claim {
                url: &request.url,
                agent: Some((&signer.agent, signer.form)),
                valid: created..created + SIGNATURE_LIFE_SECONDS,
                nonce: &random::<64>(),
            });
            headers.iter().fold(request, |request, (name, value)| request.with_header(name, value))
        }
        (Identity::Ucp, _, Some(profile)) => {
            let quoted = profile.as_str().replace('\\', "%5C").replace('"', "%22");
            request
                .with_header("UCP-Agent", &format!("profile=\"{quoted}\""))
                .with_header("Request-Id", &uuid())
        }
        _ => request,
    }
}

fn uuid() -> String {
    let mut bytes = random::<16>();
    (bytes[6], bytes[8]) = (bytes[6] & 0x0F | 0x40, bytes[8] & 0x3F | 0x80);
    let digits = format!("{:032x}", u128::from_be_bytes(bytes));
    [0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &digits[group]).join("-")
}

impl probe::Fetch for Visit<'_> {
    async fn fetch(&mut self, step: Step, request: Request) -> Capture {
        let mut refusal = self.limit_reached(&request.url);
        if refusal.is_none() {
            refusal = self.robots_refusal(&request.url).await;
        }
        match refusal {
            Some(skip) => Capture::skipped(step, request, skip, now()),
            None => {
                let access = self.access(&request.url);
                self.send(step, request, access, self.identity).await
            }
        }
    }
}

/// For robots.txt itself.
struct Unchecked<'v, 'a>(&'v mut Visit<'a>);

impl probe::Fetch for Unchecked<'_, '_> {
    async fn fetch(&mut self, step: Step, request: Request) -> Capture {
        let access = self.0.access(&request.url);
        self.0.send(step, request, access, Identity::Anon).await
    }
}
