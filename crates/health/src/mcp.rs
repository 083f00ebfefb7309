//! The errors by which an MCP server refuses the form of a request, whatever the tool would say.

use tollscope_evidence::Reply;
use tollscope_evidence::json::Json;

pub const HEADER_MISMATCH: i64 = -32020;
const MISSING_CAPABILITY: i64 = -32021;
const UNSUPPORTED_VERSION: i64 = -32022;
/// For a tool's arguments, and also for a request's `_meta`.
pub const INVALID_PARAMS: i64 = -32602;

/// Whether a reply is about the headers, revision or capabilities of the request.
pub fn refuses_our_form(reply: &Reply) -> bool {
    let Some(response) = reply.response().filter(|response| response.status() == 400) else {
        return false;
    };
    let message = response.message();
    let Some(error) = Json::parse(&message).ok().and_then(|reply| reply.get("error")) else {
        return false;
    };
    match error.get("code").and_then(Json::integer) {
        Some(HEADER_MISMATCH | MISSING_CAPABILITY | UNSUPPORTED_VERSION) => true,
        Some(INVALID_PARAMS) => {
            let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
            let mut words = error.source().split(|c| !is_in_name(c));
            words.any(|word| matches!(word, "_meta" | "modelcontextprotocol"))
        }
        _ => false,
    }
}
