//! What must hold of every response, checked on mixtures of markers, challenges and noise.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use tollscope_evidence::{Capture, Probe, Request, Step, Target, Timestamp};
use tollscope_health::regrade::unnamed_between;
use tollscope_health::{Outcome, Place, judge};

use super::*;

const HEADERS: &[&str] = &[
    HTML,
    JSON,
    EDGE,
    "Content-Type: text/markdown",
    "Content-Type: text/event-stream",
    "Content-Type: text/html; charset=utf-16",
    "cf-mitigated: challenge",
    "x-amzn-waf-action: captcha",
    "x-dd-b: 1",
    "x-vercel-mitigated: deny",
    "Set-Cookie: datadome=1",
    "Set-Cookie: _pxhd=1",
    "Location: https://geo.captcha-delivery.com/",
    "Retry-After: soon",
    "WWW-Authenticate: Payment request=\"",
];

const BODY_PIECES: &[&str] = &[
    "error code: 1020",
    "error code: 1015",
    "---\nerror_code: 1009\ncloudflare_error: true\n",
    "<span class=cf-error-code>",
    "<span data-translate=error>Error</span>",
    "<span class=code-label>Error code",
    "<span>",
    "1020",
    "<script>",
    "</script>",
    "_cf_chl_opt",
    "<title>",
    "</title>",
    "<div id=px-captcha>",
    "too many requests",
    "not rate limited",
    "This domain is for sale",
    r#"{"appId":"PX1","blockScript":"b"}"#,
    r#"["rate limit hit"]"#,
    "data: {\"result\":",
    "é \u{2003}",
    "\n",
];

/// A header, or none for an x402 quote, and a body, or none for the mixture's.
const CHALLENGES: &[(&str, &str)] = &[
    ("", ""),
    ("X-None: 1", ""),
    ("WWW-Authenticate: Payment", ""),
    ("WWW-Authenticate: Payment method=tempo, amount=5", ""),
    ("WWW-Authenticate: Payment method=tempo, request=eyJhbW91bnQiOiI1In0", ""),
    (
        "X-None: 1",
        r#"{"id":1,"error":{"data":{"x402Version":2,"accepts":[{"scheme":"a","network":"b","amount":"1","payTo":"c"}]}}}"#,
    ),
    ("X-None: 1", r#"{"jsonrpc":"2.0","error":{"message":"must accept a stream"}}"#),
    ("X-None: 1", "error code 1016"),
];

#[derive(Debug, Clone)]
struct Mixture {
    status: u16,
    headers: Vec<&'static str>,
    body: Vec<u8>,
}

fn mixtures() -> impl Strategy<Value = Mixture> {
    let status = prop_oneof![5 => select(vec![200, 302, 401, 402, 403, 403, 406, 429, 451, 530]), 1 => 200..1000u16];
    let piece = prop_oneof![
        8 => select(BODY_PIECES).prop_map(|piece| piece.as_bytes().to_vec()),
        1 => prop::collection::vec(any::<u8>(), 0..8),
    ];
    (status, prop::collection::vec(select(HEADERS), 0..3), prop::collection::vec(piece, 0..5))
        .prop_map(|(status, headers, pieces)| Mixture { status, headers, body: pieces.concat() })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(402),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_version_grades_every_response(m in mixtures(), version in Rubric::FIRST.version()..=Rubric::LATEST.version()) {
        let grade = under(version, &reply(m.status, &m.headers, &m.body));
        prop_assert!(!matches!(grade.outcome, Outcome::Unreachable | Outcome::NotProbed));
        prop_assert!(!grade.evidence.is_empty());
    }

    #[test]
    fn a_regrade_record_names_all_that_moves_between_versions(m in mixtures(), extra in select(CHALLENGES)) {
        let quote = x402_header();
        let headers = [&m.headers[..], &[if extra.0.is_empty() { &quote } else { extra.0 }]].concat();
        let body = if extra.1.is_empty() { &m.body[..] } else { extra.1.as_bytes() };
        let answer = reply(m.status, &headers, body);
        let target = Target::parse("https://a.test/").unwrap();
        let capture = |step, reply: &Reply| {
            Capture::new(step, Request::new(Method::Get, target.url.clone()), reply.clone(), Timestamp::UNIX_EPOCH)
        };
        let after_a_get = vec![capture(Step::Request, &reply(404, &[], "")), capture(Step::Knock, &answer)];
        for captures in [vec![capture(Step::Request, &answer)], vec![capture(Step::Knock, &answer)], after_a_get] {
            let probe = Probe::new(captures).unwrap();
            let judged = |rubric| judge(&target, &probe, &VantageCheck::NotNeeded, rubric);
            prop_assert_eq!(unnamed_between(Rubric::FIRST, Rubric::LATEST, judged), [""; 0]);
        }
    }

    #[test]
    fn a_response_that_quotes_is_never_a_medium_block(m in mixtures(), by_mpp: bool) {
        let quote = if by_mpp { mpp_header() } else { x402_header() };
        let grade = graded(m.status, &[&m.headers[..], &[&quote]].concat(), &m.body);
        prop_assert!(!["R11", "R12", "R13"].contains(&grade.rule.as_str()), "{grade:?}");
        prop_assert!(!grade.sub_codes.iter().any(|code| *code == "cookie-only"));
        prop_assert_ne!(grade.outcome, Outcome::AnsweredNoQuote);
        prop_assert_eq!(grade.quotes.len(), 1);
    }

    #[test]
    fn a_block_cites_evidence_that_is_in_the_response(m in mixtures()) {
        let reply = reply(m.status, &m.headers, &m.body);
        let grade = under(Rubric::LATEST.version(), &reply);
        if grade.outcome == Outcome::BlockedOrChallenged {
            let response = reply.response().unwrap();
            let whole = format!("HTTP/1.1 {} {} {}", m.status, m.headers.join(" "), response.text());
            let mut words = grade.evidence.iter().flat_map(|e| e.text.split(|c: char| !c.is_ascii_alphanumeric()));
            prop_assert!(words.all(|word| whole.contains(word)), "{grade:?}");

            let status_speaks = matches!(m.status, 406 | 429 | 451);
            let cites_more = grade.evidence.iter().any(|e| e.place != Place::Status && !e.text.is_empty());
            prop_assert!(cites_more || (status_speaks && !grade.evidence.is_empty()), "{grade:?}");
        }
    }
}
