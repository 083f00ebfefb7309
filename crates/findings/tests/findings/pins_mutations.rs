//! Change, add or remove any member of an allowed challenge, and it is refused unless that member
//! is harmless. The oracle compares two `serde_json` values, and uses nothing of the product.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use fastrand::Rng;
use serde_json::{Value, json};
use tollscope_evidence::{Method, Response};
use tollscope_findings::pins::Pins;

use crate::pins::pinned;
use crate::pins_offers::{Sample, l402_sample, mpp_samples, x402_samples};
use crate::sample::*;

const SEED: u64 = 402;
const TRIES_AT_EACH_NODE: usize = 3;
const PRICES: [&str; 3] = ["/accepts/0/amount", "/accepts/0/maxAmountRequired", "/request/amount"];

/// A carrier's name, and the response that has a challenge in it.
type Carrier = (&'static str, fn(&Value) -> String);

fn result(result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "result": result})
}

pub fn task(challenge: &Value) -> Value {
    let metadata =
        json!({"x402.payment.status": "payment-required", "x402.payment.required": challenge});
    result(json!({"status": {"state": "input-required", "message": {"metadata": metadata}}}))
}

fn error(data: Value) -> String {
    rpc(&json!({"jsonrpc": "2.0", "id": 1, "error": {"code": -32042, "data": data}}))
}

const X402_CARRIERS: &[Carrier] = &[
    ("header", header),
    ("body", body),
    ("text part", |c| rpc(&result(json!({"content": [{"type": "text", "text": c.to_string()}]})))),
    ("error data", |c| error(c.clone())),
    ("error data's x402", |c| error(json!({"x402": c}))),
    ("A2A task", |c| rpc(&task(c))),
    ("event stream", |c| {
        let event = format!("data: {}\n\n", result(json!({"structuredContent": c})));
        http(200, &["Content-Type: text/event-stream"], &event)
    }),
];

const MPP_CARRIERS: &[Carrier] = &[
    ("parameters", parameters),
    ("error data", |c| error(json!({"challenges": [c]}))),
    ("_meta", |c| {
        rpc(&result(json!({"_meta": {"org.paymentauth/payment-required": {"challenges": [c]}}})))
    }),
];

pub fn parameters(challenge: &Value) -> String {
    let parameter = |(name, value): (&String, &Value)| match name.as_str() {
        "request" => format!("request=\"{}\"", URL_SAFE_NO_PAD.encode(value.to_string())),
        _ => format!("{name}={value}"),
    };
    let all: Vec<_> = challenge.as_object().unwrap().iter().map(parameter).collect();
    http(402, &[&format!("WWW-Authenticate: Payment {}", all.join(", "))], "")
}

/// A header's parameters are text, and their names have no case.
fn as_parameters(challenge: Value) -> Value {
    let flat = |(name, value): (String, Value)| match (name.to_lowercase(), value) {
        (name, value) if name == "request" || value.is_string() => (name, value),
        (name, value) => (name, json!(value.to_string())),
    };
    challenge.as_object().unwrap().clone().into_iter().map(flat).collect()
}

/// Every value at any depth by its pointer, with the whole first.
fn nodes(json: &Value, pointer: String) -> Vec<(String, &Value)> {
    let children: Vec<(String, &Value)> = match json {
        Value::Object(members) => members.iter().map(|(key, v)| (key.clone(), v)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(i, v)| (i.to_string(), v)).collect(),
        _ => Vec::new(),
    };
    let below = children.into_iter().flat_map(|(key, v)| nodes(v, format!("{pointer}/{key}")));
    [(pointer.clone(), json)].into_iter().chain(below).collect()
}

fn leaves(json: &Value) -> BTreeMap<String, &Value> {
    let is_leaf = |value: &Value| !(value.is_object() || value.is_array() || value.is_null());
    nodes(json, String::new()).into_iter().filter(|(_, value)| is_leaf(value)).collect()
}

fn text(value: &Value) -> String {
    value.as_str().map_or(value.to_string(), str::to_owned)
}

fn is_listed(sample: &Sample, pointer: &str, value: &Value) -> bool {
    sample.harmless.iter().any(|entry| {
        let (pattern, values) =
            entry.split_once('=').map_or((&**entry, None), |(p, v)| (p, Some(v)));
        let mut steps = pointer.split('/');
        for wanted in pattern.split('/').take_while(|wanted| *wanted != "**") {
            let fits = |step: &str| step == wanted || (wanted == "#" && step.parse::<u8>().is_ok());
            if !steps.next().is_some_and(fits) {
                return false;
            }
        }
        (pattern.ends_with("**") || steps.next().is_none())
            && values.is_none_or(|values| values.split('|').any(|one| one == text(value)))
    })
}

fn is_harmless(sample: &Sample, changed: &Value) -> bool {
    let (before, after) = (leaves(&sample.challenge), leaves(changed));
    let number = |value: Option<&&Value>| text(value?).parse::<f64>().ok();
    before.keys().chain(after.keys()).all(|pointer| {
        let (old, new) = (before.get(pointer), after.get(pointer));
        let is_lower = number(old).zip(number(new)).is_some_and(|(old, new)| new <= old);
        old == new
            || (PRICES.contains(&pointer.as_str()) && is_lower)
            || [old, new].into_iter().flatten().all(|value| is_listed(sample, pointer, value))
    })
}

