//! Whatever a server sends, a diagnosis is made, and pins admit only what they name.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use tollscope_findings::pins::{Pins, update};
use tollscope_findings::{Verdict, offers};

use crate::sample::*;

fn pointers(json: &Value, at: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match json {
        Value::Object(members) => members.iter().map(|(key, value)| (key.clone(), value)).collect(),
        Value::Array(items) => {
            items.iter().enumerate().map(|(i, item)| (i.to_string(), item)).collect()
        }
        _ => Vec::new(),
    };
    let below = |(key, value)| {
        let here = format!("{at}/{key}");
        [pointers(value, &here), vec![here]].concat()
    };
    children.into_iter().flat_map(below).collect()
}

fn any_value() -> impl Strategy<Value = Value> {
    prop_oneof![
        "\\PC{0,12}".prop_map(Value::from),
        "[0-9.$x:/{}*-]{0,8}".prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        prop::sample::select(vec![
            json!(null),
            json!([null]),
            json!({}),
            json!(true),
            json!(1e300),
            json!("\u{1b}\n")
        ]),
    ]
}

fn mutated(json: Value) -> impl Strategy<Value = Value> {
    let edit = (prop::sample::select(pointers(&json, "")), any_value());
    prop::collection::vec(edit, 1..4).prop_map(move |edits| {
        let mut json = json.clone();
        for (pointer, value) in edits {
            json.pointer_mut(&pointer).into_iter().for_each(|place| *place = value.clone());
        }
        json
    })
}

fn any_response() -> impl Strategy<Value = String> {
    prop_oneof![
        mutated(v2()).prop_map(|json| header(&json)),
        mutated(v1()).prop_map(|json| header_and(&v2(), &[], &json.to_string())),
        mutated(charge()).prop_map(|json| mpp(&json)),
        mutated(tool_result()).prop_map(|json| rpc(&json)),
        "[a-c=,\" \\\\é]{0,24}".prop_map(|junk| mpp(&charge()).replace("id=", &junk)),
        "[a-zé_=, -]{0,24}".prop_map(|junk| header(&v2()).replace("eyJ", &format!("{junk}eyJ"))),
    ]
}

proptest! {
    #![proptest_config(Config { cases: 600, rng_seed: RngSeed::Fixed(402), failure_persistence: None, ..Config::default() })]

    #[test]
    fn nothing_is_payable_without_an_offer_and_no_excerpt_grows(wire in any_response()) {
        let diagnosis = seen(&wire);
        let can_pay = diagnosis.payers.iter().any(|payer| payer.verdict == Verdict::Yes);
        prop_assert!(!can_pay || !offers(&response(&wire)).is_empty());
        for excerpt in diagnosis.findings.iter().filter_map(|finding| finding.excerpt.as_ref()) {
            prop_assert!(!excerpt.marked.contains('\n') && excerpt.marked.chars().count() <= 80);
        }
    }

    #[test]
    fn pins_admit_only_their_payee_and_price(wire in any_response()) {
        let file = update("", &url(), None, Some(&response(&header(&v2())))).unwrap().text;
        let held = response(&wire);
        if Pins::parse(&file).unwrap().check(&url(), None, &held).allowed {
            for offer in offers(&held) {
                prop_assert_eq!(offer.pay_to.as_deref(), Some(PAYEE));
                prop_assert!(offer.amount.unwrap().parse::<u64>().unwrap() <= 10_000);
            }
        }
        if let Ok(updated) = update(&file, &url(), None, Some(&held)) {
            prop_assert!(Pins::parse(&updated.text).unwrap().check(&url(), None, &held).allowed);
        }
    }
}
