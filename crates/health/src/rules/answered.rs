//! The tests of the rules for an answer with neither a quote nor proof of a block: R15 to R19.

use tollscope_evidence::http::Header;
use tollscope_payment::{auth, l402};

use super::Match;
use super::quoted::cite_attempt;
use crate::answer::Answer;
use crate::refusal::{cloudflare, platforms};
use crate::{Detail, Evidence, Place};

pub(super) fn unreadable_402(answer: &Answer<'_>) -> Option<Match> {
    if answer.status() != 402 {
        return None;
    }
    if let Some(header) = answer.head().first("crawler-price").or_else(|| l402_header(answer)) {
        return Some(Match::on_status(answer, [Evidence::header(header)]).with(Detail::OtherRail));
    }
    let found = with_hints(answer);
    // A challenge may be in the part that we could not read.
    let saw_none = answer.attempts.is_empty() && answer.response.body_is_whole();
    Some(if saw_none { found.with(Detail::NoChallenge) } else { found })
}

/// The header of the first L402 challenge.
fn l402_header<'a>(answer: &Answer<'a>) -> Option<&'a Header> {
    let has_l402 =
        |header: &&Header| auth::parse(&header.text()).iter().any(auth::AuthChallenge::is_l402);
    answer.head().all(l402::HEADER).find(has_l402)
}

pub(super) fn origin_failure(answer: &Answer<'_>) -> Option<Match> {
    match answer.status() {
        520..=527 => Some(Match::on_status(answer, [])),
        500..=599 if answer.rubric.corroborates_origin_codes() => {
            cloudflare::corroborated(answer, cloudflare::ORIGIN).map(Match::citing)
        }
        500..=599 => {
            cloudflare::mentioned(answer, cloudflare::ORIGIN).map(|e| Match::on_status(answer, e))
        }
        _ => None,
    }
}

pub(super) fn bare_403(answer: &Answer<'_>) -> Option<Match> {
    (answer.status() == 403).then(|| with_hints(answer))
}

pub(super) fn credential_wall(answer: &Answer<'_>) -> Option<Match> {
    let header = match answer.status() {
        401 => "WWW-Authenticate",
        407 => "Proxy-Authenticate",
        _ => return None,
    };
    let offered = auth::challenges(answer.head(), header);
    if offered.iter().any(auth::AuthChallenge::is_payment) {
        return None;
    }
    let schemes: Vec<&str> = offered.iter().map(|challenge| challenge.scheme.as_str()).collect();
    let cited = Evidence::named(Place::Header, header, &schemes.join(", "));
    Some(Match::on_status(answer, (!schemes.is_empty()).then_some(cited)))
}

pub(super) fn anything_else(answer: &Answer<'_>) -> Option<Match> {
    if let Some(location) = answer.redirects_to(&["cloudflareaccess.com"]) {
        let found = Match::on_status(answer, [Evidence::header(location)]);
        return Some(found.with(Detail::CloudflareAccess));
    }
    let mut found = with_hints(answer);
    if answer.response.redirect().is_some() {
        found.evidence.splice(1.., answer.head().first("location").map(Evidence::header));
        found = found.with(Detail::RedirectNotFollowed);
    }
    Some(found)
}

/// The status, and the best account of it that the response gives.
fn with_hints(answer: &Answer<'_>) -> Match {
    if let Some(attempt) = answer.attempts.first() {
        return Match::on_status(answer, [cite_attempt(attempt)]);
    }
    if let Some(notice) = platforms::notice(answer) {
        return Match::on_status(answer, notice.evidence).with(notice.detail);
    }
    if let Some((_, evidence)) = cloudflare::corroborated_code(answer) {
        return Match::citing(evidence).with(Detail::CloudflareError);
    }
    let allowed = answer.head().first("allow").filter(|_| answer.status() == 405);
    Match::on_status(answer, allowed.map(Evidence::header).or_else(|| gist(answer)))
}

fn gist(answer: &Answer<'_>) -> Option<Evidence> {
    let evidence = match answer.thin_page() {
        Some(page) if page.shows_nothing() => Evidence::new(Place::Title, &page.title),
        Some(page) => Evidence::new(Place::Text, &page.text),
        None => Evidence::new(Place::Body, &answer.response.message()),
    };
    (!evidence.text.is_empty()).then_some(evidence)
}
