//! How each seller of the sample answers. The payees are placeholders that nobody owns.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use tollscope_loopback::{Page, Received};

const PAYEE: &str = "0x5a3b1e0000000000000000000000000000000402";
const SECOND_PAYEE: &str = "0x5a3b1e0000000000000000000000000000000403";
const BASE_USDC: &str = "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913";
const TEMPO_PATH_USD: &str = "0x20c0000000000000000000000000000000000000";
const SESSION: &str = "sample-session";

/// The sellers change from round to round, and then start over.
pub const ROUNDS: usize = 16;

pub fn answer(request: &Received, round: usize) -> Page {
    let url = format!("https://{}{}", request.header("host").unwrap_or_default(), request.path);
    let wall = Page::status(402).header("Cache-Control", "no-store");
    let x402_header = |amount| STANDARD.encode(x402_v2(&url, amount).to_string());
    match request.host().split('.').next().unwrap_or_default() {
        "busy" | "images" if request.path == "/robots.txt" => Page::status(404),
        "images" if (4..7).contains(&round) => Page::status(503).body("text/plain", "Back soon"),
        "weather" if round >= 8 => {
            wall.header("PAYMENT-REQUIRED", &x402_header("15000")).json("{}")
        }
        "garbled" if round >= 10 => wall.header("PAYMENT-REQUIRED", &x402_header("10000")),
        "search" if request.method == "POST" && round >= 6 => {
            wall.json(x402_v1(&url, "2500").to_string().replace(PAYEE, SECOND_PAYEE))
        }
        "weather" => wall.header("PAYMENT-REQUIRED", &x402_header("10000")).json("{}"),
        "search" if request.method == "POST" => wall.json(x402_v1(&url, "2500")),
        "search" => Page::status(405).header("Allow", "POST"),
        "images" => wall.header("WWW-Authenticate", &mpp(request.host(), "40000")),
        "maps" => wall
            .header("PAYMENT-REQUIRED", &x402_header("5000"))
            .header("WWW-Authenticate", &mpp(request.host(), "5000")),
        "tools" => mcp(request),
        "garbled" => wall.header("PAYMENT-REQUIRED", &x402_v2(&url, "10000").to_string()),
        "members" => Page::status(401).header("WWW-Authenticate", "Bearer realm=\"members\""),
        "guarded" => Page::status(403)
            .header("cf-mitigated", "challenge")
            .body("text/html", "<title>One moment</title>"),
        "busy" => Page::status(429).header("Retry-After", "120"),
        _ => Page::status(200).json(json!({"sample": true})),
    }
}

fn offer() -> Value {
    json!({
        "scheme": "exact", "asset": BASE_USDC, "payTo": PAYEE, "maxTimeoutSeconds": 60,
        "extra": {"name": "USD Coin", "version": "2"},
    })
}

pub fn x402_v2(url: &str, amount: &str) -> Value {
    let mut offer = offer();
    (offer["network"], offer["amount"]) = (json!("eip155:8453"), json!(amount));
    json!({"x402Version": 2, "resource": {"url": url, "description": "A sample"}, "accepts": [offer]})
}

fn x402_v1(url: &str, amount: &str) -> Value {
    let mut offer = offer();
    (offer["network"], offer["maxAmountRequired"]) = (json!("base"), json!(amount));
    (offer["resource"], offer["description"]) = (json!(url), json!("A sample"));
    json!({"x402Version": 1, "error": "Payment is required", "accepts": [offer]})
}

fn mpp(realm: &str, amount: &str) -> String {
    let charge = json!({
        "amount": amount, "currency": TEMPO_PATH_USD, "methodDetails": {"chainId": 4217}, "recipient": PAYEE,
    });
    let request = URL_SAFE_NO_PAD.encode(charge.to_string());
    format!(
        r#"Payment id="sample", realm="{realm}", method="tempo", intent="charge", request="{request}""#
    )
}

/// A stateful MCP server with one paid tool.
fn mcp(request: &Received) -> Page {
    let message: Value = serde_json::from_str(&request.body).unwrap_or_default();
    let reply = |result: Value| {
        let event = json!({"jsonrpc": "2.0", "id": message["id"], "result": result});
        Page::status(200).body("text/event-stream", format!("event: message\ndata: {event}\n\n"))
    };
    match message["method"].as_str() {
        Some("initialize") => {
            reply(json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}))
                .header("Mcp-Session-Id", SESSION)
        }
        _ if request.header("mcp-session-id") != Some(SESSION) => Page::status(400)
            .json(json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32000, "message": "No session"}})),
        Some("tools/call") => {
            let challenge = x402_v2("mcp://tool/report", "250000");
            let text = json!([{"type": "text", "text": challenge.to_string()}]);
            reply(json!({"isError": true, "structuredContent": challenge, "content": text}))
        }
        _ => Page::status(202),
    }
}
