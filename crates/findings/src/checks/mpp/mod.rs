//! One MPP challenge, in a header or inside JSON-RPC.

mod members;
mod methods;
mod request;
mod terms;

use jiff::Timestamp;
use tollscope_evidence::{Url, host_of, text};

pub(crate) use self::request::Request;
use super::resource::NEEDS_URL;
use crate::Case;
use crate::challenges::Mpp;
use crate::finding::{Finding, Notes, either, quoted};
use crate::ledger::is_internal;
use crate::table::mpp::*;

const NEEDS_DATE: &str = "the response has no Date";

pub(crate) fn check(case: &Case<'_>, challenge: &Mpp, notes: &mut Notes) {
    for (name, fault) in malformations(challenge) {
        notes.raise(at(challenge, name, Finding::new(MPP_CHALLENGE_MALFORMED, fault)));
    }
    if let Some(encoded) = challenge.decoded().and(challenge.param("request"))
        && let Some((index, letter)) = encoded.match_indices(['+', '/', '=', ' ', '\t']).next()
    {
        let finding = Finding::new(MPP_REQUEST_NOT_BASE64URL, format!("request holds '{letter}'."));
        let start = encoded[..index].char_indices().nth_back(23).map_or(0, |(start, _)| start);
        let lead = &encoded[start..index];
        let before = format!("WWW-Authenticate: Payment … request=\"…{lead}");
        notes.raise(finding.at_line("request", &before, letter));
    }
    let sent_at = case.sent_at();
    match (challenge.param("expires").and_then(rfc3339), sent_at) {
        (Some(expires), Some(sent_at)) if expires < sent_at => {
            let message = format!("It expires at {expires}, and was sent at {sent_at}.");
            notes.raise(at(challenge, "expires", Finding::new(MPP_CHALLENGE_EXPIRED, message)));
        }
        (Some(_), None) => notes.skip(MPP_CHALLENGE_EXPIRED, NEEDS_DATE),
        _ => {}
    }
    match (challenge.param("realm"), case.url()) {
        (Some(realm), Some(asked)) if !names_host(realm, asked) => {
            let message = format!("realm is {}.", quoted(realm));
            let expected = (!is_internal(asked)).then(|| quoted(host_of(asked)));
            let finding = Finding::new(MPP_REALM_MISMATCH, message).expecting(expected);
            notes.raise(at(challenge, "realm", finding));
        }
        (Some(_), None) => notes.skip(MPP_REALM_MISMATCH, NEEDS_URL),
        _ => {}
    }
    if let Some(request) = Request::of(challenge, case.tokens, sent_at) {
        request.check(notes);
    }
}

/// Points at a parameter, if the challenge is in a header.
pub(crate) fn at(challenge: &Mpp, name: &str, finding: Finding) -> Finding {
    match (&challenge.written, challenge.param(name)) {
        (Some(_), Some(value)) => {
            let name = text::excerpt(name, 40);
            finding.at_line(&name, &format!("WWW-Authenticate: Payment … {name}="), &quoted(value))
        }
        (Some(written), None) => finding.at_line("WWW-Authenticate", "WWW-Authenticate: ", written),
        (None, _) => finding,
    }
}

/// Whether a realm is the host, with or without its port, or a domain that the host is under.
fn names_host(realm: &str, asked: &Url) -> bool {
    let plain = |name: &str| name.strip_suffix('.').unwrap_or(name).to_ascii_lowercase();
    let authority = &asked[url::Position::BeforeHost..url::Position::AfterPort];
    let (realm, host) = (plain(realm), plain(host_of(asked)));
    realm == host
        || realm == plain(authority)
        || (asked.domain().is_some() && host.ends_with(&format!(".{realm}")))
}

/// Each fault, with the parameter that has it.
fn malformations(challenge: &Mpp) -> Vec<(&str, String)> {
    let mut faults = Vec::new();
    if let Some(Err(fault)) = challenge.written.as_deref().map(written_names) {
        faults.push(("", fault.to_owned()));
    }
    let mut missing = vec!["id", "realm", "method", "intent"];
    missing.retain(|name| challenge.param(name).is_none());
    match &challenge.request {
        None => missing.push("request"),
        Some(Err(why)) => faults.push(("request", format!("request is {why}."))),
        Some(Ok(_)) => {}
    }
    if !missing.is_empty() {
        faults.push(("", format!("The challenge has no {}.", either(&missing))));
    }
    if let Some(name) = challenge.repeated_param() {
        faults.push((name, format!("{} is given twice.", quoted(name))));
    }
    if let Some(method) = challenge.param("method").filter(|method| !is_method_name(method)) {
        faults.push(("method", format!("method is {}, not a lower-case name.", quoted(method))));
    }
    if let Some(expires) = challenge.param("expires").filter(|expires| rfc3339(expires).is_none()) {
        faults.push(("expires", format!("expires is {}, not an RFC 3339 time.", quoted(expires))));
    }
    faults
}

pub(crate) fn is_method_name(method: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || ":_-".contains(c);
    method.starts_with(|c: char| c.is_ascii_lowercase()) && method.chars().all(is_plain)
}

/// The name of every parameter, even an empty one, or else what the lenient reader passed over.
pub(crate) fn written_names(written: &str) -> Result<Vec<String>, &'static str> {
    let (mut names, mut rest) = (Vec::new(), written.get("Payment".len()..).unwrap_or_default());
    loop {
        rest = rest.trim_start_matches([' ', '\t', ',']);
        let Some((name, value)) = rest.split_once('=') else { return Ok(names) };
        if name.trim_end().contains([' ', ',', '"']) {
            return Err("A parameter has no value, or a stray quote.");
        }
        names.push(name.trim_end().to_ascii_lowercase());
        rest = match value.trim_start().strip_prefix('"') {
            Some(inside) => {
                let mut is_escaped = false;
                let end = inside.find(|c| {
                    let closes = c == '"' && !is_escaped;
                    is_escaped = c == '\\' && !is_escaped;
                    closes
                });
                let Some(end) = end else { return Err("A quoted value is never closed.") };
                &inside[end + 1..]
            }
            None => value.trim_start().trim_start_matches(|c: char| c != ',' && c != ' '),
        };
        if rest.trim_start().starts_with(|c| c != ',') {
            return Err("A value is not followed by a comma; it may hold an unescaped quote.");
        }
    }
}

/// Whether a text has digits and marks where RFC 3339 puts them, whatever the digits are.
pub(crate) fn has_time_shape(text: &str) -> bool {
    let shape: String = text.chars().map(|c| if c.is_ascii_digit() { '0' } else { c }).collect();
    let shape = shape.to_ascii_uppercase();
    let Some(zone) = shape.strip_prefix("0000-00-00T00:00:00") else { return false };
    let zone = zone.strip_prefix(".0").map_or(zone, |rest| rest.trim_start_matches('0'));
    ["Z", "+00:00", "-00:00"].contains(&zone)
}

/// jiff also reads forms of ISO 8601 that RFC 3339 does not allow, and offsets of over a day.
pub(crate) fn rfc3339(text: &str) -> Option<Timestamp> {
    let has_sound_offset = || text.ends_with(['Z', 'z']) || &text[text.len() - 5..] < "24";
    (has_time_shape(text) && has_sound_offset()).then(|| text.parse().ok())?
}
