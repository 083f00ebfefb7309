//! DataDome (R6) and HUMAN, formerly PerimeterX (R7).

use super::sign::Sign::{Attribute, Member, Script};
use super::sign::Test::{Host, Matches, StartsWith};
use super::sign::{Sign, any_marker, pattern};
use crate::answer::Answer;
use crate::{Evidence, Place};

const CAPTCHA_HOST: &str = "captcha-delivery.com";
pub(crate) const DATADOME_COOKIES: &[&str] = &["datadome"];
pub(crate) const HUMAN_COOKIES: &[&str] =
    &["_pxhd", "_px", "_px2", "_px3", "_pxvid", "_pxde", "pxcts"];

pattern!(DD_OBJECT = r"(?s)\bdd\s*=\s*\{.*[./'\x22]captcha-delivery\.com[/:'\x22]");

static DATADOME_MARKERS: &[&[Sign]] = &[
    &[Member("url", Host(CAPTCHA_HOST))],
    &[Attribute("script", "src", Host(CAPTCHA_HOST))],
    &[Attribute("iframe", "src", Host(CAPTCHA_HOST))],
    &[Script(Matches(&DD_OBJECT))],
];

/// What DataDome sends only when it refuses.
pub(crate) fn datadome_block(answer: &Answer<'_>) -> Option<Vec<Evidence>> {
    let header = answer.head().first("x-dd-b").filter(|_| answer.has_error_status());
    if let Some(header) = header.or_else(|| answer.redirects_to(&[CAPTCHA_HOST])) {
        return Some(vec![Evidence::status(answer.response), Evidence::header(header)]);
    }
    any_marker(answer, DATADOME_MARKERS)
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

pub(super) fn datadome_is_present(answer: &Answer<'_>) -> bool {
    answer.cookie(DATADOME_COOKIES).is_some()
        || answer.head().first("x-datadome").is_some()
        || datadome_block(answer).is_some()
}

pub(super) fn human_is_present(answer: &Answer<'_>) -> bool {
    answer.cookie(HUMAN_COOKIES).is_some() || human_block(answer).is_some()
}
