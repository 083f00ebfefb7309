//! L402, x402 over A2A and challenges inside JSON-RPC: their findings, and who can pay.

use serde_json::{Value, json};
use tollscope_findings::{Case, Diagnosis, Tokens, diagnose, offers};

use crate::pairs::{Pair, of};
use crate::sample::*;

// The npm package `bolt11` signed these at 09:00 on 26 December 2026.
const HUNDRED_SAT: &str = "lnbc1u1p4jlqsspp54w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w4sdqz0q5mnjekmc9d6au0y2u3ydxd3apk8y5fa2mvmr0w8y3ltz6wpda9gsu3tknagcfr8f6hhu8dxwdq939my7p0rkk9ykf5u6jdq224enfecqd6dqkn";
const AMOUNTLESS: &str = "lnbc1p4jlqsspp54w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w4sdqz0qkwvv6vgp3qwemz7ytr2atp5sxeghxpau6glnk4ng88msslg063x5d4rjkdt4n8gdpskpnhplszhxps6fvh32jsfujtyfkhztdvyy8ssqjmd9j7";
const TESTNET: &str = "lntb15n1p4jlqsspp54w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w4sdqz0qxqzpupng5zd5q6w66z4r5hqt95gezqytrud7ps64wu0f3zwvptwmut8gjva2t25cutcu693fkr00cdtyjhdzg3uyue585xcat3g30v0s6mcsqzh4jdq";
const SAMPLE_DATE: &str = "Tue, 06 Oct 2026 09:00:00 GMT";

