//! x402 challenges: one object, whichever carrier holds it.

use tollscope_evidence::Response;
use tollscope_evidence::http::Head;
use tollscope_evidence::json::{Json, Object};

use crate::quote::{number_member, text_member};
use crate::{Attempt, Carrier, Fault, Quote, Rail, base64_text, networks};

pub(crate) fn from_header(head: &Head) -> Vec<Attempt> {
    let mut attempts = Vec::new();
    for header in head.all("payment-required") {
        let value = header.text();
        // Proxies and HAR files join a repeated header with commas, which base64 never has.
        let is_json = value.starts_with(['{', '[']);
        for encoded in value.split(|c| c == ',' && !is_json) {
            let attempt = Attempt::new(Carrier::X402Header, encoded);
            attempts.push(match base64_text::decode(encoded.trim()) {
                Ok(decoded) => read_text(attempt, &decoded),
                Err(why) => attempt.with_fault(Fault::NotBase64, why),
            });
        }
    }
    attempts
}

/// Only the top level counts: a catalogue page nests the same objects as data.
pub(crate) fn from_body(response: &Response) -> Option<Attempt> {
    let body = response.text();
    match Json::parse(&body) {
        Ok(json) => from_value(Carrier::X402Body, json),
        Err(error) => {
            let meant_to_be = body.trim_start().starts_with('{') && body.contains("x402Version");
            let attempt = || Attempt::new(Carrier::X402Body, &body);
            meant_to_be.then(|| attempt().with_fault(Fault::NotJson, error.to_string()))
        }
    }
}

/// An attempt, if the value so much as resembles a challenge.
pub(crate) fn from_value(carrier: Carrier, json: Json<'_>) -> Option<Attempt> {
    let object = json.object()?;
    let lists_offers =
        || object.get("accepts")?.array()?.into_iter().find(|o| o.object().is_some());
    object.get("x402Version").or_else(lists_offers)?;
    Some(read_object(Attempt::new(carrier, json.source()), &object))
}

fn read_text(attempt: Attempt, text: &str) -> Attempt {
    match Json::parse(text).map(Json::object) {
        Ok(Some(object)) => read_object(attempt, &object),
        Ok(None) => attempt.with_fault(Fault::NotJson, "it decodes to JSON that is no object"),
        Err(error) => attempt.with_fault(Fault::NotJson, format!("once decoded: {error}")),
    }
}

fn read_object(mut attempt: Attempt, challenge: &Object<'_>) -> Attempt {
    let Some(version) = challenge.get("x402Version") else {
        return attempt.with_fault(Fault::NoVersion, "x402Version is missing");
    };
    let Some(version) = version.integer() else {
        let written = tollscope_evidence::text::excerpt(version.source(), 20);
        return attempt.with_fault(Fault::NoVersion, format!("x402Version is {written}"));
    };
    let offers = match challenge.get("accepts").and_then(Json::array) {
        Some(offers) if !offers.is_empty() => offers,
        Some(_) => return attempt.with_fault(Fault::NoOffers, "accepts is empty"),
        None => return attempt.with_fault(Fault::NoOffers, "accepts is missing or no list"),
    };
    for (index, offer) in offers.into_iter().enumerate() {
        let quote = read_offer(&offer.object().unwrap_or_default(), version, attempt.carrier);
        let missing = missing_members(&quote);
        if missing.is_empty() {
            attempt.quotes.push(quote);
        } else if attempt.fault.is_none() {
            let detail = format!("accepts[{index}] has no {}", missing.join(", "));
            attempt = attempt.with_fault(Fault::OfferIncomplete, detail);
        }
    }
    attempt
}

fn read_offer(offer: &Object<'_>, version: i64, carrier: Carrier) -> Quote {
    let (own_field, other_field) = match version {
        1 => ("maxAmountRequired", "amount"),
        _ => ("amount", "maxAmountRequired"),
    };
    let network = text_member(offer, "network");
    Quote {
        scheme: text_member(offer, "scheme"),
        network_caip2: network.as_deref().and_then(networks::caip2),
        network,
        asset: text_member(offer, "asset"),
        amount: number_member(offer, own_field).or_else(|| number_member(offer, other_field)),
        pay_to: text_member(offer, "payTo"),
        x402_version: Some(version),
        ..Quote::empty(Rail::X402, carrier)
    }
}

fn missing_members(quote: &Quote) -> Vec<&'static str> {
    let required = [
        ("scheme", &quote.scheme),
        ("network", &quote.network),
        ("amount", &quote.amount),
        ("payTo", &quote.pay_to),
    ];
    required.into_iter().filter(|(_, value)| value.is_none()).map(|(name, _)| name).collect()
}
