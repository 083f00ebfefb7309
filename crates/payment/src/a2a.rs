//! x402 over A2A: a challenge in the metadata of a task's status message.

use std::borrow::Cow;

use tollscope_evidence::json::{Json, Object};
use tollscope_evidence::sse;

use crate::cap::{MIN_OFFER_BYTES, first_challenges};
use crate::{Challenge, Fault, Kind, Place, x402};

/// The member of the metadata that holds the challenge. The dots are part of the key.
pub const CHALLENGE_KEY: &str = "x402.payment.required";

/// The member that says how far the payment has come.
pub const STATUS_KEY: &str = "x402.payment.status";

/// Its value beside a challenge.
pub const PAYMENT_REQUIRED: &str = "payment-required";

/// The extension's names in its versions 0.1 and 0.2. A caller turns it on by sending one.
pub const EXTENSION_URIS: [&str; 2] = [
    "https://github.com/google-a2a/a2a-x402/v0.1",
    "https://github.com/google-agentic-commerce/a2a-x402/blob/main/spec/v0.2",
];

/// The members that lead to the metadata, in order. Each form of reply has some of them: REST has
/// no `result`, and only A2A 1.0 has `task` or `statusUpdate`.
pub const PATH: [&str; 6] = ["result", "task", "statusUpdate", "status", "message", "metadata"];

/// A message, and each object in it that those members lead to, with its path.
pub fn holders(message: Json<'_>) -> Vec<(Vec<&'static str>, Object<'_>)> {
    let mut holders = Vec::from_iter(message.object().map(|members| (Vec::new(), members)));
    for key in PATH {
        let inner = holders
            .iter()
            .filter_map(|(path, holder)| Some(([path, &[key][..]].concat(), holder.object(key)?)));
        holders.extend(inner.collect::<Vec<_>>());
    }
    holders
}

/// Whether one of the [`holders`] asks for payment.
pub fn asks(holder: &Object<'_>) -> bool {
    holder.get(CHALLENGE_KEY).is_some()
        || holder.string(STATUS_KEY).is_some_and(|status| status == PAYMENT_REQUIRED)
}

/// The body, or each event of a stream, if it may ask for payment. In a stream the task comes
/// first, and the challenge in a later update.
pub fn messages(body: &str) -> Vec<Cow<'_, str>> {
    if !may_name_a_key(body) {
        return Vec::new();
    }
    if Json::parse(body).is_ok() {
        return vec![body.into()];
    }
    sse::events(body.as_bytes())
        .into_iter()
        .filter(|event| may_name_a_key(event))
        .map(Cow::Owned)
        .collect()
}

/// Spares most bodies a search. Any letter of a key can be written as an escape.
fn may_name_a_key(text: &str) -> bool {
    let escapes_a_letter = |rest: &str| {
        let byte = rest.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || byte == b'.')
    };
    text.contains("x402.payment.")
        || (text.contains("\\u00") && text.split("\\u00").skip(1).any(escapes_a_letter))
}

pub(crate) fn from_body(body: &str) -> Vec<Challenge> {
    let texts = messages(body);
    let holders = texts.iter().filter_map(|text| Json::parse(text).ok()).flat_map(holders);
    first_challenges(holders, |_| MIN_OFFER_BYTES, from_holder)
}

fn from_holder((path, holder): (Vec<&str>, Object<'_>)) -> Option<Challenge> {
    let Some(json) = holder.get(CHALLENGE_KEY) else {
        // Version 0.2 lets an artifact of another protocol hold the terms.
        let kind = || Kind::Unknown { scheme: "x402 over A2A".to_owned() };
        return asks(&holder).then(|| Challenge::new(kind(), Place::A2a, None, PAYMENT_REQUIRED));
    };
    let challenge = x402::from_value(json, Place::A2a).unwrap_or_else(|| {
        let fault = (Fault::NotJson, format!("{CHALLENGE_KEY} is no challenge"));
        x402::read(json.source(), Err(fault), Place::A2a)
    });
    let carrier = challenge.carrier.filter(|_| path.last() == Some(&"metadata"));
    Some(Challenge { carrier, ..challenge })
}
