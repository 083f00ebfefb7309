//! The resources of a `/.well-known/x402` document.

use tollscope_evidence::json::Json;
use tollscope_evidence::{Url, host_of};

use super::{Read, records};
use crate::error::{Fault, quote};
use crate::listing::url_within;
use crate::set::Rows;
use crate::{Entries, Format, Reason};

pub(super) fn is_served_at(url: &Url) -> bool {
    url.path().starts_with("/.well-known/x402")
}

pub(super) fn read(resources: &[Json<'_>], url: Option<&Url>, rows: &mut Rows<'_, '_>) -> Read {
    for (index, &resource) in resources.iter().enumerate() {
        let row = records::row_with(resource, Entries::Urls, |text| {
            let listed = url_within(url, text)?;
            if url.is_some_and(|document| !speaks_for(document, &listed)) {
                let detail = format!("{} is not HTTPS on the document's domain", quote(text));
                return Err(Fault::new(Reason::OffDomain, detail));
            }
            Ok(listed)
        });
        rows.add_json(resource, || format!("resources[{index}]"), row)?;
    }
    Ok(Format::WellKnown)
}

/// Its own origin counts even without TLS, since sellers test on localhost.
fn speaks_for(document: &Url, listed: &Url) -> bool {
    let below = host_of(listed).strip_suffix(host_of(document));
    let is_within = below.is_some_and(|labels| labels.is_empty() || labels.ends_with('.'));
    listed.origin() == document.origin() || (listed.scheme() == "https" && is_within)
}
