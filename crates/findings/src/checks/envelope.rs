//! An x402 challenge as a whole, and its copies against each other.

use tollscope_evidence::Response;
use tollscope_evidence::json::Json;
use tollscope_payment::{Offer, Place, x402};

use crate::challenges::{Challenges, MAX_EXAMINED, X402};
use crate::finding::{Finding, Notes, either, missing, shown};
use crate::ledger::CLOUDFLARE;
use crate::table::envelope::*;

pub(crate) fn is_sign_in(challenge: &X402) -> bool {
    let extension = challenge.document.root().at("extensions.sign-in-with-x");
    challenge.options().is_empty() && extension.is_some()
}

/// A sign-in route has no price, and Cloudflare may tell one only to a signed request.
pub(crate) fn may_omit_price(challenge: &X402) -> bool {
    let is_cloudflare = |option: &Json<'_>| {
        option.get("network").and_then(Json::string).is_some_and(|id| id == CLOUDFLARE)
    };
    is_sign_in(challenge) || challenge.options().iter().any(is_cloudflare)
}

pub(crate) fn check(challenge: &X402, notes: &mut Notes) {
    let (document, members) = (&challenge.document, challenge.document.members());
    let (version, accepts) = (members.get("x402Version"), members.get("accepts"));
    let options = accepts.and_then(Json::array);
    let lacks = missing([("x402Version", version.is_some()), ("accepts list", options.is_some())]);
    if !lacks.is_empty() {
        let hint = members.get("payTo").map_or("", |_| " It looks like one option on its own.");
        let message = format!("The challenge has no {}.{hint}", either(&lacks));
        let (field, value) =
            accepts.filter(|_| version.is_some()).map_or(("", document.root()), |a| ("accepts", a));
        notes.raise(Finding::new(ENVELOPE_MISSING, message).at(document, field, value));
    }
    if let Some(version) = version.filter(|_| !matches!(challenge.version, Some(1 | 2))) {
        let meant = if version.string().is_some_and(|text| text == "1") { "1" } else { "2" };
        let finding =
            Finding::new(VERSION_UNSUPPORTED, format!("x402Version is {}.", shown(version)));
        notes.raise(finding.at(document, "x402Version", version).expecting(meant.to_owned()));
    }
    let is_empty = options.is_some_and(|options| options.is_empty()) && !is_sign_in(challenge);
    if let Some(accepts) = accepts.filter(|_| is_empty) {
        let finding = Finding::new(ACCEPTS_EMPTY, "accepts is empty.");
        notes.raise(finding.at(document, "accepts", accepts));
    }
}

pub(crate) fn check_together(response: &Response, found: &Challenges, notes: &mut Notes) {
    let at_version = |id, message, challenge: &X402| {
        let version = challenge.document.root().get("x402Version")?;
        Some(Finding::new(id, message).at(&challenge.document, "x402Version", version))
    };
    let body = found.x402_at(Place::Body).filter(|body| body.version == Some(2));
    if let Some(body) = body.filter(|_| response.head().first(x402::HEADER).is_none()) {
        let message = "The body says version 2, and there is no PAYMENT-REQUIRED header.";
        notes.findings.extend(at_version(V2_BODY_ONLY, message, body));
    }
    notes.findings.extend(unpadded(response).filter(|_| found.x402_at(Place::Header).is_some()));
    let is_in_body = |place| !matches!(place, Place::Header | Place::OtherHeader(_));
    if response.has_wide_body()
        && response.head().first(x402::HEADER).is_none()
        && found.places.iter().copied().any(is_in_body)
    {
        notes.raise(Finding::new(BODY_NOT_UTF8, "The body is in UTF-16."));
    }
    let is_all_v1 = found.x402.iter().all(|challenge| challenge.version == Some(1));
    if let Some(first) = found.x402.first().filter(|_| is_all_v1) {
        notes.findings.extend(at_version(X402_V1_ONLY, "There is no version 2 challenge.", first));
    }
    let copies = [
        found.x402_at(Place::Header).zip(found.x402_at(Place::Body)),
        found.x402_at(Place::StructuredContent).zip(found.first_text_part()),
    ];
    for (first, second) in copies.into_iter().flatten() {
        disagreements(first, second, notes);
    }
}

/// Any other flaw in the encoding is an error of its own.
fn unpadded(response: &Response) -> Option<Finding> {
    let header = response.head().first(x402::HEADER)?;
    let text = header.text();
    let is_standard = text.bytes().all(|b| b.is_ascii_alphanumeric() || b"+/".contains(&b));
    let lacks = (4 - text.len() % 4) % 4;
    (is_standard && lacks > 0).then(|| {
        let message = format!("The header does not end in \"{}\".", "=".repeat(lacks));
        let (lead, end) = (format!("{}: …", header.name), &text[text.len().saturating_sub(24)..]);
        Finding::new(HEADER_UNPADDED, message).at_line(&header.name, &lead, end)
    })
}

/// A copy may offer fewer tiers than the other. They disagree when each has one that the other lacks.
fn disagreements<'a>(first: &'a X402, second: &'a X402, notes: &mut Notes) {
    let [ours, theirs] = [first, second].map(|challenge| {
        let examined = challenge.offers.iter().take_while(|offer| offer.index < MAX_EXAMINED);
        examined.map(|Offer { index, quote }| (*index, quote.terms())).collect::<Vec<_>>()
    });
    for (index, odd) in theirs.iter().filter(|(_, terms)| ours.iter().all(|(_, o)| o != terms)) {
        // It has the same scheme, network and asset.
        let rival =
            ours.iter().find(|(_, t)| t[..3] == odd[..3] && theirs.iter().all(|(_, o)| o != t));
        let Some((rival_index, [.., amount, _])) = rival else { continue };
        let member = |challenge: &'a X402, index: usize| {
            let amounts = x402::amount_fields(challenge.version);
            let names = if *amount == odd[3] { &["payTo"][..] } else { &amounts };
            names.iter().find_map(|&name| Some((name, challenge.options()[index].get(name)?)))
        };
        let Some((name, here)) = member(second, *index) else { continue };
        let Some((_, there)) = member(first, *rival_index) else { continue };
        let field = format!("accepts[{index}].{name}");
        let within = |value, challenge: &X402| {
            format!(
                "{} in the {}",
                shown(value),
                challenge.document.source.replace(", decoded", "")
            )
        };
        let message = format!("{field} is {}, but {}.", within(here, second), within(there, first));
        notes.raise(Finding::new(CARRIERS_DISAGREE, message).at(&second.document, &field, here));
    }
}
