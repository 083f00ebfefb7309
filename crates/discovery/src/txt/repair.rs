//! The record that an author meant to write.

use std::collections::HashSet;

use tollscope_evidence::{Url, parse_url};

use super::Record;
use super::parts::{Parts, without_quotes};
use crate::manifest::Kind;
use crate::{Host, MANIFEST_PATH, Site};

/// The manifest's URL, under whichever key it is.
pub(super) fn pointer<'t>(parts: &Parts<'t>) -> Option<&'t str> {
    let own = parts.value("wk").filter(|wk| !wk.is_empty());
    let other = || parts.loose_url_under_other_key().map(|part| part.value);
    parts.bare_url().or(own).or_else(other).map(without_quotes)
}

/// `None` when neither the record nor its owner says where the manifest is.
pub(super) fn corrected(parts: &Parts<'_>, owner: Option<&Host>) -> Option<String> {
    let site = owner.cloned().map(Site::from);
    let stated = pointer(parts).and_then(|written| as_https(written, site.as_ref()));
    let stated = stated.and_then(|url| parse_url(url.as_str()).ok());
    let usable = stated.filter(|url| owner.is_none_or(|owner| owner.contains(url)));
    let wk = usable.or_else(|| site.map(|site| site.url(MANIFEST_PATH)))?;
    let distinct = |key| {
        let mut seen = HashSet::new();
        let items = parts.list(key).into_iter().map(|item| without_quotes(&item).to_owned());
        items.filter(|item| !item.is_empty() && seen.insert(item.clone())).collect()
    };
    let k = parts.value("k").map(without_quotes).and_then(Kind::loosely);
    let record = Record::pointing_at(&wk, k, distinct("net"), distinct("scheme")).to_string();
    Record::parse(&record).map(|_| record)
}

fn as_https(written: &str, site: Option<&Site>) -> Option<Url> {
    if written.starts_with('/') && !written.starts_with("//") {
        return site.map(|site| site.url(written));
    }
    let rest = match written.split_once("://") {
        Some((_, rest)) if rest.starts_with('/') => return as_https(rest, site),
        Some((_, rest)) => rest,
        None => written.trim_start_matches('/'),
    };
    let Ok(mut url) = Url::parse(&format!("https://{rest}")) else {
        // Only a host or a port can fail to parse, so the path is still the author's.
        return Some(site?.url(&rest[rest.find('/')?..]));
    };
    url.set_username("").and(url.set_password(None)).ok()?;
    // A word with no scheme and no dot is not a host.
    (written.contains("://") || url.host_str()?.contains('.')).then_some(url)
}

impl Record {
    pub(crate) fn pointing_at(
        url: &Url,
        k: Option<Kind>,
        net: Vec<String>,
        scheme: Vec<String>,
    ) -> Self {
        // The grammar has no escapes, so a semicolon would end the part.
        Self { wk: url.as_str().replace(';', "%3B"), k, net, scheme }
    }
}
