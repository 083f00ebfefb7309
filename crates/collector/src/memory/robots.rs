//! The last good robots.txt of each origin, within a bound on them all.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use tollscope_archive::TargetList;
use tollscope_evidence::{Probe, Url, host_of};
use tollscope_session::robots::{Fetched, Rules, StoredCopy, origin_of, read};

use super::DAY;

pub(crate) const LONG_CRAWL_DELAY: Duration = Duration::from_secs(60);
const COPY_LIFE: SignedDuration = SignedDuration::from_hours(30 * 24);
const MAX_BYTES: usize = 32 * 1024 * 1024;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct RobotsCopies(pub(super) BTreeMap<String, RobotsCopy>);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct RobotsCopy {
    at: Timestamp,
    rules: Rules,
    /// Whether it has only the rules that touched a listed path.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_partial: bool,
}

impl RobotsCopies {
    pub(super) fn forget_old(&mut self, is_fresh: impl Fn(&mut Timestamp, SignedDuration) -> bool) {
        self.0.retain(|_, copy| is_fresh(&mut copy.at, COPY_LIFE));
    }

    /// RFC 9309 lets a copy stand for a day. It does so only where requests are scarce: under a long
    /// Crawl-delay, and on a crowded domain.
    pub fn copy(&self, origin: &str, now: Timestamp, is_crowded: bool) -> Option<StoredCopy> {
        let RobotsCopy { at, rules, is_partial } = self.0.get(origin)?;
        let is_scarce = is_crowded || rules.crawl_delay() > Some(LONG_CRAWL_DELAY);
        let is_current = is_scarce && !is_partial && now.duration_since(*at) < DAY;
        Some(StoredCopy { rules: rules.clone(), is_current })
    }

    pub(super) fn has(&self, origin: &str) -> bool {
        self.0.contains_key(origin)
    }

    pub(super) fn crawl_delay(&self, origin: &str) -> Option<Duration> {
        self.0.get(origin)?.rules.crawl_delay()
    }

    pub(super) fn learn(&mut self, probe: &Probe, list: &TargetList, at: Timestamp) {
        let Fetched::Rules(mut rules) = read(probe) else { return };
        let url = &probe.captures()[0].request.url;
        let is_partial = rules.are_large();
        if is_partial {
            rules.keep_only_for(list.on_host(host_of(url)).map(|index| &list.target(index).url));
        }
        self.0.insert(origin_of(url).to_owned(), RobotsCopy { at, rules, is_partial });
    }

    /// Keeps to the bound. The copies of hosts that are not listed go first, and then the largest.
    pub(super) fn trim(&mut self, list: &TargetList) {
        self.trim_to(MAX_BYTES, |host| !list.on_host(host).is_empty());
    }

    fn trim_to(&mut self, max_bytes: usize, is_listed: impl Fn(&str) -> bool) {
        let bytes = |(origin, copy): (&String, &RobotsCopy)| origin.len() + copy.rules.bytes() + 64;
        if self.0.iter().map(bytes).sum::<usize>() <= max_bytes {
            return;
        }
        let is_unlisted = |origin: &str| !Url::parse(origin).is_ok_and(|u| is_listed(host_of(&u)));
        let mut copies: Vec<_> = std::mem::take(&mut self.0).into_iter().collect();
        copies.sort_by_cached_key(|(origin, copy)| (is_unlisted(origin), copy.rules.bytes()));
        let mut total = 0;
        let fits = |(origin, copy): &(String, RobotsCopy)| {
            total += bytes((origin, copy));
            total <= max_bytes
        };
        self.0 = copies.into_iter().take_while(fits).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_the_bound_the_unlisted_go_first_and_then_the_largest() {
        let kept = |max_bytes| {
            let copy = |(host, length): (&str, usize)| {
                let rules =
                    Rules::parse(&format!("User-agent: *\nDisallow: /{}", "a".repeat(length)));
                let copy = RobotsCopy { at: Timestamp::UNIX_EPOCH, rules, is_partial: false };
                (format!("https://{host}"), copy)
            };
            let mut copies =
                RobotsCopies([("huge", 5000), ("small", 10), ("stray", 1)].map(copy).into());
            copies.trim_to(max_bytes, |host| host != "stray");
            copies.0.into_keys().collect::<Vec<_>>().join(" ").replace("https://", "")
        };
        assert_eq!([6000, 5200, 5000].map(kept), ["huge small stray", "huge small", "small"]);
    }
}
