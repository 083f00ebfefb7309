//! What stands beside a pinned challenge in an A2A task.

use serde_json::{Value, json};

use crate::pins::{pinned, reason};
use crate::pins_mutations::task;
use crate::sample::*;

fn with_artifact(data: Value) -> Value {
    let artifacts = json!([{"parts": [{"kind": "data", "data": data}]}]);
    with(task(&v2()), "/result/artifacts", artifacts)
}

fn cart(methods: Value) -> Value {
    json!({"ap2.mandates.CartMandate": {"payment_request": {"method_data": methods}}})
}

fn by_x402(data: Value) -> Value {
    json!({"supported_methods": "https://www.x402.org/", "data": data})
}

fn nested(inner: Value, levels: usize) -> Value {
    (0..levels).fold(inner, |inner, _| json!({"w": inner}))
}

fn elsewhere() -> Value {
    with(with(v2(), "/accepts/0/network", json!("eip155:1")), "/accepts/0/scheme", json!("upto"))
}

#[test]
fn an_artifact_may_repeat_the_challenge_and_offer_nothing_else() {
    let file = pinned(&rpc(&task(&v2())));
    let verdict = |data: &Value| reason(&file, &rpc(&with_artifact(data.clone())));
    for copy in [
        json!({"tides": [1, 2]}),
        v2(),
        option(),
        json!(format!("{:#}", v2())),
        cart(json!([by_x402(v2())])),
        cart(json!([by_x402(json!({"x402.payment.required": v2()}))])),
    ] {
        assert_eq!(verdict(&copy), "allowed", "{copy}");
    }
    let card = json!({"supported_methods": "CARD"});
    for other in [
        elsewhere(),
        elsewhere()["accepts"][0].clone(),
        json!(elsewhere().to_string()),
        cart(json!([by_x402(elsewhere())])),
        cart(json!([card])),
        cart(json!([by_x402(v2()), card])),
        cart(json!([])),
        json!({"ap2.mandates.CartMandate": {"total": 900}}),
        nested(elsewhere(), 16),
        json!({"k".repeat(1100): {"w": elsewhere()}}),
    ] {
        assert_eq!(verdict(&other), "unreadable-challenge", "{other}");
    }
}

#[test]
fn an_offer_is_found_beside_a_challenge_in_any_carrier() {
    let file = pinned(&header(&v2()));
    let beside = |body: Value| reason(&file, &header_and(&v2(), &[], &body.to_string()));
    let artifacts = json!({"artifacts": [cart(json!([{"supported_methods": "CARD"}]))]});
    assert_eq!(beside(nested(v1(), 2)), "allowed");
    assert_eq!(beside(nested(elsewhere(), 2)), "member-not-pinned");
    assert_eq!(beside(nested(elsewhere(), 17)), "unreadable-challenge");
    assert_eq!(beside(artifacts.clone()), "unreadable-challenge");
    let reply = with(with(v2(), "/jsonrpc", json!("2.0")), "/result", artifacts);
    assert_eq!(beside(reply), "unreadable-challenge");
}
