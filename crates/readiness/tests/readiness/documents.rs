//! The rubric's file, the legal context and the version pattern.

use tollscope_readiness::identity::AgentKey;
use tollscope_readiness::plan::Terms;
use tollscope_readiness::{Rubric, legal_context};

#[test]
fn the_built_in_rubric_is_its_file_byte_for_byte() {
    assert_eq!(Rubric::test_0().to_json(), include_str!("../../rubric/test-0.json"));
    let again = Rubric::from_json(&Rubric::test_0().to_json().replace('\n', "\r\n")).unwrap();
    assert_eq!(again.sha256(), Rubric::test_0().sha256());
}

#[test]
fn a_bad_rubric_is_refused_with_its_place() {
    for (json, message) in [
        ("{\n\"id\": }", "line 2"),
        (r#"{"parameters": {"terms_min_word": 1}}"#, "parameters.terms_min_word: unknown field"),
        (r#"{"parameters": {"terms_min_words": "9"}}"#, "parameters.terms_min_words: invalid type"),
        (r#"{"parameters": {"atr_fetches": 0}}"#, "parameters.atr_fetches: 0 is not from 1 to 10"),
        (
            r#"{"parameters": {"version_pattern": "("}}"#,
            "parameters.version_pattern: regex parse error",
        ),
        (
            r#"{"headlines": [{"id": "a", "name": "A", "requires": {"R4": 4}}]}"#,
            "R4 has no level 4",
        ),
        (
            r#"{"headlines": [{"id": "none", "name": "A", "requires": {"R4": 2}}]}"#,
            "headlines[0].id",
        ),
        (
            r#"{"headlines": [{"id": "a", "name": "A", "requires": {"R4": "2"}}]}"#,
            "headlines[0].requires.R4: invalid type",
        ),
        (r#"{"criteria": []}"#, "not added, removed or moved"),
        (r#"{"version": 2}"#, "version 1"),
    ] {
        let error = Rubric::from_json(json).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_key_file_that_is_not_json_is_refused_with_its_place_and_none_of_its_text() {
    let jwk = AgentKey::from_seed([7; 32]).to_private_jwk();
    let error = AgentKey::from_jwk(&jwk.replace('}', ",\n}"));
    let error = error.err().unwrap().to_string();
    assert!(error.contains("line 2") && !error.contains("BwcH"), "{error}");
}

fn code(members: &str) -> String {
    let parsed =
        legal_context::parse(format!(r#"{{"terms":"https://a.test/t",{members}}}"#).as_bytes());
    parsed.map_or_else(
        |refusal| refusal.code.replace("discovery/", ""),
        |context| context.ignored.join(" "),
    )
}

#[test]
fn a_legal_context_gets_its_first_fault_in_the_order_of_the_table() {
    assert_eq!(code(r#""api":1,"termsFormat":null"#), "member-malformed/termsFormat");
    assert_eq!(code(r#""contact":{"technical":""}"#), "member-malformed/contact.technical");
    assert_eq!(code(r#""disputeResolution":{"clauseId":"0x1"}"#), "clause-id-malformed");
    assert_eq!(code(r#""atrHash":7"#), "atr-hash-malformed");
    assert_eq!(code(r#""x":1e999,"contact":{"fax":"\ud800"},"x":"[[[""#), "x contact.fax");
    let nested =
        |levels: usize| code(&format!(r#""x":{}{}"#, "[".repeat(levels), "]".repeat(levels)));
    assert_eq!([nested(63), nested(64)], ["x", "not-json-object"]);
}

#[test]
fn a_link_must_be_plain_https() {
    let passes = |link: &str| code(&format!(r#""terms":"{link}""#)).is_empty();
    for link in [
        "HTTPS://A.test.:/é?a@b",
        "https://[::1]:443",
        "https://10.0.0.1",
        "https://a.test/\\ud83d\\ude00",
    ] {
        assert!(passes(link), "{link}");
    }
    let hosts = [
        "a..test",
        "-a.test",
        "a_b.test",
        "é.test",
        "300.1.1.1",
        "u@a.test",
        "a.test:65536",
        "a.test:000001",
        "/a.test",
        "a.test/\\ud800",
        "a.test/\u{2003}",
        "a.test\\\\b",
        "[zz]",
    ];
    for host in hosts {
        assert!(!passes(&format!("https://{host}")), "{host}");
    }
}

fn states(text: &str) -> bool {
    Terms::from_text(text, Rubric::test_0()).version_line.is_some()
}

#[test]
fn the_pattern_takes_the_documents_own_version_and_no_other() {
    for text in [
        "Terms\n**Version:** v4.0.1",
        "# Harbour API Terms of Use (v7)",
        "In force from 2 May · Revision 11",
        "By ordering you accept these terms, version 3.",
        "Terms\nVersion 2 - 1 June",
        "Terms\nv2.1",
    ] {
        assert!(states(text), "{text}");
    }
    for text in [
        "Apache License\nVersion 2.0, January 2004",
        "Privacy Notice | Version 5",
        "You also accept the carrier's Terms of Service, version 2.",
        "These replace the Customer Agreement, version 4.",
        "Terms\nVersion 12 of the app is needed.",
        "Terms\nVersion 2026",
        "Terms\nV60, a cone dripper.",
        "Terms\nV60",
        "Terms\nAcme | v4.12.0",
        "Terms\nYou pay.\nWe ship.\nv4.12.0",
        "Terms\n© Acme | Version 4.12.0",
    ] {
        assert!(!states(text), "{text}");
    }
}

#[test]
fn only_the_two_ends_are_searched_and_a_cut_makes_no_line() {
    let words = |count: usize| "word ".repeat(count);
    assert!(states(&format!("{}\nVersion 3\n{}", words(900), words(50))));
    assert!(!states(&format!("{}\nVersion 3\n{}", words(400), words(400))));
    assert!(!states(&format!("{}\nVersion 3 of the app {}", words(298), words(400))));
    assert!(!states(&format!("{}needs version 3. {}", words(400), words(98))));
}
