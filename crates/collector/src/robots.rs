//! What a tick does about robots.txt, and when it cannot be read.

use std::ops::Range;

use tollscope_archive::Event;
use tollscope_evidence::{Skip, Url, host_of};
use tollscope_net::robots::Rules;
use tollscope_runs::probe;
use tollscope_runs::robots::{self, Fetched, origin_of, read};
use url::Position;

use super::gate::Gate;
use super::tick::Running;

/// What an origin's robots.txt means for this tick, and the captures that this rests on.
pub struct Verdict {
    rules: Result<Rules, Skip>,
    pub rests_on: Range<u64>,
}

impl Verdict {
    pub fn refusal(&self, url: &Url) -> Option<Skip> {
        match &self.rules {
            Ok(rules) => robots::refusal(rules, url),
            Err(skip) => Some(skip.clone()),
        }
    }
}

impl Running<'_> {
    /// Fetches an origin's robots.txt, once more if that fails and we hold no copy.
    pub(super) async fn fetch_robots(&self, gate: &mut Gate<'_, '_>, of: &Url) -> Verdict {
        let origin = origin_of(of);
        let copy = self.memory.borrow().robots_copy(&origin).cloned();
        if let Some(rules) =
            copy.clone().filter(|_| self.memory.borrow().spares_robots(&origin, self.started_at))
        {
            return self.verdict(of, Ok(rules), 0..0);
        }
        let mut may_retry = copy.is_none();
        loop {
            let probe =
                probe::fetch_robots(gate, robots::request(of), self.limits.policy.rubric).await;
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
            let rules = match (fetched, copy) {
                (Fetched::Unreachable | Fetched::Unreadable(_), Some(copy)) => Ok(copy),
                (fetched, _) => fetched.into_rules(),
            };
            return self.verdict(of, rules, rests_on);
        }
    }

    fn verdict(&self, of: &Url, rules: Result<Rules, Skip>, rests_on: Range<u64>) -> Verdict {
        if let Some(delay) = rules.as_ref().ok().and_then(Rules::crawl_delay) {
            self.host(host_of(of)).pace.slow_to(delay);
        }
        Verdict { rules, rests_on }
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
