//! The hosts that a draw is about.

use serde::{Deserialize, Serialize};
use tollscope_discovery::{Host, sha256};

/// The most hosts in one frame.
pub const MAX_HOSTS: usize = 200_000;

/// A sampling frame. It is a snapshot of a changing list, and not the whole population.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Frame {
    /// The lists that it was drawn from.
    pub source: String,
    /// How many rows they have.
    pub listings: usize,
    /// How many of those rows gave no host.
    pub set_aside: usize,
    pub hosts: usize,
    /// `sha256:` and the digest of the host list joined by line feeds, with none at the end.
    pub digest: String,
    /// The hosts, in byte order.
    pub host_list: Vec<Host>,
}

impl Frame {
    /// A frame of one listing for each of these hosts, which may repeat.
    pub fn new(source: &str, hosts: impl IntoIterator<Item = Host>) -> Self {
        let mut host_list: Vec<Host> = hosts.into_iter().collect();
        let listings = host_list.len();
        host_list.sort_unstable();
        host_list.dedup();
        let (hosts, digest) = (host_list.len(), digest(&host_list));
        Self { source: source.to_owned(), listings, set_aside: 0, hosts, digest, host_list }
    }

    /// Sets how many rows the lists had, and how many of them gave no host.
    pub fn from_listings(self, listings: usize, set_aside: usize) -> Self {
        Self { listings, set_aside, ..self }
    }
}

pub(super) fn digest(hosts: &[Host]) -> String {
    let names: Vec<&str> = hosts.iter().map(Host::as_str).collect();
    format!("sha256:{}", sha256(names.join("\n").as_bytes()))
}
