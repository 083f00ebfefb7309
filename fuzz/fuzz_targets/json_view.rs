//! The lazy JSON view, with `serde_json::Value` as its oracle.

#![no_main]

use libfuzzer_sys::fuzz_target;
use serde_json::Value;
use tollscope_evidence::json::Json;

const MAX_DEPTH: usize = 16;

fuzz_target!(|text: &str| {
    let value = serde_json::from_str::<Value>(text).ok();
    match Json::parse(text) {
        Ok(json) => assert_eq!(walk(json, value.as_ref(), 0), json.strings().collect::<Vec<_>>()),
        Err(_) => assert_eq!(value, None),
    }
});

/// Compares the view with the value, if there is one, and gives its strings in order.
fn walk(json: Json<'_>, value: Option<&Value>, depth: usize) -> Vec<String> {
    if depth == MAX_DEPTH {
        return json.strings().map(String::from).collect();
    }
    if let Some(object) = json.object() {
        for (key, member) in value.iter().flat_map(|value| value.as_object().unwrap()) {
            let held = object.get(key).unwrap().source();
            assert_eq!(serde_json::from_str::<Value>(held).unwrap(), *member);
        }
        let member = |(key, json): (&str, Json<'_>)| {
            let is_last = std::ptr::eq(object.get(key).unwrap().source(), json.source());
            walk(json, value.filter(|_| is_last).map(|value| &value[key]), depth + 1)
        };
        return object.iter().flat_map(member).collect();
    }
    if let Some(items) = json.array() {
        assert!(value.is_none_or(|value| value.as_array().unwrap().len() == items.len()));
        let item = |(at, json)| walk(json, value.map(|value| &value[at]), depth + 1);
        return items.into_iter().enumerate().flat_map(item).collect();
    }
    assert!(!json.source().starts_with(['{', '[']));
    assert_eq!(json.string().is_some(), json.source().starts_with('"'));
    if let Some(value) = value {
        assert_eq!(json.string().as_deref(), value.as_str());
        assert_eq!(json.number().is_some(), value.is_number());
        assert!(value.as_i64().is_none_or(|integer| json.integer() == Some(integer)));
    }
    json.string().map(String::from).into_iter().collect()
}
