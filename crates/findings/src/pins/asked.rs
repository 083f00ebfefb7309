//! Every payment that a client could be led to make by one response.

use tollscope_evidence::Response;
use tollscope_evidence::http::Flaw;
use tollscope_evidence::json::Json;
use tollscope_payment::{Fault, MppReading, Quote, Rail, read_challenges};

use super::{Reason, Refusal};
use crate::amount;
use crate::challenges::{Challenges, MAX_EXAMINED, Mpp};
use crate::checks::money::text_of;
use crate::checks::option::amount_fields;
use crate::finding::quoted;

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
    refuse_ambiguity(&found, &quotes)?;

    let mut mpp = found.mpp.iter();
    let mut all = Vec::new();
    for quote in quotes {
        let Some(amount) = quote.amount.clone().filter(|amount| amount::is_atomic(amount)) else {
            let written = quote.amount.as_deref().map_or("missing".to_owned(), quoted);
            return Err(unreadable(format!("An amount is {written}, not atomic units.")));
        };
        let challenge = (quote.rail == Rail::Mpp).then(|| mpp.next()).flatten();
        let network = quote.network_caip2.clone().or_else(|| quote.network.clone());
        for pay_to in payees(&quote, challenge) {
            all.push(Asked {
                quote: quote.clone(),
                network: network.clone(),
                pay_to,
                amount: amount.clone(),
            });
        }
    }
    Ok(all)
}

/// Where two clients could read different terms from the same bytes.
fn refuse_ambiguity(found: &Challenges, quotes: &[Quote]) -> Result<(), Refusal> {
    if let Some(name) = found.mpp.iter().find_map(Mpp::repeated_param) {
        return Err(unreadable(format!("An MPP challenge gives {} twice.", quoted(name))));
    }
    if found.mpp.len() != quotes.iter().filter(|quote| quote.rail == Rail::Mpp).count() {
        return Err(unreadable("An MPP challenge inside JSON-RPC could not be read."));
    }
    if found.misnamed.is_some() {
        return Err(unreadable("A header of another name holds an x402 challenge."));
    }
    let has_two_amounts = |option: Json<'_>| {
        let [own, other] = amount_fields(None).map(|field| option.get(field).and_then(text_of));
        own.zip(other).is_some_and(|(own, other)| own != other)
    };
    if found.x402.iter().flat_map(|challenge| challenge.options()).any(has_two_amounts) {
        return Err(unreadable("An option's amount and maxAmountRequired differ."));
    }
    Ok(())
}

/// An MPP charge can be split among several payees, and Stripe names its own by `networkId`.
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
    own.into_iter().chain(account.map(Some)).chain(others).collect()
}
