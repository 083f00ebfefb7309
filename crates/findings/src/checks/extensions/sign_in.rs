//! `sign-in-with-x`, as its stock client checks it.

use jiff::Timestamp;
use tollscope_evidence::Url;
use tollscope_evidence::json::Json;
use url::Position;

use super::Extension;
use crate::Case;
use crate::checks::resource::NEEDS_URL;
use crate::finding::{Notes, either, quoted, shown};
use crate::table::extensions::SIGN_IN_INVALID;

pub(super) fn check(case: &Case<'_>, extension: Extension<'_>, notes: &mut Notes) {
    let info = extension.json.get("info").and_then(Json::object).unwrap_or_default();
    let mut lacks = vec!["domain", "uri", "version", "nonce", "issuedAt"];
    lacks.retain(|key| info.non_blank(key).is_none());
    let chains = extension.json.get("supportedChains").and_then(Json::array).unwrap_or_default();
    if !chains.iter().any(|chain| chain.get("chainId").and(chain.get("type")).is_some()) {
        lacks.push("supported chain");
    }
    if !lacks.is_empty() {
        let words = format!("has no {}", either(&lacks));
        notes.raise(extension.finding(SIGN_IN_INVALID, "", extension.json, &words));
    }
    let unless = |key: &str, holds: &dyn Fn(&str) -> bool, why: &str| {
        let value = info.get(key).filter(|value| value.string().is_some_and(|v| !holds(&v)))?;
        let words = format!("is {}, {why}", shown(value));
        Some(extension.finding(SIGN_IN_INVALID, &format!("info.{key}"), value, &words))
    };
    let is_live = |end: &str| {
        end.parse::<Timestamp>().ok().zip(case.sent_at()).is_none_or(|(end, sent)| end >= sent)
    };
    notes.findings.extend(unless("expirationTime", &is_live, "which had passed"));

    let Some(asked) = case.url() else { return notes.skip(SIGN_IN_INVALID, NEEDS_URL) };
    let host = &asked[Position::BeforeHost..Position::AfterPort];
    let domain = unless("domain", &|domain| domain == host, "which is not the host that answered");
    notes.findings.extend(domain.map(|finding| finding.expecting(quoted(host))));
    let is_here = |uri: &str| Url::parse(uri).is_ok_and(|uri| uri.origin() == asked.origin());
    notes.findings.extend(unless("uri", &is_here, "which is not on the origin that answered"));
}
