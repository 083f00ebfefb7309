//! What one cell of a list holds: a bare host, a URL, or neither.

use tollscope_discovery::{Host, Site};
use tollscope_evidence::parse_url;
use tollscope_evidence::text::excerpt;

use super::DELIMITERS;

/// A line for the reader of target lists. In brackets, a cell is set aside whatever it holds.
pub(super) fn entry(cell: &str) -> String {
    let url = || parse_url(cell).ok().map(String::from);
    as_url(cell).or_else(url).unwrap_or_else(|| match cell {
        "" => "(no host)".to_owned(),
        _ if cell.contains('@') => "(a cell with an @)".to_owned(),
        _ => format!("({})", excerpt(cell, 60).replace(DELIMITERS, " ").replace(['\r', '\n'], " ")),
    })
}

/// A bare host may have a URL in its comment.
pub(super) fn is_whole_url(cell: &str) -> bool {
    cell.contains("://") && as_url(cell).is_none()
}

pub(super) fn uncommented(cell: &str) -> &str {
    bare(cell.split('#').next().unwrap_or_default())
}

pub(super) fn bare(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || "\"'\u{FEFF}\u{200B}\u{1A}".contains(c))
}

/// The host of a cell that is a bare host or a URL.
pub(super) fn host_of(cell: &str) -> Option<Host> {
    Host::of(&parse_url(as_url(cell).as_deref().unwrap_or(bare(cell))).ok()?).ok()
}

/// A word, a number or a path is not taken for a host.
pub(super) fn as_url(cell: &str) -> Option<String> {
    let cell = Some(uncommented(cell).trim_end_matches('/'));
    let cell = cell.filter(|cell| !cell.contains(['/', '?', ' ', '\t', '\r', '\n']))?;
    let site: Site = cell.parse().ok()?;
    let is_name = site.host.walk().next().is_some();
    let is_address =
        cell.starts_with(site.host.as_str()) && site.host.as_str().contains(['.', '[']);
    (is_name || is_address).then(|| site.url("/").into())
}
