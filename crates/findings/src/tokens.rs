//! The tokens whose decimals and signing domains we know, as dated data.

use std::sync::LazyLock;

use crate::ledger::{Ledger, network_id, same_address};
use crate::rows::{self, FileError, Row};

const TOP_KEYS: &[&str] = &["format", "as_of", "source"];
const KEYS: &[&str] = &["network", "address", "symbol", "decimals", "name", "version", "stock"];

static BUILT_IN: LazyLock<Tokens> = LazyLock::new(|| {
    Tokens { all: Vec::new() }
        .overridden(include_str!("../data/tokens.toml"))
        .expect("a test reads the built-in table")
});

/// One token on one network.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Token {
    /// The network's CAIP-2 id.
    pub network: String,
    /// The contract or mint.
    pub address: String,
    /// What people call it.
    pub symbol: String,
    /// How many decimal places its atomic unit is.
    pub decimals: u8,
    /// The name and version of its EIP-712 domain.
    pub domain: Option<(String, String)>,
    /// Whether the stock x402 client pays in it without being told to.
    pub is_stock: bool,
    /// The day on which its table was last known to be right.
    pub as_of: Option<String>,
}

/// A table of tokens.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tokens {
    all: Vec<Token>,
}

impl Tokens {
    /// The table that this version was built with.
    pub fn built_in() -> &'static Self {
        &BUILT_IN
    }

    /// This table with the entries of a file added. One for a known token replaces it.
    pub fn overridden(&self, toml: &str) -> Result<Self, FileError> {
        let (top, rows) = rows::read(toml, TOP_KEYS, "token", KEYS)?;
        let read = rows.iter().map(|row| self.read_token(row, top.get("as_of")));
        let mut all = read.collect::<Result<Vec<_>, _>>()?;
        // Look-ups take the first match.
        all.reverse();
        all.extend_from_slice(&self.all);
        Ok(Self { all })
    }

    fn read_token(&self, row: &Row, as_of: Option<&str>) -> Result<Token, FileError> {
        let (network, address) = (network_id(row.require("network")?), row.require("address")?);
        let ledger = Ledger::of(&network)
            .ok_or_else(|| row.error("network", "network is an eip155: or solana: id"))?;
        if !ledger.is_address(address) {
            return Err(row.error("address", format!("address is not {}", ledger.address_form())));
        }
        let known = self.find(&network, address);
        let decimals = match (row.get("decimals"), known) {
            (None, Some(known)) => known.decimals,
            _ => (row.require("decimals")?.parse().ok().filter(|decimals| *decimals <= 36))
                .ok_or_else(|| row.error("decimals", "decimals is a number from 0 to 36"))?,
        };
        let domain = match (row.get("name"), row.get("version")) {
            (None, None) => known.and_then(|known| known.domain.clone()),
            _ => Some((row.require("name")?.to_owned(), row.require("version")?.to_owned())),
        };
        let is_stock = match row.get("stock") {
            Some(text) => text.parse().map_err(|_| row.error("stock", "stock is true or false"))?,
            None => known.is_some_and(|known| known.is_stock),
        };
        let symbol = row.get("symbol").or(known.map(|known| known.symbol.as_str()));
        Ok(Token {
            symbol: symbol.unwrap_or("the token").to_owned(),
            address: address.to_owned(),
            as_of: as_of.map(str::to_owned),
            network,
            decimals,
            domain,
            is_stock,
        })
    }

    /// The token at this address on the network with this CAIP-2 id.
    #[doc(hidden)]
    pub fn find(&self, network: &str, address: &str) -> Option<&Token> {
        self.on(network).find(|token| same_address(&token.address, address))
    }

    pub(crate) fn by_symbol(&self, network: &str, symbol: &str) -> Option<&Token> {
        self.on(network).find(|token| token.symbol.eq_ignore_ascii_case(symbol.trim()))
    }

    /// Other tokens are deployed at one address on many chains, so only USDC's shows a mix-up.
    pub(crate) fn usdc_anywhere(&self, address: &str) -> Option<&Token> {
        let is_it =
            |token: &&Token| token.symbol == "USDC" && same_address(&token.address, address);
        self.all.iter().rfind(is_it)
    }

    fn on<'t>(&'t self, network: &str) -> impl Iterator<Item = &'t Token> {
        self.all.iter().filter(move |token| token.network == network)
    }
}
