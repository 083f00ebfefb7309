//! The hash that LCP pins a document by, and its string form.

use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The SHA-256 of a document's bytes exactly as served. In text it is `0x` and 64 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct AtrHash(pub(crate) [u8; 32]);

impl AtrHash {
    /// The hash of these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// Reads `0x` and 64 hex digits of either case.
    pub fn parse(text: &str) -> Option<Self> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(text.strip_prefix("0x")?, &mut bytes).ok().map(|()| Self(bytes))
    }

    /// Reads `lcp:sha256:0x…`. An LCP string of another type carries no hash.
    #[doc(hidden)]
    pub fn from_lcp_string(text: &str) -> Option<Self> {
        let string = LcpString::parse(text).ok()??;
        Self::parse(string.value).filter(|_| string.kind == "sha256")
    }
}

impl fmt::Display for AtrHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "0x{}", hex::encode(self.0))
    }
}

impl fmt::Debug for AtrHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl TryFrom<String> for AtrHash {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("a hash is 0x and 64 hex digits")
    }
}

impl From<AtrHash> for String {
    fn from(hash: AtrHash) -> Self {
        hash.to_string()
    }
}

/// `lcp:TYPE:VALUE`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LcpString<'a> {
    /// The type, such as `sha256` or `url`.
    pub kind: &'a str,
    /// All that follows it, colons included.
    pub value: &'a str,
}

/// Text that starts with `lcp:` and lacks a type or a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("an LCP string is lcp:TYPE:VALUE")]
pub struct MalformedLcpString;

impl<'a> LcpString<'a> {
    /// `None` for text that does not claim to be one.
    pub fn parse(text: &'a str) -> Result<Option<Self>, MalformedLcpString> {
        match text.strip_prefix("lcp:").map(|rest| rest.split_once(':')) {
            None => Ok(None),
            Some(Some((kind, value))) if !kind.is_empty() && !value.is_empty() => {
                Ok(Some(Self { kind, value }))
            }
            Some(_) => Err(MalformedLcpString),
        }
    }
}

/// A SHA-256 as 64 hex digits, as `sha256sum` prints it.
pub(crate) fn sha256_hex(text: &str) -> String {
    hex::encode(AtrHash::of(text.as_bytes()).0)
}
