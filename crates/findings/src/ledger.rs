//! What we know of the form of networks, addresses and hosts.

use tollscope_evidence::{Url, host_of};
use tollscope_payment::Network;
use url::Host;

const SOLANA_TESTNET: &str = "solana:4uhcVJyU9pJkvQyS88uRDiswHXSCkY3z";

/// A published binding whose id breaks the CAIP-2 grammar, and which needs no timeout.
pub(crate) const CLOUDFLARE: &str = "cloudflare:402";

/// Test networks that have no name of their own in a quote.
const OTHER_TEST_NETWORKS: &[&str] = &[
    SOLANA_TESTNET,
    "eip155:51",
    "eip155:97",
    "eip155:10143",
    "eip155:31611",
    "eip155:72344",
    "eip155:181228",
    "eip155:11142220",
    "eip155:11155420",
    "stellar:testnet",
];

/// A family of chains whose addresses and amounts we can check.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ledger {
    Evm,
    Solana,
}

impl Ledger {
    /// The family of a CAIP-2 id.
    pub fn of(network: &str) -> Option<Self> {
        match network.split_once(':')?.0 {
            "eip155" => Some(Self::Evm),
            "solana" => Some(Self::Solana),
            _ => None,
        }
    }

    pub fn is_address(self, text: &str) -> bool {
        match self {
            Self::Evm => text
                .strip_prefix("0x")
                .is_some_and(|hex| hex.len() == 40 && hex.bytes().all(|b| b.is_ascii_hexdigit())),
            Self::Solana => {
                text.len() <= 44 && bs58::decode(text).into_vec().is_ok_and(|key| key.len() == 32)
            }
        }
    }

    /// Whether an address is all zero bits, which nobody holds the key of.
    pub fn is_zero(self, address: &str) -> bool {
        match self {
            Self::Evm => address.bytes().skip(2).all(|b| b == b'0'),
            Self::Solana => address.bytes().all(|b| b == b'1'),
        }
    }

    pub fn address_form(self) -> &'static str {
        match self {
            Self::Evm => "an EVM address (0x and 40 hex digits)",
            Self::Solana => "a Solana address (32 bytes in base58)",
        }
    }
}

/// The CAIP-2 id of a network given in either style. A name that we do not know stays as it is.
pub(crate) fn network_id(written: &str) -> String {
    match written {
        "solana-testnet" => SOLANA_TESTNET.to_owned(),
        _ => Network::find(written).map_or(written, |network| network.caip2).to_owned(),
    }
}

/// Whether an id follows CAIP-2, and its namespace's own form where we know that.
pub(crate) fn is_caip2(namespace: &str, reference: &str) -> bool {
    let is_plain = |b: u8| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-';
    match namespace {
        "cloudflare" => reference == "402",
        "eip155" => crate::amount::is_atomic(reference) && !reference.starts_with('0'),
        "solana" => reference.len() == 32 && bs58::decode(reference).into_vec().is_ok(),
        _ => {
            (3..=8).contains(&namespace.len())
                && namespace.bytes().all(is_plain)
                && (1..=32).contains(&reference.len())
                && reference.bytes().all(|b| is_plain(b.to_ascii_lowercase()) || b == b'_')
        }
    }
}

/// The id that a malformed one such as `eip155:base` or `solana:mainnet` stands for.
pub(crate) fn meant_network(namespace: &str, reference: &str) -> Option<&'static str> {
    let (namespace, reference) = (namespace.trim().to_lowercase(), reference.trim());
    let spellings = [
        format!("{namespace}:{}", reference.get(..32).unwrap_or(reference)),
        format!("{namespace}-{reference}"),
        if reference.starts_with("mainnet") { &namespace } else { reference }.to_owned(),
    ];
    spellings.iter().find_map(|spelling| Network::find(spelling)).map(|network| network.caip2)
}

/// What people call a network, or else its id.
pub(crate) fn network_name(id: &str) -> String {
    Network::find(id).map_or_else(|| crate::finding::quoted(id), |known| known.name.to_owned())
}

pub(crate) fn is_test_network(id: &str) -> bool {
    Network::find(id).is_some_and(|network| network.is_test) || OTHER_TEST_NETWORKS.contains(&id)
}

/// Hex addresses and currency codes ignore case. Base58 addresses do not.
pub(crate) fn same_address(a: &str, b: &str) -> bool {
    let ignores_case = a.starts_with("0x") || a.len() <= 5;
    a == b || (ignores_case && a.eq_ignore_ascii_case(b))
}

/// Whether a URL's host, by its form alone, cannot be reached from the public internet.
pub fn is_internal(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => {
            ip.is_loopback() || ip.is_private() || ip.is_link_local() || ip.is_unspecified()
        }
        Some(Host::Ipv6(ip)) => ip.is_loopback() || ip.is_unique_local() || ip.is_unspecified(),
        _ => host_of(url)
            .rsplit_once('.')
            .is_none_or(|(_, top)| ["localhost", "local", "internal", "lan"].contains(&top)),
    }
}
