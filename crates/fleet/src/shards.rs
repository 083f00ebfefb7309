//! Splits a list into shards, so that whatever must be paced together is held by one worker.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use tollscope_archive::TargetList;
use tollscope_collector::memory::Memory;
use tollscope_session::registrable_domain;

/// Enough that the last shards of a tick leave no worker idle for long.
const WANTED_SHARDS: usize = 64;
const MAX_PACKED_HOSTS: usize = 32;
/// A part keeps to its share even while the others are waiting or done, so more would waste the rate.
const MAX_PARTS_OF_A_PACED_DOMAIN: usize = 4;

#[derive(Debug, Default)]
pub(super) struct Shard {
    /// The targets of each host, in the order of the list.
    pub hosts: Vec<Range<usize>>,
    /// Each domain that other shards ask too, with how many ask it in all.
    pub domain_parts: HashMap<String, u32>,
}

/// The shards in the order to hand them out: first those with hosts that the last tick cut.
pub(super) fn split(list: &TargetList, memory: &Memory, is_paced: bool) -> Vec<Shard> {
    let blocks = list.hosts();
    let name = |host: usize| list.host(blocks[host].targets.start);
    let size = blocks.len().div_ceil(WANTED_SHARDS).clamp(1, MAX_PACKED_HOSTS);
    let mut groups = Groups((0..blocks.len()).collect());

    let mut domains = BTreeMap::<&str, Vec<usize>>::new();
    // A host that redirects into a domain spends its rate too, and so goes in one of its parts.
    let domains_of = |hosts: &[usize]| -> BTreeSet<&str> {
        let asked = hosts.iter().flat_map(|&h| memory.redirects_of(name(h)).chain([name(h)]));
        asked.map(registrable_domain).collect()
    };
    for host in 0..blocks.len() {
        for domain in domains_of(&[host]) {
            domains.entry(domain).or_default().push(host);
        }
    }
    for hosts in domains.values() {
        let together = match hosts.len().div_ceil(MAX_PACKED_HOSTS) {
            parts if is_paced => hosts.len().div_ceil(parts.min(MAX_PARTS_OF_A_PACED_DOMAIN)),
            1 => hosts.len(),
            _ => 1,
        };
        for part in hosts.chunks(together) {
            part.iter().for_each(|&host| groups.join(part[0], host));
        }
    }
    // Hosts that redirect to one host share a shard, whether or not that host is listed.
    let mut first_requester: HashMap<&str, usize> =
        (0..blocks.len()).map(|host| (name(host), host)).collect();
    for host in 0..blocks.len() {
        for other in memory.redirects_of(name(host)) {
            groups.join(host, *first_requester.entry(other).or_insert(host));
        }
    }

    let mut groups = groups.members();
    groups.sort_by_cached_key(|hosts| hosts.iter().map(|&h| memory.priority(name(h))).min());
    let mut packed: Vec<Vec<usize>> = Vec::new();
    for group in groups {
        match packed.last_mut().filter(|last| last.len() + group.len() <= size) {
            Some(last) => last.extend(group),
            None => packed.push(group),
        }
    }

    let mut parts = HashMap::<&str, u32>::new();
    for domain in packed.iter().flat_map(|hosts| domains_of(hosts)) {
        *parts.entry(domain).or_default() += 1;
    }
    let shard = |mut hosts: Vec<usize>| {
        hosts.sort_unstable();
        let shared = domains_of(&hosts).into_iter().filter(|domain| parts[domain] > 1);
        Shard {
            domain_parts: shared.map(|domain| (domain.to_owned(), parts[domain])).collect(),
            hosts: hosts.iter().map(|&host| blocks[host].targets.clone()).collect(),
        }
    };
    packed.into_iter().map(shard).collect()
}

/// Disjoint sets of hosts. Each host points towards the lowest of its set.
struct Groups(Vec<usize>);

