//! Every payment that a client could be led to make by one response.

use std::collections::BTreeSet;

use tollscope_evidence::Response;
use tollscope_evidence::http::Flaw;
use tollscope_evidence::json::Json;
use tollscope_payment::{Fault, MppReading, Quote, Rail, read_challenges};

use super::{Reason, Refusal, ambiguity};
use crate::amount;
use crate::challenges::{Challenges, MAX_EXAMINED, Mpp};
use crate::checks::money::text_of;
use crate::finding::quoted;
use crate::ledger::same_address;

/// One amount to one payee.
pub(super) struct Asked {
    pub quote: Quote,
    pub network: Option<String>,
    pub pay_to: Option<String>,
    pub amount: String,
}

fn unreadable(detail: impl Into<String>) -> Refusal {
    Refusal::new(Reason::Unreadable, detail)
}

pub(super) fn read(response: Option<&Response>) -> Result<Vec<Asked>, Refusal> {
    let response = response.ok_or(Refusal::new(Reason::NoOffer, "There was no response."))?;
    if let Some(flaw) = response.flaws().iter().find(|flaw| **flaw != Flaw::BodyNotAsked) {
        return Err(unreadable(format!("The response was not read in full: {flaw}.")));
    }
    let attempts = read_challenges(response, MppReading::Full);
    let faults = attempts.iter().filter_map(|attempt| attempt.fault.as_ref());
    let faults: Vec<_> = faults.collect();
    // An empty list hides nothing, unless there are so many that later faults were dropped.
    if let Some((fault, detail)) =
        faults.iter().find(|(f, _)| *f != Fault::NoOffers).or(faults.get(8))
    {
        return Err(unreadable(format!("A challenge could not be read ({fault}): {detail}.")));
    }
    let found = Challenges::read(response);
    let quotes: Vec<Quote> = attempts.iter().flat_map(|attempt| attempt.quotes.clone()).collect();
    if found.is_partial || quotes.len() > 4 * MAX_EXAMINED {
        return Err(unreadable("There are too many challenges or offers to check."));
    }
    if quotes.is_empty() {
        return Err(Refusal::new(Reason::NoOffer, "The response holds no offer."));
    }
    if let Some(detail) = ambiguity::find(response, &found, &quotes) {
        return Err(unreadable(detail));
    }

    let mut mpp = found.mpp.iter();
    let options: Vec<Json<'_>> = found.x402.iter().flat_map(|c| c.options()).collect();
    let mut all = Vec::new();
    for mut quote in quotes {
        // An intent that we do not know is no single charge.
        if quote.per.is_none() {
            quote.per = quote.intent.clone().filter(|intent| intent != "charge");
        }
        let Some(amount) = quote.amount.clone().filter(|amount| amount::is_atomic(amount)) else {
            let written = quote.amount.as_deref().map_or("missing".to_owned(), quoted);
            return Err(unreadable(format!("An amount is {written}, not atomic units.")));
        };
        let challenge = (quote.rail == Rail::Mpp).then(|| mpp.next()).flatten();
        let network = quote.network_caip2.clone().or_else(|| quote.network.clone());
        let mut ask = |quote, pay_to| {
            all.push(Asked { quote, network: network.clone(), pay_to, amount: amount.clone() });
        };
        payees(&quote, challenge).into_iter().for_each(|pay_to| ask(quote.clone(), pay_to));
        // The contract that is signed for decides what moves, so it is pinned as an asset.
        for contract in other_contracts(&quote, &options) {
            let mut through = quote.clone();
            through.asset = Some(contract);
            ask(through, quote.pay_to.clone());
        }
    }
    Ok(all)
}

/// The contracts other than its token that an x402 offer has a signature made out to.
fn other_contracts(quote: &Quote, options: &[Json<'_>]) -> Vec<String> {
    let contract = |option: &Json<'_>| {
        let members = option.object()?;
        let is_it = members.string("network").as_deref() == quote.network.as_deref()
            && members.string("asset").as_deref() == quote.asset.as_deref()
            && members.string("payTo").as_deref() == quote.pay_to.as_deref();
        let contract = members.get("extra").filter(|_| is_it)?.get("verifyingContract");
        let is_token = |contract: &String| quote.asset.iter().any(|a| same_address(a, contract));
        contract.and_then(text_of).filter(|contract| !is_token(contract))
    };
    let distinct: BTreeSet<String> = options.iter().filter_map(contract).collect();
    distinct.into_iter().collect()
}

/// An MPP charge can be split among several payees, Stripe names its own by `networkId`, and a
/// session's deposit goes to an escrow.
fn payees(quote: &Quote, challenge: Option<&Mpp>) -> Vec<Option<String>> {
    let details = challenge.and_then(|challenge| challenge.decoded()?.root().get("methodDetails"));
    let member = |holder: Option<Json<'_>>, key| holder?.get(key).and_then(text_of);
    let splits = details.and_then(|details| details.get("splits")?.array()).unwrap_or_default();
    let others = splits.into_iter().take(MAX_EXAMINED + 1).enumerate();
    // Past the limit a split counts as paying nobody known, which no pin for this payee admits.
    let others = others
        .map(|(index, split)| member(Some(split), "recipient").filter(|_| index < MAX_EXAMINED));
    let account = member(details, "networkId");
    // A recipient beside it must not vouch for the account.
    let own = (quote.pay_to.is_some() || account.is_none()).then(|| quote.pay_to.clone());
    let holders = [account, member(details, "escrowContract")].into_iter().flatten().map(Some);
    own.into_iter().chain(holders).chain(others).collect()
}
