//! What each MPP method says of its network and its price.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use tollscope_evidence::{Method, Response};
use tollscope_payment::{Kind, Quote, mpp, read};

const SOLANA: &str = "solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp";

// Made with npm's bolt11.
const INVOICE: &str = "lnbc1u1p4vfwz5pp54w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w4sdqqxqrrss5aaje9z6hy6dwhz6t6rraucqutefj38v2aumq4as6f3c3ryzlldhneehksp0alf2yewwfxerrqq6fwp4c2ykvrwgz06jwzzrtyr80ugpj82xj5";
const ON_REGTEST: &str = "lnbcrt1u1p4vfwz5pp54w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w4sdqqxqrrssfcgzzuqszxrp069nkaly6lmkmdnst4qsjvlxr9c9skd7e78h4zxrxqj4qamgrxeet62jd8sfpa2kyadysdkwfqwfdmu8ww2qwxr968sqmps987";

/// A response with one challenge of a `method/intent`, for 10,000 units unless `request` says.
fn response(pairing: &str, mut request: Value) -> Response {
    let (method, intent) = pairing.split_once('/').unwrap();
    request.as_object_mut().unwrap().entry("amount").or_insert(json!("10000"));
    let request = URL_SAFE_NO_PAD.encode(request.to_string());
    let wire = format!(
        "HTTP/1.1 402 Pay\r\nContent-Length: 0\r\n\
         WWW-Authenticate: Payment method={method}, intent={intent}, request={request}\r\n\r\n"
    );
    Response::from_wire(wire.into_bytes(), Method::Get, None).unwrap()
}

fn quote(pairing: &str, request: Value) -> Quote {
    read(&response(pairing, request)).remove(0).offers.remove(0).quote
}

fn details(details: Value) -> Value {
    json!({"methodDetails": details})
}

fn usdc(kind: &str, profile: Value) -> Value {
    details(json!({"type": kind, kind: profile}))
}

#[test]
#[rustfmt::skip]
fn each_method_has_its_chain_where_its_draft_puts_it() {
    let bitcoin = "lnbtc:000000000019d6689c085ae165831e93";
    let regtest = "lnbtc:0f9188f13cb7b2c71f2a335e3a4fc328";
    for (pairing, request, network, moves_a_row) in [
        ("tempo/charge", json!({}), Some("eip155:4217"), false),
        ("tempo/subscription", json!({}), Some("eip155:42431"), false),
        ("tempo/charge", details(json!({"network": "devnet"})), Some("eip155:4217"), true),
        ("evm/charge", details(json!({"chainId": 8453})), Some("eip155:8453"), false),
        ("evm/charge", json!({}), None, false),
        ("usdc/charge", usdc("evm", json!({"chainId": 5042})), Some("eip155:5042"), true),
        ("usdc/charge", usdc("solana", json!({"network": "mainnet"})), Some(SOLANA), true),
        ("usdc/charge", details(json!({"type": "solana", "network": "mainnet", "solana": {"network": "mainnet"}})), Some(SOLANA), true),
        ("usdc/charge", details(json!({"type": "evm", "chainId": 1, "evm": {"chainId": 1}})), Some("eip155:1"), false),
        ("solana/charge", details(json!({"network": "mainnet"})), Some(SOLANA), false),
        ("usdc/charge", usdc("stacks", json!({"network": "mainnet", "chainId": "1"})), Some("stacks:1"), true),
        ("usdc/charge", usdc("gateway", json!({"destinationNetwork": SOLANA})), Some(SOLANA), true),
        ("usdc/charge", details(json!({"type": "solana", "evm": {"chainId": 1}})), None, false),
        ("hedera/charge", details(json!({"chainId": 295})), Some("hedera:mainnet"), false),
        ("hedera/charge", details(json!({"chainId": 296})), Some("hedera:testnet"), false),
        ("hedera/charge", json!({}), None, false),
        ("hedera/session", details(json!({"chainId": 296})), Some("eip155:296"), false),
        ("hedera/session", json!({}), Some("eip155:295"), false),
        ("solana/charge", json!({}), Some(SOLANA), false),
        ("solana/charge", details(json!({"chainId": 84532})), Some(SOLANA), true),
        ("solana/session", details(json!({"network": "localnet"})), Some("solana:localnet"), false),
        ("stellar/charge", details(json!({"network": "stellar:testnet"})), Some("stellar:testnet"), false),
        ("lightning/charge", details(json!({"invoice": INVOICE})), Some(bitcoin), false),
        ("lightning/charge", details(json!({"network": "regtest"})), Some(regtest), false),
        ("lightning/charge", details(json!({"network": "regtest", "invoice": INVOICE})), Some(bitcoin), true),
        ("lightning/session", json!({"depositInvoice": ON_REGTEST.to_uppercase()}), Some(regtest), true),
        ("nearintents/charge", json!({"currency": "eip155:42161/erc20:0xaf"}), Some("eip155:42161"), true),
        ("novel/charge", details(json!({"chainId": 1})), Some("eip155:1"), false),
    ] {
        let response = response(pairing, request.clone());
        let Kind::Mpp(challenge) = read(&response).remove(0).kind else { panic!("{request}") };
        assert_eq!(challenge.settles_on().as_deref(), network, "{pairing} {request}");
        assert_eq!(mpp::has_chain_elsewhere(&response), moves_a_row, "{pairing} {request}");
        assert_eq!(quote(pairing, request.clone()).settles_on(), network, "{pairing} {request}");
    }
}

#[test]
fn a_quote_records_no_id_that_the_first_release_did_not() {
    let recorded = |pairing, request| quote(pairing, details(request)).network_caip2;
    assert_eq!(recorded("hedera/charge", json!({"chainId": 295})).unwrap(), "eip155:295");
    assert_eq!(recorded("solana/charge", json!({"network": "mainnet"})).unwrap(), SOLANA);
    assert_eq!(recorded("solana/charge", json!({"network": "localnet"})), None);
    assert_eq!(recorded("lightning/charge", json!({"network": "regtest"})), None);
}
