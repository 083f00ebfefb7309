//! Counts the hosts whose ancestor walk reaches a public suffix, where one record would apply to all.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use tollscope_discovery::{DnsVerdict, Host, Lookup};
use tollscope_evidence::Timestamp;

use super::file::{self, WALK};
use super::{Bound, Frame, KnownPositive, Pin, SuffixList};

/// The `artifact` member of a saved walk.
pub const ARTIFACT: &str = WALK.name;

/// The walk over a frame. Given the frame and the list, every figure is exact but one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Walk {
    artifact: String,
    version: String,
    /// A checksum of the other fields, to detect edits. It is not a signature.
    pub content_digest: String,
    /// What we inferred, and could not check against the original tool.
    pub reconstructed: Vec<String>,
    /// When the suffixes were asked, if they were.
    pub observed_at: Option<Timestamp>,
    /// The positive control of those lookups.
    pub known_positive: Option<KnownPositive>,
    pub suffix_list: Pin,
    /// The distinct names on every host's walk, the hosts among them.
    pub names_walked: usize,
    /// The hosts with a public suffix among the ancestors on their walk.
    pub hosts_reaching_public_suffix: usize,
    /// The distinct suffixes that are some host's nearest.
    pub public_suffixes_reached: usize,
    pub registrable_domains: usize,
    /// The suffixes with an x402 record. This is the one figure read over the network.
    pub suffixes_carrying_record: Bound,
    /// Each suffix, the most shared first.
    pub suffixes: Vec<Suffix>,
    pub frame: Frame,
    /// Each host that reaches a suffix.
    pub rows: Vec<Reach>,
}

/// A public suffix on some host's walk.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Suffix {
    pub suffix: Host,
    /// The hosts whose nearest suffix it is.
    pub hosts: usize,
    /// What DNS said there, if it was asked.
    pub lookup: Option<Lookup>,
}

/// A host and its nearest suffix.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reach {
    pub host: Host,
    pub suffix: Host,
}

impl Walk {
    /// Measures the resolver's own walk, with no lookup.
    pub fn measure(frame: Frame, list: &SuffixList) -> Self {
        let reach = |host: &Host| {
            let suffix = host.walk().skip(1).find(|name| list.is_suffix(name.as_str()))?;
            Some(Reach { host: host.clone(), suffix })
        };
        let rows: Vec<Reach> = frame.host_list.iter().filter_map(reach).collect();
        let unasked = |(suffix, hosts)| Suffix { suffix: Host::clone(suffix), hosts, lookup: None };
        let mut suffixes: Vec<Suffix> = hosts_by_suffix(&rows).into_iter().map(unasked).collect();
        suffixes.sort_by_key(|suffix| Reverse(suffix.hosts));
        let domains: HashSet<&str> =
            frame.host_list.iter().map(|h| list.registrable_domain(h)).collect();
        let walk = Self {
            content_digest: String::new(),
            artifact: WALK.name.to_owned(),
            version: WALK.version.to_owned(),
            reconstructed: vec!["a host that reaches two suffixes counts for the nearer".into()],
            observed_at: None,
            known_positive: None,
            suffix_list: list.pin().clone(),
            names_walked: names_walked(&frame),
            hosts_reaching_public_suffix: rows.len(),
            public_suffixes_reached: suffixes.len(),
            registrable_domains: domains.len(),
            suffixes_carrying_record: count_with_record(&suffixes),
            suffixes,
            frame,
            rows,
        };
        Self { content_digest: walk.digest(), ..walk }
    }

    /// Adds a lookup for each of [`Self::suffixes`], in their order.
    pub fn observe(&mut self, lookups: Vec<Lookup>, known_positive: KnownPositive, at: Timestamp) {
        self.suffixes.iter_mut().zip(lookups).for_each(|(suffix, seen)| suffix.lookup = Some(seen));
        (self.known_positive, self.observed_at) = (Some(known_positive), Some(at));
        self.suffixes_carrying_record = count_with_record(&self.suffixes);
        self.content_digest = self.digest();
    }

    pub(super) fn digest(&self) -> String {
        file::digest(&Self { content_digest: String::new(), ..self.clone() })
    }

    /// The first row that repeats, is not the frame's, or has a suffix that is not on its walk.
    pub(super) fn first_invalid_row(&self) -> Option<usize> {
        self.rows.iter().enumerate().position(|(index, row)| {
            self.rows[..index].last().is_some_and(|last| last.host >= row.host)
                || self.frame.host_list.binary_search(&row.host).is_err()
                || !row.host.walk().skip(1).any(|name| name == row.suffix)
        })
    }

    /// Whether any lookup, or the time of the lookups, lacks a known-positive that was seen.
    pub(super) fn lacks_positive_control(&self) -> bool {
        let was_asked =
            self.observed_at.is_some() || self.suffixes.iter().any(|s| s.lookup.is_some());
        was_asked && !self.known_positive.as_ref().is_some_and(|known| known.seen)
    }

    pub(super) fn adds_up(&self) -> bool {
        let stated: BTreeMap<_, _> = self.suffixes.iter().map(|s| (&s.suffix, s.hosts)).collect();
        stated == hosts_by_suffix(&self.rows)
            && self.names_walked == names_walked(&self.frame)
            && self.hosts_reaching_public_suffix == self.rows.len()
            && self.registrable_domains <= self.frame.hosts
            && self.public_suffixes_reached == self.suffixes.len()
    }
}

fn names_walked(frame: &Frame) -> usize {
    frame.host_list.iter().flat_map(Host::walk).collect::<HashSet<_>>().len()
}

fn hosts_by_suffix(rows: &[Reach]) -> BTreeMap<&Host, usize> {
    let mut counts = BTreeMap::new();
    rows.iter().for_each(|row| *counts.entry(&row.suffix).or_default() += 1);
    counts
}

pub(super) fn count_with_record(suffixes: &[Suffix]) -> Bound {
    let (mut carrying, mut unasked, mut unreachable, mut blinded) = (0, 0, 0, 0);
    for suffix in suffixes {
        match suffix.lookup.as_ref().map(Lookup::verdict) {
            None => unasked += 1,
            Some(DnsVerdict::Unreachable) => unreachable += 1,
            Some(DnsVerdict::Blinded) => blinded += 1,
            Some(DnsVerdict::Absent | DnsVerdict::Foreign) => {}
            Some(_) => carrying += 1,
        }
    }
    let basis =
        format!("{unasked} not asked, {unreachable} unreachable, {blinded} blinded by a wildcard");
    Bound::new(carrying, unasked + unreachable + blinded, basis)
}
