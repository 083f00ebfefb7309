//! What must hold of any record and any document.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tollscope_discovery::manifest::lint;
use tollscope_discovery::txt::{Record, Verdict, diagnose};

use crate::{host, suggest};

#[rustfmt::skip]
const TOKENS: &[&str] = &[
    "v=x402-1", "v=x4021", "V=", "wk=", "url=", "k=", "net=", "https://", "http://", "s.test", "t.test",
    "/", "both", ";", "; ", ",", " ", "\"", "\" \"", "=", "@", "é", "\u{FEFF}", "İ", "\\", "#",
];

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "x402Version", "kind", "facilitator", "baseUrl", "endpoints", "supported", "kinds", "scheme",
    "network", "resources", "url", "path", "method", "accepts", "peers", "/a",
];

#[rustfmt::skip]
const STRINGS: &[&str] = &[
    "both", "Facilitator", "resource-server", "https://s.test", "http://s.test/a", "https://t.test/",
    "s.test", "/a", "//a", "GET /é", "2", "", "a\"\\ {b",
];

fn document() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        4 => select(STRINGS).prop_map(Value::from),
        1 => select(vec![json!(2), json!(0.5), json!(null), json!(true)]),
        1 => Just(json!([{"scheme": "exact", "network": "base"}])),
    ];
    let object = |values: BoxedStrategy<Value>| {
        prop::collection::vec((select(KEYS), values), 0..12).prop_map(Value::from_iter)
    };
    let value = leaf.prop_recursive(3, 40, 6, move |inner| {
        prop_oneof![prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from), object(inner)]
    });
    prop_oneof![1 => value.clone(), 9 => object(value.boxed())]
}

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(402),
        failure_persistence: None,
        ..Default::default()
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_diagnosis_agrees_with_the_gate_and_its_correction_passes_it(
        tokens in prop::collection::vec(select(TOKENS), 0..12),
    ) {
        let (record, owner) = (tokens.concat(), host("s.test"));
        let found = diagnose(&record, Some(&owner));
        prop_assert_eq!(found.verdict == Verdict::Conformant, Record::parse(&record).is_some());
        prop_assert_eq!(found.verdict, diagnose(&record, None).verdict);
        prop_assert_eq!(found.faults.is_empty(), found.is_usable() || found.verdict == Verdict::Foreign);
        for fault in &found.faults {
            prop_assert!(record[fault.offset..].starts_with(&fault.token));
        }
        let corrected = found.corrected.map(|text| diagnose(&text, Some(&owner)).is_usable());
        prop_assert_eq!(corrected, (!found.faults.is_empty()).then_some(true));
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn any_document_is_placed_rightly_and_leads_to_a_suggestion_that_validates(document in document()) {
        let text = format!("{document:#}");
        for violation in lint(&text, None).unwrap().violations {
            let line = text.lines().nth(violation.place.line - 1).unwrap();
            let from: String = line.chars().skip(violation.place.column - 1).collect();
            prop_assert!(from.starts_with(violation.place.excerpt[1].trim_end_matches('…')));
        }
        suggest::checked(&suggest::served(Some(text)));
    }
}
