//! Every payment that a client could be led to make by one response.

use tollscope_evidence::Response;
use tollscope_evidence::http::Flaw;
use tollscope_evidence::json::Json;
use tollscope_payment::{
    Challenge, Fault, Kind, Quote, Tokens, is_capped, network_id, same_address, x402,
};

use super::{Pin, Reason, Refusal, ambiguity};
use crate::amount;
use crate::challenges::MAX_EXAMINED;
use crate::finding::quoted;
use crate::history::price_of;

const MAX_CHALLENGES: usize = 2 * MAX_EXAMINED;
const MAX_OFFERS: usize = 4 * MAX_EXAMINED;

/// One amount to one payee.
pub(super) struct Asked {
    /// The narrowest pin that admits it, for no endpoint yet.
    pub terms: Pin,
    /// Its price in words.
    pub price: String,
}

fn unreadable(detail: impl Into<String>) -> Refusal {
    Refusal::new(Reason::Unreadable, detail)
}

pub(super) fn read(response: Option<&Response>, tokens: &Tokens) -> Result<Vec<Asked>, Refusal> {
    let response = response.ok_or(Refusal::new(Reason::NoOffer, "There was no response."))?;
    if let Some(flaw) = response.flaws().iter().find(|flaw| **flaw != Flaw::BodyNotAsked) {
        return Err(unreadable(format!("The response was not read in full: {flaw}.")));
    }
    let challenges = tollscope_payment::read(response);
    let offers: usize = challenges.iter().map(|challenge| challenge.offers.len()).sum();
    if challenges.len() > MAX_CHALLENGES || offers > MAX_OFFERS || is_capped(&challenges) {
        return Err(unreadable("The challenges or offers are too many, or too long, to check."));
    }
    let mut all = Vec::new();
    for challenge in &challenges {
        all.extend(payments(challenge, tokens)?);
    }
    if all.is_empty() {
        return Err(Refusal::new(Reason::NoOffer, "The response holds no offer."));
    }
    ambiguity::find(response, &challenges).map_or(Ok(all), |detail| Err(unreadable(detail)))
}

fn payments(challenge: &Challenge, tokens: &Tokens) -> Result<Vec<Asked>, Refusal> {
    // An empty list hides nothing.
    if let Some((fault, detail)) = challenge.faults.iter().find(|(f, _)| *f != Fault::NoOffers) {
        return Err(unreadable(format!("A challenge could not be read ({fault}): {detail}.")));
    }
    let mut all = Vec::new();
    match &challenge.kind {
        Kind::X402(document) => {
            let options = document.as_ref().map_or(Vec::new(), |json| x402::options(json.json()));
            for offer in &challenge.offers {
                all.push(Asked::new(offer.quote.clone(), tokens)?);
                if let Some(through) = through_contract(&offer.quote, options[offer.index]) {
                    all.push(Asked::new(through, tokens)?);
                }
            }
        }
        Kind::Mpp(parsed) => {
            let details = parsed.decoded().and_then(|request| request.get("methodDetails"));
            for offer in &challenge.offers {
                for pay_to in mpp_payees(&offer.quote, details) {
                    let mut quote = offer.quote.clone();
                    quote.pay_to = pay_to;
                    all.push(Asked::new(quote, tokens)?);
                }
            }
        }
        Kind::Unknown { scheme } => {
            let fault = "may ask for payment, and its terms cannot be read";
            return Err(unreadable(format!("The {} challenge {fault}.", quoted(scheme))));
        }
    }
    Ok(all)
}

impl Asked {
    fn new(mut quote: Quote, tokens: &Tokens) -> Result<Self, Refusal> {
        let Some(max_amount) = quote.amount.clone().filter(|text| amount::is_atomic(text)) else {
            let written = quote.amount.as_deref().map_or("missing".to_owned(), quoted);
            return Err(unreadable(format!("An amount is {written}, not atomic units.")));
        };
        // An intent that we do not know is no single charge.
        if quote.per.is_none() {
            quote.per = quote.intent.clone().filter(|intent| intent != "charge");
        }
        // A pin with no network admits an offer that names none, so no default is filled in.
        let written = quote.network_caip2.as_deref().or(quote.network.as_deref());
        let network = written.map(|name| network_id(name).to_owned());
        let price = price_of(&quote, tokens);
        let Quote { scheme, asset, pay_to, per, .. } = quote;
        let (url, asset) = (String::new(), asset.unwrap_or_default());
        let terms = Pin { url, tool: None, scheme, network, asset, pay_to, per, max_amount };
        Ok(Self { terms, price })
    }
}

/// The contract that is signed for decides what moves, so one other than the token is pinned as
/// an asset.
fn through_contract(quote: &Quote, option: Json<'_>) -> Option<Quote> {
    let contract = option.at("extra.verifyingContract")?.text()?;
    if quote.asset.as_deref().is_some_and(|token| same_address(token, &contract)) {
        return None;
    }
    let mut through = quote.clone();
    through.asset = Some(contract);
    Some(through)
}

/// An MPP charge can be split among several payees, Stripe names its own by `networkId`, and a
/// session's deposit goes to an escrow.
fn mpp_payees(quote: &Quote, details: Option<Json<'_>>) -> Vec<Option<String>> {
    let member = |holder: Option<Json<'_>>, key| holder?.get(key).and_then(Json::text);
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
