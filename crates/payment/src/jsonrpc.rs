//! The places in a JSON-RPC reply where an MCP server puts a challenge. Nothing deeper is
//! searched, since a tool may return other endpoints' challenges as its data.

use tollscope_evidence::json::{Json, Object};

use crate::{Attempt, Carrier, mpp, x402};

const MPP_META_KEY: &str = "org.paymentauth/payment-required";

pub(crate) fn from_message(message: &Object<'_>) -> Vec<Attempt> {
    let mut attempts = Vec::new();
    if message.get("jsonrpc").or(message.get("id")).is_none() {
        return attempts;
    }
    if let Some(result) = message.object("result") {
        let structured = result.get("structuredContent");
        attempts.extend(structured.and_then(|v| x402::from_value(Carrier::StructuredContent, v)));
        let parts = result.get("content").and_then(Json::array).unwrap_or_default();
        attempts.extend(parts.into_iter().filter_map(from_text_part));
        attempts.extend(mpp_challenges(result.get("_meta").and_then(|m| m.get(MPP_META_KEY))));
    }
    if let Some(data) = message.get("error").and_then(|error| error.get("data")) {
        let places = [Some(data), data.get("x402")].into_iter().flatten();
        attempts.extend(places.filter_map(|value| x402::from_value(Carrier::ErrorData, value)));
        attempts.extend(mpp_challenges(Some(data)));
    }
    attempts
}

fn from_text_part(part: Json<'_>) -> Option<Attempt> {
    let part = part.object()?;
    let text = part.string("text").filter(|_| part.string("type").is_some_and(|t| t == "text"))?;
    x402::from_value(Carrier::TextPart, Json::parse(&text).ok()?)
}

fn mpp_challenges(holder: Option<Json<'_>>) -> impl Iterator<Item = Attempt> {
    let challenges = holder.and_then(|holder| holder.get("challenges")?.array());
    challenges.unwrap_or_default().into_iter().filter_map(mpp::from_value)
}