fn any_value(rng: &mut Rng, keys: &[String], depth: usize) -> Value {
    match rng.usize(..if depth == 0 { 8 } else { 11 }) {
        0 => json!(OTHER_PAYEE),
        1 => json!(rng.u32(3..20_000)),
        2 => json!(rng.u32(3..20_000).to_string()),
        3 => json!(rng.bool()),
        4 => json!(rng.choice(["eip155:10", "mainnet-2", " ", "a\"b"])),
        5 => json!(f64::from(rng.u8(..)) + 0.25),
        6 => Value::Null,
        7 => rng.choice([json!([]), json!({})]).unwrap(),
        8 => json!([any_value(rng, keys, depth - 1)]),
        9 => json!([{"recipient": OTHER_PAYEE, "amount": "9999"}]),
        _ => json!({rng.choice(keys).unwrap(): any_value(rng, keys, depth - 1)}),
    }
}

/// The challenge with one node replaced, removed, given another member, or spelled in upper case.
fn mutations(challenge: &Value, rng: &mut Rng, keys: &[String]) -> Vec<Value> {
    let mut all = Vec::new();
    for (pointer, node) in nodes(challenge, String::new()) {
        let mut change = |pointer: &str, change: &mut dyn FnMut(&mut Value)| {
            let mut copy = challenge.clone();
            change(copy.pointer_mut(pointer).unwrap());
            all.push(copy);
        };
        for _ in 0..TRIES_AT_EACH_NODE {
            let (key, value) = (rng.choice(keys).unwrap(), any_value(rng, keys, 2));
            match node {
                Value::Object(_) => change(&pointer, &mut |node| node[key] = value.clone()),
                Value::Array(_) => {
                    change(&pointer, &mut |node| node.as_array_mut().unwrap().push(value.clone()));
                }
                _ => change(&pointer, &mut |node| *node = value.clone()),
            }
        }
        let Some((parent, key)) = pointer.rsplit_once('/') else { continue };
        change(&pointer, &mut |node| *node = any_value(rng, keys, 2));
        change(parent, &mut |parent| match parent {
            Value::Array(items) => drop(items.remove(key.parse().unwrap())),
            parent => drop(parent.as_object_mut().unwrap().remove(key)),
        });
        if challenge.pointer(parent).unwrap().is_object() {
            change(parent, &mut |parent| parent[key.to_uppercase()] = any_value(rng, keys, 0));
        }
    }
    all
}

/// Each key of any sample, so that what is harmless in one scheme is tried in the others.
fn all_keys() -> Vec<String> {
    let mut keys = BTreeSet::from(["extra.name", "unheard-of", "splits"].map(str::to_owned));
    for sample in x402_samples().iter().chain(&mpp_samples()) {
        let pointers = nodes(&sample.challenge, String::new()).into_iter().skip(1);
        keys.extend(pointers.map(|(pointer, _)| pointer.rsplit('/').next().unwrap().to_owned()));
    }
    keys.into_iter().filter(|key| key.parse::<u8>().is_err()).collect()
}

fn held(wire: String) -> Response {
    Response::from_wire(wire.into_bytes(), Method::Get, None).unwrap()
}

fn hold(samples: &[Sample], carriers: &[Carrier]) {
    let (mut rng, keys) = (Rng::with_seed(SEED), all_keys());
    let (mut refused, mut harmless, mut allowed, mut wrong) = (0, 0, 0, Vec::new());
    for sample in samples {
        for (carrier, wire) in carriers {
            let pins = Pins::parse(&pinned(&wire(&sample.challenge))).unwrap();
            let check = |challenge: &Value| pins.check(&url(), None, &held(wire(challenge)));
            for changed in mutations(&sample.challenge, &mut rng, &keys) {
                let changed =
                    if *carrier == "parameters" { as_parameters(changed) } else { changed };
                match (is_harmless(sample, &changed), check(&changed).allowed) {
                    (true, is_allowed) => {
                        (harmless, allowed) = (harmless + 1, allowed + usize::from(is_allowed));
                    }
                    (false, false) => refused += 1,
                    (false, true) => wrong.push(format!("{} in {carrier}: {changed}", sample.name)),
                }
            }
            // All that is harmless may be new at once, as a nonce or a deadline is.
            let mut renewed = sample.challenge.clone();
            for pointer in leaves(&sample.challenge).keys() {
                if is_listed(sample, pointer, &json!("new")) {
                    *renewed.pointer_mut(pointer).unwrap() = json!("new");
                }
            }
            assert_eq!(check(&renewed).refusals, [], "{} in {carrier}", sample.name);
        }
    }
    println!(
        "{} offers in {} carriers: {refused} harmful changes refused, {} allowed; \
         {allowed} of {harmless} harmless ones allowed",
        samples.len(),
        carriers.len(),
        wrong.len(),
    );
    assert!(wrong.is_empty(), "{}", wrong[..wrong.len().min(8)].join("\n"));
    assert!(refused > harmless / 2 && allowed > harmless / 3);
}

#[test]
fn no_harmful_change_to_an_x402_challenge_is_allowed() {
    hold(&x402_samples(), X402_CARRIERS);
}

#[test]
fn no_harmful_change_to_an_mpp_challenge_is_allowed() {
    hold(&mpp_samples(), MPP_CARRIERS);
}

#[test]
fn no_harmful_change_to_an_l402_challenge_is_allowed() {
    hold(&[l402_sample()], &[("parameters", |c| parameters(c).replacen("Payment", "L402", 1))]);
}