fn l402_header(invoice: &str) -> String {
    format!(r#"WWW-Authenticate: L402 version="0", token="AgEL", invoice="{invoice}""#)
}

fn l402(invoice: &str) -> String {
    http(402, &[NO_STORE, &l402_header(invoice)], "")
}

fn task() -> Value {
    let metadata =
        json!({"x402.payment.status": "payment-required", "x402.payment.required": v2()});
    json!({"id": "t", "contextId": "c", "status": {"state": "input-required", "message": {"metadata": metadata}}})
}

fn a2a(result: Value) -> String {
    rpc(&json!({"jsonrpc": "2.0", "id": 1, "result": result}))
}

fn a2a_with(pointer: &str, value: Value) -> String {
    a2a(with(task(), pointer, value))
}

fn a2a_v1() -> Value {
    json!({"task": with(task(), "/status/state", json!("TASK_STATE_INPUT_REQUIRED"))})
}

fn in_error(code: i64, data: Value) -> String {
    rpc(
        &json!({"jsonrpc": "2.0", "id": 1, "error": {"code": code, "message": "Pay", "data": data}}),
    )
}

fn mpp_in_jsonrpc() -> String {
    let challenge = json!({"id": "a", "realm": "api.example.com", "method": "tempo", "intent": "charge", "request": charge()});
    in_error(-32042, json!({"challenges": [challenge]}))
}

#[rustfmt::skip]
pub fn pairs() -> Vec<Pair> {
    let (good, status, terms) = (|| l402(HUNDRED_SAT), "/status/message/metadata/x402.payment.status", "/status/message/metadata/x402.payment.required");
    let sent = |time: &str| good().replace(SAMPLE_DATE, &format!("Sat, 26 Dec 2026 {time} GMT"));
    let embedded = with(with(task(), terms, Value::Null), "/artifacts", json!([{"parts": []}]));
    vec![
        of("quote-not-counted", good(), header_and(&v2(), &[&l402_header(HUNDRED_SAT)], "")),
        of("mcp-error-code-wrong", in_error(-32000, v2()), in_error(402, v2())),
        of("l402-token-missing", good().replace("token", "Token"), good().replace("token", "macaroon")),
        of("l402-invoice-invalid", l402(&HUNDRED_SAT.replace("1u", "2u")), l402(&HUNDRED_SAT.to_uppercase())),
        of("l402-invoice-amountless", l402(AMOUNTLESS), good()),
        of("l402-invoice-expired", sent("10:00:01"), sent("10:00:00")),
        of("a2a-challenge-missing", a2a_with(terms, json!(encode(&v2()))), a2a(embedded)),
        of("a2a-challenge-misplaced", a2a(task()["status"]["message"].clone()), a2a(a2a_v1())),
        of("a2a-task-state-wrong", a2a_with("/status/state", json!("completed")), a2a(a2a_v1())),
        of("a2a-payment-status-wrong", a2a_with(status, Value::Null), a2a(task())),
        of("a2a-http-status-wrong", a2a(task()).replacen("200", "402", 1), a2a(task())),
    ]
}

/// The parties to which the route is offered, with their verdicts.
fn offered(diagnosis: &Diagnosis) -> String {
    let offered = diagnosis.payers.iter().filter(|payer| payer.verdict.as_str() != "not-offered");
    Vec::from_iter(offered.map(|payer| format!("{} {}", payer.party, payer.verdict))).join(", ")
}

fn prices(wire: &str) -> Vec<String> {
    offers(&response(wire)).iter().map(|offer| offer.price()).collect()
}

#[test]
fn a_correct_challenge_is_priced_once_and_accused_of_nothing() {
    let aperture =
        |scheme| format!(r#"WWW-Authenticate: {scheme} macaroon="AgEL", invoice="{HUNDRED_SAT}""#);
    let event = |result: Value| {
        format!("data: {}\n\n", json!({"jsonrpc": "2.0", "id": 1, "result": result}))
    };
    let stream = event(json!({"task": {"id": "t", "status": {"state": "TASK_STATE_WORKING"}}}))
        + &event(json!({"statusUpdate": a2a_v1()["task"]}));
    let lightning = ("100 sat on Lightning", "browser unknown, l402-client yes");
    let agent = ("0.01 USDC on Base", "a2a-client with-setup");
    for (wire, (price, payers)) in [
        (l402(HUNDRED_SAT), lightning),
        (http(402, &[NO_STORE, &aperture("LSAT"), &aperture("L402")], ""), lightning),
        (a2a(task()), agent),
        (a2a(a2a_v1()), agent),
        (a2a(task()).replace("x402.payment.", "x402\\u002epayment."), agent),
        (rpc(&a2a_v1()), agent),
        (http(200, &["Content-Type: text/event-stream"], &stream), agent),
        (mpp_in_jsonrpc(), ("0.01 pathUSD on Tempo", "mcp-client yes")),
    ] {
        assert_eq!(prices(&wire), [price], "{wire}");
        assert_eq!(offered(&seen(&wire)), payers, "{wire}");
        assert_eq!(ids(&seen(&wire)), ["quote-not-counted"], "{wire}");
        assert_eq!(ids(&examined(&wire)), ["quote-not-counted"], "{wire}");
    }
}

#[test]
fn a_fault_stops_only_the_clients_of_its_own_rail() {
    assert_eq!(ids(&seen(&l402("lnbc1"))), ["l402-invoice-invalid"]);
    assert_eq!(offered(&seen(&l402("lnbc1"))), "browser no, l402-client no");
    let ended = a2a_with("/status/state", json!("failed"));
    assert_eq!(offered(&seen(&ended)), "a2a-client no");
    let both = seen(&header_and(&v2(), &[&l402_header(AMOUNTLESS)], ""));
    assert!(
        offered(&both).starts_with("x402-client yes") && offered(&both).ends_with("l402-client no")
    );
    let refused = seen(&l402(HUNDRED_SAT).replacen("402", "401", 1));
    assert_eq!(ids(&refused), ["challenge-status-not-402", "quote-not-counted"]);
}

#[test]
fn an_invoice_of_a_test_network_is_said_to_be_one() {
    assert!(ids(&seen(&l402(TESTNET))).contains(&"testnet-only"));
    assert!(prices(&l402(TESTNET))[0].starts_with("1.50 sat on Lightning"));
    let beside_real_money = header_and(&v2(), &[&l402_header(TESTNET)], "");
    assert!(!ids(&seen(&beside_real_money)).contains(&"testnet-only"));
}

#[test]
fn an_invoice_whose_age_cannot_be_told_gets_no_yes() {
    let (observation, reply) = observe(&l402(HUNDRED_SAT).replace("Date:", "X-Date:"));
    let diagnosis = diagnose(&Case::new(&observation, &reply), Tokens::built_in());
    assert!(offered(&diagnosis).ends_with("l402-client unknown"));
}

#[test]
fn a_task_that_has_not_delivered_is_not_a_route_given_away() {
    let in_state = |state| a2a(json!({"task": {"id": "t", "status": {"state": state}}}));
    let working = examined(&in_state("TASK_STATE_WORKING"));
    assert_eq!(ids(&working), [""; 0]);
    assert!(working.payers.iter().all(|payer| payer.verdict.as_str() == "unknown"));
    assert_eq!(ids(&seen(&in_state("TASK_STATE_COMPLETED"))), ["paywall-absent"]);
}

#[test]
fn an_mcp_client_heeds_the_code_and_a_directory_the_bazaar_extension() {
    let has = |wire: &str, verdict: &str| offered(&seen(wire)).contains(verdict);
    let nested = json!({"x402": v2()});
    assert!(has(&in_error(402, v2()), "mcp-client yes"));
    assert!(has(&in_error(-32042, nested.clone()), "mcp-client yes"));
    assert!(has(&in_error(402, nested), "mcp-client no"));
    assert!(has(&in_error(-32000, v2()), "mcp-client no"));
    assert!(has(&rpc(&tool_result()), "directory yes"));
    assert!(has(&rpc(&tool_result()).replace("bazaar", "other"), "directory no"));
}

#[test]
fn an_l402_header_is_read_as_the_stock_client_reads_it() {
    for (value, expected) in [
        (r#"L402 macaroon="AGIA" invoice="INVOICE""#, "yes"),
        (r#"L402 macaroon="AGIA", invoice="INVOICE", Bearer token="""#, "yes"),
        (r#"L402 macaroon=AGIA invoice="INVOICE""#, "no"),
        (r#"L402 Token="AGIA", Invoice="INVOICE", x="token= invoice=""#, "no"),
        (r#"L402 macaroon="AGIA", invoice="INVOICE", Bearer token="b""#, "no"),
        (r#"L402 macaroon="AGIA", invoice="INVOICE", Bearer invoice="""#, "no"),
        (r#"LSAT macaroon="AGIAL402xx", invoice="INVOICE""#, "no"),
        (r#"L402 version="9", token="AGIA", invoice="INVOICE""#, "unknown"),
    ] {
        let line = format!("WWW-Authenticate: {}", value.replace("INVOICE", HUNDRED_SAT));
        let payers = seen(&http(402, &[NO_STORE, &line], "")).payers;
        let client = payers.iter().find(|payer| payer.party.as_str() == "l402-client").unwrap();
        assert_eq!(client.verdict.as_str(), expected, "{value}");
    }
}
