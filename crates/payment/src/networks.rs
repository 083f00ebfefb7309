//! The networks that we can name.

/// A ledger.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Network {
    /// Its CAIP-2 id, which x402 version 2 uses.
    pub caip2: &'static str,
    /// What people call it.
    pub name: &'static str,
    /// Its name in x402 version 1, if it has one.
    pub v1_name: Option<&'static str>,
    /// Whether its tokens are play money.
    pub is_test: bool,
}

impl Network {
    /// The network with this CAIP-2 id or version 1 name.
    pub fn find(id: &str) -> Option<&'static Self> {
        NETWORKS.iter().find(|network| network.caip2 == id || network.v1_name == Some(id))
    }
}

/// The CAIP-2 id of a network as written. Anything with a colon is taken to be one: the ids of
/// some ledgers break the grammar, and the official client asks no more.
pub(crate) fn caip2(written: &str) -> Option<String> {
    if written.contains(':') {
        return Some(written.to_owned());
    }
    Network::find(written).map(|network| network.caip2.to_owned())
}

const fn main(caip2: &'static str, name: &'static str, v1_name: Option<&'static str>) -> Network {
    Network { caip2, name, v1_name, is_test: false }
}

const fn test(caip2: &'static str, name: &'static str, v1_name: Option<&'static str>) -> Network {
    Network { caip2, name, v1_name, is_test: true }
}

pub(crate) const SOLANA: &str = "solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp";
pub(crate) const SOLANA_DEVNET: &str = "solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1";
pub(crate) const TEMPO: &str = "eip155:4217";
pub(crate) const TEMPO_TESTNET: &str = "eip155:42431";

const NETWORKS: &[Network] = &[
    main("eip155:8453", "Base", Some("base")),
    test("eip155:84532", "Base Sepolia", Some("base-sepolia")),
    main(SOLANA, "Solana", Some("solana")),
    test(SOLANA_DEVNET, "Solana Devnet", Some("solana-devnet")),
    main(TEMPO, "Tempo", None),
    test(TEMPO_TESTNET, "Tempo Testnet", None),
    main("eip155:1", "Ethereum", Some("ethereum")),
    test("eip155:11155111", "Sepolia", Some("sepolia")),
    main("eip155:137", "Polygon", Some("polygon")),
    test("eip155:80002", "Polygon Amoy", Some("polygon-amoy")),
    main("eip155:43114", "Avalanche", Some("avalanche")),
    test("eip155:43113", "Avalanche Fuji", Some("avalanche-fuji")),
    main("eip155:42161", "Arbitrum", None),
    test("eip155:421614", "Arbitrum Sepolia", None),
    main("eip155:1329", "Sei", Some("sei")),
    test("eip155:1328", "Sei Testnet", Some("sei-testnet")),
    main("eip155:143", "Monad", Some("monad")),
    main("eip155:42220", "Celo", Some("celo")),
    main("eip155:2741", "Abstract", Some("abstract")),
    test("eip155:11124", "Abstract Testnet", Some("abstract-testnet")),
    main("eip155:4689", "IoTeX", Some("iotex")),
    main("eip155:3338", "peaq", Some("peaq")),
    main("eip155:1514", "Story", Some("story")),
    main("eip155:41923", "EDU Chain", Some("educhain")),
    test("eip155:324705682", "SKALE Base Sepolia", Some("skale-base-sepolia")),
    main("eip155:4326", "MegaETH", Some("megaeth")),
    main("eip155:988", "Stable", Some("stable")),
    test("eip155:2201", "Stable Testnet", Some("stable-testnet")),
    main("eip155:14", "Flare", Some("flare")),
    main("stellar:pubnet", "Stellar", None),
];
