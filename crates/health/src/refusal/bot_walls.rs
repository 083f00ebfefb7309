//! DataDome (R6) and HUMAN, formerly PerimeterX (R7).

use super::sign::Sign::{Attribute, Member, Script};
use super::sign::Test::{Host, Matches, StartsWith};
use super::sign::{any_marker, pattern};
use crate::answer::Answer;
use crate::{Evidence, Place};

const CAPTCHA_HOST: &str = "captcha-delivery.com";
const DATADOME_COOKIES: &[&str] = &["datadome"];
const HUMAN_COOKIES: &[&str] = &["_pxhd", "_px", "_px2", "_px3", "_pxvid", "_pxde", "pxcts"];

pattern!(DD_OBJECT = r"(?s)\bdd\s*=\s*\{.*[./'\x22]captcha-delivery\.com[/:'\x22]");

/// What DataDome sends only when it refuses.
pub(crate) fn datadome_block(answer: &Answer<'_>) -> Option<Vec<Evidence>> {
    let header = answer.head().first("x-dd-b").filter(|_| answer.has_error_status());
    if let Some(header) = header.or_else(|| answer.redirects_to(&[CAPTCHA_HOST])) {
        return Some(vec![Evidence::status(answer.response), Evidence::header(header)]);
    }
    any_marker(
        answer,
        &[
            &[Member("url", Host(CAPTCHA_HOST))],
            &[Attribute("script", "src", Host(CAPTCHA_HOST))],
            &[Attribute("iframe", "src", Host(CAPTCHA_HOST))],
            &[Script(Matches(&DD_OBJECT))],
        ],
    )
}

/// HUMAN's JSON block payload, in its web or its mobile form.
pub(crate) fn human_block(answer: &Answer<'_>) -> Option<Vec<Evidence>> {
    let app = Member("appId", StartsWith("PX")).find(answer)?;
    let member =
        |key: &str| Some(Evidence::named(Place::Body, key, answer.members.get(key)?.source()));
    match member("blockScript") {
        Some(script) => Some(vec![app, script]),
        None => Some(vec![app, member("action")?, member("page")?]),
    }
}

pub(crate) fn datadome_cookie_refusal(answer: &Answer<'_>) -> Option<Vec<Evidence>> {
    cookie_refusal(answer, DATADOME_COOKIES)
}

pub(crate) fn human_cookie_refusal(answer: &Answer<'_>) -> Option<Vec<Evidence>> {
    cookie_refusal(answer, HUMAN_COOKIES)
}

/// Both vendors set their cookie on traffic that they allow, so it counts only on a 403 that
/// does not quote and does not look like the origin's own.
fn cookie_refusal(answer: &Answer<'_>, names: &[&str]) -> Option<Vec<Evidence>> {
    let cookie = answer.cookie(names).filter(|_| answer.status() == 403 && !answer.is_quoting())?;
    // A body that we could not read to its end may have been JSON or a stock page.
    let is_origins = answer.json.is_some()
        || !answer.response.body_is_whole()
        || answer.thin_page().is_some_and(|page| page.title == "403 Forbidden");
    (!is_origins).then(|| vec![Evidence::status(answer.response), cookie])
}

pub(super) fn datadome_is_present(answer: &Answer<'_>) -> bool {
    answer.cookie(DATADOME_COOKIES).is_some()
        || answer.head().first("x-datadome").is_some()
        || datadome_block(answer).is_some()
}

pub(super) fn human_is_present(answer: &Answer<'_>) -> bool {
    answer.cookie(HUMAN_COOKIES).is_some() || human_block(answer).is_some()
}
