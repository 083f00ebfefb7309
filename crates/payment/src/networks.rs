//! Networks and their ids.

use serde::Deserialize;

use crate::Tokens;

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Network {
    /// Its CAIP-2 id, which x402 version 2 uses.
    #[serde(rename = "id")]
    pub caip2: String,
    pub name: String,
    /// Its name in x402 version 1, if it has one.
    pub v1_name: Option<String>,
    /// Another name, which a quote does not turn into its `network_caip2`.
    alias: Option<String>,
    /// Whether its tokens are play money.
    #[serde(rename = "test", default, deserialize_with = "crate::toml_file::flag")]
    pub is_test: bool,
}

impl Network {
    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        [&self.caip2].into_iter().chain(&self.v1_name).chain(&self.alias)
    }

    /// The network that a malformed id such as `eip155:base` or `solana:mainnet` stands for.
    pub fn meant_by<'t>(namespace: &str, reference: &str, tokens: &'t Tokens) -> Option<&'t Self> {
        let (namespace, reference) = (namespace.trim().to_lowercase(), reference.trim());
        let spellings = [
            format!("{namespace}:{}", reference.get(..32).unwrap_or(reference)),
            format!("{namespace}-{reference}"),
            if reference.starts_with("mainnet") { &namespace } else { reference }.to_owned(),
        ];
        spellings.iter().find_map(|spelling| tokens.network(spelling))
    }

    /// The network that a name such as `Base`, `base-mainnet` or `arbitrum-sepolia` stands for.
    pub fn called<'t>(name: &str, tokens: &'t Tokens) -> Option<&'t Self> {
        let name = name.trim().to_lowercase().replace(['_', ' '], "-");
        let name = name.strip_suffix("-beta").unwrap_or(&name);
        let name = name.strip_suffix("-mainnet").unwrap_or(name);
        let is_it = |network: &&Self| network.name.to_lowercase().replace(' ', "-") == name;
        tokens.network(name).or_else(|| tokens.networks.iter().rfind(is_it))
    }
}

/// The CAIP-2 id of a network given in any style. A name that we do not know stays as it is.
pub fn network_id(written: &str) -> &str {
    Tokens::built_in().id_of(written)
}

/// The CAIP-2 id that a quote records. Anything with a colon is taken to be one: the ids of
/// some ledgers break the grammar, and the official client asks no more.
pub(crate) fn recorded_id(written: &str) -> Option<String> {
    if written.contains(':') {
        return Some(written.to_owned());
    }
    let network = Tokens::built_in().network(written)?;
    (network.v1_name.as_deref() == Some(written)).then(|| network.caip2.clone())
}

/// Whether an id follows CAIP-2, and its namespace's own form where we know that.
pub fn is_caip2(namespace: &str, reference: &str) -> bool {
    let is_plain = |b: u8| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-';
    match namespace {
        "cloudflare" => reference == "402",
        "eip155" => {
            reference.starts_with(|c| c != '0') && reference.bytes().all(|b| b.is_ascii_digit())
        }
        "solana" => reference.len() == 32 && bs58::decode(reference).into_vec().is_ok(),
        _ => {
            (3..=8).contains(&namespace.len())
                && namespace.bytes().all(is_plain)
                && (1..=32).contains(&reference.len())
                && reference.bytes().all(|b| is_plain(b.to_ascii_lowercase()) || b == b'_')
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::Tokens;

    /// Archived rows hold what these names resolve to. Give a new name as an `alias`.
    #[test]
    fn the_names_that_quotes_resolve_are_those_of_the_first_revision() {
        let names: Vec<_> =
            Tokens::built_in().networks.iter().filter_map(|n| n.v1_name.as_deref()).collect();
        assert_eq!(
            names.join(" "),
            "base base-sepolia solana solana-devnet ethereum sepolia polygon polygon-amoy avalanche \
             avalanche-fuji sei sei-testnet monad celo abstract abstract-testnet iotex peaq story \
             educhain skale-base-sepolia megaeth stable stable-testnet flare"
        );
    }
}
