//! MPP challenges: `WWW-Authenticate: Payment`, and the same members inside JSON-RPC.

use tollscope_evidence::http::Head;
use tollscope_evidence::json::{Json, Object};

use crate::auth::{self, AuthChallenge};
use crate::quote::{number_member, text_member};
use crate::{Attempt, Carrier, Fault, Quote, Rail, base64_text, networks};

/// How much of an MPP header challenge to read. The older readings exist to re-run old rubrics.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MppReading {
    /// The `request` parameter and the flat ones, with the method as the quote's scheme.
    #[default]
    Full,
    /// Only the flat `amount`, `currency` and `recipient` parameters.
    Flat,
    /// As `Flat`, and the scheme token counts as an offer even with no price.
    AnyToken,
}

pub(crate) fn from_header(head: &Head, reading: MppReading) -> Vec<Attempt> {
    let challenges = auth::challenges(head, "www-authenticate");
    let payments = challenges.iter().filter(|challenge| challenge.is_payment());
    payments.map(|challenge| read_header_challenge(challenge, reading)).collect()
}

fn read_header_challenge(challenge: &AuthChallenge, reading: MppReading) -> Attempt {
    let param = |name: &str| challenge.param(name).map(str::to_owned);
    let mut attempt = Attempt::new(Carrier::MppHeader, &challenge.source);
    let mut quote = Quote {
        asset: param("currency"),
        amount: param("amount"),
        pay_to: param("recipient"),
        intent: param("intent"),
        ..Quote::empty(Rail::Mpp, Carrier::MppHeader)
    };
    if reading == MppReading::Full {
        quote.scheme = param("method");
        if let Some(Err(why)) = challenge.param("request").map(|r| apply_encoded(&mut quote, r)) {
            attempt = attempt.with_fault(Fault::RequestUndecodable, why);
        }
    }
    conclude(attempt, quote, reading)
}

/// A challenge as a JSON object, whose `request` is an object and not base64.
pub(crate) fn from_value(json: Json<'_>) -> Option<Attempt> {
    let challenge = json.object()?;
    let mut quote = Quote {
        scheme: Some(text_member(&challenge, "method")?),
        intent: text_member(&challenge, "intent"),
        ..Quote::empty(Rail::Mpp, Carrier::MppInJsonRpc)
    };
    apply_request(&mut quote, &challenge.object("request")?);
    Some(conclude(Attempt::new(Carrier::MppInJsonRpc, json.source()), quote, MppReading::Full))
}

fn conclude(mut attempt: Attempt, quote: Quote, reading: MppReading) -> Attempt {
    if quote.amount.is_none() && quote.pay_to.is_none() && reading != MppReading::AnyToken {
        return attempt.with_fault(Fault::NoPrice, "no amount and no recipient");
    }
    attempt.quotes.push(quote);
    attempt
}

fn apply_encoded(quote: &mut Quote, encoded: &str) -> Result<(), String> {
    let text = base64_text::decode(encoded).map_err(|why| format!("not base64url: {why}"))?;
    let json = Json::parse(&text).map_err(|error| format!("not JSON once decoded: {error}"))?;
    apply_request(quote, &json.object().ok_or("it decodes to JSON that is no object")?);
    Ok(())
}

/// Reads the top level alone: `methodDetails.splits` reuses the names `amount` and `recipient`.
fn apply_request(quote: &mut Quote, request: &Object<'_>) {
    quote.amount = number_member(request, "amount").or(quote.amount.take());
    quote.pay_to = text_member(request, "recipient").or(quote.pay_to.take());
    quote.asset = text_member(request, "currency").or(quote.asset.take());

    let details = request.object("methodDetails").unwrap_or_default();
    let chain = number_member(&details, "chainId").map(|id| format!("eip155:{id}"));
    quote.network = chain.or_else(|| text_member(&details, "network"));
    quote.network_caip2 = match (quote.scheme.as_deref(), quote.network.as_deref()) {
        (Some("solana"), Some("mainnet" | "mainnet-beta")) => networks::caip2("solana"),
        (Some("solana"), Some("devnet")) => networks::caip2("solana-devnet"),
        (_, network) => network.and_then(networks::caip2),
    };
    quote.per = match quote.intent.as_deref() {
        Some("session") => text_member(request, "unitType").or_else(|| Some("unit".to_owned())),
        Some("subscription") => Some(period(request)),
        _ => None,
    };
}

fn period(request: &Object<'_>) -> String {
    let unit = text_member(request, "periodUnit").unwrap_or_else(|| "period".to_owned());
    match number_member(request, "periodCount").filter(|count| count != "1") {
        Some(count) => format!("{count} {unit}s"),
        None => unit,
    }
}
