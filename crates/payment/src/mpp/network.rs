//! Where each MPP method keeps its chain, and what the table calls it.

use tollscope_evidence::json::Object;

use crate::bolt11::{Invoice, mpp_networks};
use crate::quote::{number_member, text_member};

const TEMPO: &str = "eip155:4217";
const TEMPO_TESTNET: &str = "eip155:42431";

/// The network as the request writes it. A chain id is given as `eip155:ID`.
pub(super) fn written(method: Option<&str>, request: &Object<'_>) -> Option<String> {
    let details = request.object("methodDetails").unwrap_or_default();
    match method {
        Some("tempo" | "evm" | "hedera") => chain(&details),
        Some("solana" | "stellar") => text_member(&details, "network"),
        Some("lightning") => of_lightning(request, &details),
        Some("usdc") => of_usdc(&details),
        // The buyer pays on the chain of the currency, and the seller may be paid on another.
        Some("nearintents") => text_member(request, "currency")
            .and_then(|id| Some(id.split_once('/')?.0.to_owned()))
            .or_else(|| text_member(&details, "originNetwork")),
        _ => in_usual_place(request),
    }
}

/// Where most methods keep it, and so where to look for one that we do not know.
pub(super) fn in_usual_place(request: &Object<'_>) -> Option<String> {
    let details = request.object("methodDetails")?;
    chain(&details).or_else(|| text_member(&details, "network"))
}

fn chain(details: &Object<'_>) -> Option<String> {
    number_member(details, "chainId").map(|id| format!("eip155:{id}"))
}

fn of_usdc(details: &Object<'_>) -> Option<String> {
    let kind = details.string("type")?;
    let profile = details.object(&kind)?;
    match &*kind {
        "evm" => chain(&profile),
        "solana" => text_member(&profile, "network"),
        "stacks" => number_member(&profile, "chainId").map(|id| format!("stacks:{id}")),
        "gateway" => text_member(&profile, "destinationNetwork"),
        _ => None,
    }
}

/// The invoice outranks `network`, which is the main one if it is left out.
fn of_lightning(request: &Object<'_>, details: &Object<'_>) -> Option<String> {
    let stated = text_member(details, "network");
    let invoice = details.string("invoice").or(request.string("depositInvoice"));
    let decoded = invoice.and_then(|invoice| Invoice::decode(&invoice).ok());
    match decoded.map(|invoice| lightning_network(invoice.network).unwrap_or(invoice.network)) {
        Some(network) if network != stated.as_deref().unwrap_or("mainnet") => Some(network.into()),
        _ => stated,
    }
}

/// What the `lightning` method calls the network with this CAIP-2 id.
pub fn lightning_network(id: &str) -> Option<&'static str> {
    mpp_networks().find(|(_, known)| *known == id).map(|(name, _)| name)
}

/// The table's name for a written network, or the one that the method takes if none is written.
pub(crate) fn name<'a>(
    method: Option<&str>,
    intent: Option<&str>,
    written: Option<&'a str>,
) -> Option<&'a str> {
    Some(match (method.unwrap_or_default(), intent.unwrap_or_default(), written) {
        ("solana", _, None) => "solana",
        ("solana" | "usdc", _, Some("mainnet" | "mainnet-beta")) => "solana",
        ("solana" | "usdc", _, Some("devnet")) => "solana-devnet",
        ("solana" | "usdc", _, Some("testnet")) => "solana-testnet",
        ("solana" | "usdc", _, Some("localnet")) => "solana:localnet",
        // As the stock client takes them. The draft of a charge names the test network instead.
        ("tempo", "subscription", None) => TEMPO_TESTNET,
        ("tempo", _, None) => TEMPO,
        // A session goes through Hedera's EVM, and a charge through its own accounts.
        ("hedera", "session", None) => "eip155:295",
        ("hedera", "session", Some(chain)) => chain,
        ("hedera", _, Some("eip155:295")) => "hedera:mainnet",
        ("hedera", _, Some("eip155:296")) => "hedera:testnet",
        ("lightning", _, _) => {
            let name = written.unwrap_or("mainnet");
            mpp_networks().find(|(known, _)| *known == name).map_or(name, |(_, id)| id)
        }
        _ => written?,
    })
}

/// The token that a `currency` names. Only `nearintents` wraps it, in a CAIP-19 id.
pub fn token_address<'a>(method: &str, currency: &'a str) -> &'a str {
    let asset = currency.split_once('/').filter(|_| method == "nearintents");
    match asset.and_then(|(_, asset)| asset.split_once(':')) {
        Some((standard, address)) if standard != "slip44" => address,
        _ => currency,
    }
}
