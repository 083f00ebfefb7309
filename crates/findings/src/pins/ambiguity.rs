//! Where two clients could read different terms from the same bytes.

use tollscope_evidence::Response;
use tollscope_evidence::json::Json;
use tollscope_payment::{Quote, Rail, decode_base64};

use crate::challenges::{Challenges, MPP_META_KEY, Mpp, X402_HEADER, resembles_x402};
use crate::checks::money::text_of;
use crate::checks::option::amount_fields;
use crate::diagnosis::offers;
use crate::finding::quoted;

/// The members that hold a term, or that lead to one.
#[rustfmt::skip]
const KEYS: &[&str] = &[
    "x402Version", "accepts", "scheme", "network", "asset", "amount", "maxAmountRequired", "payTo",
    "extra", "verifyingContract",
    "result", "error", "data", "x402", "structuredContent", "content", "type", "text", "_meta",
    MPP_META_KEY, "challenges",
    "method", "intent", "request", "currency", "recipient", "unitType", "periodUnit", "periodCount",
    "methodDetails", "chainId", "networkId", "escrowContract", "splits",
];

/// No term lies deeper than a split's recipient in a JSON-RPC result.
const MAX_DEPTH: usize = 10;

/// The first such place, in a sentence.
pub(super) fn find(response: &Response, found: &Challenges, quotes: &[Quote]) -> Option<String> {
    if found.mpp.len() != quotes.iter().filter(|quote| quote.rail == Rail::Mpp).count() {
        return Some("An MPP challenge inside JSON-RPC could not be read.".to_owned());
    }
    let has_two_amounts = |option: Json<'_>| {
        let [own, other] = amount_fields(None).map(|field| option.get(field).and_then(text_of));
        own.zip(other).is_some_and(|(own, other)| own != other)
    };
    if found.x402.iter().flat_map(|challenge| challenge.options()).any(has_two_amounts) {
        return Some("An option's amount and maxAmountRequired differ.".to_owned());
    }
    if found.misnamed.is_some() || has_terms_in_another_header(response, quotes) {
        return Some("A header of another name holds an x402 challenge.".to_owned());
    }
    let documents = found.x402.iter().map(|challenge| &challenge.document);
    let mut documents = documents.chain(found.mpp.iter().filter_map(Mpp::decoded));
    (documents.find_map(|document| in_keys(document.root(), MAX_DEPTH)))
        .or_else(|| found.mpp.iter().find_map(in_mpp))
        .or_else(|| in_body(response))
}

/// A mirror of the challenge under an older name hides nothing.
fn has_terms_in_another_header(response: &Response, quotes: &[Quote]) -> bool {
    let known: Vec<_> = quotes.iter().map(Quote::terms).collect();
    let headers = response.head().headers().iter();
    headers.filter(|header| !header.name.eq_ignore_ascii_case(X402_HEADER)).any(|header| {
        let value = header.text();
        let text = decode_base64(&value).unwrap_or_else(|_| value.into_owned());
        let as_body = || Response::from_parts(402, [("", ""); 0], text.as_bytes());
        Json::parse(&text).is_ok_and(resembles_x402)
            && as_body().is_none_or(|held| {
                let theirs = offers(&held);
                theirs.is_empty() || theirs.iter().any(|quote| !known.contains(&quote.terms()))
            })
    })
}

fn in_mpp(challenge: &Mpp) -> Option<String> {
    if let Some(name) = challenge.repeated_param() {
        return Some(format!("An MPP challenge gives {} twice.", quoted(name)));
    }
    let request = challenge.decoded()?.root();
    let splits = request.get("methodDetails").and_then(|details| details.get("splits"));
    if splits.is_some_and(|splits| splits.array().is_none() && splits.source() != "null") {
        return Some("An MPP request's splits are no list.".to_owned());
    }
    let differs = |name: &&str| {
        let inner = request.get(name).and_then(text_of);
        challenge.param(name).is_some_and(|flat| inner.as_deref() != Some(flat))
    };
    let name = ["amount", "currency", "recipient"].into_iter().find(differs)?;
    Some(format!("An MPP challenge's {name} is not that of its request."))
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
    is_ours(json).then(|| in_keys(json, depth))?
}

fn in_body(response: &Response) -> Option<String> {
    let (text, message) = (String::from_utf8_lossy(response.body()), response.message());
    let is_stream = message != response.text()
        || response.head().media_type().is_some_and(|media| media == "text/event-stream");
    let text = text.trim_start_matches('\u{FEFF}');
    // fetch reads UTF-8 whatever the label says.
    if (is_stream || text.trim_start().starts_with('{'))
        && std::str::from_utf8(response.body()).is_err()
    {
        return Some("The body is not UTF-8.".to_owned());
    }
    // A client takes the reply that has its own id, which need not be the first.
    let replies = if is_stream { possible_replies(text) } else { Vec::new() };
    if replies.len() > 1 {
        return Some("The event stream holds more than one reply.".to_owned());
    }
    in_text(replies.first().map_or(&*message, String::as_str), MAX_DEPTH)
}

/// The data of each event that is neither plain words nor a request or notification.
fn possible_replies(stream: &str) -> Vec<String> {
    let may_be_reply = |data: &String| match Json::parse(data).ok().and_then(Json::object) {
        Some(message) => {
            message.get("method").is_none()
                || message.get("result").or(message.get("error")).is_some()
        }
        None => data.trim_start().starts_with(['{', '[']),
    };
    let data_of = |event: &str| {
        event.lines().filter_map(|line| line.strip_prefix("data:")).collect::<Vec<_>>().join("\n")
    };
    let stream = stream.replace("\r\n", "\n").replace('\r', "\n");
    stream.split("\n\n").map(data_of).filter(may_be_reply).collect()
}
