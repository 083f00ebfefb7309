//! Host names, the in-domain rule and the ancestor walk. None of it knows a suffix list.

use std::fmt;
use std::net::Ipv4Addr;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use tollscope_evidence::{Url, host_of, parse_url, text};

const MAX_NAME_BYTES: usize = 253;
const MAX_LABEL_BYTES: usize = 63;
const MAX_ANCESTORS: usize = 2;
const HTTPS_PORT: u16 = 443;

/// A DNS name in lower-case A-labels with no final dot, or an IP address.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Host(String);

/// Why text names no host.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HostError {
    /// It is not a DNS name or an address.
    #[error("{0:?} is not a host name, such as api.example.com")]
    Invalid(String),
    /// It is a URL with another scheme.
    #[error("discovery is over HTTPS only; give a host, HOST:PORT or an https:// URL")]
    NotHttps,
    /// It holds a user name or password.
    #[error("it holds a user name or password, and tollscope never sends a credential")]
    Credential,
}

impl Host {
    /// The host of a URL, if DNS could hold it.
    pub fn of(url: &Url) -> Result<Self, HostError> {
        host_of(url).parse()
    }

    /// The name or address as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether a URL's host is this one or below it. The scheme and the port play no part.
    pub fn contains(&self, url: &Url) -> bool {
        // Only special schemes have their host lower-cased by the parser.
        let host = url.host_str().unwrap_or_default().to_ascii_lowercase();
        let labels = host.strip_suffix('.').unwrap_or(&host).strip_suffix(&self.0);
        labels.is_some_and(|labels| labels.is_empty() || labels.ends_with('.'))
    }

    /// The names that a resolver tries: this one, then at most two ancestors, nearest first.
    /// None has fewer than two labels, and an address has no names.
    #[doc(hidden)]
    pub fn walk(&self) -> impl Iterator<Item = Host> {
        let own = Some(self.as_str()).filter(|_| !self.is_address());
        std::iter::successors(own, |name| Some(name.split_once('.')?.1))
            .take_while(|name| name.contains('.'))
            .take(1 + MAX_ANCESTORS)
            .map(|name| Self(name.to_owned()))
    }

    /// The DNS name of its TXT record: `_x402.HOST`.
    pub fn record_name(&self) -> String {
        format!("_x402.{self}")
    }

    /// A sibling of the record's name that nobody publishes, so that only a wildcard answers it.
    #[doc(hidden)]
    pub fn control_name(&self) -> String {
        format!("_zzq-x402-control-9931.{self}")
    }

    #[doc(hidden)]
    pub fn is_address(&self) -> bool {
        self.0.starts_with('[') || self.0.parse::<Ipv4Addr>().is_ok()
    }
}

impl FromStr for Host {
    type Err = HostError;

    fn from_str(written: &str) -> Result<Self, HostError> {
        let invalid = || HostError::Invalid(text::excerpt(written, 60));
        if written.contains('@') {
            return Err(HostError::Credential);
        }
        // A name's Unicode form can be four times as long as its A-labels.
        let parsed = (written.len() <= 4 * MAX_NAME_BYTES).then(|| url::Host::parse(written));
        let name = match parsed.and_then(Result::ok).ok_or_else(invalid)? {
            url::Host::Domain(name) => name,
            address => return Ok(Self(address.to_string())),
        };
        let name = name.strip_suffix('.').unwrap_or(&name);
        let is_label = |label: &str| {
            (1..=MAX_LABEL_BYTES).contains(&label.len())
                && label.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-' || b == b'_')
        };
        let fits = name.len() <= MAX_NAME_BYTES && name.split('.').all(is_label);
        fits.then(|| Self(name.to_owned())).ok_or_else(invalid)
    }
}

impl TryFrom<String> for Host {
    type Error = HostError;

    fn try_from(name: String) -> Result<Self, HostError> {
        name.parse()
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A host, and the port on which it speaks HTTPS.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Site {
    /// The name or address.
    pub host: Host,
    /// The port, which is 443 outside tests.
    pub port: u16,
}

impl Site {
    /// The site of a URL. An `http` URL's port says nothing of HTTPS, and is left out.
    pub fn of(url: &Url) -> Result<Self, HostError> {
        let port = url.port().filter(|_| url.scheme() == "https").unwrap_or(HTTPS_PORT);
        Ok(Self { host: Host::of(url)?, port })
    }

    /// The URL of a path that starts with a slash.
    pub fn url(&self, path: &str) -> Url {
        let url = format!("https://{}:{}{path}", self.host, self.port);
        url.parse().expect("a host has been through the URL parser")
    }
}

impl From<Host> for Site {
    fn from(host: Host) -> Self {
        Self { host, port: HTTPS_PORT }
    }
}

/// Reads `HOST`, `HOST:PORT` or an `https` URL.
impl FromStr for Site {
    type Err = HostError;

    fn from_str(written: &str) -> Result<Self, HostError> {
        let written = written.trim();
        let scheme = if written.contains("://") { "" } else { "https://" };
        match parse_url(&format!("{scheme}{written}")) {
            Ok(url) if url.scheme() == "https" => Self::of(&url),
            Ok(_) => Err(HostError::NotHttps),
            Err(_) if written.contains('@') => Err(HostError::Credential),
            Err(_) => Err(HostError::Invalid(text::excerpt(written, 60))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host(name: &str) -> Host {
        name.parse().unwrap()
    }

    #[test]
    fn only_the_name_and_those_below_it_are_in_domain() {
        let inside = |domain: &str, url: &str| host(domain).contains(&url.parse().unwrap());
        assert!(inside("Shop.test.", "http://PAY.shop.test.:8443/"));
        assert!(inside("bücher.test", "https://xn--bcher-kva.test/"));
        assert!(!inside("shop.test", "https://myshop.test/"));
        assert!(!inside("pay.shop.test", "https://shop.test/"));
        assert!(!inside("shop.test", "https://shop.test@other.test/"));
        assert!(!inside("shop.test", "https://other.test\\.shop.test/"));
        for bad in ["", ".", "a b.test", "a.test/x", "a.test:1", "a..test", "*.a.test", "a\\b"] {
            assert!(bad.parse::<Host>().is_err(), "{bad}");
        }
    }

    #[test]
    fn the_walk_has_two_ancestors_at_most_and_two_labels_at_least() {
        let walk = |name: &str| host(name).walk().map(|h| h.0).collect::<Vec<_>>().join(" ");
        assert_eq!(walk("a.b.c.d.test"), "a.b.c.d.test b.c.d.test c.d.test");
        assert_eq!(walk("a.b.test"), "a.b.test b.test");
        assert_eq!(["localhost", "192.0.2.1", "[::1]"].map(walk), ["", "", ""]);
    }

    #[test]
    fn a_site_is_a_host_with_a_port_or_an_https_url() {
        let url = |site: &str| site.parse::<Site>().map(|site| site.url("/").to_string());
        assert_eq!(url("A.test").unwrap(), "https://a.test/");
        assert_eq!(url("https://a.test:8443/paid?x=1").unwrap(), "https://a.test:8443/");
        assert_eq!(url("[::1]:9").unwrap(), "https://[::1]:9/");
        assert_eq!(url("http://a.test/"), Err(HostError::NotHttps));
        assert_eq!(url("me:secret@a.test"), Err(HostError::Credential));
    }
}
