//! Reading H back from nodes that give scripted answers. `tests/interop` has a real one.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use tollscope_loopback::Server;

use crate::shop::*;

const USDC: &str = "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913";
const USED: &str = "0x98de503528ee59b575ef0c0a2576a82497bfc029a5685b209e9ec333479b10a5";
const TRANSFER: &str = "0xddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef";
const WITH_MEMO: &str = "0x57bc7354aa85aed339e000bccffabbc529466af35f0772c8f8ee1145927de7f0";
const LINK: &str = "https://gone.test/r";

fn h() -> AtrHash {
    AtrHash::of(b"record")
}

fn x402(change: impl Fn(&mut Value)) -> Page {
    let mut challenge = challenge("10000");
    change(&mut challenge["accepts"][0]);
    with_record(challenge, h(), LINK)
}

fn mpp(method: &str) -> Page {
    let encode = |value: Value| URL_SAFE_NO_PAD.encode(value.to_string());
    let digits = h().to_string();
    let id = URL_SAFE_NO_PAD.encode(
        (1..33)
            .map(|at| u8::from_str_radix(&digits[2 * at..2 * at + 2], 16).unwrap())
            .collect::<Vec<_>>(),
    );
    let opaque =
        encode(json!({"legalContext": format!("lcp:sha256:{}", h()), "legalContextUrl": LINK}));
    let request = encode(json!({"amount": "1", "currency": USDC}));
    let header = format!(
        r#"Payment id="{id}.0", method={method}, intent=charge, request="{request}", opaque="{opaque}""#
    );
    Page::status(402).header("WWW-Authenticate", &header)
}

/// Audits with a node that gives these results by method, and checks that the archive replays it.
fn settle(challenge: Page, transaction: &str, results: Value) -> String {
    let node = Server::http(move |request| {
        let call: Value = serde_json::from_str(&request.body).unwrap();
        let result = &results[call["method"].as_str().unwrap()];
        let is_too_old =
            result["version"] == 1 && call["params"][1]["maxSupportedTransactionVersion"] == 0;
        ok(if is_too_old { json!({"error": {"code": -32015}}) } else { json!({"result": result}) })
    })
    .unwrap();
    let shop = Shop::bare();
    let flags = [
        "--challenge",
        "paid.http",
        "--transaction",
        transaction,
        "--rpc",
        &node.url("/v2/sesame?sesame"),
        "--archive",
        "archive",
    ];
    let report = shop.write("paid.http", challenge.to_wire()).audit(&flags);
    assert_eq!(shop.run(&["verify", "--archive", "archive", "--json"]).only()["audits"], 1);
    let filed =
        tollscope_archive::Archive::open(&shop.path("archive")).unwrap().entry(1).unwrap().audit();
    assert!(!format!("{filed:?}").contains("sesame"));
    assert!(
        node.requests()
            .iter()
            .all(|call| call.path == "/v2/sesame?sesame" && !call.body.contains("send"))
    );
    judged(&report, "R6.4")
}

fn evm(challenge: Page, logs: Value, change: impl Fn(&mut Value)) -> String {
    let mut results = json!({
        "eth_chainId": "0x2105", "eth_getBlockByNumber": {"number": "0x10"},
        "eth_getTransactionReceipt": {"status": "0x1", "blockNumber": "0x10", "logs": logs},
    });
    change(&mut results);
    settle(challenge, &AtrHash::of(b"tx").to_string(), results)
}

fn log(topics: &[&str]) -> Value {
    json!([{"address": USDC.to_lowercase(), "topics": topics}])
}

#[test]
fn an_eip_3009_nonce_counts_once_it_is_final_on_the_right_chain() {
    let used =
        |change: fn(&mut Value)| evm(x402(|_| {}), log(&[USED, "0x1", &h().to_string()]), change);
    assert_is(used(|_| {}), "met", "EIP-3009");
    assert_is(used(|node| node["eth_chainId"] = json!("0x1")), "not_tested", "eip155:1");
    assert_is(
        used(|node| node["eth_getBlockByNumber"]["number"] = json!("0xf")),
        "not_tested",
        "not final",
    );
    assert_is(
        used(|node| node["eth_getTransactionReceipt"] = Value::Null),
        "not_tested",
        "pending",
    );
    assert_is(
        used(|node| node["eth_getTransactionReceipt"]["status"] = json!("0x0")),
        "not_met",
        "reverted",
    );
    assert_is(
        used(|node| node["eth_getTransactionReceipt"]["logs"][0]["removed"] = json!(true)),
        "not_met",
        "No log",
    );
    assert_is(
        used(|node| node["eth_getTransactionReceipt"]["logs"][0]["address"] = json!("0x2")),
        "not_met",
        "No log",
    );
}

