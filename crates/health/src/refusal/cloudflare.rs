//! Cloudflare's error codes (R8, R9 and R16), and the headers that show its edge was on the path.

use tollscope_evidence::http::Header;
use tollscope_evidence::json::Json;

use super::sign::pattern;
use crate::answer::Answer;
use crate::page::Page;
use crate::{Evidence, Place};

/// The visitor, its network or its country is refused.
pub(crate) const BLOCK: &[u16] =
    &[1005, 1006, 1007, 1008, 1009, 1010, 1011, 1012, 1020, 1106, 1107, 1108, 1109];

pub(crate) const RATE_LIMIT: &[u16] = &[1015];

/// The edge could not reach the origin, or the origin is set up so that it cannot.
pub(crate) const ORIGIN: &[u16] = &[1000, 1001, 1002, 1004, 1014, 1016, 1018, 1023, 1033, 1034];

/// The operator's Workers allowance is spent.
pub(crate) const QUOTA: &[u16] = &[1025, 1027];

pattern!(MENTION = r"(?i)\berror(?:[ _-]?code)?[\s:#\x22=]*(1[0-9]{3})\b");

/// A header that Cloudflare's edge sets. It shows the path, not who wrote the response.
pub(crate) fn edge_header<'a>(answer: &Answer<'a>) -> Option<&'a Header> {
    let names = ["cf-ray", "cf-error-type", "cf-error-origin", "cf-cache-status"];
    let own = names.iter().find_map(|name| answer.head().first(name));
    own.or_else(|| answer.header_is("server", &["cloudflare", "cloudflare-nginx"]))
}

/// The evidence of [`corroborated_code`], if the code is of this family.
pub(crate) fn corroborated(answer: &Answer<'_>, family: &[u16]) -> Option<Vec<Evidence>> {
    let (_, evidence) = corroborated_code(answer).filter(|(code, _)| family.contains(code))?;
    Some(evidence)
}

/// Any code in one of Cloudflare's own forms, on an error status, from its edge.
pub(crate) fn corroborated_code(answer: &Answer<'_>) -> Option<(u16, Vec<Evidence>)> {
    let edge = edge_header(answer).filter(|_| answer.has_error_status())?;
    let (code, stated) = stated_code(answer)?;
    Some((code, vec![Evidence::status(answer.response), stated, Evidence::header(edge)]))
}

/// A code of this family anywhere in the body, prose included, as the early versions took it.
pub(crate) fn mentioned(answer: &Answer<'_>, family: &[u16]) -> Option<Vec<Evidence>> {
    let stated = stated_code(answer).filter(|(code, _)| family.contains(code));
    let evidence = stated.map(|(_, evidence)| evidence).or_else(|| {
        let is_wanted = |code: &str| code.parse().is_ok_and(|code| family.contains(&code));
        let found = MENTION.captures_iter(answer.text).find(|found| is_wanted(&found[1]))?;
        Some(Evidence::around(Place::Body, answer.text, found.get_match().start()))
    })?;
    Some(vec![evidence])
}

/// The code, if it stands where Cloudflare puts it. Digits anywhere else are prose.
fn stated_code(answer: &Answer<'_>) -> Option<(u16, Evidence)> {
    if let Some(digits) = answer.text.trim().strip_prefix("error code: ") {
        return Some((parse_code(digits)?, Evidence::new(Place::Body, answer.text)));
    }
    if answer.members.get("cloudflare_error").is_some_and(Json::is_true) {
        let digits = answer.members.get("error_code")?.number()?;
        return Some((parse_code(digits)?, Evidence::named(Place::Body, "error_code", digits)));
    }
    if answer.media_type.as_deref() == Some("text/markdown") {
        return front_matter_code(answer.text);
    }
    page_code(answer.thin_page()?)
}

fn front_matter_code(markdown: &str) -> Option<(u16, Evidence)> {
    let mut lines = markdown.trim_start().lines().map(str::trim);
    lines.next().filter(|first| *first == "---")?;
    let matter: Vec<&str> = lines.take_while(|line| *line != "---").collect();
    let value = |key: &str| matter.iter().find_map(|line| Some(line.strip_prefix(key)?.trim()));
    value("cloudflare_error:").filter(|flag| *flag == "true")?;
    let digits = value("error_code:")?;
    Some((parse_code(digits)?, Evidence::named(Place::Body, "error_code", digits)))
}

fn page_code(page: &Page) -> Option<(u16, Evidence)> {
    page.tags.iter().enumerate().find_map(|(index, tag)| {
        let shown = page.text_after(tag);
        let from_digits = if tag.name == "span" && tag.has_class("cf-error-code") {
            shown
        } else if tag.has_class("cf-code-label") || tag.has_class("code-label") {
            shown.strip_prefix("Error code")?.trim_start()
        } else if tag.name == "span" && tag.attribute("data-translate") == Some("error") {
            let next = page.tags.get(index + 1).filter(|next| next.name == "span")?;
            shown.strip_prefix("Error ").filter(|rest| rest.len() == page.text_after(next).len())?
        } else {
            return None;
        };
        let digits = &from_digits
            [..from_digits.bytes().take(5).take_while(u8::is_ascii_alphanumeric).count()];
        let through_digits = &shown[..shown.len() - from_digits.len() + digits.len()];
        Some((parse_code(digits)?, Evidence::new(Place::Text, through_digits)))
    })
}

fn parse_code(digits: &str) -> Option<u16> {
    let is_code = matches!(digits.len(), 3 | 4) && digits.bytes().all(|b| b.is_ascii_digit());
    digits.parse().ok().filter(|_| is_code)
}
