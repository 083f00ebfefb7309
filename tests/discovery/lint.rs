//! `lint txt` and `lint manifest`.

use serde_json::json;

use crate::support::*;

fn lint_manifest(bytes: &[u8], flags: &[&str]) -> Run {
    Run::with_input(&mut tollscope(&[&["lint", "manifest", "-"], flags].concat()), bytes)
}

#[test]
fn a_near_miss_shows_its_tokens_and_its_correction_passes() {
    let record = "v=x4021;descriptor=api;url=https://api.shop.test/.well-known/x402";
    let shown = run(&["lint", "txt", record, "--domain", "_x402.Shop.test."]);
    insta::assert_snapshot!(shown.stdout);
    let corrected = run(&["lint", "txt", record, "--json"]).only()["corrected"].take();
    assert_eq!((shown.code, run(&["lint", "txt", corrected.as_str().unwrap()]).code), (1, 0));
}

#[test]
fn an_off_domain_record_is_conformant_and_fails() {
    let found =
        run(&["lint", "txt", "v=x402-1; wk=https://t.test/", "--domain", "s.test", "--json"]);
    assert_has(&found.only(), json!({"verdict": "conformant", "in_domain": false}));
    assert_eq!(found.code, 1);
}

#[test]
fn a_manifest_shows_each_violation_at_its_line_however_it_was_saved() {
    let text = "{\n  \"version\": 1,\n  \"kind\": \"both\",\n  \"facilitator\": {\n    \"baseUrl\": \"http://s.test\",\n    \
                \"endpoints\": {\"supported\": \"/s\", \"verify\": \"/v\", \"settle\": \"settle\"},\n    \"kinds\": [{}]\n  }\n}\n";
    let clean = lint_manifest(text.as_bytes(), &[]);
    insta::assert_snapshot!(clean.stdout);
    let windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [windows.as_bytes(), &utf16] {
        assert_eq!(lint_manifest(saved, &[]).stdout, clean.stdout);
    }
    assert_eq!(clean.code, 1);
}

#[test]
fn bad_input_is_refused_with_its_cause_and_hostile_text_stays_text() {
    lint_manifest(b"{\n\"a\": 1,\n}", &[]).assert_refused("standard input: it is not JSON");
    lint_manifest(b"{\n\"a\": 1,\n}", &[]).assert_refused("line 3");
    lint_manifest(&vec![b' '; 8 * 1024 * 1024 + 1], &[]).assert_refused("limit of 8 MiB");
    run(&["lint", "txt", &"x".repeat(65_536)]).assert_refused("limit of 65535 bytes");
    let piped =
        |text: &str| Run::with_input(&mut tollscope(&["lint", "txt", "-"]), text.as_bytes());
    assert_eq!(piped("\u{FEFF} \r\nv=x402-1; wk=https://s.test/\r\n\r\n").code, 0);
    piped("\n").assert_refused("is empty");
    piped("v=x402-1\nv=spf1").assert_refused("one record at a time");
    run(&["lint", "txt", "x", "--domain", "a b"]).assert_refused("not a host name");

    let record =
        run(&["lint", "txt", "v=x402-1; k=\u{1b}[2J\u{202e}; net=\u{9b}", "--domain", "s.test"]);
    let manifest = lint_manifest(
        "{\"kind\":\"\u{9b}\u{202e}\",\"peers\":[\"\\u001b\"]}".as_bytes(),
        &["--domain", "s.test"],
    );
    for shown in [record.stdout, manifest.stdout] {
        assert!(
            shown.contains(r"\u{202e}") && !shown.contains(['\u{1b}', '\u{9b}', '\u{202e}']),
            "{shown}"
        );
    }
}

#[test]
fn explain_and_the_demo_know_discovery() {
    for id in [
        "near-miss",
        "wk-missing",
        "uninformative_soft_200",
        "slack-edited",
        "rival-R2",
        "catch-all",
    ] {
        assert!(
            run(&["explain", id, "--json"]).lines().iter().any(|term| term["id"] == id),
            "{id}"
        );
    }
    assert!(run(&["demo"]).stdout.contains("3–7      1–1  serve a JSON document"));
}
