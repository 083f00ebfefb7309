//! What the checks ask of networks and hosts.

use tollscope_evidence::{Url, host_of};
use tollscope_payment::Tokens;
use url::Host;

/// A published binding whose id breaks the CAIP-2 grammar, and which needs no timeout.
pub(crate) const CLOUDFLARE: &str = "cloudflare:402";

/// A family of chains that the stock x402 client has a wallet for.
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
}

/// What people call a network, or else its id.
pub(crate) fn network_name(id: &str, tokens: &Tokens) -> String {
    tokens.network(id).map_or_else(|| crate::finding::quoted(id), |known| known.name.clone())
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
