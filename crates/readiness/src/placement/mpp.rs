//! MPP: H and L in `opaque`, and H again as the challenge's `id`.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use tollscope_evidence::json::{Json, Object};
use tollscope_payment::mpp::Mpp;
use tollscope_payment::{Challenge, Kind};

use super::{
    Binding, Fault, Offer, Protocol, Rail, lcp_hash, link, not_repeated, objects, older, text,
    unpadded_base64url,
};
use crate::AtrHash;

const MAX_CHALLENGES: usize = 32;

/// Reads the challenges in the header or, if there are none, those inside JSON-RPC.
pub(super) fn read(challenges: &[Challenge]) -> Option<Offer> {
    let all = challenges.iter().filter_map(|challenge| {
        let Kind::Mpp(parsed) = &challenge.kind else { return None };
        Some((challenge.carrier, parsed))
    });
    let (first, _) = all.clone().next()?;
    let challenges: Vec<&Mpp> =
        all.filter(|(carrier, _)| *carrier == first).map(|(_, c)| c).collect();
    let mut offer = Offer::new(Protocol::Mpp, binding(&challenges));
    for challenge in challenges.iter().take(MAX_CHALLENGES) {
        let request = challenge.decoded().and_then(Json::object).unwrap_or_default();
        offer.rails.push(rail(challenge, &request));
        match offer.binding {
            Ok(Binding { h, .. }) => offer.warnings.extend(missing_repeat(challenge, &request, h)),
            Err(_) => offer.older = offer.older.or_else(|| older::mpp(&request)),
        }
    }
    offer.warnings.dedup();
    Some(offer)
}

/// A challenge with no usable H and L is passed over, and the others must agree.
fn binding(challenges: &[&Mpp]) -> Result<Binding, Fault> {
    if challenges.len() > MAX_CHALLENGES {
        return Err(Fault::ChallengeMalformed);
    }
    let (mut found, mut fault) = (None, Fault::Absent);
    for challenge in challenges {
        let decoded = challenge.param("opaque").and_then(unpadded_base64url).unwrap_or_default();
        let opaque = Json::parse(&decoded).ok().and_then(Json::object).unwrap_or_default();
        let is_string_map = opaque.iter().all(|(_, value)| value.string().is_some());
        let h = lcp_hash(&opaque, "legalContext");
        let Some(h) = h.filter(|h| is_string_map && id_is(challenge, *h)) else { continue };
        match link(opaque.get("legalContextUrl")).map(|l| Binding { h, l }) {
            Err(this) => fault = fault.max(this),
            Ok(this) if *found.get_or_insert(this.clone()) != this => return Err(Fault::Conflict),
            Ok(_) => drop(
                opaque.get("legalContextAgreementUrl").map(|url| link(Some(url))).transpose()?,
            ),
        }
    }
    found.ok_or(fault)
}

fn id_is(challenge: &Mpp, h: AtrHash) -> bool {
    let suffix = challenge.param("id").and_then(|id| id.strip_prefix(&URL_SAFE_NO_PAD.encode(h.0)));
    match (challenge.param("method"), challenge.param("intent")) {
        (Some("tempo"), Some("subscription")) => suffix == Some(""),
        _ => (0..MAX_CHALLENGES).any(|position| suffix == Some(&format!(".{position}"))),
    }
}

fn missing_repeat(challenge: &Mpp, request: &Object<'_>, h: AtrHash) -> Option<String> {
    let details = request.object("methodDetails").unwrap_or_default();
    let has_memo = |split: &Object<'_>| AtrHash::parse(&text(split, "memo")) == Some(h);
    let (place, repeats) = match (challenge.param("method")?, challenge.param("intent")?) {
        ("solana" | "card" | "nearintents", "charge") => {
            ("request.externalId", lcp_hash(request, "externalId") == Some(h))
        }
        ("stripe", "charge") => {
            let metadata = details.object("metadata").unwrap_or_default();
            let repeats = lcp_hash(&metadata, "legal_context") == Some(h);
            ("methodDetails.metadata.legal_context", repeats)
        }
        ("tempo", "charge") => {
            ("methodDetails.splits", objects(&details, "splits").iter().any(has_memo))
        }
        _ => return None,
    };
    (!repeats).then(|| not_repeated(place))
}

fn rail(challenge: &Mpp, request: &Object<'_>) -> Rail {
    let [intent, method] = ["intent", "method"].map(|name| challenge.param(name).unwrap_or("?"));
    Rail {
        pairing: format!("mpp/{intent}/{method}"),
        network: challenge.settles_on().filter(|id| id.contains(':')).unwrap_or_default(),
        asset: text(request, "currency"),
        pay_to: text(request, "recipient"),
    }
}
