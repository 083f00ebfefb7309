//! What this machine's own settings say of a name: its hosts file and its search list.
//!
//! The DNS library applies both to each address family apart. A name could then get its IPv4
//! address from the hosts file or a search domain, and its IPv6 address from the public DNS.

use std::collections::HashSet;
use std::net::IpAddr;

use hickory_resolver::Hosts;
use hickory_resolver::config::{ResolverConfig, ResolverOpts};
use hickory_resolver::lookup::Lookup;
use hickory_resolver::proto::op::Query;
use hickory_resolver::proto::rr::{Name, RecordType};

pub(super) struct LocalNames {
    hosts: Hosts,
    search: Vec<Name>,
    ndots: usize,
}

impl LocalNames {
    pub fn new(config: &ResolverConfig, options: &ResolverOpts, hosts: Hosts) -> Self {
        let search = match config.search() {
            [] => config.domain().into_iter().cloned().collect(),
            listed => listed.to_vec(),
        };
        Self { hosts, search, ndots: options.ndots }
    }

    pub fn in_hosts_file(&self, name: &Name) -> Option<Vec<IpAddr>> {
        let listed = |kind| self.hosts.lookup_static_host(&Query::query(name.clone(), kind));
        let lookups = [RecordType::A, RecordType::AAAA].into_iter().filter_map(listed);
        let addresses: Vec<_> = lookups.flat_map(|lookup| addresses_in(&lookup)).collect();
        (!addresses.is_empty()).then_some(addresses)
    }

    /// The name under each search domain, and as it is: first if it has `ndots` dots, or else last.
    pub fn search_order(&self, name: &Name) -> Vec<Name> {
        let under = |domain| name.clone().append_domain(domain).ok();
        let mut names: Vec<_> = self.search.iter().filter_map(under).collect();
        let has_enough_dots = name.iter().count() > self.ndots;
        names.insert(if has_enough_dots { 0 } else { names.len() }, name.clone());
        names
    }
}

/// Each address of the family that was asked for, once, in the order of the answer.
pub(super) fn addresses_in(lookup: &Lookup) -> Vec<IpAddr> {
    let mut seen = HashSet::new();
    let asked_for =
        lookup.answers().iter().filter(|r| r.record_type() == lookup.query().query_type());
    let addresses = asked_for.filter_map(|record| record.data.ip_addr());
    addresses.filter(|address| seen.insert(*address)).collect()
}

/// Takes any label that DNS can carry, such as `-shop`, which the library's parser refuses.
pub(crate) fn absolute_name(host: &str) -> Result<Name, String> {
    let labels = host.strip_suffix('.').unwrap_or(host).split('.').map(str::as_bytes);
    Name::from_labels(labels).map_err(|error| error.to_string())
}
