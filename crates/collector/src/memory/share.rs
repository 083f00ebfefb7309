//! The part of a vantage's memory that goes out with a shard.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use tollscope_archive::TargetList;
use tollscope_session::robots::origin_of;

use super::{Memory, RobotsCopies};

impl Memory {
    /// All that bears on these targets. A redirect can lead anywhere, so that includes every host
    /// that is in a back-off or a crawl delay.
    pub fn share(&self, list: &TargetList, places: &[usize], tick_start: Timestamp) -> Self {
        let ids = || places.iter().map(|&at| list.id(at));
        let hosts: BTreeSet<&str> = places.iter().map(|&at| list.host(at)).collect();
        let urls = places.iter().map(|&at| &list.target(at).url);
        let origins: BTreeSet<String> = urls.map(|url| origin_of(url).to_owned()).collect();
        let backoffs = self.hosts.iter().filter(|(host, backoff)| {
            backoff.until() >= tick_start || hosts.contains(host.as_str())
        });
        Self {
            finished_at: None,
            hosts: backoffs.map(|(host, backoff)| (host.clone(), backoff.clone())).collect(),
            endpoints: pick(&self.endpoints, ids()),
            knocks: pick(&self.knocks, ids()),
            robots: RobotsCopies(pick(&self.robots.0, origins)),
            resting: self.resting.clone(),
            troubled_knocks: ids().filter(|id| self.troubled_knocks.contains(id)).collect(),
            unfinished: pick(&self.unfinished, hosts.iter().map(|&host| host.to_owned())),
            redirects: BTreeMap::new(),
            settled_tick: None,
        }
    }

    /// The other hosts to which a host has lately redirected.
    pub fn redirects_of(&self, host: &str) -> impl Iterator<Item = &str> {
        self.redirects.get(host).into_iter().flat_map(BTreeMap::keys).map(String::as_str)
    }

    /// A worker that fell silent may have asked this host at any time until `at`.
    pub fn rest_again(&mut self, host: &str, at: Timestamp) {
        if let Some((ended, _)) = self.resting.get_mut(host) {
            *ended = at;
        }
    }
}

fn pick<K: Ord, V: Clone>(
    all: &BTreeMap<K, V>,
    keys: impl IntoIterator<Item = K>,
) -> BTreeMap<K, V> {
    keys.into_iter().filter_map(|key| all.get(&key).cloned().map(|value| (key, value))).collect()
}
