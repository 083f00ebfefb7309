//! R4.3 by a model, and replaying an audit from the archive.

use serde_json::{Value, json};
use tollscope_archive::Archive;
use tollscope_readiness::Verdict;

use crate::shop::*;

const COMPLETIONS: &str = "/v1/chat/completions";
const KEY: &str = "sk-open-sesame";

fn unversioned() -> Shop {
    let shop = Shop::provable();
    shop.pin(&terms("This is the  third\nedition."));
    shop
}

fn replying(content: &str) -> Page {
    ok(json!({"choices": [{"message": {"content": content}}]}))
}

fn ask(shop: &Shop, flags: &[&str]) -> Run {
    let mut command =
        shop.auditor(&[&["--model-url", &shop.url("/v1"), "--model", "small"], flags].concat());
    Run::of(command.env("TOLLSCOPE_MODEL_KEY", KEY))
}

#[test]
fn a_yes_counts_only_with_a_quotation_that_is_in_the_terms() {
    let shop = unversioned();
    assert_is(shop.judged("R4.3", &[]), "not_tested", "no model");
    for (reply, result, words) in [
        (
            replying("```json\n{\"states_version\": true, \"quote\": \"third edition\"}\n```"),
            "met",
            "third edition",
        ),
        (
            replying(r#"{"states_version": true, "quote": "Version 9"}"#),
            "not_tested",
            "no quotation",
        ),
        (replying(r#"{"states_version": true, "quote": " "}"#), "not_tested", "no quotation"),
        (replying(r#"{"states_version": true, "quote": "a"}"#), "not_tested", "no quotation"),
        (
            replying(r#"{"states_version": true, "quote": "ird edition"}"#),
            "not_tested",
            "no quotation",
        ),
        (
            replying(r#"{"states_version": true, "quote": "edition"}"#),
            "not_tested",
            "names no version",
        ),
        (
            replying(r#"{"states_version": true, "quote": "Terms of Sale"}"#),
            "not_tested",
            "names no version",
        ),
        (replying(r#"{"states_version": false, "quote": ""}"#), "not_met", "Neither"),
        (replying("Yes."), "not_tested", "not the JSON"),
        (Page::status(401).json(json!({"error": KEY})), "not_tested", "answered 401"),
    ] {
        let run = ask(shop.set(COMPLETIONS, reply), &[]);
        assert_is(judged(&run.only(), "R4.3"), result, words);
        assert_eq!(
            with_result(&run.only(), "not_met"),
            if result == "not_met" { "R4.3" } else { "" }
        );
        assert!(!run.stdout.contains(KEY) && !run.stderr.contains(KEY));
    }
    let question: Value = serde_json::from_str(&shop.asked(COMPLETIONS)[0].body).unwrap();
    assert_has(&question, json!({"model": "small", "temperature": 0}));
}

#[test]
fn the_model_is_not_asked_what_the_pattern_or_the_archive_can_answer_and_its_key_is_not_kept() {
    let shop = Shop::provable();
    shop.set(
        COMPLETIONS,
        replying(
            &json!({"states_version": true, "quote": "third edition", "key": KEY}).to_string(),
        ),
    );
    let archived = || {
        assert_is(judged(&ask(&shop, &["--archive", "archive"]).only(), "R4.3"), "met", "");
        shop.asked(COMPLETIONS).len()
    };
    assert_eq!(archived(), 0);
    shop.pin(&terms("The third edition."));
    assert_eq!([archived(), archived()], [2, 2], "the question and its control");
    shop.pin(&terms("Still the third edition."));
    assert_eq!(archived(), 4);

    let with_key = shop
        .server
        .requests()
        .into_iter()
        .filter(|request| request.header("authorization").is_some());
    assert_eq!(with_key.map(|request| request.path).collect::<Vec<_>>(), [COMPLETIONS; 4]);
    let filed =
        Archive::open(&shop.path("archive")).unwrap().entry(4).unwrap().audit().unwrap().unwrap();
    assert!(filed.dossier.fetches.iter().all(|fetch| fetch.url().path() != COMPLETIONS));
    assert!(!format!("{filed:?}").contains(KEY));

    let requests = shop.server.requests().len();
    assert_has(
        &shop.run(&["verify", "--archive", "archive", "--json"]).only(),
        json!({"passed": true, "audits": 4}),
    );
    assert_eq!(shop.server.requests().len(), requests);
}

#[test]
fn a_model_that_says_yes_to_any_text_is_not_believed() {
    let shop = unversioned();
    shop.answer(COMPLETIONS, |request| {
        let quote =
            if request.body.contains("March 2021") { "3 March 2021" } else { "third edition" };
        replying(&json!({"states_version": true, "quote": quote}).to_string())
    });
    assert_is(judged(&ask(&shop, &[]).only(), "R4.3"), "not_tested", "a control text");
}

#[test]
fn a_key_is_never_sent_in_the_clear_to_a_public_host() {
    let shop = Shop::bare();
    let mut command = shop.auditor(&["--model-url", "http://other.test/v1", "--model", "small"]);
    Run::of(command.env("TOLLSCOPE_MODEL_KEY", KEY)).assert_refused("only over https");
}

#[test]
fn verify_refuses_a_sealed_report_that_its_evidence_does_not_give() {
    let shop = Shop::bare();
    shop.audit(&["--archive", "archive"]);
    let archive = Archive::open(&shop.path("archive")).unwrap();
    let mut filed = archive.entry(1).unwrap().audit().unwrap().unwrap();
    filed.report.criteria[1].result = Verdict::Met;
    archive.file_audit(&filed.dossier, &filed.rubric, &filed.report).unwrap();
    let problem = json!({"place": "chain/00000002/report.json", "message": "it says R1.3 met, and its evidence gives R1.3 not_met"});
    assert_has(
        &shop.run(&["verify", "--archive", "archive", "--json"]).only(),
        json!({"audits": 1, "problems": [problem]}),
    );
}
