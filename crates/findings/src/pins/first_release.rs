//! Format 1 pins, which have no members.
//!
//! Such a pin allows an offer only if the first release did, by the reading kept here, and then
//! only if each member is harmless or is one that an ordinary challenge of its scheme has.

use std::collections::{BTreeMap, BTreeSet};

use tollscope_evidence::json::Json;
use tollscope_payment::{Quote, Tokens, network_id, same_address};

use super::asked::Asked;
use super::members::{self, Role};
use super::{Pin, Reason, Refusal, narrow};
use crate::amount;
use crate::challenges::MAX_EXAMINED;
use crate::finding::quoted;

/// The lists whose recipients each need a pin. The first release read only the first.
const SPLITS: [&str; 3] = ["methodDetails.splits", "splits", "methodDetails.distributionSplits"];

/// The ordinary members that a format 1 pin does hold: by `per`, or by a pin for each payee.
const RECORDED: [&str; 4] = ["intent", "recipient", "networkId", "escrowContract"];

/// An x402 option as payments that each need a pin. The contract that is signed for decides what
/// moves, so one other than the token is pinned as an asset.
pub(super) fn of_x402(terms: &Pin, option: Json<'_>) -> Vec<Pin> {
    let contract = option.at("extra.verifyingContract").and_then(Json::text);
    let contract = contract.filter(|contract| !same_address(&terms.asset, contract));
    [terms.clone()]
        .into_iter()
        .chain(contract.map(|asset| Pin { asset, ..terms.clone() }))
        .collect()
}

/// An MPP charge can be split among several payees, Stripe names its own by `networkId`, and a
/// session's deposit goes to an escrow.
pub(super) fn of_mpp(terms: &Pin, quote: &Quote, request: Option<Json<'_>>) -> Vec<Pin> {
    let member = |path| request?.at(path).and_then(Json::text);
    let splits = SPLITS.iter().filter_map(|path| request?.at(path)?.array()).flatten();
    // Past the limit a split counts as paying nobody known, which no pin for this payee admits.
    let others = splits.take(MAX_EXAMINED + 1).enumerate().map(|(index, split)| {
        split.get("recipient").and_then(Json::text).filter(|_| index < MAX_EXAMINED)
    });
    let account = member("methodDetails.networkId");
    // A recipient beside it must not vouch for the account.
    let own = (quote.pay_to.is_some() || account.is_none()).then(|| quote.pay_to.clone());
    let holders = [account, member("methodDetails.escrowContract")].into_iter().flatten().map(Some);
    let chain = member("methodDetails.chainId").map(|id| format!("eip155:{id}"));
    let name = chain.or(member("methodDetails.network"));
    let network = name.map(|name| match (quote.scheme.as_deref(), name.as_str()) {
        (Some("solana"), "mainnet" | "mainnet-beta") => network_id("solana").to_owned(),
        (Some("solana"), "devnet" | "testnet") => network_id(&format!("solana-{name}")).to_owned(),
        _ => network_id(&name).to_owned(),
    });
    let payees = own.into_iter().chain(holders).chain(others);
    payees.map(|pay_to| Pin { pay_to, network: network.clone(), ..terms.clone() }).collect()
}

/// Gives the paths of the members that it took on trust.
pub(super) fn admit(pins: &[&Pin], asked: &Asked) -> Result<Vec<String>, Refusal> {
    let refuse = |reason, what: &str| {
        let detail = format!("For {}, {what}. To allow it, use --update-pins.", asked.price);
        Err(Refusal::new(reason, detail))
    };
    let Some((own, others)) = asked.in_format_1.split_first() else {
        return refuse(Reason::SchemeNotPinned, "a format 1 pin allows neither L402 nor A2A");
    };
    if !amount::is_atomic(&own.max_amount) {
        return refuse(Reason::Unreadable, "no format 1 pin can hold a decimal amount");
    }
    let left = narrow(pins, own, asked)?;
    others.iter().try_for_each(|other| narrow(pins, other, asked).map(drop))?;
    if let (None, Some(network)) = (&own.network, &asked.terms.network)
        && !is_implied(network, &own.asset)
    {
        let what = format!("the network is {}; pinned is none", quoted(network));
        return refuse(Reason::NetworkNotPinned, &what);
    }
    // A pin that leaves the scheme open was made for plain payments, and vouches for no escrow.
    let is_plain = own.rail.as_deref() != Some("x402") || own.scheme.as_deref() == Some("exact");
    let is_trusted = is_plain || left.iter().any(|pin| pin.scheme.is_some());
    let free = if is_trusted { Role::Ordinary } else { Role::Harmless };
    let live = asked.members();
    members::refuse(&members::differences(&BTreeMap::new(), &live, free), &asked.price)?;
    let is_recorded = |path: &str| path.rsplit('.').next().is_some_and(|k| RECORDED.contains(&k));
    let trusted = live.iter().filter(|one| one.role == Role::Ordinary && !is_recorded(&one.path));
    Ok(trusted.map(|member| member.path.clone()).collect())
}

/// Whether a pin with no network may pay on one that the first release did not see: its asset is
/// on no other network, or this one's money is play money.
fn is_implied(network: &str, asset: &str) -> bool {
    let tokens = Tokens::built_in();
    let homes: BTreeSet<_> = tokens.networks_of(asset).collect();
    let is_home = homes.contains(network);
    let is_test = tokens.network(network).is_some_and(|network| network.is_test);
    let is_in_id = asset.strip_prefix(network).is_some_and(|rest| rest.starts_with('/'));
    is_in_id || (is_home && homes.len() == 1) || (is_test && (is_home || homes.is_empty()))
}
