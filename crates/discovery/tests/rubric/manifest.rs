//! The manifest's rules, and what a resolver takes from one.

use serde_json::{Value, json};
use tollscope_discovery::manifest::{Kind, Lint, lint};

use crate::host;

fn linted(manifest: &Value) -> Lint {
    lint(&manifest.to_string(), Some(&host("s.test"))).unwrap()
}

fn fields(text: &str) -> String {
    let violations = lint(text, None).unwrap().violations;
    violations.iter().map(|v| v.field.replace("facilitator.", ".")).collect::<Vec<_>>().join(" ")
}

#[test]
fn every_violation_is_reported_at_once_and_in_order() {
    let with = |block: &str| format!(r#"{{"x402Version":2,"kind":"both","facilitator":{block}}}"#);
    let all = ".baseUrl .endpoints.supported .endpoints.verify .endpoints.settle .kinds";
    let paths = r#""endpoints":{"supported":"/a b","verify":"/v","settle":"/x://y"}"#;
    for (text, expected) in [
        ("[]".to_owned(), "(root)"),
        ("7".to_owned(), "(root)"),
        (r#"{"x402Version":2.5,"kind":"Both"}"#.to_owned(), "x402Version kind"),
        (
            r#"{"x402Version":2.0,"kind":"x","kind":"resource-server","facilitator":{}}"#
                .to_owned(),
            "",
        ),
        (with("\"https://theirs.test\""), "facilitator"),
        (with("0.0"), "facilitator"),
        (with("false"), "facilitator"),
        (with("true"), all),
        (with("[]"), all),
        (
            with(&format!(r#"{{"baseUrl":"https://s.test",{paths},"kinds":[null,7]}}"#)),
            ".endpoints.supported .endpoints.settle .kinds[]",
        ),
    ] {
        assert_eq!(fields(&text), expected, "{text}");
    }
}

#[test]
fn a_violation_points_at_its_value_or_at_the_object_that_lacks_it() {
    let text = "\n{\"name\": \"é\", \"x402Version\": \"2\",\r\n \"kind\": \"facilitator\",\n \"facilitator\": {\n}}";
    let violations = lint(text, None).unwrap().violations;
    let (version, base) = (&violations[0], &violations[1]);
    assert_eq!(
        (version.place.line, version.place.column, &*version.place.excerpt[1]),
        (2, 30, "\"2\"")
    );
    assert_eq!(
        (version.source.as_str(), version.remedy.as_deref()),
        ("core", Some("Write 2 without the quotes."))
    );
    assert_eq!((base.place.line, base.place.column, base.source.as_str()), (4, 17, "extension"));

    let minified = json!({"a": "x".repeat(100_000), "x402Version": "y".repeat(100_000)});
    assert!(json!(linted(&minified).violations).to_string().len() < 1500);
}

#[test]
fn the_shapes_that_hosts_serve_are_named() {
    for (manifest, shape, family, class) in [
        (
            json!({"version": 1, "resources": []}),
            "indexer-list",
            "version+resources",
            "core_invalid",
        ),
        (
            json!({"x402Version": 2, "resources": []}),
            "pre-extension",
            "x402Version+resources",
            "one_edit_away",
        ),
        (
            json!({"x402Version": 2, "accepts": []}),
            "payment-challenge",
            "x402Version+accepts",
            "one_edit_away",
        ),
        (
            json!({"x402Version": 2, "openapi": "/o"}),
            "openapi-entry",
            "x402Version+none",
            "one_edit_away",
        ),
        (json!({"routes": {}}), "own-catalogue", "no-version+routes", "core_invalid"),
        (json!({"error": "nope"}), "error-body", "no-version+none", "core_invalid"),
    ] {
        let found = json!(linted(&manifest));
        assert_eq!(
            [&found["known_shape"], &found["family"], &found["class"]],
            [shape, family, class]
        );
    }
}

#[test]
fn a_kind_is_inferred_only_from_evidence() {
    let inferred = |manifest: Value| linted(&manifest).inferred_kind;
    assert_eq!(inferred(json!({"facilitator": {}, "resources": ["x"]})), Some(Kind::Both));
    assert_eq!(inferred(json!({"facilitator": {}, "resources": []})), Some(Kind::Facilitator));
    assert_eq!(
        inferred(json!({"facilitator": "x", "resources": ["x"]})),
        Some(Kind::ResourceServer)
    );
    assert_eq!(inferred(json!({"resources": []})), None);
}

#[test]
fn a_resolver_keeps_only_what_is_in_domain_and_reports_the_rest() {
    let mut peers = vec![json!(" Peer.Test. "), json!("peer.test"), json!(7), json!("s.test")];
    peers.extend(["https://p.test", "p.test:1", "192.0.2.1", "single", "-a.test"].map(Value::from));
    peers.extend((0..32).map(|number| json!(format!("p{number}.test"))));
    let found = linted(&json!({
        "x402Version": 2, "kind": "resource-server", "facilitator": "https://theirs.test",
        "resources": ["https://a.s.test/1", {"url": "https://s.test/2", "method": "POST"},
                      {"resource": "https://b.s.test/3"}, "http://s.test/", "https://t.test/", {}],
        "peers": peers, "attestation": {"type": "tee", "verifier": "https://t.test/v"},
    }));
    assert!(found.is_usable());
    let contents = found.contents.unwrap();
    assert_eq!(contents.resources.iter().map(|r| r.url.path()).collect::<String>(), "/1/2/3");
    assert_eq!((contents.peers.len(), contents.peers[0].as_str()), (32, "peer.test"));
    let dropped = |field| contents.dropped.iter().filter(|entry| entry.field == field).count();
    assert_eq!(["resources", "peers", "attestation"].map(dropped), [3, 7, 1]);
    assert_eq!(contents.attestation_verifier, None);
    let flood = linted(&json!({"resources": vec![0; 1500]})).contents.unwrap();
    assert_eq!((flood.dropped.len(), flood.dropped_total), (1000, 1500));
    assert_eq!(
        ["b.s.test", "c.s.test", "t.test"].map(|n| contents.names(&host(n))),
        [true, false, false]
    );
}

#[test]
fn the_assembled_supported_url_is_held_to_the_domain_too() {
    let facilitator = |base: &str| {
        let block = json!({"baseUrl": base, "endpoints": {"supported": "/kinds"}});
        let found = linted(&json!({"facilitator": block})).contents.unwrap().facilitator.unwrap();
        (found.in_domain, found.supported_url.map(String::from))
    };
    assert_eq!(facilitator("https://s.test/v2"), (true, Some("https://s.test/v2/kinds".into())));
    assert_eq!(facilitator("https://me:pw@s.test"), (true, None));
    assert_eq!(facilitator("https://s.test.t.test"), (false, None));
}
