//! Requests for payment by schemes whose terms we cannot read.

use tollscope_evidence::Response;
use tollscope_evidence::http::Head;
use tollscope_evidence::json::Json;

use crate::auth::{self, AuthChallenge};
use crate::{Challenge, Kind, Place, a2a, mpp};

/// The authentication schemes that ask for a credential and move no money: IANA's registry, and
/// five in wide use outside it. Any other may be a payment.
#[rustfmt::skip]
const LOGIN_SCHEMES: &[&str] = &[
    "Basic", "Bearer", "Concealed", "Digest", "DPoP", "GNAP", "HOBA", "Mutual", "Negotiate",
    "OAuth", "PrivateToken", "SCRAM-SHA-1", "SCRAM-SHA-256", "vapid",
    "ApiKey", "Kerberos", "NTLM", "Signature", "Token",
];

/// Cloudflare's pay per crawl, and Cashu.
const PRICE_HEADERS: [&str; 2] = ["crawler-price", "x-cashu"];

/// The member that holds a request for payment in an Agent Commerce Kit message.
const ACK_MEMBER: &str = "paymentRequestToken";

pub(crate) fn find(response: &Response) -> Vec<Challenge> {
    let mut found = in_headers(response.head());
    let message = response.message();
    let holders = Json::parse(&message).map(a2a::holders).unwrap_or_default();
    let members = holders.iter().filter_map(|(_, holder)| holder.get(ACK_MEMBER));
    found.extend(members.map(|json| unknown("Agent Commerce Kit", Place::Body, json.source())));
    found
}

fn in_headers(head: &Head) -> Vec<Challenge> {
    let mut found = Vec::new();
    for (index, header) in head.headers().iter().enumerate() {
        let place = Place::OtherHeader(index);
        if header.name.eq_ignore_ascii_case(mpp::HEADER) {
            found.extend(from_auth_header(&header.text(), place));
        } else if is_among(&header.name, &PRICE_HEADERS) {
            found.push(unknown(&header.name, place, &header.text()));
        }
    }
    found
}

fn from_auth_header(value: &str, place: Place) -> Vec<Challenge> {
    let parsed = auth::parse(value);
    let is_known = |one: &&AuthChallenge| {
        one.is_payment() || one.is_l402() || is_among(&one.scheme, LOGIN_SCHEMES)
    };
    let others = parsed.iter().filter(|one| !is_known(one));
    let mut found: Vec<_> = others.map(|one| unknown(&one.scheme, place, &one.source)).collect();

    let start = value.trim_start_matches([',', ' ', '\t']);
    let lacks_scheme =
        !start.is_empty() && parsed.first().is_none_or(|c| !start.starts_with(&c.scheme));
    // L402 clients strip the scheme's name and pay any invoice that is left, under any scheme.
    let invoices = value.replace("L402", "").replace("LSAT", "").matches("invoice=").count();
    let has_stray_invoice = invoices > parsed.iter().filter(|one| shows_its_invoice(one)).count();
    if found.is_empty() && (lacks_scheme || has_stray_invoice) {
        found.push(unknown(mpp::HEADER, place, value));
    }
    found
}

/// Whether it is an L402 challenge whose invoice, as we read it, follows an `invoice=` in its text.
fn shows_its_invoice(challenge: &AuthChallenge) -> bool {
    let invoice = challenge.param("invoice").filter(|_| challenge.is_l402());
    let mut values = challenge.source.split("invoice=").skip(1);
    invoice.is_some_and(|invoice| {
        values.any(|value| value.trim_start_matches('"').starts_with(invoice))
    })
}

fn is_among(name: &str, names: &[&str]) -> bool {
    names.iter().any(|known| known.eq_ignore_ascii_case(name))
}

fn unknown(scheme: &str, place: Place, source: &str) -> Challenge {
    Challenge::new(Kind::Unknown { scheme: scheme.to_owned() }, place, None, source)
}