impl Groups {
    fn root(&mut self, mut host: usize) -> usize {
        while self.0[host] != host {
            self.0[host] = self.0[self.0[host]];
            host = self.0[host];
        }
        host
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        self.0[a.max(b)] = a.min(b);
    }

    fn members(mut self) -> Vec<Vec<usize>> {
        let mut sets = BTreeMap::<usize, Vec<usize>>::new();
        (0..self.0.len()).for_each(|host| sets.entry(self.root(host)).or_default().push(host));
        sets.into_values().collect()
    }
}

#[cfg(test)]
mod tests {
    use tollscope_evidence::{Capture, Method, Request, Skip, SkipReason, Step, Target, Timestamp};

    use super::*;

    fn list(hosts: impl Iterator<Item = String>) -> TargetList {
        let urls = hosts.flat_map(|host| ["a", "b"].map(|path| format!("https://{host}/{path}")));
        TargetList::new(urls.map(|url| Target::parse(&url).unwrap()).collect(), registrable_domain)
    }

    #[test]
    fn each_target_is_in_one_shard_and_the_shares_of_a_domain_add_up_to_its_rate() {
        let big = (0..500).map(|n| format!("h{n}.big.test"));
        let list = list(big.chain((0..300).map(|n| format!("h{}.small{}.test", n % 3, n / 3))));
        let shards = split(&list, &Memory::default(), true);

        let mut indices: Vec<_> = shards.iter().flat_map(|s| s.hosts.clone()).flatten().collect();
        indices.sort_unstable();
        assert_eq!(indices, (0..list.len()).collect::<Vec<_>>());
        let mut rates = HashMap::<&str, f64>::new();
        for shard in &shards {
            for domain in shard.hosts.iter().map(|h| list.domain(h.start)).collect::<BTreeSet<_>>()
            {
                let parts = shard.domain_parts.get(domain).copied().unwrap_or(1);
                assert_eq!(parts, if domain == "big.test" { 4 } else { 1 });
                *rates.entry(domain).or_default() += 1.0 / f64::from(parts);
            }
        }
        assert!(rates.len() == 101 && rates.values().all(|rate| *rate == 1.0));
    }

    fn memory_with_redirects(redirects: impl IntoIterator<Item = [String; 2]>) -> Memory {
        let capture = |host: String| {
            let request =
                Request::new(Method::Get, format!("https://{host}.test").parse().unwrap());
            let skip = Skip::new(SkipReason::OwnFault, "");
            Capture::skipped(Step::Request, request, skip, Timestamp::UNIX_EPOCH)
        };
        let mut memory = Memory::default();
        for hops in redirects {
            memory.learn_redirects(&hops.map(capture), Timestamp::UNIX_EPOCH);
        }
        memory
    }

    #[test]
    fn hosts_that_redirect_to_one_another_or_to_one_unlisted_host_go_together() {
        let list = list("abcde".chars().map(|name| format!("{name}.test")));
        let hops = [["a", "e"], ["b", "unlisted"], ["d", "unlisted"]];
        let memory = memory_with_redirects(hops.map(|hops| hops.map(str::to_owned)));
        let names = |shard: &Shard| shard.hosts.iter().map(|h| &list.host(h.start)[..1]).collect();
        let shards: Vec<String> = split(&list, &memory, true).iter().map(names).collect();
        assert_eq!(shards, ["ae", "bd", "c"]);
    }

    #[test]
    fn redirects_into_a_domain_do_not_cut_its_rate_into_slivers() {
        let own = (0..20).map(|n| format!("h{n}.big.test"));
        let list = list(own.chain((0..200).map(|n| format!("r{n}.test"))));
        let memory =
            memory_with_redirects((0..200).map(|n| [format!("r{n}"), format!("t{n}.big")]));
        let shards = split(&list, &memory, true);
        let parts: Vec<u32> = shards.iter().map(|shard| shard.domain_parts["big.test"]).collect();
        assert_eq!(parts, [4; 4]);
    }
}
