//! x402 challenges: one object, whichever carrier holds it.

use std::fmt::Display;

use tollscope_evidence::http::Head;
use tollscope_evidence::json::{Json, JsonBuf, Object};

use crate::base64_text::NO_OBJECT;
use crate::cap::{MIN_OFFER_BYTES, first_challenges};
use crate::quote::{number_member, text_member};
use crate::{
    Carrier, Challenge, Fault, Kind, MAX_OFFERS, Offer, Place, Quote, Rail, Undecodable,
    decode_object, networks,
};

/// The header that holds a version 2 challenge.
pub const HEADER: &str = "PAYMENT-REQUIRED";

/// The entries of a challenge's `accepts`, well formed or not.
pub fn options(challenge: Json<'_>) -> Vec<Json<'_>> {
    challenge.get("accepts").and_then(Json::array).unwrap_or_default()
}

/// A version's own name for the amount, then the other version's.
pub fn amount_fields(version: Option<i64>) -> [&'static str; 2] {
    match version {
        Some(1) => ["maxAmountRequired", "amount"],
        _ => ["amount", "maxAmountRequired"],
    }
}

/// Whether a value can only be meant as a challenge, wherever it is found.
pub fn is_unmistakable(json: Json<'_>) -> bool {
    json.get("x402Version").is_some() || options(json).iter().any(|o| o.get("scheme").is_some())
}

pub(crate) fn from_header(head: &Head) -> Vec<Challenge> {
    let values: Vec<_> = head.all(HEADER).map(|header| header.text()).collect();
    let read_value = |encoded: &str| {
        let document = decode_object(encoded.trim()).map_err(|why| match why {
            Undecodable::NotBase64(why) => (Fault::NotBase64, why),
            Undecodable::NotJson(why) => (Fault::NotJson, format!("once decoded: {why}")),
            Undecodable::NotObject => (Fault::NotJson, NO_OBJECT.to_owned()),
        });
        Some(read(encoded, document, Place::Header))
    };
    first_challenges(values.iter().flat_map(|value| joined_values(value)), |v| v.len(), read_value)
}

/// Challenges under a wrong or an older name, in base64 or as plain JSON.
pub(crate) fn from_other_headers(head: &Head) -> Vec<Challenge> {
    let mut found = Vec::new();
    let headers = head.headers().iter().enumerate();
    for (index, header) in headers.filter(|(_, h)| !h.name.eq_ignore_ascii_case(HEADER)) {
        for value in joined_values(&header.text()).map(str::trim) {
            let document = decode_object(value).or_else(|_| Json::parse(value).map(JsonBuf::from));
            if let Some(document) = document.ok().filter(|json| is_unmistakable(json.json())) {
                let challenge = read(value, Ok(document), Place::OtherHeader(index));
                found.push(Challenge { carrier: None, ..challenge });
            }
        }
    }
    found
}

/// Proxies and HAR files join a repeated header with commas, which base64 never has.
fn joined_values(value: &str) -> impl Iterator<Item = &str> {
    let is_json = value.starts_with(['{', '[']);
    value.split(move |c| c == ',' && !is_json)
}

/// A body that is not JSON, if it was meant to be a challenge.
pub(crate) fn from_broken_body(body: &str, error: &impl Display) -> Option<Challenge> {
    let meant_to_be = body.trim_start().starts_with('{') && body.contains("x402Version");
    meant_to_be.then(|| read(body, Err((Fault::NotJson, error.to_string())), Place::Body))
}

/// A challenge, if the value so much as resembles one.
pub(crate) fn from_value(json: Json<'_>, place: Place) -> Option<Challenge> {
    from_object(json, &json.object()?, place)
}

/// Only the top level counts: a catalogue page nests the same objects as data.
pub(crate) fn from_object(json: Json<'_>, members: &Object<'_>, place: Place) -> Option<Challenge> {
    let lists_offers =
        || members.get("accepts")?.array()?.into_iter().find(|o| o.object().is_some());
    members.get("x402Version").or_else(lists_offers)?;
    let mut challenge = new_challenge(Some(json.into()), place, json.source());
    read_offers(&mut challenge, members, carrier_at(place));
    Some(challenge)
}

pub(crate) fn read(
    source: &str,
    document: Result<JsonBuf, (Fault, String)>,
    place: Place,
) -> Challenge {
    let mut challenge = new_challenge(None, place, source);
    match document {
        Ok(document) => {
            let members = document.json().object().unwrap_or_default();
            read_offers(&mut challenge, &members, carrier_at(place));
            challenge.kind = Kind::X402(Some(document));
        }
        Err((fault, detail)) => challenge.add_fault(fault, detail),
    }
    challenge
}

fn new_challenge(document: Option<JsonBuf>, place: Place, source: &str) -> Challenge {
    Challenge::new(Kind::X402(document), place, Some(carrier_at(place)), source)
}

fn carrier_at(place: Place) -> Carrier {
    match place {
        Place::Header | Place::OtherHeader(_) => Carrier::X402Header,
        Place::Body => Carrier::X402Body,
        // No x402 challenge is looked for in `_meta`.
        Place::StructuredContent | Place::ResultMeta => Carrier::StructuredContent,
        Place::TextPart(_) => Carrier::TextPart,
        Place::ErrorData | Place::ErrorDataX402 => Carrier::ErrorData,
        Place::A2a => Carrier::A2aMetadata,
    }
}

fn read_offers(challenge: &mut Challenge, members: &Object<'_>, carrier: Carrier) {
    let Some(version) = members.get("x402Version") else {
        return challenge.add_fault(Fault::NoVersion, "x402Version is missing");
    };
    let Some(version) = version.integer() else {
        let written = tollscope_evidence::text::excerpt(version.source(), 20);
        return challenge.add_fault(Fault::NoVersion, format!("x402Version is {written}"));
    };
    let options = match members.get("accepts").and_then(Json::array) {
        Some(options) if !options.is_empty() => options,
        Some(_) => return challenge.add_fault(Fault::NoOffers, "accepts is empty"),
        None => return challenge.add_fault(Fault::NoOffers, "accepts is missing or no list"),
    };
    for (index, option) in options.into_iter().enumerate() {
        if option.source().len() < MIN_OFFER_BYTES && !challenge.has_room_for_fault() {
            continue;
        }
        let quote = read_quote(&option.object().unwrap_or_default(), version, carrier);
        let missing = missing_members(&quote);
        if missing.is_empty() {
            if challenge.offers.len() == MAX_OFFERS {
                return challenge.mark_capped();
            }
            challenge.offers.push(Offer { index, quote });
        } else if challenge.has_room_for_fault() {
            let detail = format!("accepts[{index}] has no {}", missing.join(", "));
            challenge.add_fault(Fault::OfferIncomplete, detail);
        }
    }
}

fn read_quote(option: &Object<'_>, version: i64, carrier: Carrier) -> Quote {
    let network = text_member(option, "network");
    Quote {
        scheme: text_member(option, "scheme"),
        network_caip2: network.as_deref().and_then(networks::recorded_id),
        network,
        asset: text_member(option, "asset"),
        amount: amount_fields(Some(version)).iter().find_map(|key| number_member(option, key)),
        pay_to: text_member(option, "payTo"),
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
