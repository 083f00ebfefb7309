//! Whether a list may name bare hosts, and how one becomes a URL.

use tollscope_evidence::{Url, host_of, parse_url, text};

use crate::Reason;
use crate::error::{Fault, quote};
use crate::listing::{decoded, trim, url_of};

/// What the rows of a list may be. Catalogues and OpenAPI documents always hold URLs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Entries {
    /// URLs, each with how to request it.
    #[default]
    Urls,
    /// URLs or bare hosts, as an audit takes them. Only a URL with a path names a request.
    Sites,
    /// URLs or bare hosts, as a census takes them. A row's other fields are not read.
    Hosts,
}

impl Entries {
    /// The URL of a line, a cell or a JSON string.
    pub(crate) fn url(self, written: &str) -> Result<Url, Fault> {
        if self == Self::Urls || decoded(written)?.contains("://") {
            return url_of(written);
        }
        bare_host(trim(written)).ok_or_else(|| {
            let detail = format!("{} is neither a host nor a URL", quote(written));
            Fault::new(Reason::InvalidUrl, detail)
        })
    }

    /// Whether the text is a host with no scheme and no path, in a list that may have such.
    pub(crate) fn is_bare_host(self, written: &str) -> bool {
        self != Self::Urls && bare_host(written).is_some_and(|url| !has_route(&url))
    }

    /// Whether the method, body and other fields beside this URL are of any use.
    pub(crate) fn reads_fields_of(self, url: &Url) -> bool {
        match self {
            Self::Urls => true,
            Self::Sites => has_route(url),
            Self::Hosts => false,
        }
    }
}

fn has_route(url: &Url) -> bool {
    url.path() != "/" || url.query().is_some()
}

/// The HTTPS URL of a host, perhaps with a port and a path. A lone word or a number is no host.
pub fn bare_host(written: &str) -> Option<Url> {
    let is_foreign = |c: char| c.is_whitespace() || c.is_control() || "\",;|*\\".contains(c);
    if written.contains("://") || written.contains(is_foreign) || text::is_undecodable(written) {
        return None;
    }
    let url = parse_url(&format!("https://{written}")).ok()?;
    let host = host_of(&url);
    let is_label = |label: &str| {
        !label.is_empty() && label.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b))
    };
    let is_host = match url.domain() {
        Some(_) if written.starts_with('/') || !host.split('.').all(is_label) => false,
        Some(_) => host.contains('.') || host == "localhost" || url.port().is_some(),
        // The URL parser reads `1.5` as the address 1.0.0.5.
        None => written.starts_with('[') || written.starts_with(host),
    };
    is_host.then_some(url)
}
