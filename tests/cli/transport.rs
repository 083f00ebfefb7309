//! From a real socket's failure to its rule and exit code.

use std::time::Duration;

use serde_json::json;
use tollscope_loopback::{
    Action, Authority, DnsAnswer, DnsServer, Page, Script, Server, closed_port,
};

use crate::support::*;

fn zone() -> DnsServer {
    DnsServer::start(|name| match name {
        "broken.test" => DnsAnswer::ServerFailure,
        _ => DnsAnswer::NoSuchName,
    })
    .unwrap()
}

#[test]
fn each_transport_failure_gets_its_rule_and_exit_code_3() {
    let (dns, (closed, _held)) = (zone(), closed_port().unwrap());
    let [reset, silent, not_http] =
        [Action::Reset.into(), Action::Hang.into(), Script::send("220 mail ready\r\n")]
            .map(|s| Server::raw(s).unwrap());
    let untrusted =
        Server::https(&Authority::generate().issue(&["127.0.0.1"]), |_| paywall()).unwrap();
    for (url, rule, confidence, sub_codes) in [
        (
            "http://missing.test/".to_owned(),
            "R1",
            "high",
            json!(["dns-nxdomain", "vantage-unchecked"]),
        ),
        (
            "http://broken.test/".to_owned(),
            "R1",
            "high",
            json!(["dns-servfail", "vantage-unchecked"]),
        ),
        (format!("http://{closed}/"), "R2", "high", json!(["tcp-refused"])),
        (reset.url("/"), "R3", "high", json!(["connection-reset"])),
        (untrusted.url("/"), "R3", "high", json!(["tls-certificate-untrusted"])),
        (silent.url("/"), "R3b", "medium", json!(["silence", "transport-unknown"])),
        (not_http.url("/"), "R3b", "medium", json!(["not-http", "transport-unknown"])),
    ] {
        let timeout = if url == silent.url("/") { "500ms" } else { "30s" };
        let run = run(&[
            "check",
            &url,
            "--json",
            "--timeout",
            timeout,
            "--resolver",
            &dns.address().to_string(),
        ]);
        assert_has(
            &run.only(),
            json!({
                "outcome": "unreachable", "rule": rule, "confidence": confidence, "sub_codes": sub_codes, "published": true,
            }),
        );
        assert_eq!(run.code, 3);
    }
}

#[test]
fn a_knocks_failure_is_published_only_if_it_came_before_the_request() {
    let (closed, _held) = closed_port().unwrap();
    let before = check(&format!("http://{closed}/"), &["--method", "POST"]);
    assert_has(&before, json!({"rule": "R2", "probe_class": "challenge-only", "published": true}));
    let reset = Server::raw(Action::Reset).unwrap();
    assert_has(
        &check(&reset.url("/"), &["--method", "POST"]),
        json!({"rule": "R3", "published": false}),
    );
}

#[test]
fn the_references_decide_whose_failure_it_is() {
    let (dns, (closed, _held)) = (zone(), closed_port().unwrap());
    let reference = Server::http(|_| Page::status(503)).unwrap();
    let (resolver, silent, answering) =
        (dns.address().to_string(), format!("http://{closed}/"), reference.url("/"));

    let ours = check("http://missing.test/", &["--resolver", &resolver, "--reference", &silent]);
    assert_has(
        &ours,
        json!({"outcome": "not_probed", "rule": "R0", "sub_codes": ["vantage-failed"]}),
    );

    let flags = ["--resolver", &resolver, "--reference", &silent, "--reference", &answering];
    let theirs = check("http://missing.test/", &flags);
    assert_has(&theirs, json!({"rule": "R1", "sub_codes": ["dns-nxdomain", "vantage-checked"]}));

    assert_eq!(check(&silent, &flags)["rule"], "R2");
    assert_eq!(reference.requests().len(), 1, "a private host's failure asks no reference");
}

#[test]
fn a_quote_is_read_although_the_body_never_ends() {
    let head = String::from_utf8(paywall().to_wire()).unwrap().replace("Content-Length: 0\r\n", "");
    let drip = Action::Repeat(b" ".to_vec(), Duration::from_millis(20));
    let server = Server::raw(Script::send(head).then(drip)).unwrap();
    let seen = check(&server.url("/"), &["--timeout", "1s"]);
    assert_has(&seen, json!({"rule": "R14a", "sub_codes": ["body-timeout"]}));
}
