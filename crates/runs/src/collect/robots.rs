//! Fetching robots.txt, and what to do when it cannot be read.

use std::ops::Range;

use tollscope_archive::Event;
use tollscope_evidence::http::Flaw;
use tollscope_evidence::{Method, Probe, Reply, Request, Skip, SkipReason, Url, host_of};
use tollscope_net::robots::Rules;
use url::Position;

use super::gate::Gate;
use super::tick::Running;
use crate::probe;

/// What one fetch gave.
pub(super) enum Fetched {
    /// The rules, which are none if the host has no file.
    Rules(Rules),
    /// The host itself could not be reached, or its edge could not reach it.
    Unreachable,
    /// It answered and we do not know its rules.
    Unreadable(String),
    /// We did not ask it.
    Declined(Skip),
}

/// What an origin's robots.txt means for this tick, and the captures that this rests on.
pub(super) struct Verdict {
    rules: Result<Rules, Skip>,
    pub rests_on: Range<u64>,
}

impl Verdict {
    pub fn refusal(&self, url: &Url) -> Option<Skip> {
        match &self.rules {
            Ok(rules) => {
                let pattern = tollscope_evidence::text::excerpt(rules.forbids(url)?, 100);
                Some(Skip::new(SkipReason::RobotsDisallowed, format!("Disallow: {pattern}")))
            }
            Err(skip) => Some(skip.clone()),
        }
    }
}

pub(super) fn origin_of(url: &Url) -> String {
    url[..Position::BeforePath].to_owned()
}

pub(super) fn read(probe: &Probe) -> Fetched {
    let last = probe.last();
    // Another host's failure at the end of a redirect is no evidence about this one.
    let unreachable_or =
        |why: String| if last.hop == 0 { Fetched::Unreachable } else { Fetched::Unreadable(why) };
    let response = match &last.reply {
        Reply::Answered(response) => response,
        Reply::Failed(failure) => return unreachable_or(failure.cause.to_string()),
        Reply::Skipped(skip) if last.hop == 0 => return Fetched::Declined(skip.clone()),
        Reply::Skipped(skip) => {
            return Fetched::Unreadable(format!("its redirect was not followed: {}", skip.reason));
        }
    };
    match response.status() {
        // The RFC lets a crawler stop at a size limit, but a file that broke off may hide a rule.
        200..=299 => match response
            .flaws()
            .iter()
            .find(|f| ![Flaw::BodyTooLarge, Flaw::HeaderMalformed].contains(f))
        {
            Some(flaw) => Fetched::Unreadable(flaw.to_string()),
            None => Fetched::Rules(Rules::parse(&response.text())),
        },
        status @ 520..=527 => unreachable_or(format!("status {status}")),
        status @ (429 | 500..) => Fetched::Unreadable(format!("status {status}")),
        _ => Fetched::Rules(Rules::default()),
    }
}

impl Running<'_> {
    /// Fetches an origin's robots.txt, once more if that fails and we hold no copy.
    pub(super) async fn fetch_robots(&self, gate: &mut Gate<'_, '_>, of: &Url) -> Verdict {
        let origin = origin_of(of);
        let mut url = of.clone();
        url.set_path("/robots.txt");
        url.set_query(None);
        let request = Request::new(Method::Get, url)
            .with_header("Accept", "text/plain, */*")
            .with_header("Accept-Encoding", "gzip");
        let copy = self.memory.borrow().robots_copy(&origin).cloned();
        let mut may_retry = copy.is_none();
        loop {
            let probe = probe::fetch_robots(gate, request.clone(), self.limits.policy.rubric).await;
            let fetched = read(&probe);
            let is_worth_retrying =
                matches!(fetched, Fetched::Unreachable | Fetched::Unreadable(_))
                    && probe.last().reply.status() != Some(429);
            let retries = is_worth_retrying && std::mem::take(&mut may_retry);
            let is_evidence = matches!(fetched, Fetched::Unreachable) && copy.is_none() && !retries;
            let speaks_for = if is_evidence { self.waiting_on(of) } else { Vec::new() };
            let rests_on = self.record(&Event::Robots { probe, speaks_for });
            if retries {
                continue;
            }
            let unreadable =
                |why: &str| Skip::new(SkipReason::RobotsUnreadable, format!("robots.txt: {why}"));
            let rules = match fetched {
                Fetched::Rules(rules) => Ok(rules),
                Fetched::Declined(skip) => Err(skip),
                Fetched::Unreachable => copy.ok_or_else(|| unreadable("no response")),
                Fetched::Unreadable(why) => copy.ok_or_else(|| unreadable(&why)),
            };
            if let Some(delay) = rules.as_ref().ok().and_then(Rules::crawl_delay) {
                self.host(host_of(of)).pace.slow_to(delay);
            }
            return Verdict { rules, rests_on };
        }
    }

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
