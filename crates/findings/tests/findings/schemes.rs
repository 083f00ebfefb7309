//! x402 schemes and ledgers, and mistakes with money.

use serde_json::{Value, json};
use tollscope_findings::{Diagnosis, Severity};

use crate::sample::*;

const MEGA_USD: &str = "0xFAfDdbb3FC7688494971a79cc65DCa3EF82079E7";
const STELLAR_USDC: &str = "CCW67TSZV3SSS2HXMBQ5JFGCKJNXKZM7UQUWUZPUTHXSTZLEO7SJMI75";
const STELLAR_KEY: &str = "GCWZWHL5YE4SN5H3Z757JNCH73WD4FTMSSNG3TJOL2PGHUIFIGDEK4ZZ";
const XRPL_KEY: &str = "rHb9CJAWyB4rj91VRWn96DkukG4bwdtyTh";

/// The `Date` of every sample, in Unix seconds.
const SENT: u64 = 1_791_277_200;

fn offering(options: &[Value]) -> String {
    changed("/accepts", json!(options))
}

fn on(network: &str, asset: &str, payee: &str, extra: Value) -> Value {
    json!({
        "scheme": "exact", "network": network, "amount": "10000", "asset": asset, "payTo": payee,
        "maxTimeoutSeconds": 60, "extra": extra,
    })
}

fn by(scheme: &str, mut extra: Value) -> Value {
    (extra["name"], extra["version"]) = (json!("USD Coin"), json!("2"));
    with(on("eip155:8453", USDC, PAYEE, extra), "/scheme", json!(scheme))
}

fn batch() -> Value {
    by("batch-settlement", json!({"receiverAuthorizer": OTHER_PAYEE, "withdrawDelay": 900}))
}

fn escrow() -> Value {
    let extra = json!({
        "captureAuthorizer": OTHER_PAYEE, "feeRecipient": OTHER_PAYEE, "minFeeBps": 0,
        "maxFeeBps": 100, "captureDeadline": SENT + 60, "refundDeadline": SENT + 60,
    });
    by("auth-capture", extra)
}

fn mega_usd(method: &str) -> Value {
    let extra = json!({"name": "MegaUSD", "version": "1", "assetTransferMethod": method});
    with(on("eip155:4326", MEGA_USD, PAYEE, extra), "/amount", json!("10000000000000000"))
}

fn stellar(amount: &str) -> Value {
    let option = on("stellar:pubnet", STELLAR_USDC, STELLAR_KEY, json!({"areFeesSponsored": true}));
    with(option, "/amount", json!(amount))
}

fn hedera() -> Value {
    on("hedera:mainnet", "0.0.456858", "0.0.7001", json!({"feePayer": "0.0.7002"}))
}

fn xrpl_currency() -> Value {
    let extra = json!({"areFeesSponsored": false, "issuer": XRPL_KEY});
    with(on("xrpl:0", "USD", XRPL_KEY, extra), "/amount", json!("0.01"))
}

fn cloudflare() -> Value {
    let option = on("cloudflare:402", "USD", "merchant", json!({"version": "1.0.0"}));
    with(with(option, "/scheme", json!("batch-settlement")), "/amount", json!("5"))
}

fn verdict(diagnosis: &Diagnosis) -> &'static str {
    diagnosis.payers[0].verdict.as_str()
}

#[rustfmt::skip]
pub fn pairs() -> Vec<(&'static str, Diagnosis, Diagnosis)> {
    let of = |id, raises: String, near: String| (id, seen(&raises), seen(&near));
    let options = |id, raises: Value, near: Value| of(id, offering(&[raises]), offering(&[near]));
    let field = |id, key, raises: &str, near: &str| of(id, option_with(key, json!(raises)), option_with(key, json!(near)));
    let old = |name: &str| body(&with(v1(), "/accepts/0/network", json!(name)));
    let on_solana = |amount: u128| header(&with(solana(), "/accepts/0/amount", json!(amount.to_string())));
    let mut texts = ["a", "aa", "aaa"].map(|text| header(&with(v2(), "/error", json!(text)))).into_iter();
    let padded = texts.find(|wire| wire.contains("=\r\n")).unwrap();
    vec![
        of("header-unpadded", padded.replace('=', ""), padded),
        of("amount-too-large", on_solana(1 << 64), on_solana(u64::MAX.into())),
        field("price-zero", "amount", "00", "1"),
        field("price-under-facilitator-floor", "amount", "999", "1000"),
        field("price-scaled-twice", "amount", "1000000000", "999000000"),
        of("prices-differ-tenfold", offering(&[option(), stellar("10000")]), offering(&[option(), stellar("10001")])),
        of("network-unknown", old("base-mainnet"), old("monad-testnet")),
        of("network-too-new-for-v1", old("celo"), old("polygon")),
        options("scheme-member-missing", by("upto", json!({})), by("upto", json!({"facilitatorAddress": OTHER_PAYEE}))),
        options("scheme-member-invalid", with(batch(), "/extra/withdrawDelay", json!(899)), batch()),
        field("payee-burn-address", "payTo", "0x000000000000000000000000000000000000dEaD", "0x000000000000000000000000000000000000deaf"),
        field("address-checksum-wrong", "payTo", "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAee", "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed"),
        options("token-needs-permit2", mega_usd("eip3009"), mega_usd("permit2")),
        options("permit2-approval-needed", mega_usd("permit2"), option()),
    ]
}

