//! Rubric 7+, and what the numbered versions keep of the quotes that only it counts.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;
use tollscope_evidence::saved;
use tollscope_health::regrade::unnamed_between;
use tollscope_health::{Outcome, ProbeClass, judge_saved};

use crate::*;

/// 100 sat, signed by the npm package `bolt11`.
const L402: &str = r#"WWW-Authenticate: L402 token="AgEL", invoice="lnbc1u1p4jlqsspp54w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w4sdqz0q5mnjekmc9d6au0y2u3ydxd3apk8y5fa2mvmr0w8y3ltz6wpda9gsu3tknagcfr8f6hhu8dxwdq939my7p0rkk9ykf5u6jdq224enfecqd6dqkn""#;
const MPP: &str =
    r#"{"id":1,"error":{"data":{"challenges":[{"method":"tempo","request":{"amount":"5"}}]}}}"#;

fn a2a() -> String {
    format!(
        r#"{{"id":1,"result":{{"status":{{"message":{{"metadata":{{"x402.payment.required":{X402}}}}}}}}}}}"#
    )
}

fn extended(reply: &Reply) -> Grade {
    grade(reply, &VantageCheck::NotNeeded, Rubric::EXTENDED)
}

#[test]
fn each_rail_has_its_rule_and_every_version_keeps_its_price() {
    for (reply, rule, before, amount) in [
        (reply(402, &[&L402.replace("L402", "LSAT"), L402], ""), "T1", "R15", "100000"),
        (reply(200, &[JSON], MPP), "T2", "R19", "5"),
        (reply(200, &[JSON], a2a()), "T3", "R19", "700"),
    ] {
        let grade = extended(&reply);
        assert_eq!((grade.rule.as_str(), grade.outcome), (rule, Outcome::Quoted));
        assert_eq!(Vec::from_iter(grade.quotes.iter().flat_map(|quote| &quote.amount)), [amount]);
        assert_eq!(grade.uncounted_quotes, []);
        for version in 2..=7 {
            let numbered = under(version, &reply);
            assert_eq!((numbered.rule.as_str(), numbered.quotes.len()), (before, 0));
            assert_eq!(numbered.uncounted_quotes, grade.quotes);
        }
    }
}

#[test]
fn the_rubrics_own_rules_come_first_and_a_look_alike_is_no_quote() {
    let both = extended(&reply(402, &[&x402_header(), L402], ""));
    assert_eq!((both.rule.as_str(), both.quotes.len()), ("R14a", 2));
    assert_eq!(extended(&reply(429, &[L402], "")).rule, "R9");
    let broken = extended(&reply(402, &[&L402.replace("1u", "2u")], ""));
    assert_eq!(broken.rule, "R15");
    assert_eq!(broken.sub_codes, ["other-rail", "l402-invoice-unreadable"]);
    // An agent may return another's challenge as its output.
    assert_eq!(extended(&reply(200, &[JSON], a2a().replace("status", "artifacts"))).rule, "R19");
}

#[test]
fn only_an_extended_row_says_so_and_it_survives_json() {
    let reply = reply(402, &[L402], "");
    for (grade, stamp) in [(extended(&reply), Some(&json!(true))), (under(7, &reply), None)] {
        let row = serde_json::to_value(&grade).unwrap();
        assert_eq!((&row["rubric_version"], row.get("extended")), (&json!(7), stamp));
        assert_eq!(serde_json::from_value::<Grade>(row).unwrap(), grade);
    }
    assert_eq!("7+".parse(), Ok(Rubric::EXTENDED));
    assert!(["6+", "7++", "+", "8"].iter().all(|name| name.parse::<Rubric>().is_err()));
    assert_eq!(serde_json::to_string(&[Rubric::LATEST, Rubric::EXTENDED]).unwrap(), r#"[7,"7+"]"#);
    assert_eq!(Rubric::all().last(), Some(Rubric::default()));
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(402), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_extension_moves_only_what_its_record_names_and_loses_no_offer(
        status in prop::sample::select(vec![200, 401, 402, 403, 406, 429]),
        headers in prop::sample::subsequence(vec![x402_header(), mpp_header(), L402.into(), L402.replace("token", "x"), L402.replace("1u", "")], 0..3),
        body in prop::sample::select(vec![String::new(), X402.into(), MPP.into(), a2a(), a2a().replace("payTo", "x"), "rate limit exceeded".into()]),
    ) {
        let head: String = headers.iter().map(|header| format!("{header}\n")).collect();
        let saved = saved::read(format!("HTTP/1.1 {status}\n{head}\n{body}").as_bytes(), None).unwrap();
        let judge = |rubric| judge_saved(&saved[0], ProbeClass::ChallengeOnly, rubric);
        prop_assert_eq!(unnamed_between(Rubric::LATEST, Rubric::EXTENDED, judge), [""; 0]);
        let [seven, plus] = [Rubric::LATEST, Rubric::EXTENDED].map(|rubric| judge(rubric).grade);
        prop_assert_eq!(seven.offers(), plus.offers());
        prop_assert!(seven.outcome != Outcome::Quoted || seven.rule == plus.rule);
    }
}
