//! The name of an endpoint, which is the same in every list and every tick.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest, Sha256};
use url::{Position, Url};

use crate::Method;

/// `ep_` and 16 hex digits: a digest of the listed URL, the stated method and the MCP tool.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EndpointId(u64);

/// Text that is no endpoint id.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("an endpoint id is ep_ and 16 hex digits")]
#[non_exhaustive]
pub struct EndpointIdError;

impl EndpointId {
    pub(crate) fn of(listed_url: &Url, method: Option<Method>, mcp_tool: Option<&str>) -> Self {
        let (method, tool) = (method.map_or("", Method::as_str), mcp_tool.unwrap_or(""));
        let digest = Sha256::digest([&normal_url(listed_url), method, tool].join("\n"));
        Self(digest[..8].iter().fold(0, |id, &byte| id << 8 | u64::from(byte)))
    }
}

/// The normalised form of a URL.
///
/// Beyond what parsing does, the host loses a final dot, an empty query goes, escapes get one
/// form, and a path segment that is a placeholder (`:id`, `*`, `{id}`, `[id]`) becomes `{}`.
pub fn normal_url(url: &Url) -> String {
    let host = crate::host_of(url);
    let mut normal =
        [url.scheme(), "://", host, &url[Position::AfterHost..Position::AfterPort]].concat();
    for segment in url.path().split('/').skip(1).map(normal_escapes) {
        let encloses = |open: &str, close: &str| {
            let inside = segment.strip_prefix(open).and_then(|rest| rest.strip_suffix(close));
            inside.is_some_and(|name| !name.contains(['%', ',']))
        };
        let is_placeholder =
            segment == "*" || encloses(":", "") || encloses("%7B", "%7D") || encloses("[", "]");
        normal.extend(["/", if is_placeholder { "{}" } else { &segment }]);
    }
    if let Some(query) = url.query().filter(|query| !query.is_empty()) {
        normal.extend(["?", &normal_escapes(query)]);
    }
    normal
}

/// Percent escapes in upper case, and none for a character that needs none (RFC 3986, 6.2.2).
pub fn normal_escapes(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut normal = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let digits = piece.get(..2).filter(|digits| digits.bytes().all(|b| b.is_ascii_hexdigit()));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) => {
                normal.push(byte.into());
                normal.push_str(&piece[2..]);
            }
            Some(_) => normal.extend(["%", &piece[..2].to_ascii_uppercase(), &piece[2..]]),
            None => normal.extend(["%", piece]),
        }
    }
    normal
}

impl fmt::Display for EndpointId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ep_{:016x}", self.0)
    }
}

impl fmt::Debug for EndpointId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for EndpointId {
    type Err = EndpointIdError;

    fn from_str(text: &str) -> Result<Self, EndpointIdError> {
        let digits = text.strip_prefix("ep_").filter(|d| d.len() == 16 && !d.starts_with('+'));
        digits.and_then(|d| u64::from_str_radix(d, 16).ok()).map(Self).ok_or(EndpointIdError)
    }
}

impl Serialize for EndpointId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for EndpointId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(url: &str) -> EndpointId {
        EndpointId::of(&url.parse().unwrap(), None, None)
    }

    #[test]
    fn equal_spellings_share_an_id() {
        for (one, other) in [
            ("HTTPS://A.test.:443/x/../%7Ea?", "https://a.test/~a"),
            ("https://a.test/a%2fb?q=%c3%a9", "https://a.test/a%2Fb?q=é"),
            ("https://a.test/users/:id/*", "https://a.test/users/{user}/[rest]"),
        ] {
            assert_eq!(id(one), id(other), "{one}");
        }
    }

    #[test]
    fn anything_that_changes_the_request_changes_the_id() {
        let url = "https://a.test/a".parse().unwrap();
        let mut all = vec![
            EndpointId::of(&url, Some(Method::Get), None),
            EndpointId::of(&url, None, Some("t")),
        ];
        let urls = "https://a.test/a http://a.test/a https://a.test:8/a https://a.test/a/ https://a.test/A https://a.test/a?b";
        all.extend(urls.split(' ').map(id));
        assert_eq!(all.iter().collect::<std::collections::HashSet<_>>().len(), all.len());
    }

    /// `printf 'https://a.test/a\nPOST\nreport' | sha256sum`
    #[test]
    fn the_id_is_the_documented_digest() {
        let id = EndpointId::of(
            &"https://a.test/a".parse().unwrap(),
            Some(Method::Post),
            Some("report"),
        );
        assert_eq!(id.to_string(), "ep_e698187c4bdfc1fd");
        assert_eq!(id.to_string().parse(), Ok(id));
    }
}
