//! The headers in which revision 2026-07-28 repeats parts of a call.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tollscope_evidence::json::Json;

const MAX_HEADERS: usize = 32;
const MAX_NAME_BYTES: usize = 128;
const MAX_VALUE_BYTES: usize = 8192;
const MAX_DEPTH: usize = 16;

/// Past this a JavaScript server cannot compare a number, and wants no header for it.
const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

/// Text as a header's value: as it is where that is safe, and otherwise in base64.
pub(super) fn encoded(text: &str) -> String {
    let is_plain = !text.is_empty()
        && text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && !(text.starts_with("=?base64?") && text.ends_with("?="));
    if is_plain { text.to_owned() } else { format!("=?base64?{}?=", STANDARD.encode(text)) }
}

/// The `Mcp-Param-*` headers that a tool's schema asks for. The schema is the server's text, so it
/// chooses only the end of a name. Every value is one of our own arguments.
pub(super) fn of_arguments(schema: Json<'_>, arguments: Json<'_>) -> Vec<(String, String)> {
    let mut headers = Vec::new();
    collect(schema, arguments, MAX_DEPTH, &mut headers);
    headers
}

fn collect(schema: Json<'_>, given: Json<'_>, depth: usize, headers: &mut Vec<(String, String)>) {
    let properties = schema.get("properties").and_then(Json::object);
    let (Some(properties), Some(given), 1..) = (properties, given.object(), depth) else { return };
    for (key, value) in given.iter() {
        let Some(property) = properties.get(key) else { continue };
        let name = property.get("x-mcp-header").and_then(Json::string);
        if let Some(name) = name.filter(|name| is_token(name) && headers.len() < MAX_HEADERS) {
            headers.extend(value_of(value).map(|value| (format!("Mcp-Param-{name}"), value)));
        }
        collect(property, value, depth - 1, headers);
    }
}

fn is_token(name: &str) -> bool {
    let is_allowed = |b: u8| b.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&b);
    (1..=MAX_NAME_BYTES).contains(&name.len()) && name.bytes().all(is_allowed)
}

fn value_of(argument: Json<'_>) -> Option<String> {
    let value = match (argument.string(), argument.source()) {
        (Some(text), _) => encoded(&text),
        (_, word @ ("true" | "false")) => word.to_owned(),
        (_, number) => {
            number.parse().ok().filter(|n: &f64| n.abs() <= MAX_SAFE_INTEGER)?.to_string()
        }
    };
    (value.len() <= MAX_VALUE_BYTES).then_some(value)
}
