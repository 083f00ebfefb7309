//! Where two clients could read different terms from the same bytes.

use encoding_rs::UTF_8;
use tollscope_evidence::json::Json;
use tollscope_evidence::{Response, sse};
use tollscope_payment::mpp::{self, Mpp};
use tollscope_payment::{Carrier, Challenge, Kind, Offer, Place, Quote, a2a, quotes, x402};

use crate::finding::quoted;

/// The members that hold a term, or that lead to one.
#[rustfmt::skip]
const KEYS: &[&str] = &[
    "x402Version", "accepts", "scheme", "network", "asset", "amount", "maxAmountRequired", "payTo",
    "extra", "verifyingContract",
    "result", "error", "data", "x402", "structuredContent", "content", "type", "text", "_meta",
    mpp::META_KEY, "challenges",
    "method", "intent", "request", "currency", "recipient", "unitType", "periodUnit", "periodCount",
    "methodDetails", "chainId", "networkId", "escrowContract", "splits",
];

const MAX_EVENTS: usize = 256;

/// No term lies deeper than a split's recipient in a JSON-RPC result.
const MAX_DEPTH: usize = 10;

/// The first such place, in a sentence.
pub(super) fn find(response: &Response, challenges: &[Challenge]) -> Option<String> {
    let in_challenge = |challenge: &Challenge| match &challenge.kind {
        Kind::X402(_) if is_stray(challenge, challenges) => {
            Some("A header of another name holds an x402 challenge.".to_owned())
        }
        Kind::X402(document) => in_x402(document.as_ref()?.json()),
        Kind::Mpp(_) if challenge.place.is_http() && has_two_requests(&challenge.source) => {
            Some("An MPP challenge has what some clients take for a second request.".to_owned())
        }
        Kind::Mpp(parsed) => in_mpp(parsed),
        // A second invoice is a fault, and an unknown challenge is refused whatever it holds.
        Kind::L402(_) | Kind::Unknown { .. } => None,
    };
    let is_a2a = challenges.iter().any(|challenge| challenge.place == Place::A2a);
    challenges.iter().find_map(in_challenge).or_else(|| in_body(response, is_a2a))
}

/// A client that searches the header finds one after junk, or inside another parameter.
fn has_two_requests(source: &str) -> bool {
    source.to_lowercase().replace([' ', '\t'], "").matches("request=").count() > 1
}

/// Whether it is in a header of another name, and is no mere mirror of the right header's terms.
fn is_stray(challenge: &Challenge, all: &[Challenge]) -> bool {
    let Place::OtherHeader(_) = challenge.place else { return false };
    let known: Vec<_> = quotes(all).iter().map(Quote::terms).collect();
    let is_known = |offer: &Offer| known.contains(&offer.quote.terms());
    let has_header = all.iter().any(|other| other.carrier == Some(Carrier::X402Header));
    !has_header || challenge.offers.is_empty() || !challenge.offers.iter().all(is_known)
}

fn in_x402(challenge: Json<'_>) -> Option<String> {
    if challenge.get("accepts").is_some_and(is_no_list) {
        return Some("A challenge's accepts is no list.".to_owned());
    }
    let has_two_amounts = |option: Json<'_>| {
        let [own, other] =
            x402::amount_fields(None).map(|key| option.get(key).and_then(Json::text));
        own.zip(other).is_some_and(|(own, other)| own != other)
    };
    if x402::options(challenge).into_iter().any(has_two_amounts) {
        return Some("An option's amount and maxAmountRequired differ.".to_owned());
    }
    in_keys(challenge, MAX_DEPTH)
}

fn is_no_list(json: Json<'_>) -> bool {
    json.array().is_none() && !json.is_null()
}

fn in_mpp(challenge: &Mpp) -> Option<String> {
    if let Some(name) = challenge.repeated_param() {
        return Some(format!("An MPP challenge gives {} twice.", quoted(name)));
    }
    let request = challenge.decoded()?;
    if request.at("methodDetails.splits").is_some_and(is_no_list) {
        return Some("An MPP request's splits are no list.".to_owned());
    }
    let differs = |name: &&str| {
        let inner = request.get(name).and_then(Json::text);
        challenge.param(name).is_some_and(|flat| inner.as_deref() != Some(flat))
    };
    match ["amount", "currency", "recipient"].into_iter().find(differs) {
        Some(name) => Some(format!("An MPP challenge's {name} is not that of its request.")),
        None => in_keys(request, MAX_DEPTH),
    }
}

