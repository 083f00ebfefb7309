//! `explain`, `demo`, and the docs that are generated.

use serde_json::json;

use crate::support::*;

#[test]
fn the_rubric_page_is_what_the_rule_table_generates() {
    let generated = run(&["explain", "--markdown"]).stdout;
    assert!(
        generated == include_str!("../../docs/rubric.md").replace("\r\n", "\n"),
        "docs/rubric.md is stale: cargo run -- explain --markdown > docs/rubric.md"
    );
}

#[test]
fn explain_finds_a_term_in_any_case_and_a_family_by_its_number() {
    assert_has(
        &run(&["explain", "r3B", "--json"]).only(),
        json!({
            "id": "R3b", "kind": "rule", "outcome": "unreachable", "confidence": "medium",
        }),
    );
    assert!(run(&["explain", "dns_nxdomain"]).stdout.contains("does not exist"));
    assert_eq!(run(&["explain", "R14", "--json"]).lines().len(), 6);
    run(&["explain", "dns-nxdomian"]).assert_refused("perhaps dns-nxdomain");

    let index = run(&["explain"]).stdout;
    assert!(
        ["R0 ", "R20 ", "challenge-only", "v2 "].iter().all(|id| index.contains(id)),
        "{index}"
    );
}

#[test]
fn the_demo_probes_a_labelled_sample_with_every_outcome() {
    let lines = run(&["demo", "--json"]).lines();
    let rules: Vec<&str> = lines.iter().map(|line| line["rule"].as_str().unwrap()).collect();
    assert_eq!(rules.join(" "), "R14a R14b R14d R14e R14f R15 R18b R19 R4 R9 R3 R1 R20");
    assert!(lines.iter().all(|line| line["sample"] == true));

    let shown = run(&["demo"]);
    assert_eq!(shown.code, 0);
    assert!(shown.stdout.contains("made-up sample") && shown.stdout.contains("0.01 USDC on Base"));
}
