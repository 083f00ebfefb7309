//! Lists of sites to audit, which may name bare hosts.

use std::borrow::Cow;

use tollscope_evidence::{Target, Url, host_of, parse_url, text};
use tollscope_lists::{ListAccount, ListError, MAX_LIST_BYTES, TargetSet};

/// The largest file of origins, in bytes.
pub const MAX_ORIGINS_BYTES: usize = MAX_LIST_BYTES;

/// Reads a target list in which a line may also be a bare host.
pub fn read_origins(name: &str, bytes: &[u8]) -> Result<(Vec<Target>, ListAccount), ListError> {
    let text = text::decode_file(bytes);
    let lines: Vec<Cow<'_, str>> = text
        .lines()
        .map(|line| {
            let bare = line.split('#').next().unwrap_or_default().trim();
            bare_host(bare).map_or(line.into(), |url| String::from(url).into())
        })
        .collect();
    let mut set = TargetSet::default();
    let is_json = text.trim_start().starts_with('{');
    let list = if is_json { text.clone() } else { lines.join("\n") };
    let account = set.read(name, list.as_bytes(), None)?;
    Ok((set.into_vec(), account))
}

/// The HTTPS URL of a host, perhaps with a port and a path. A lone word or a number is no host.
pub fn bare_host(text: &str) -> Option<Url> {
    let is_foreign = |c: char| c.is_whitespace() || "\",;|\\".contains(c);
    if text.contains("://") || text.contains(is_foreign) || text.starts_with(['.', '/']) {
        return None;
    }
    let url = parse_url(&format!("https://{text}")).ok()?;
    let is_host = match url.domain() {
        Some(name) => name.contains('.') || name == "localhost" || url.port().is_some(),
        None => text.starts_with('[') || text.starts_with(host_of(&url)),
    };
    is_host.then_some(url)
}
