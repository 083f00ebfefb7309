//! Which cell of a table's row names the host, in a list that may have bare hosts.

use csv::StringRecord;
use tollscope_evidence::{host_of, text};

use super::field::{HostHeading, host_heading};
use super::layout::MAX_COLUMNS;
use super::lines::plain;
use crate::Entries;

pub(super) struct HostColumn {
    /// The columns that the header points to, in order. If there are none, any may hold the hosts.
    named: Vec<usize>,
    /// Where the last row had its host, if no column is named.
    previous: Option<usize>,
}

impl HostColumn {
    /// Takes the best-named column that has a host in the `top` rows, and any that rivals it.
    pub fn new(header: &StringRecord, top: &[StringRecord]) -> Self {
        let is_host = |cell: &str| Entries::Hosts.url(plain(cell)).is_ok();
        let has_hosts = |column: usize| top.iter().any(|row| row.get(column).is_some_and(is_host));
        let columns = header.iter().zip(0..MAX_COLUMNS);
        let mut named: Vec<_> =
            columns.filter_map(|(name, column)| Some((host_heading(name)?, column))).collect();
        let best = named.iter().map(|&(heading, column)| (!has_hosts(column), heading)).min();
        named.retain(|&(heading, _)| match (best, heading) {
            (Some((_, HostHeading::Host)), HostHeading::Url(_)) => true,
            _ => best.is_some_and(|(_, best)| best == heading),
        });
        Self { named: named.into_iter().map(|(_, column)| column).collect(), previous: None }
    }

    /// The column of this row's host, or the two that it could be.
    ///
    /// For a row with no host, it is the cell that best explains why.
    pub fn of(&mut self, row: &StringRecord) -> Result<usize, [usize; 2]> {
        let is_candidate = |(_, column): &(&str, usize)| {
            self.named.is_empty() || self.named.binary_search(column).is_ok()
        };
        let cells = || row.iter().map(plain).zip(0..MAX_COLUMNS).filter(is_candidate);
        // With no heading to vouch for it, `docs.test/page` is likelier a link than the row's host.
        let may_be_host = |(cell, _): &(&str, usize)| {
            !self.named.is_empty() || cell.contains("://") || Entries::Hosts.is_bare_host(cell)
        };
        let mut hosts = (cells().filter(may_be_host))
            .filter_map(|(cell, column)| Some((Entries::Hosts.url(cell).ok()?, column)));
        let Some((url, first)) = hosts.next() else {
            let closest = cells().min_by_key(|&(cell, column)| {
                (Some(column) != self.previous, !text::is_undecodable(cell), cell.is_empty())
            });
            return Ok(closest.map_or(row.len(), |(_, column)| column));
        };
        let mut chosen = first;
        for (other_url, other) in hosts {
            if host_of(&other_url) != host_of(&url) {
                return Err([first, other]);
            }
            // A whole URL says more than its host.
            if !row[chosen].contains("://") {
                chosen = other;
            }
        }
        if self.named.is_empty()
            && row.len() > 1
            && let Some(previous) = self.previous.replace(first).filter(|&column| column != first)
        {
            return Err([previous.min(first), previous.max(first)]);
        }
        Ok(chosen)
    }
}
