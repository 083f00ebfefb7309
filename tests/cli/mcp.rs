//! `check --mcp-tool` against each kind of MCP server. The official SDK's are in `tests/interop`.

use serde_json::{Value, json};
use tollscope_loopback::{Page, Received, Server};

use crate::support::*;

const TOOL: [&str; 4] = ["--mcp-tool", "report", "--body", r#"{"ticker":"ACME"}"#];

fn message(request: &Received) -> Value {
    serde_json::from_str(&request.body).unwrap_or_default()
}

fn steps(server: &Server) -> Vec<String> {
    let step = |r: &Received| message(r)["method"].as_str().unwrap_or(&r.method).to_owned();
    server.requests().iter().map(step).collect()
}

fn paid() -> Page {
    Page::status(200).json(
        json!({"jsonrpc": "2.0", "id": 1, "result": {"structuredContent": challenge("50000")}}),
    )
}

fn error(status: u16, code: i64, text: &str) -> Page {
    Page::status(status)
        .json(json!({"jsonrpc": "2.0", "id": null, "error": {"code": code, "message": text}}))
}

fn stateful(initialize_status: u16, initialized_status: u16) -> Server {
    Server::http(move |request| {
        let in_session = request.header("mcp-session-id") == Some("s-1")
            && request.header("mcp-protocol-version") == Some("2025-06-18");
        match message(request)["method"].as_str() {
            Some("initialize") => Page::status(initialize_status)
                .header("Mcp-Session-Id", "s-1")
                .json(json!({"result": {"protocolVersion": "2025-06-18"}})),
            _ if !in_session => error(400, -32000, "No session"),
            Some("tools/call") => paid(),
            _ => Page::status(initialized_status),
        }
    })
    .unwrap()
}

#[test]
fn a_stateless_server_gets_one_call() {
    let server = Server::http(|_| paid()).unwrap();
    assert_has(
        &check(&server.url("/mcp"), &TOOL),
        json!({
            "rule": "R14f", "mcp_tool": "report", "probe_class": "executed", "prices": ["0.05 USDC on Base"],
        }),
    );
    let [call] = &server.requests()[..] else { panic!("one request") };
    assert_eq!(message(call)["params"], json!({"name": "report", "arguments": {"ticker": "ACME"}}));
    assert_eq!(call.header("accept"), Some("application/json, text/event-stream"));
}

#[test]
fn a_session_is_opened_used_and_closed() {
    let server = stateful(200, 202);
    let seen = check(&server.url("/mcp"), &TOOL);
    assert_has(
        &seen,
        json!({"rule": "R14f", "sub_codes": ["jsonrpc-structured-content", "mcp-session"]}),
    );
    assert_eq!(
        steps(&server),
        ["tools/call", "initialize", "notifications/initialized", "tools/call", "DELETE"]
    );
}

#[test]
fn the_step_of_the_handshake_that_failed_is_graded() {
    let walled = stateful(401, 202);
    assert_has(
        &check(&walled.url("/"), &TOOL),
        json!({"rule": "R18b", "sub_codes": ["mcp-handshake-failed"]}),
    );
    assert_eq!(steps(&walled), ["tools/call", "initialize"]);

    let broken = stateful(200, 500);
    assert_has(
        &check(&broken.url("/"), &TOOL),
        json!({"status": 500, "sub_codes": ["mcp-handshake-failed"]}),
    );
    assert_eq!(steps(&broken).last().unwrap(), "DELETE");
}

#[test]
fn a_server_of_the_2026_revision_gets_the_call_in_its_form() {
    let server = Server::http(|request| {
        let meta = &message(request)["params"]["_meta"];
        let modern = request.header("mcp-protocol-version") == Some("2026-07-28")
            && request.header("mcp-method") == Some("tools/call")
            && request.header("mcp-name") == Some("report")
            && meta["io.modelcontextprotocol/protocolVersion"] == "2026-07-28";
        if modern { paid() } else { error(400, -32022, "Unsupported version") }
    })
    .unwrap();
    assert_eq!(check(&server.url("/"), &TOOL)["rule"], "R14f");
    assert_eq!(steps(&server), ["tools/call", "tools/call"]);
}

#[test]
fn a_call_with_no_example_is_a_knock() {
    let validating = Server::http(|_| error(200, -32602, "ticker is required")).unwrap();
    let seen = check(&validating.url("/"), &TOOL[..2]);
    assert_has(&seen, json!({"rule": "R19", "probe_class": "challenge-only", "published": false}));
}

#[test]
fn a_406_that_our_own_accept_header_drew_is_published_only_by_the_versions_that_did() {
    let server = Server::http(|request| match request.header("accept") {
        Some(accept) if accept.contains("event-stream") => paid(),
        _ => error(406, -32000, "Client must accept text/event-stream"),
    })
    .unwrap();
    assert_has(&check(&server.url("/"), &[]), json!({"rule": "R11", "published": false}));
    let old = check(&server.url("/"), &[&TOOL[..], &["--rubric", "6"]].concat());
    assert_has(&old, json!({"rule": "R11", "published": true, "rubric_version": 6}));
}

#[test]
fn an_mpp_price_that_the_rubric_does_not_count_is_still_shown() {
    let data = json!({"challenges": [{"method": "stripe", "request": {"amount": "250", "currency": "usd"}}]});
    let server =
        Server::http(move |_| Page::status(200).json(json!({"id": 1, "error": {"data": data}})))
            .unwrap();
    let shown = run(&[&["check", &server.url("/")], &TOOL[..]].concat());
    assert_eq!(shown.code, 1);
    assert!(shown.stdout.contains("uncounted 2.50 USD"), "{}", shown.stdout);
}
