//! Where a list comes from.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use tollscope_evidence::{Url, UrlError, parse_url};

const BAZAAR_URL: &str = "https://api.cdp.coinbase.com/platform/v2/x402/discovery/resources";
const MPP_URL: &str = "https://mpp.dev/api/services";

/// A list, as a user names it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ListSource {
    /// `bazaar`: Coinbase's x402 Bazaar.
    Bazaar,
    /// `mpp`: the MPP service directory.
    Mpp,
    /// An `http` or `https` URL.
    Url(Url),
    /// `-`: standard input.
    Stdin,
    /// A file.
    File(PathBuf),
}

#[derive(Debug, PartialEq)]
pub(super) enum Location<'a> {
    Stdin,
    File(&'a Path),
    Remote { url: Url, is_typed: bool },
}

impl ListSource {
    /// Whether it is fetched over the network.
    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Bazaar | Self::Mpp | Self::Url(_))
    }

    /// Whether it is standard input, which can be read only once.
    pub fn is_stdin(&self) -> bool {
        *self == Self::Stdin
    }

    /// Where it is fetched from, if it is remote.
    pub fn url(&self) -> Option<Url> {
        match self.location() {
            Location::Remote { url, .. } => Some(url),
            _ => None,
        }
    }

    pub(super) fn location(&self) -> Location<'_> {
        let public = |url: &str| Location::Remote {
            url: url.parse().expect("a valid constant"),
            is_typed: false,
        };
        match self {
            Self::Bazaar => public(BAZAAR_URL),
            Self::Mpp => public(MPP_URL),
            Self::Url(url) => Location::Remote { url: url.clone(), is_typed: true },
            Self::Stdin => Location::Stdin,
            Self::File(path) => Location::File(path),
        }
    }
}

impl FromStr for ListSource {
    type Err = UrlError;

    fn from_str(text: &str) -> Result<Self, UrlError> {
        Ok(match text {
            "bazaar" => Self::Bazaar,
            "mpp" => Self::Mpp,
            "-" => Self::Stdin,
            _ if text.contains("://") => Self::Url(parse_url(text)?),
            _ => Self::File(text.into()),
        })
    }
}

impl fmt::Display for ListSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bazaar => f.write_str("bazaar"),
            Self::Mpp => f.write_str("mpp"),
            Self::Url(url) => url.fmt(f),
            Self::Stdin => f.write_str("standard input"),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(text: &str) -> ListSource {
        text.parse().unwrap()
    }

    #[test]
    fn a_shorthand_is_a_public_catalogue_and_gets_no_trust_for_being_typed() {
        for (name, host) in [("bazaar", "api.cdp.coinbase.com"), ("mpp", "mpp.dev")] {
            let source = source(name);
            let Location::Remote { url, is_typed } = source.location() else { panic!("{name}") };
            assert_eq!((url.host_str(), is_typed, source.is_remote()), (Some(host), false, true));
        }
    }

    #[test]
    fn anything_else_is_a_url_standard_input_or_a_path() {
        assert!(source("HTTP://a.test/list").is_remote());
        assert!(source("-").is_stdin() && !source("-").is_remote());
        assert_eq!(source("./bazaar").location(), Location::File(Path::new("./bazaar")));
        assert_eq!("ftp://a.test/".parse::<ListSource>(), Err(UrlError::Scheme("ftp".into())));
    }
}
