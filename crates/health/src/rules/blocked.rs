//! The tests of the rules that need positive evidence of a refusal: R4 to R13.

use super::Match;
use crate::answer::Answer;
use crate::refusal::{bot_walls, challenge_pages, cloudflare, rate_limit};
use crate::{Confidence, Detail, Evidence, Place};

pub(super) fn cloudflare_challenge(answer: &Answer<'_>) -> Option<Vec<Evidence>> {
    Some(vec![Evidence::header(answer.header_is("cf-mitigated", &["challenge"])?)])
}

pub(super) fn aws_waf(answer: &Answer<'_>) -> Option<Vec<Evidence>> {
    Some(vec![Evidence::header(answer.header_is("x-amzn-waf-action", &["challenge", "captcha"])?)])
}

pub(super) fn datadome(answer: &Answer<'_>) -> Option<Match> {
    let block = bot_walls::datadome_block(answer).map(Match::citing);
    block.or_else(|| cookie_only(answer, bot_walls::DATADOME_COOKIES))
}

pub(super) fn human(answer: &Answer<'_>) -> Option<Match> {
    let block = bot_walls::human_block(answer).map(Match::citing);
    block.or_else(|| cookie_only(answer, bot_walls::HUMAN_COOKIES))
}

/// Both vendors set their cookie on traffic that they allow, so it counts only on a 403 that
/// does not quote and does not look like the origin's own.
fn cookie_only(answer: &Answer<'_>, names: &[&str]) -> Option<Match> {
    let cookie = answer.cookie(names).filter(|_| answer.status() == 403 && !answer.is_quoting())?;
    // A body that we could not read to its end may have been JSON or a stock page.
    let is_origins = answer.json.is_some()
        || !answer.response.body_is_whole()
        || answer.thin_page().is_some_and(|page| page.title == "403 Forbidden");
    let found = Match::on_status(answer, [cookie]).with(Detail::CookieOnly);
    (!is_origins).then_some(Match { confidence: Some(Confidence::Medium), ..found })
}

pub(super) fn cloudflare_block(answer: &Answer<'_>) -> Option<Vec<Evidence>> {
    refusal_code(answer, cloudflare::BLOCK)
}

pub(super) fn rate_limited(answer: &Answer<'_>) -> Option<Match> {
    let quota =
        cloudflare::corroborated(answer, cloudflare::QUOTA).filter(|_| answer.status() == 429);
    let mut found = match (refusal_code(answer, cloudflare::RATE_LIMIT), quota) {
        (Some(evidence), _) => Match::citing(evidence),
        (None, Some(evidence)) => Match::citing(evidence).with(Detail::OperatorQuota),
        (None, None) if answer.status() == 429 => Match::on_status(answer, []),
        (None, None) => return None,
    };
    found.evidence.extend(answer.head().first("retry-after").map(Evidence::header));
    Some(found.with(rate_limit::retry_after_detail(answer.head())))
}

fn refusal_code(answer: &Answer<'_>, family: &[u16]) -> Option<Vec<Evidence>> {
    if answer.rubric.corroborates_block_codes() {
        cloudflare::corroborated(answer, family)
    } else {
        cloudflare::mentioned(answer, family)
    }
}

pub(super) fn legal(answer: &Answer<'_>) -> Option<Match> {
    let authority = || answer.head().all("link").find(|link| link.text().contains("blocked-by"));
    (answer.status() == 451).then(|| Match::on_status(answer, authority().map(Evidence::header)))
}

pub(super) fn not_acceptable(answer: &Answer<'_>) -> Option<Match> {
    if answer.status() != 406 || challenge_pages::challenge_page(answer).is_some() {
        return None;
    }
    Some(match accept_complaint(answer) {
        Some(complaint) => Match::on_status(answer, [complaint]).with(Detail::AcceptMismatch),
        None => Match::on_status(answer, []),
    })
}

fn accept_complaint(answer: &Answer<'_>) -> Option<Evidence> {
    answer.members.get("jsonrpc")?;
    let message = answer.members.object("error")?.string("message")?;
    let is_about_accept = message.to_ascii_lowercase().contains("accept");
    is_about_accept.then(|| Evidence::named(Place::Body, "error.message", &message))
}

pub(super) fn rate_limited_in_words(answer: &Answer<'_>) -> Option<Match> {
    let words = (answer.status() == 403).then(|| rate_limit::says_rate_limited(answer))??;
    Some(Match::on_status(answer, [words]))
}