#[test]
fn a_permit2_nonce_counts_only_in_its_place_in_a_known_call() {
    let call = |to: &'static str, words: [&str; 3]| {
        let input = words
            .iter()
            .fold("0x13cd3b53".to_owned(), |input, word| format!("{input}{:0>64}", &word[2..]));
        let challenge = x402(|option| option["extra"] = json!({"assetTransferMethod": "permit2"}));
        evm(challenge, log(&[TRANSFER, "0x1", "0x2"]), move |node| {
            node["eth_getTransactionByHash"] = json!({"to": to, "input": input})
        })
    };
    let (proxy, h) = ("0x402085c248EeA27D92E8b30b2C58ed07f9E20001", h().to_string());
    assert_is(call(proxy, [USDC, "0x1", &h]), "met", "Permit2");
    assert_is(call(proxy, [USDC, &h, "0x1"]), "not_met", "no Permit2 nonce");
    assert_is(call("0x9", [USDC, "0x1", &h]), "not_tested", "do not know");
}

#[test]
fn a_tempo_memo_counts_and_its_attribution_tag_does_not() {
    let memo = |memo: &str| {
        evm(mpp("tempo"), log(&[WITH_MEMO, "0x1", "0x2", memo]), |node| {
            node["eth_chainId"] = json!("0x1079")
        })
    };
    assert_is(memo(&h().to_string()), "met", "memo");
    assert_is(memo("0xef1ed71201aa"), "not_met", "committed, not recoverable");
}

#[test]
fn a_solana_memo_counts_if_it_is_the_only_one_and_from_the_memo_program() {
    let read = |genesis: &str, programs: &[usize]| {
        let data = bs58::encode(format!("lcp:sha256:{}", h())).into_string();
        let instructions: Vec<_> =
            programs.iter().map(|at| json!({"programIdIndex": at, "data": data})).collect();
        let message = json!({"accountKeys": ["Other", "MemoSq4gqABAXKb96qnH8TysNcWxMyWCqXgDLGmfcHr"], "instructions": instructions});
        let transaction =
            json!({"version": 1, "meta": {"err": null}, "transaction": {"message": message}});
        let challenge =
            x402(|option| option["network"] = json!("solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp"));
        settle(
            challenge,
            &bs58::encode([7; 64]).into_string(),
            json!({"getGenesisHash": genesis, "getTransaction": transaction}),
        )
    };
    let main = "5eykt4UsFv8P8NJdTREpY1vzqKqZKvdpKuc147dw2N9d";
    assert_is(read(main, &[0, 1]), "met", "Solana");
    assert_is(read(main, &[0]), "not_met", "no memo");
    assert_is(read(main, &[1, 1]), "not_met", "several");
    assert_is(
        read("EtWTRABZaYq6iMfeYKouRu166VU2xqa1", &[1]),
        "not_tested",
        "another Solana network",
    );
}

#[test]
fn any_other_rail_is_not_tested_by_name() {
    assert_is(settle(mpp("stripe"), "pi_1", json!({})), "not_tested", "mpp/charge/stripe");
    assert_is(
        settle(x402(|option| option["network"] = json!("xrpl:0")), "AB", json!({})),
        "not_tested",
        "x402/exact/xrpl",
    );
}

#[test]
fn a_key_that_the_node_repeats_is_neither_shown_nor_kept() {
    let echo =
        r#"{"error": {"code": -1, "message": "bad key SESAME at \/v2\/sesame, open+sesame2"}}"#;
    for page in [text(echo), text("no such key: sesame")] {
        let node =
            Server::http(move |request| page.clone().header("X-Path", &request.path)).unwrap();
        let (shop, id) = (Shop::bare(), h().to_string());
        let rpc = node.url("/v2/sesame?key=open%2Bsesame2");
        shop.write("paid.http", x402(|_| {}).to_wire());
        let flags =
            ["--challenge", "paid.http", "--transaction", &id, "--rpc", &rpc, "--archive", "a"];
        let report = shop.audit(&flags);
        assert_is(judged(&report, "R6.4"), "not_tested", "");
        let archive = tollscope_archive::Archive::open(&shop.path("a")).unwrap();
        let filed = archive.entry(1).unwrap().audit().unwrap().unwrap();
        let responses =
            filed.dossier.fetches.iter().filter_map(|f| f.end(&filed.rubric).reply.response());
        let kept: String = responses.map(|r| String::from_utf8_lossy(r.raw())).collect();
        assert!(!format!("{report}{kept}").to_lowercase().contains("sesame"), "{kept}");
    }
}
