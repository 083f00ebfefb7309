//! The order of the rules, the quote rules, and what is kept on the record.

use std::collections::HashSet;

use tollscope_evidence::{Capture, Cause, Failure, Phase, Request, Step, Timestamp};
use tollscope_health::{Confidence, Outcome, Rule, SubCode, Vendor};

use super::*;

fn in_result(challenge: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":1,"result":{{"structuredContent":{challenge}}}}}"#)
}

#[test]
fn the_carriers_that_parse_pick_the_quote_rule() {
    let (x402, mpp, rpc) = (x402_header(), mpp_header(), in_result(X402));
    let (bad_x402, bare) = ("Payment-Required: !", "WWW-Authenticate: Payment");
    for (rule, headers, body, quotes) in [
        ("R14a", vec![&*x402], "{}", 1),
        ("R14a", vec![&*x402, bare], "", 1),
        ("R14a", vec![&*x402], &*rpc, 1),
        ("R14b", vec![bad_x402], X402, 1),
        ("R14c", vec![&*x402], X402, 1),
        ("R14d", vec![&*mpp, bad_x402], &*rpc, 1),
        ("R14e", vec![&*mpp], X402, 2),
        ("R14e", vec![&*mpp, &*x402], X402, 2),
        ("R14f", vec![bad_x402], &*rpc, 1),
    ] {
        for status in [200, 401, 402, 403, 406, 500, 522] {
            let grade = graded(status, &headers, body);
            assert_eq!(
                (grade.rule.as_str(), grade.quotes.len()),
                (rule, quotes),
                "{status} {headers:?}"
            );
        }
    }
    assert_eq!(graded(200, &[], rpc).sub_codes, ["jsonrpc-structured-content"]);
}

