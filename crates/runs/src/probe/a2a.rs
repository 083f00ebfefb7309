//! The headers without which an A2A agent does not state its price.

use tollscope_evidence::Request;
use tollscope_evidence::json::Json;
use tollscope_payment::a2a::EXTENSION_URIS;

/// Turns on the x402 extension if the request sends an A2A message, over JSON-RPC or REST.
pub(super) fn with_extension(request: Request, body: &str) -> Request {
    let path = request.url.path();
    let is_rest = path.ends_with("/message:send") || path.ends_with("/message:stream");
    // Most examples are no A2A message, and need not be parsed.
    let call = body.contains("\"message\"").then(|| Json::parse(body).ok()?.object()).flatten();
    let Some(call) = call else { return request };
    let is_v1 = match call.string("method").as_deref() {
        Some("SendMessage" | "SendStreamingMessage") => true,
        Some("message/send" | "message/stream") => false,
        // A2A 1.0 took the version out of its paths.
        _ if is_rest => !path.contains("/v1/message:"),
        _ => return request,
    };
    let uris = EXTENSION_URIS.join(", ");
    match is_v1 {
        true => request.with_header("A2A-Version", "1.0").with_header("A2A-Extensions", &uris),
        false => request.with_header("X-A2A-Extensions", &uris),
    }
}
