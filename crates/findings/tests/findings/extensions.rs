//! The extensions of an x402 challenge. `tests/interop` holds them to the official package.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use tollscope_findings::{Diagnosis, Party, Verdict};

use crate::pairs::{Pair, of};
use crate::sample::*;

// The npm package `@x402/extensions` signed `terms()` with this address's key.
const SIGNER: &str = "0x16CcD4599fC0ef737945C8930501Fd2250a400C7";
const SIGNATURE: &str = "0xfcfc51ba3771a0a7d0fa297ec0d3306ed0ba575feec65628521ccb5876c999ea69556677c25d4e6c1d317c6c584a2a7f0435c6b9e96392d5f75ef644ff8200c41c";

/// The `Date` of every sample, in Unix seconds.
const SENT: u64 = 1_791_277_200;

fn terms() -> Value {
    json!({
        "version": 1, "resourceUrl": URL, "scheme": "exact", "network": "eip155:8453",
        "asset": USDC, "payTo": SIGNER, "amount": "10000", "validUntil": SENT,
    })
}

fn eip712() -> Value {
    json!({"format": "eip712", "acceptIndex": 7, "payload": terms(), "signature": SIGNATURE})
}

fn offering(offers: Value) -> String {
    let challenge = with(v2(), "/accepts/0/payTo", json!(SIGNER));
    header(&with(challenge, "/extensions/offer-receipt", json!({"info": {"offers": offers}})))
}

fn offer_with(pointer: &str, value: Value) -> String {
    offering(json!([with(eip712(), pointer, value)]))
}

fn extended(key: &str, info: Value) -> String {
    changed(&format!("/extensions/{key}"), json!({"info": info}))
}

fn sign_in(key: &str, value: Value) -> String {
    let info = json!({
        "domain": "api.example.com", "uri": URL, "version": "1", "nonce": "0".repeat(32),
        "issuedAt": "2026-10-06T09:00:00Z",
    });
    let chains = json!([{"chainId": "eip155:8453", "type": "eip191"}]);
    let info = with(info, &format!("/{key}"), value);
    changed("/extensions/sign-in-with-x", json!({"info": info, "supportedChains": chains}))
}

fn hinting(indexes: Value) -> Value {
    json!({"authRequirements": [{"acceptIndexes": indexes, "methods": [{"type": "oauth2"}]}]})
}

fn verdict(diagnosis: &Diagnosis, party: Party) -> Verdict {
    diagnosis.payers.iter().find(|payer| payer.party == party).unwrap().verdict
}

fn is_unchecked(diagnosis: &Diagnosis, id: &str) -> bool {
    diagnosis.not_checked.iter().any(|skipped| skipped.id.as_str() == id)
}

#[rustfmt::skip]
pub fn pairs() -> Vec<Pair> {
    let sound = || offering(json!([eip712()]));
    let field = |id, key, raises: Value, near: Value| of(id, changed(key, raises), changed(key, near));
    let info = |id, key, raises: Value, near: Value| of(id, extended(key, raises), extended(key, near));
    let signing = |key, raises: Value, near: Value| of("sign-in-invalid", sign_in(key, raises), sign_in(key, near));
    vec![
        of("signed-offer-invalid", offer_with("/signature", json!(format!("0x{}", "0".repeat(130)))), sound()),
        of("signed-offer-invalid", offer_with("/payload/amount", Value::Null), offer_with("/format", json!("cose"))),
        of("signed-offer-mismatch", offer_with("/payload/amount", json!("1")), offer_with("/payload/asset", json!(USDC.to_lowercase()))),
        of("signed-offer-mismatch", offer_with("/payload/resourceUrl", json!("https://a.example/tides")), sound()),
        of("signed-offer-expired", offer_with("/payload/validUntil", json!(SENT - 1)), offer_with("/payload/validUntil", json!(0))),
        of("signed-offer-other-signer", offer_with("/payload/validUntil", json!(SENT + 1)), sound()),
        signing("domain", json!("api.example.com:8443"), json!("api.example.com")),
        signing("uri", json!("http://api.example.com/tides"), json!("https://api.example.com:443/other")),
        signing("nonce", Value::Null, json!("1".repeat(32))),
        signing("expirationTime", json!("2026-10-06T08:59:59Z"), json!("2026-10-06T09:05:00Z")),
        info("payment-id-required", "payment-identifier", json!({"required": true}), json!({"required": false})),
        info("credential-required", "auth-hints", hinting(json!([0])), hinting(json!([1]))),
        info("extension-invalid", "builder-code", json!({"a": "My App"}), json!({"a": "my_app"})),
        field("bazaar-input-invalid", "/extensions/bazaar/info/input/type", json!("rest"), json!("http")),
        field("route-template-dropped", "/extensions/bazaar/routeTemplate", json!("/a/%2e%2e/b"), json!("/tides/:id")),
        field("service-metadata-invalid", "/resource/serviceName", json!("a".repeat(33)), json!("a".repeat(32))),
    ]
}

#[test]
fn an_offer_by_its_payee_is_verified_and_what_is_not_verified_says_so() {
    let sound = seen(&offering(json!([eip712()])));
    assert!(sound.findings.is_empty() && !is_unchecked(&sound, "signed-offer-invalid"));
    let jws = |alg: &str| {
        let parts = [json!({"alg": alg, "kid": "did:web:api.example.com"}), terms()];
        let [header, payload] = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string()));
        offering(json!([{"format": "jws", "signature": format!("{header}.{payload}.AAAA")}]))
    };
    assert_eq!(ids(&seen(&jws("none"))), ["signed-offer-invalid"]);
    for wire in [jws("EdDSA"), offer_with("/payload/version", json!(2))] {
        let diagnosis = seen(&wire);
        assert!(diagnosis.findings.is_empty() && is_unchecked(&diagnosis, "signed-offer-invalid"));
    }
    assert!(is_unchecked(&seen(&offering(json!(vec![eip712(); 17]))), "signed-offer-invalid"));
    assert!(is_unchecked(&seen(&extended("loyalty", json!({}))), "extension-invalid"));
    assert!(!is_unchecked(&sound, "extension-invalid"));
}

#[test]
fn a_demand_lowers_the_verdict_only_for_the_option_that_the_client_takes() {
    let client = |wire: String| verdict(&seen(&wire), Party::X402Client);
    let two = with(v2(), "/accepts", json!([option(), with(option(), "/amount", json!("20000"))]));
    let hinted = |index: usize| {
        header(&with(
            two.clone(),
            "/extensions/auth-hints",
            json!({"info": hinting(json!([index]))}),
        ))
    };
    assert_eq!([client(hinted(0)), client(hinted(1))], [Verdict::WithSetup, Verdict::Yes]);
    assert_eq!(client(extended("http-message-signatures", json!({}))), Verdict::WithSetup);
    assert_eq!(client(extended("builder-code", json!({"a": "My App"}))), Verdict::Yes);
}

#[test]
fn a_dropped_template_does_not_stop_a_listing() {
    let odd = seen(&changed("/extensions/bazaar/routeTemplate", json!("/@:user/tides")));
    assert_eq!(verdict(&odd, Party::Directory), verdict(&seen(&header(&v2())), Party::Directory));
}

#[test]
fn an_extension_that_pins_know_is_not_called_unknown() {
    for (key, is_unknown) in [("mppx", false), ("legalContext", false), ("tips", true)] {
        let diagnosis = seen(&extended(key, json!({})));
        assert_eq!(is_unchecked(&diagnosis, "extension-invalid"), is_unknown, "{key}");
    }
}
