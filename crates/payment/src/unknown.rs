//! Requests for payment by schemes whose terms we cannot read.

use tollscope_evidence::Response;
use tollscope_evidence::http::Head;
use tollscope_evidence::json::Json;

use crate::auth::{self, AuthChallenge};
use crate::{Challenge, Kind, Place, mpp};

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

/// A protocol, and the member that holds its request for payment in a JSON message.
const PRICE_MEMBERS: [(&str, &str); 2] =
    [("x402 over A2A", "x402.payment.required"), ("Agent Commerce Kit", "paymentRequestToken")];

/// The members that lead to it in A2A's replies, in order. Each form of reply has some of them.
const A2A_PATH: [&str; 6] = ["result", "task", "statusUpdate", "status", "message", "metadata"];

pub(crate) fn find(response: &Response) -> Vec<Challenge> {
    let mut found = in_headers(response.head());
    let message = response.message();
    let mut holders = Vec::from_iter(Json::parse(&message).ok().and_then(Json::object));
    for key in A2A_PATH {
        let inner: Vec<_> = holders.iter().filter_map(|holder| holder.object(key)).collect();
        holders.extend(inner);
    }
    for (protocol, key) in PRICE_MEMBERS {
        let members = holders.iter().filter_map(|holder| holder.get(key));
        found.extend(members.map(|member| unknown(protocol, Place::Body, member.source())));
    }
    found
}

/// Those in headers, which can be found without reading the body.
pub fn in_headers(head: &Head) -> Vec<Challenge> {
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
    let is_known = |one: &&AuthChallenge| one.is_payment() || is_among(&one.scheme, LOGIN_SCHEMES);
    let others = parsed.iter().filter(|one| !is_known(one));
    let mut found: Vec<_> = others.map(|one| unknown(&one.scheme, place, &one.source)).collect();

    let start = value.trim_start_matches([',', ' ', '\t']);
    let lacks_scheme =
        !start.is_empty() && parsed.first().is_none_or(|c| !start.starts_with(&c.scheme));
    // L402 clients strip the scheme's name and pay any invoice that is left, under any scheme.
    let has_invoice = value.replace("L402", "").replace("LSAT", "").contains("invoice=");
    if found.is_empty() && (lacks_scheme || has_invoice) {
        found.push(unknown(mpp::HEADER, place, value));
    }
    found
}

fn is_among(name: &str, names: &[&str]) -> bool {
    names.iter().any(|known| known.eq_ignore_ascii_case(name))
}

fn unknown(scheme: &str, place: Place, source: &str) -> Challenge {
    Challenge::new(Kind::Unknown { scheme: scheme.to_owned() }, place, None, source)
}
