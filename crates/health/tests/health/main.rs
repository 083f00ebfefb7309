//! The rubric, tested through its public face: a reply goes in and a grade comes out.

mod caps;
mod extended;
mod properties;
mod refusals;
mod rules;
mod shortening;
mod tries;
mod versions;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use tollscope_evidence::{Method, Reply, Response, VantageCheck};
use tollscope_health::{Grade, Rubric, grade};

const HTML: &str = "Content-Type: text/html";
const JSON: &str = "Content-Type: application/json";
const EDGE: &str = "cf-ray: 8a1b2c3d4e5f6071-AMS";

const X402: &str = r#"{"x402Version":2,"accepts":[{"scheme":"exact","network":"eip155:8453","amount":"700","payTo":"0xa11ce"}]}"#;

fn x402_header() -> String {
    format!("PAYMENT-REQUIRED: {}", STANDARD.encode(X402))
}

fn mpp_header() -> String {
    let request = URL_SAFE_NO_PAD.encode(r#"{"amount":"800","currency":"usd"}"#);
    format!("WWW-Authenticate: Payment id=a, method=stripe, request=\"{request}\"")
}

fn reply(status: u16, headers: &[&str], body: impl AsRef<[u8]>) -> Reply {
    let lines: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    let wire = [format!("HTTP/1.1 {status} \r\n{lines}\r\n").as_bytes(), body.as_ref()].concat();
    Reply::Answered(Response::from_wire(wire, Method::Get, None).unwrap())
}

fn under(version: u8, reply: &Reply) -> Grade {
    grade(reply, &VantageCheck::NotNeeded, Rubric::try_from(version).unwrap())
}

fn graded(status: u16, headers: &[&str], body: impl AsRef<[u8]>) -> Grade {
    under(Rubric::LATEST.version(), &reply(status, headers, body))
}

#[track_caller]
fn assert_rule(rule: &str, status: u16, headers: &[&str], body: &str) {
    let grade = graded(status, headers, body);
    assert_eq!(grade.rule, rule, "{status} {headers:?} {body}\n{:?}", grade.evidence);
}
