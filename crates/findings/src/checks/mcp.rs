//! Where an MCP tool puts its x402 challenge.

use tollscope_evidence::json::Json;
use tollscope_payment::Place;

use crate::challenges::Challenges;
use crate::finding::{Finding, Notes, shown};
use crate::table::mcp::*;

const PAYMENT_REQUIRED: i64 = -32042;

pub(crate) fn check(found: &Challenges, notes: &mut Notes) {
    let Some(reply) = &found.rpc else { return };
    let root = reply.root();
    let in_error = found.x402_at(Place::ErrorData).or(found.x402_at(Place::ErrorDataX402));
    if let Some(data) = in_error.and(root.at("error.data")) {
        let finding = Finding::new(MCP_CHALLENGE_IN_ERROR, "error.data holds an x402 challenge.");
        notes.raise(finding.at(reply, "error.data", data));
        let code = root.at("error.code");
        let is_read = match code.and_then(Json::integer) {
            Some(402) => found.x402_at(Place::ErrorData).is_some(),
            code => code == Some(PAYMENT_REQUIRED),
        };
        if !is_read {
            let message = format!("error.code is {}.", code.map_or("missing".to_owned(), shown));
            let finding =
                Finding::new(MCP_ERROR_CODE_WRONG, message).expecting(PAYMENT_REQUIRED.to_string());
            notes.raise(finding.at(reply, "error.code", code.unwrap_or(data)));
        }
    }
    let (structured, text) = (found.x402_at(Place::StructuredContent), found.first_text_part());
    let Some(result) = structured.or(text).and(root.get("result")) else { return };
    let at = |key: &str, finding: Finding| match result.get(key) {
        Some(value) => finding.at(reply, &format!("result.{key}"), value),
        None => finding.at(reply, "result", result),
    };
    let marker = result.get("isError");
    if !marker.is_some_and(|marker| marker.is_true()) {
        let message = format!("result.isError is {}.", marker.map_or("missing".to_owned(), shown));
        let finding = Finding::new(MCP_NOT_MARKED_ERROR, message);
        notes.raise(at("isError", finding.expecting(marker.map(|_| "true".to_owned()))));
    }
    if structured.is_none() {
        let message = "The challenge is in a text part, and not in result.structuredContent.";
        notes.raise(at("structuredContent", Finding::new(MCP_STRUCTURED_CONTENT_MISSING, message)));
    }
    if text.is_none() {
        let message = "The challenge is in result.structuredContent, and in no text part.";
        notes.raise(at("content", Finding::new(MCP_TEXT_PART_MISSING, message)));
    }
}