#[test]
fn a_sound_option_of_another_scheme_or_ledger_needs_only_setup() {
    let (hash, base58) = ("ab".repeat(32), "4FmiTW2L4RvCsSVTjFAavYvrgnPLGNj43eiwPYmbhNqtAcMbWW");
    let (hex, raw, none) = (format!("0x{hash}"), format!("0:{hash}"), json!({}));
    let (jetton, party) = (format!("0:{}", "cd".repeat(32)), format!("shop::1220{hash}"));
    for option in [
        batch(),
        with(batch(), "/amount", json!("1")),
        escrow(),
        stellar("100000"),
        hedera(),
        xrpl_currency(),
        cloudflare(),
        on("aptos:1", "0xa", &hex, none.clone()),
        on("sui:mainnet", "0x2::sui::SUI", &hex, none.clone()),
        on("tvm:-239", &jetton, &raw, json!({"areFeesSponsored": true})),
        on("near:mainnet", "usdt.tether-token.near", "shop.near", none.clone()),
        on("keeta:21378", "keeta_amnk", "keeta_aabr", none.clone()),
        on("ccd:9dd9ca4d19e9393877d2c44b70f89acb", "EURR", base58, json!({"feePayer": base58})),
        on("cip34:1-764824073", "lovelace", "addr1qx2fxv2umyhttkxyxp8x0dlpdt3k6cwng5p", none),
        on("canton:mainnet", "canton-coin", &party, json!({"synchronizerId": party})),
    ] {
        let diagnosis = seen(&offering(std::slice::from_ref(&option)));
        assert_eq!((ids(&diagnosis), verdict(&diagnosis)), (vec![], "with-setup"), "{option}");
    }
}

#[test]
fn one_fault_in_such_an_option_is_named_and_stops_it() {
    let zero = format!("0x{}", "0".repeat(40));
    for (option, pointer, value, id) in [
        (batch(), "/extra/name", json!("USDC"), "eip712-domain-mismatch"),
        (batch(), "/extra/receiverAuthorizer", json!(zero), "scheme-member-invalid"),
        (batch(), "/payTo", json!(format!("0x{}", "AB".repeat(20))), "address-checksum-wrong"),
        (escrow(), "/extra/captureDeadline", json!(SENT + 59), "scheme-member-invalid"),
        (escrow(), "/extra/refundDeadline", json!(SENT + 59), "scheme-member-invalid"),
        (escrow(), "/extra/minFeeBps", json!(101), "scheme-member-invalid"),
        (escrow(), "/extra/feeRecipient", json!(zero), "scheme-member-invalid"),
        (escrow(), "/extra/paymentFlow", json!("authorization"), "scheme-member-missing"),
        (option(), "/payTo", json!(USDC.to_lowercase()), "payee-invalid"),
        (stellar("1"), "/amount", json!("0"), "price-zero"),
        (stellar("1"), "/payTo", json!(STELLAR_KEY.replace("ZZ", "ZY")), "payee-invalid"),
        (stellar("1"), "/asset", json!(STELLAR_KEY.replace("GC", "CC")), "asset-invalid"),
        (hedera(), "/extra/feePayer", Value::Null, "scheme-member-missing"),
        (hedera(), "/amount", json!("0.01"), "amount-not-atomic"),
        (xrpl_currency(), "/asset", json!("XRP"), "amount-not-atomic"),
        (xrpl_currency(), "/extra/issuer", Value::Null, "scheme-member-missing"),
        (cloudflare(), "/payTo", json!(PAYEE), "payee-invalid"),
    ] {
        let diagnosis = seen(&offering(&[with(option, pointer, value)]));
        assert_eq!((ids(&diagnosis), verdict(&diagnosis)), (vec![id], "no"), "{pointer}");
    }
}

#[test]
fn what_we_do_not_know_is_not_checked_and_has_no_verdict() {
    for option in [
        on("tron:728126428", "a", "b", json!({})),
        with(hedera(), "/scheme", json!("upto")),
        with(option(), "/extra/assetTransferMethod", json!("eip9999")),
    ] {
        let diagnosis = seen(&offering(std::slice::from_ref(&option)));
        assert_eq!((ids(&diagnosis), verdict(&diagnosis)), (vec![], "unknown"), "{option}");
        let because = diagnosis.payers[0].because[0];
        assert!(diagnosis.not_checked.iter().any(|skipped| skipped.id == because), "{option}");
    }
}

#[test]
fn a_misspelt_version_1_network_is_checked_as_the_one_that_is_meant() {
    let challenge = with(v1(), "/accepts/0/network", json!("base-mainnet"));
    let diagnosis = seen(&body(&with(challenge, "/accepts/0/payTo", json!("nobody"))));
    assert_eq!(ids(&diagnosis)[..2], ["payee-invalid", "network-unknown"]);
    assert_eq!(diagnosis.findings[1].expected.as_deref(), Some("\"base\""));
}

#[test]
fn a_withheld_amount_and_an_alias_are_no_errors() {
    let alias = with(hedera(), "/payTo", json!(PAYEE));
    for option in [with(cloudflare(), "/amount", Value::Null), alias] {
        let diagnosis = seen(&offering(&[option]));
        assert!(diagnosis.findings.iter().all(|f| f.severity != Severity::Error), "{diagnosis:?}");
        assert_eq!(verdict(&diagnosis), "with-setup");
    }
}

#[test]
fn prices_are_compared_across_rails_and_tiers_are_no_mistake() {
    let differ = |wire: String| ids(&seen(&wire)).contains(&"prices-differ-tenfold");
    let tempo = |amount: &str| payment(&with(charge(), "/amount", json!(amount)));
    assert!(differ(header_and(&v2(), &[&tempo("100000")], "")));
    assert!(!differ(header_and(&v2(), &[&tempo("10000")], "")));
    let dear = with(option(), "/amount", json!("1000000"));
    assert!(!differ(offering(&[option(), dear.clone()])));
    assert!(!differ(offering(&[option(), dear, stellar("100000")])));
}
