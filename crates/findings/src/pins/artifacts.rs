//! Offers and carts in the rest of an A2A task. A client may pay one in place of the challenge
//! that was read, so each must be a copy of that.

use std::collections::HashSet;

use tollscope_evidence::json::{Json, Object};
use tollscope_payment::{Challenge, Kind, a2a, x402};

/// Below this depth a copy must be the same text.
const MAX_SORTED_DEPTH: usize = 16;

/// The x402 challenges that were read, and their options.
pub(super) struct Originals(HashSet<String>);

impl Originals {
    pub fn of(challenges: &[Challenge]) -> Self {
        let documents = challenges.iter().filter_map(|challenge| match &challenge.kind {
            Kind::X402(document) => Some(document.as_ref()?.json()),
            Kind::Mpp(_) | Kind::L402(_) | Kind::Unknown { .. } => None,
        });
        let all = documents.flat_map(|json| x402::options(json).into_iter().chain([json]));
        Self(all.map(|json| sorted(json, 0)).collect())
    }

    pub fn has(&self, json: Json<'_>) -> bool {
        self.0.contains(&sorted(json, 0))
    }

    /// Whether a cart's payment method is x402, on terms that were read.
    pub fn has_method(&self, method: Json<'_>) -> bool {
        let members = method.object().unwrap_or_default();
        let is_read = |(key, value): (&str, Json<'_>)| match &*plain(key) {
            "supportedmethods" => value.string().is_some_and(|name| name.contains("x402")),
            "data" => {
                let inner = value.object().unwrap_or_default();
                let is_wrapper = inner.get(a2a::CHALLENGE_KEY).is_some()
                    && inner.iter().all(|(_, challenge)| self.has(challenge));
                is_wrapper || self.has(value)
            }
            _ => false,
        };
        members.get("data").is_some() && members.iter().all(is_read)
    }
}

/// A key in lower case with no `_` or `-`, since protobuf's JSON takes either spelling.
pub(super) fn plain(key: &str) -> String {
    key.to_lowercase().replace(['_', '-'], "")
}

pub(super) fn has_key(members: &Object<'_>, keys: &[&str]) -> bool {
    members.iter().any(|(key, _)| keys.contains(&&*plain(key)))
}

/// JSON with its keys in order. A repeated key stays, so that no copy can hide a value behind it.
fn sorted(json: Json<'_>, depth: usize) -> String {
    let inner = |value| sorted(value, depth + 1);
    if depth == MAX_SORTED_DEPTH {
        json.source().to_owned()
    } else if let Some(members) = json.object() {
        let mut all: Vec<_> = members.iter().map(|(k, v)| format!("{k:?}:{}", inner(v))).collect();
        all.sort_unstable();
        format!("{{{}}}", all.join(","))
    } else if let Some(items) = json.array() {
        format!("[{}]", items.into_iter().map(inner).collect::<Vec<_>>().join(","))
    } else {
        json.string().map_or_else(|| json.source().to_owned(), |text| format!("{text:?}"))
    }
}