/// Go and .NET match keys in any case, and parsers differ on which of two values counts.
fn in_keys(json: Json<'_>, depth: usize) -> Option<String> {
    let below = depth.checked_sub(1)?;
    if let Some(items) = json.array() {
        return items.into_iter().find_map(|item| in_keys(item, below));
    }
    let members = json.object()?;
    let read: Vec<_> = KEYS.iter().map(|key| (*key, members.get(key))).collect();
    for (written, value) in members.iter() {
        let folded = written.to_uppercase();
        let is_it = |key: &str| folded.to_lowercase().eq_ignore_ascii_case(key);
        if read.iter().any(|(key, ours)| is_it(key) && *ours != Some(value)) {
            return Some(format!("The key {} is repeated, or in another case.", quoted(written)));
        }
    }
    read.into_iter().find_map(|(key, value)| match (key, value?) {
        ("text", text) => in_text(&text.string()?, below),
        (_, value) => in_keys(value, below),
    })
}

/// A body, an event or a text part. Any other JSON is the seller's own, and may be as it likes.
fn in_text(text: &str, depth: usize) -> Option<String> {
    let is_ours = |json: Json<'_>| {
        let marks = ["x402version", "accepts", "jsonrpc", "result"];
        let members = json.object().unwrap_or_default();
        members.iter().any(|(key, _)| marks.contains(&&*key.to_uppercase().to_lowercase()))
    };
    let json = match Json::parse(text) {
        Ok(json) => json,
        // Python's parser, for one, reads NaN.
        Err(error) if text.trim_start().starts_with('{') => {
            return Some(format!("What may be a challenge is not JSON: {error}."));
        }
        Err(_) => return None,
    };
    if json.array().is_some_and(|items| items.into_iter().any(is_ours)) {
        return Some("The body is a batch of messages.".to_owned());
    }
    in_a2a(json).or_else(|| is_ours(json).then(|| in_keys(json, depth))?)
}

/// An object on the way to an A2A task's challenge that we pass over, and another client may not.
fn in_a2a(message: Json<'_>) -> Option<String> {
    let holders = a2a::holders(message);
    holders.iter().find_map(|(_, holder)| {
        let keys = a2a::PATH.into_iter().chain([a2a::CHALLENGE_KEY]);
        let read: Vec<_> = keys.map(|key| (key, holder.get(key))).collect();
        let mut objects = holder.iter().filter(|(_, value)| value.source().starts_with('{'));
        let (written, _) = objects.find(|(written, value)| {
            let folded = written.to_uppercase().to_lowercase();
            read.iter()
                .any(|(key, ours)| key.eq_ignore_ascii_case(&folded) && *ours != Some(*value))
        })?;
        Some(format!("The key {} is repeated, or in another case.", quoted(written)))
    })
}

/// Whether an event holds no challenge but an A2A task's, for which we read every event.
fn is_only_a2a(event: &str) -> bool {
    let alone = Response::from_parts(200, [("content-type", "application/json")], event.as_bytes());
    let found = alone.as_ref().map(tollscope_payment::read);
    found.is_some_and(|found| found.iter().all(|challenge| challenge.place == Place::A2a))
}

fn in_body(response: &Response, is_a2a: bool) -> Option<String> {
    // fetch reads UTF-8 whatever the label says.
    let (text, is_not_utf8) = UTF_8.decode_with_bom_removal(response.body());
    let message = response.message();
    let is_stream = message != tollscope_evidence::text::decode(response.body(), None)
        || response.head().media_type().is_some_and(|media| media == "text/event-stream");
    let may_be_json = is_stream || text.trim_start().starts_with('{');
    if response.has_wide_body() || (is_not_utf8 && may_be_json) {
        return Some("The body is not UTF-8.".to_owned());
    }
    if !is_stream {
        return in_text(&message, MAX_DEPTH);
    }
    // We read past one at the start of any line, where a client ignores the line.
    if text.split(['\r', '\n']).any(|line| line.starts_with('\u{FEFF}')) {
        return Some("A line of the event stream starts with a byte-order mark.".to_owned());
    }
    // A client takes the reply that has its own id, which need not be the first.
    let mut replies = sse::events(text.as_bytes());
    replies.retain(|data| may_be_reply(data));
    if is_a2a && replies.len() <= MAX_EVENTS && replies.iter().all(|event| is_only_a2a(event)) {
        return replies.iter().find_map(|event| in_text(event, MAX_DEPTH));
    }
    if replies.len() > 1 {
        return Some("The event stream holds more than one reply.".to_owned());
    }
    in_text(replies.first().map_or(&*message, String::as_str), MAX_DEPTH)
}

/// Whether an event's data is neither plain words nor a request or notification.
fn may_be_reply(data: &str) -> bool {
    match Json::parse(data).ok().and_then(Json::object) {
        Some(message) => {
            message.get("method").is_none()
                || message.get("result").or(message.get("error")).is_some()
        }
        None => data.trim_start().starts_with(['{', '[']),
    }
}
