//! The assets whose decimals we know. For any other, only atomic units are shown: a guess
//! of six decimals would misstate an 18-decimal token a trillion times over.

use crate::networks::{SOLANA, SOLANA_DEVNET, TEMPO, TEMPO_TESTNET};
use crate::quote::fold_address;
use crate::{Quote, Rail};

/// A token or a currency.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Asset {
    /// What people call it.
    pub symbol: &'static str,
    /// How many decimal places its atomic unit is.
    pub decimals: u8,
}

impl Asset {
    /// The asset of a quote, if we know it on that quote's network.
    pub fn of(quote: &Quote) -> Option<Self> {
        let asset = quote.asset.as_deref()?;
        let method = quote.scheme.as_deref().filter(|_| quote.rail == Rail::Mpp);
        let named = |symbol: &'static str, decimals: u8| {
            asset.eq_ignore_ascii_case(symbol).then_some(Self { symbol, decimals })
        };
        match (method, quote.network_caip2.as_deref()) {
            (Some("stripe" | "card"), _) => CURRENCIES.iter().find_map(|&(s, d)| named(s, d)),
            (Some("lightning"), _) => named("sat", 0),
            (Some("solana"), _) if named("SOL", 9).is_some() => named("SOL", 9),
            (_, Some(network)) => token(network, asset),
            // These methods name their ledger, and may leave its main network unsaid.
            (Some("tempo"), None) => token(TEMPO, asset),
            (Some("solana"), None) => token(SOLANA, asset),
            _ => None,
        }
    }
}

fn token(network: &str, address: &str) -> Option<Asset> {
    let address = fold_address(address);
    TOKENS
        .iter()
        .find(|(on, known, ..)| *on == network && fold_address(known) == address)
        .map(|&(_, _, symbol, decimals)| Asset { symbol, decimals })
}

/// Card amounts are in a currency's minor unit.
const CURRENCIES: &[(&str, u8)] =
    &[("USD", 2), ("EUR", 2), ("GBP", 2), ("CAD", 2), ("AUD", 2), ("CHF", 2), ("JPY", 0)];

/// Network, address, symbol and decimals.
const TOKENS: &[(&str, &str, &str, u8)] = &[
    ("eip155:8453", "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913", "USDC", 6),
    ("eip155:84532", "0x036CbD53842c5426634e7929541eC2318f3dCF7e", "USDC", 6),
    ("eip155:1", "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48", "USDC", 6),
    ("eip155:137", "0x3c499c542cEF5E3811e1192ce70d8cC03d5c3359", "USDC", 6),
    ("eip155:80002", "0x41E94Eb019C0762f9Bfcf9Fb1E58725BfB0e7582", "USDC", 6),
    ("eip155:43114", "0xB97EF9Ef8734C71904D8002F8b6Bc66Dd9c48a6E", "USDC", 6),
    ("eip155:43113", "0x5425890298aed601595a70AB815c96711a31Bc65", "USDC", 6),
    ("eip155:42161", "0xaf88d065e77c8cC2239327C5EDb3A432268e5831", "USDC", 6),
    ("eip155:421614", "0x75faf114eafb1BDbe2F0316DF893fd58CE46AA4d", "USDC", 6),
    ("eip155:1329", "0xe15fC38F6D8c56aF07bbCBe3BAf5708A2Bf42392", "USDC", 6),
    ("eip155:1328", "0x4fCF1784B31630811181f670Aea7A7bEF803eaED", "USDC", 6),
    ("eip155:143", "0x754704Bc059F8C67012fEd69BC8A327a5aafb603", "USDC", 6),
    ("eip155:42220", "0xcebA9300f2b948710d2653dD7B07f33A8B32118C", "USDC", 6),
    ("eip155:4326", "0xFAfDdbb3FC7688494971a79cc65DCa3EF82079E7", "MegaUSD", 18),
    (SOLANA, "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v", "USDC", 6),
    (SOLANA_DEVNET, "4zMMC9srt5Ri5X14GAgXhaHii3GnPAEERYPJgZJDncDU", "USDC", 6),
    ("stellar:pubnet", "CCW67TSZV3SSS2HXMBQ5JFGCKJNXKZM7UQUWUZPUTHXSTZLEO7SJMI75", "USDC", 7),
    (TEMPO, "0x20c000000000000000000000b9537d11c60e8b50", "USDC.e", 6),
    (TEMPO, "0x20c0000000000000000000000000000000000000", "pathUSD", 6),
    (TEMPO, "0x20c0000000000000000000006a37DA5C996874BE", "OUSD", 6),
    (TEMPO_TESTNET, "0x20c0000000000000000000000000000000000000", "pathUSD", 6),
    (TEMPO_TESTNET, "0x20c0000000000000000000006a37DA5C996874BE", "OUSD", 6),
];
