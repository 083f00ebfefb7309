//! One MPP challenge, in a header or inside JSON-RPC.

use jiff::Timestamp;
use tollscope_evidence::json::Json;
use tollscope_evidence::{Response, Url, host_of, text};
use tollscope_payment::Asset;

use super::money;
use super::resource::NEEDS_URL;
use crate::challenges::Mpp;
use crate::document::Document;
use crate::finding::{Finding, Notes, either, quoted};
use crate::ledger::is_internal;
use crate::table::mpp::*;
use crate::{Case, Tokens};

/// The methods whose drafts we have read.
pub(crate) const METHODS: [&str; 6] = ["tempo", "evm", "solana", "stripe", "card", "lightning"];

const INTENTS: [&str; 3] = ["charge", "session", "subscription"];

pub(crate) fn check(case: &Case<'_>, challenge: &Mpp, notes: &mut Notes) {
    for (name, fault) in malformations(challenge) {
        notes.raise(at(challenge, name, Finding::new(MPP_CHALLENGE_MALFORMED, fault)));
    }
    if let Some(encoded) = challenge.decoded().and(challenge.param("request"))
        && let Some((index, letter)) = encoded.match_indices(['+', '/', '=']).next()
    {
        let finding = Finding::new(MPP_REQUEST_NOT_BASE64URL, format!("request holds '{letter}'."));
        let start = encoded[..index].char_indices().nth_back(23).map_or(0, |(start, _)| start);
        let lead = &encoded[start..index];
        let before = format!("WWW-Authenticate: Payment … request=\"…{lead}");
        notes.raise(finding.at_line("request", &before, letter));
    }
    let sent_at = case.reply.response().and_then(date).or(case.observation.observed_at);
    match (challenge.param("expires").and_then(rfc3339), sent_at) {
        (Some(expires), Some(sent_at)) if expires < sent_at => {
            let message = format!("It expires at {expires}, and was sent at {sent_at}.");
            notes.raise(at(challenge, "expires", Finding::new(MPP_CHALLENGE_EXPIRED, message)));
        }
        (Some(_), None) => notes.skip(MPP_CHALLENGE_EXPIRED, "the response has no Date"),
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
    if let Some((request, method)) = challenge.document.as_ref().zip(challenge.param("method")) {
        check_request(challenge, request, case.tokens, notes);
        let missing = missing_members(request.root(), method);
        if !missing.is_empty() && challenge.param("intent").is_some_and(|i| INTENTS.contains(&i)) {
            let message =
                format!("request has no {}, which the {method} method needs.", either(&missing));
            let finding = Finding::new(MPP_CHALLENGE_MALFORMED, message);
            notes.raise(finding.at(request, "request", request.root()));
        }
    }
}

fn at(challenge: &Mpp, name: &str, finding: Finding) -> Finding {
    match (&challenge.written, challenge.param(name)) {
        (Some(_), Some(value)) => {
            let name = text::excerpt(name, 40);
            finding.at_line(&name, &format!("WWW-Authenticate: Payment … {name}="), &quoted(value))
        }
        (Some(written), None) => finding.at_line("WWW-Authenticate", "WWW-Authenticate: ", written),
        (None, _) => finding,
    }
}

fn date(response: &Response) -> Option<Timestamp> {
    httpdate::parse_http_date(&response.head().first("date")?.text()).ok()?.try_into().ok()
}

fn names_host(realm: &str, asked: &Url) -> bool {
    let authority = &asked[url::Position::BeforeHost..url::Position::AfterPort];
    [host_of(asked), authority].iter().any(|host| realm.eq_ignore_ascii_case(host))
}

/// Each fault, with the parameter that has it.
fn malformations(challenge: &Mpp) -> Vec<(&str, String)> {
    let mut faults = Vec::new();
    if let Some(fault) = challenge.written.as_deref().and_then(syntax_fault) {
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
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || ":_-".contains(c);
    if let Some(method) = challenge.param("method").filter(|method| !method.chars().all(is_plain)) {
        faults.push(("method", format!("method is {}, not a lower-case name.", quoted(method))));
    }
    if let Some(expires) = challenge.param("expires").filter(|expires| rfc3339(expires).is_none()) {
        faults.push(("expires", format!("expires is {}, not an RFC 3339 time.", quoted(expires))));
    }
    faults
}

/// What the lenient reader passed over.
fn syntax_fault(written: &str) -> Option<&'static str> {
    let mut rest = written.get("Payment".len()..)?;
    loop {
        rest = rest.trim_start_matches([' ', '\t', ',']);
        let (name, value) = rest.split_once('=')?;
        if name.trim_end().contains([' ', ',', '"']) {
            return Some("A parameter has no value, or a stray quote.");
        }
        rest = match value.trim_start().strip_prefix('"') {
            Some(inside) => {
                let mut is_escaped = false;
                let end = inside.find(|c| {
                    let closes = c == '"' && !is_escaped;
                    is_escaped = c == '\\' && !is_escaped;
                    closes
                });
                let Some(end) = end else { return Some("A quoted value is never closed.") };
                &inside[end + 1..]
            }
            None => value.trim_start().trim_start_matches(|c: char| c != ',' && c != ' '),
        };
        if rest.trim_start().starts_with(|c| c != ',') {
            return Some("A value is not followed by a comma; it may hold an unescaped quote.");
        }
    }
}

/// jiff also reads forms of ISO 8601 that RFC 3339 does not allow.
fn rfc3339(text: &str) -> Option<Timestamp> {
    let shape: String = text.chars().map(|c| if c.is_ascii_digit() { '0' } else { c }).collect();
    let zone = shape.to_uppercase().strip_prefix("0000-00-00T00:00:00")?.to_owned();
    let zone = zone.strip_prefix(".0").map_or(&*zone, |rest| rest.trim_start_matches('0'));
    ["Z", "+00:00", "-00:00"].contains(&zone).then(|| text.parse().ok())?
}

fn check_request(challenge: &Mpp, request: &Document, tokens: &Tokens, notes: &mut Notes) {
    let (members, method) = (request.members(), challenge.param("method").unwrap_or_default());
    let namespace = match method {
        "tempo" | "evm" => "eip155:",
        "solana" => "solana:",
        _ if METHODS.contains(&method) => "",
        _ => return,
    };
    // With no chain named, an address still has the form of its family.
    let network =
        challenge.settles_on().filter(|id| !namespace.is_empty() && id.starts_with(namespace));
    let network = network.unwrap_or_else(|| namespace.to_owned());
    let currency = members.string("currency").unwrap_or_default();
    let known = Asset::find(tokens, Some(method), &network, &currency).map(|asset| asset.decimals);
    // Every token on Tempo has six decimals.
    let decimals = known.or((method == "tempo").then_some(6));
    let mut check = |key: &str, check: &dyn Fn(&str, Json<'_>) -> Option<Finding>| {
        let (field, Some(value)) = (format!("request.{key}"), members.get(key)) else { return };
        let finding = check(&field, value);
        notes.findings.extend(finding.map(|finding| finding.at(request, &field, value)));
    };
    check("amount", &|field, value| money::amount(field, value, decimals));
    // Solana's own coin has a name and no mint.
    if method != "solana" {
        check("currency", &|field, _| money::asset(field, &currency, &network, tokens));
    }
    check("recipient", &|field, value| {
        money::payee(field, &value.string()?, tokens.address_form(&network))
    });
}

/// What a client of this method reads from the request, and does not find.
fn missing_members(request: Json<'_>, method: &str) -> Vec<&'static str> {
    let own: &[&str] = match method {
        "tempo" | "solana" => &["recipient"],
        "evm" => &["recipient", "methodDetails.chainId"],
        "stripe" => &["methodDetails.networkId"],
        _ if METHODS.contains(&method) => &[],
        _ => return Vec::new(),
    };
    let is_missing = |path: &&str| {
        let value = request.at(path).filter(|v| *path != "recipient" || v.string().is_some());
        value.and_then(Json::text).is_none_or(|text| text.is_empty())
    };
    ["amount", "currency"].iter().chain(own).copied().filter(is_missing).collect()
}
