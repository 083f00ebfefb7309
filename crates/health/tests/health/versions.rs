//! Each difference between versions: the rule under each, oldest first, for a reply that shows it.

use tollscope_evidence::{Cause, Failure, Phase};
use tollscope_health::Confidence;

use super::*;

#[track_caller]
fn assert_rules(reply: &Reply, expected: &str) {
    let rules: Vec<&str> =
        Rubric::all().map(|rubric| under(rubric.version(), reply).rule.as_str()).collect();
    assert_eq!(rules.join(" "), expected);
}

#[test]
fn version_3_guards_the_406_and_the_worded_rate_limit() {
    assert_rules(&reply(406, &[&x402_header()], ""), "R11 R14a R14a R14a R14a R14a");
    assert_rules(
        &reply(403, &[&x402_header()], "Too many requests"),
        "R13 R14a R14a R14a R14a R14a",
    );
    let challenge_page = reply(403, &[&x402_header(), HTML], "<div id=px-captcha></div>");
    assert_rules(&challenge_page, "R14a R14a R14a R14a R14a R14a");
}

#[test]
fn version_3_stops_naming_failures_that_it_cannot_name() {
    let silence = Reply::Failed(Failure::new(Phase::Exchange, Cause::Silence, ""));
    assert_rules(&silence, "R2 R3b R3b R3b R3b R3b");
    assert_eq!(under(2, &silence).confidence, Confidence::High);
    assert_eq!(under(2, &silence).sub_codes, ["silence"]);
    assert_eq!(under(3, &silence).sub_codes, ["silence", "transport-unknown"]);
    assert_rules(
        &Reply::Failed(Failure::new(Phase::Tls, Cause::TlsAlert, "")),
        "R3 R3 R3 R3 R3 R3",
    );
}

#[test]
fn version_4_wants_corroboration_for_block_and_rate_codes() {
    assert_rules(&reply(403, &[], "error code: 1020"), "R8 R8 R18 R18 R18 R18");
    assert_rules(&reply(200, &[EDGE], "error code: 1020"), "R8 R8 R19 R19 R19 R19");
    assert_rules(&reply(200, &[HTML], "<p>What Error 1015 means</p>"), "R9 R9 R19 R19 R19 R19");
    assert_rules(&reply(403, &[EDGE], "error code: 1020"), "R8 R8 R8 R8 R8 R8");
}

#[test]
fn version_4_wants_a_price_or_a_recipient_from_mpp() {
    assert_rules(&reply(402, &["WWW-Authenticate: Payment"], ""), "R14d R14d R15 R15 R15 R15");
    let flat = reply(402, &["WWW-Authenticate: Payment method=tempo, recipient=0xa11ce"], "");
    assert_rules(&flat, "R14d R14d R14d R14d R14d R14d");
}

#[test]
fn version_5_wants_corroboration_for_origin_codes() {
    assert_rules(&reply(500, &[], "Upstream gave error code 1016."), "R16 R16 R16 R19 R19 R19");
    assert_rules(&reply(530, &[EDGE], "error code: 1016"), "R16 R16 R16 R16 R16 R16");
    assert_rules(&reply(522, &[], ""), "R16 R16 R16 R16 R16 R16");
}

#[test]
fn version_6_reads_the_request_parameter_and_the_method() {
    assert_rules(&reply(402, &[&mpp_header()], ""), "R14d R14d R15 R15 R14d R14d");
    assert_rules(
        &reply(402, &[&mpp_header(), &x402_header()], ""),
        "R14e R14e R14a R14a R14e R14e",
    );

    let flat = reply(402, &["WWW-Authenticate: Payment method=tempo, amount=5"], "");
    assert_eq!(under(5, &flat).quotes[0].scheme, None);
    assert_eq!(under(6, &flat).quotes[0].scheme.as_deref(), Some("tempo"));
}

#[test]
fn version_7_reads_json_rpc_and_accepts_a_stream() {
    let in_error = reply(200, &[JSON], format!(r#"{{"id":1,"error":{{"data":{X402}}}}}"#));
    assert_rules(&in_error, "R19 R19 R19 R19 R19 R14f");
    assert_eq!(under(6, &in_error).parse_attempts, []);
    assert_eq!(Rubric::try_from(6).unwrap().mcp_accept(), "application/json");
    assert!(Rubric::LATEST.mcp_accept().contains("text/event-stream"));
}

#[test]
fn a_grade_names_its_version_and_there_is_no_version_1() {
    assert_eq!(under(4, &reply(200, &[], "")).rubric_version.version(), 4);
    let error = "1".parse::<Rubric>().unwrap_err().to_string();
    assert_eq!(error, "there is no rubric version 1; the versions are 2 to 7, and 7+");
}