#[test]
fn a_stated_block_overrules_a_quote_and_keeps_it_on_the_record() {
    for (rule, status, header, body) in [
        ("R4", 402, "CF-Mitigated:  Challenge ", ""),
        ("R5", 402, "x-amzn-waf-action: captcha", ""),
        ("R6", 402, "x-dd-b: 2", ""),
        ("R7", 402, JSON, r#"{"appId":"PXa1","blockScript":"/a.js"}"#),
        ("R8", 402, EDGE, "error code: 1020"),
        ("R9", 429, JSON, ""),
        ("R10", 451, JSON, ""),
    ] {
        let grade = graded(status, &[header, &x402_header()], body);
        assert_eq!((grade.rule.as_str(), grade.quotes.len()), (rule, 1));
    }
    assert_rule("R4", 429, &["cf-mitigated: other", "cf-mitigated: challenge"], "");
}

#[test]
fn a_402_says_what_was_tried() {
    let none = graded(402, &[], "Pay up");
    assert_eq!(
        (none.rule.as_str(), &none.sub_codes[..]),
        ("R15", &["no-challenge".parse().unwrap()][..])
    );

    let broken = graded(402, &["WWW-Authenticate: Payment request=\"@\""], "");
    assert_eq!(broken.rule, "R15");
    assert_eq!(broken.sub_codes, ["mpp-request-undecodable"]);
    assert_eq!(
        broken.parse_attempts[0].detail.as_deref(),
        Some("not base64url: character 1 is '@'")
    );

    assert_eq!(graded(402, &["Content-Length: 90"], "<ht").sub_codes, ["body-incomplete"]);
    assert_eq!(graded(402, &["crawler-price: USD 0.02"], "").sub_codes, ["other-rail"]);
    assert_eq!(graded(402, &["WWW-Authenticate: L402 invoice=x"], "").sub_codes, ["other-rail"]);
}

#[test]
fn mpp_inside_json_rpc_is_noted_and_not_counted() {
    let body = r#"{"id":1,"error":{"code":-32042,"data":{"challenges":[{"method":"tempo","request":{"amount":"1"}}]}}}"#;
    for (status, rule) in [(200, "R19"), (402, "R15")] {
        let grade = graded(status, &[JSON], body);
        assert_eq!((grade.rule.as_str(), grade.quotes.len()), (rule, 0));
        assert_eq!(grade.sub_codes, ["mpp-in-jsonrpc"]);
    }
}

#[test]
fn a_credential_wall_is_told_by_the_schemes_offered() {
    let wall = graded(
        401,
        &["WWW-Authenticate: Bearer realm=\"Payment\", Basic", "WWW-Authenticate: PaymentX"],
        "",
    );
    assert_eq!((wall.rule.as_str(), &*wall.evidence[1].text), ("R18b", "Bearer, Basic, PaymentX"));
    assert_rule("R18b", 401, &[], "");
    assert_rule("R18b", 407, &["Proxy-Authenticate: Basic"], "");
    assert_rule("R18", 403, &["WWW-Authenticate: Bearer"], "");
    assert_rule("R19", 407, &["Proxy-Authenticate: Payment amount=5"], "");

    let priceless = graded(401, &["WWW-Authenticate: Payment id=a"], "");
    assert_eq!(priceless.rule, "R19");
    assert_eq!(priceless.sub_codes, ["mpp-no-price"]);
}

#[test]
fn a_hosting_platforms_page_is_a_hint_and_never_a_block() {
    for (status, header, body, rule, sub_code, vendor) in [
        (
            402,
            "x-vercel-error: DEPLOYMENT_DISABLED",
            "",
            "R15",
            "platform-suspended",
            Vendor::Vercel,
        ),
        (404, "x-render-routing: no-server", "", "R19", "platform-no-app", Vendor::Render),
        (
            502,
            "x-railway-fallback: true",
            r#"{"message":"Application failed to respond"}"#,
            "R19",
            "platform-no-answer",
            Vendor::Railway,
        ),
        (200, "ngrok-error-code: ERR_NGROK_6024", "", "R19", "platform-notice", Vendor::Ngrok),
        (404, HTML, "<title>No such app</title>", "R19", "platform-no-app", Vendor::Heroku),
        (500, EDGE, "error code: 1101", "R19", "cloudflare-error", Vendor::Cloudflare),
    ] {
        let grade = graded(status, &[header], body);
        assert_eq!((grade.rule.as_str(), grade.sub_codes[0].id()), (rule, sub_code));
        assert_eq!(grade.vendors, [vendor]);
    }
    let access =
        graded(302, &["Location: https://acme.cloudflareaccess.com/cdn-cgi/access/login/a"], "");
    assert_eq!(access.sub_codes, ["cloudflare-access"]);
}

#[test]
fn every_network_failure_has_its_rule() {
    use Cause::*;
    for (phase, causes, rule, confidence) in [
        (
            Phase::Dns,
            &[DnsNxdomain, DnsServfail, DnsNoAddress, DnsTimeout][..],
            "R1",
            Confidence::High,
        ),
        (Phase::Connect, &[TcpRefused, TcpTimeout], "R2", Confidence::High),
        (Phase::Tls, &[TlsTimeout, TlsAlert, TlsClosed, Unnamed], "R3", Confidence::High),
        (Phase::Exchange, &[ConnectionReset], "R3", Confidence::High),
        (Phase::Connect, &[NoRoute, TunnelFailed], "R3b", Confidence::Medium),
        (Phase::Exchange, &[Silence, ClosedWithoutAnswer, NotHttp], "R3b", Confidence::Medium),
    ] {
        for &cause in causes {
            let grade = under(7, &Reply::Failed(Failure::new(phase, cause, "")));
            assert_eq!((grade.rule.as_str(), grade.confidence), (rule, confidence), "{cause}");
            assert!(grade.has(cause));
        }
    }
}

#[test]
fn only_the_failure_of_every_reference_is_our_own() {
    let failed = Reply::Failed(Failure::new(Phase::Connect, Cause::TcpTimeout, ""));
    let reference = |reply: &Reply| {
        let request = Request::new(Method::Get, "https://reference.test/".parse().unwrap());
        Capture::new(Step::Reference, request, reply.clone(), Timestamp::UNIX_EPOCH)
    };
    let with = |vantage| grade(&failed, &vantage, Rubric::LATEST);

    let ours = with(VantageCheck::of(&[reference(&failed), reference(&failed)]));
    assert_eq!(
        (ours.rule.as_str(), ours.outcome, ours.evidence.len()),
        ("R0", Outcome::NotProbed, 2)
    );
    let theirs = with(VantageCheck::of(&[reference(&failed), reference(&reply(500, &[], ""))]));
    assert_eq!(theirs.sub_codes, ["tcp-timeout", "vantage-checked"]);
    assert_eq!(with(VantageCheck::Disabled).sub_codes, ["tcp-timeout", "vantage-unchecked"]);

    assert_eq!(with(VantageCheck::Unsteady).sub_codes, ["vantage-fault"]);
    assert_eq!(grade(&reply(200, &[], ""), &VantageCheck::Unsteady, Rubric::LATEST).rule, "R19");
}

#[test]
fn ids_are_unique_and_no_wording_pronounces_an_endpoint_gone() {
    let rules = Rule::all().iter().map(|r| (r.id, format!("{} {} {}", r.title, r.why, r.detail)));
    let codes = SubCode::all().map(|code| (code.id(), format!("{code} {}", code.meaning())));
    let mut seen = HashSet::new();
    for (id, words) in rules.chain(codes) {
        assert!(seen.insert(id), "{id} is used twice");
        assert!(words.len() > 30, "{id} is not explained");
        let lower = words.to_lowercase();
        assert!(
            !lower.split(|c: char| !c.is_alphabetic()).any(|word| word == "dead" || word == "down"),
            "{id}"
        );
    }
}

#[test]
fn a_grade_survives_json() {
    let grade = graded(
        429,
        &[&x402_header(), &mpp_header(), EDGE, "Retry-After: 5"],
        "{\"x402Version\":1}",
    );
    assert_eq!(
        serde_json::from_str::<Grade>(&serde_json::to_string(&grade).unwrap()).unwrap(),
        grade
    );
}
