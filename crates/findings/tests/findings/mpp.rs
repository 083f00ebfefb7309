//! Every MPP method and intent, and what the stock client makes of it.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use tollscope_findings::{Diagnosis, Party, Payer, Severity, Verdict, offers};

use crate::sample::*;

// Made with npm's bolt11 a minute before the responses' Date, with a payment hash of 0xab bytes.
const INVOICE: &str = "lnbc1u1p4vfwz5pp54w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w4sdqqxqrrss5aaje9z6hy6dwhz6t6rraucqutefj38v2aumq4as6f3c3ryzlldhneehksp0alf2yewwfxerrqq6fwp4c2ykvrwgz06jwzzrtyr80ugpj82xj5";
const ON_REGTEST: &str = "lnbcrt1u1p4vfwz5pp54w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w4sdqqxqrrssfcgzzuqszxrp069nkaly6lmkmdnst4qsjvlxr9c9skd7e78h4zxrxqj4qamgrxeet62jd8sfpa2kyadysdkwfqwfdmu8ww2qwxr968sqmps987";
const FOR_A_SECOND: &str = "lnbc1u1p4vfwz5pp54w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w4sdqqxqpp3ec02pncqr9jn52zq06rd8ejpx9whj9yf5tlfqajhaeg55jm3grrref4wj0k5mwwgr6rdxmlpqhkpvkcr3u2j7qkjlz78wv7w2qcyjqppndar6";
const AMOUNTLESS: &str = "lnbc1p4vfwz5pp54w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w4sdqqxqrrssrrwqwzh76j8jtv2h609ayw3tef9q2xqp9w0vq43k9vmsww4l6nf84r4934zxvg9ha766gwl8q40m8ymlv9hc3kypmd9zt0knj35g35cpw4nfuh";

const SOLANA_USDC: &str = "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v";
const STELLAR_USDC: &str = "CCW67TSZV3SSS2HXMBQ5JFGCKJNXKZM7UQUWUZPUTHXSTZLEO7SJMI75";
const STELLAR_KEY: &str = "GA5ZSEJYB37JRC5AVCIA5MOP4RHTM335X2KGX3IHOJAPP5RE34K4KZVN";
const USDCX: &str = "SP120SBRBQJ00MCWS7TM5R8WJNTTKD5K0HFRC2CNE";
const ESCROW: &str = "0x4d50500000000000000000000000000000000000";

/// A sound request for each `method/intent`, with its price and the members that it cannot lack.
/// `~` stands for `methodDetails/`.
#[rustfmt::skip]
fn sound() -> Vec<(&'static str, Value, &'static str, &'static str)> {
    let pay = |currency: &str, to: &str, details| json!({"amount": "10000", "currency": currency, "recipient": to, "methodDetails": details});
    let and = |mut request: Value, more: Value| { request.as_object_mut().unwrap().extend(more.as_object().unwrap().clone()); request };
    let fiat = |currency: &str, details| json!({"amount": "1500", "currency": currency, "methodDetails": details});
    let stripe = json!({"networkId": "n", "paymentMethodTypes": ["card"]});
    let key = json!({"kty": "RSA", "alg": "RSA-OAEP-256", "use": "enc", "kid": "1", "n": "0vx7", "e": "AQAB"});
    let usdc = |kind: &str, profile| json!({"type": kind, kind: profile});
    vec![
        ("tempo/charge", charge(), "0.01 pathUSD on Tempo", "amount currency recipient"),
        ("tempo/session", and(pay(PATH_USD, PAYEE, json!({"chainId": 4217, "escrowContract": ESCROW, "sessionProtocol": "v2"})), json!({"unitType": "token"})),
            "0.01 pathUSD per token on Tempo", "amount currency recipient"),
        ("tempo/subscription", and(pay(PATH_USD, PAYEE, json!({"chainId": 4217, "accessKey": {"accessKeyAddress": OTHER_PAYEE, "keyType": "p256"}})),
            json!({"periodUnit": "week", "periodCount": "2", "subscriptionExpires": "2030-01-01T00:00:00Z"})),
            "0.01 pathUSD per 2 weeks on Tempo", "periodUnit periodCount subscriptionExpires ~accessKey ~accessKey/keyType"),
        ("evm/charge", pay(USDC, PAYEE, json!({"chainId": 8453, "credentialTypes": ["authorization"]})), "0.01 USDC on Base", "recipient ~chainId"),
        ("evm/session", pay(USDC, PAYEE, json!({"chainId": 8453, "escrowContract": OTHER_PAYEE})), "0.01 USDC per unit on Base", "~chainId ~escrowContract"),
        ("solana/charge", pay(SOLANA_USDC, SOLANA_KEY, json!({"decimals": 6, "feePayer": true, "feePayerKey": SOLANA_KEY})), "0.01 USDC", "recipient ~decimals ~feePayerKey"),
        ("solana/charge", pay("sol", SOLANA_KEY, json!({"network": "mainnet"})), "0.00001 SOL on Solana", "currency"),
        ("solana/session", pay(SOLANA_USDC, SOLANA_KEY, json!({"network": "mainnet", "channelProgram": SOLANA_KEY, "decimals": 6,
            "recentBlockhash": SOLANA_KEY, "recentSlot": "7", "gracePeriodSeconds": 900})),
            "0.01 USDC per unit on Solana", "~network ~channelProgram ~decimals ~recentBlockhash ~recentSlot ~gracePeriodSeconds"),
        ("stellar/charge", and(pay(STELLAR_USDC, STELLAR_KEY, json!({"network": "stellar:pubnet"})), json!({"amount": "100000"})), "0.01 USDC on Stellar", "recipient ~network"),
        ("hedera/charge", pay("0.0.456858", "0.0.700001", json!({"chainId": 295})), "0.01 USDC on Hedera", "currency recipient"),
        ("hedera/session", pay("0x000000000000000000000000000000000006f89a", PAYEE, json!({"chainId": 295, "escrowContract": OTHER_PAYEE})),
            "0.01 USDC per unit on Hedera EVM", "~escrowContract"),
        ("usdc/charge", pay(USDC, PAYEE, usdc("evm", json!({"chainId": 8453, "decimals": 6}))), "0.01 USDC on Base", "~type ~evm ~evm/chainId ~evm/decimals"),
        ("usdc/charge", pay(SOLANA_USDC, SOLANA_KEY, usdc("solana", json!({"network": "mainnet", "decimals": 6, "tokenProgram": "TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA"}))),
            "0.01 USDC on Solana", "~solana/network ~solana/tokenProgram"),
        ("usdc/charge", pay(&format!("{USDCX}.usdcx::usdcx-token"), "SP2J6ZY48GV1EZ5V2V5RB9MP66SW86PYKKNRV9EJ7", usdc("stacks", json!({"network": "mainnet", "chainId": "1",
            "contractAddress": USDCX, "contractName": "usdcx", "assetName": "usdcx-token", "functionName": "transfer", "decimals": 6}))),
            "0.01 USDCx on Stacks", "~stacks/chainId ~stacks/assetName"),
        ("usdc/charge", pay("usdc", PAYEE, usdc("gateway", json!({"acceptedSources": [SOLANA], "destinationNetwork": "eip155:8453", "maxFee": "50"}))),
            "0.01 USDC on Base", "~gateway/acceptedSources ~gateway/destinationNetwork ~gateway/maxFee"),
        ("nearintents/charge", pay(&format!("eip155:8453/erc20:{USDC}"), PAYEE, json!({"originNetwork": "eip155:8453", "destinationNetwork": SOLANA,
            "destinationAsset": format!("{SOLANA}/token:{SOLANA_USDC}"), "destinationRecipient": SOLANA_KEY, "amountOut": "9000", "minAmountIn": "9900", "refundTo": OTHER_PAYEE})),
            "0.01 USDC on Base", "recipient ~originNetwork ~destinationAsset ~destinationRecipient ~amountOut ~minAmountIn ~refundTo"),
        ("lightning/charge", json!({"amount": "100", "currency": "sat", "methodDetails": {"invoice": INVOICE, "paymentHash": "ab".repeat(32)}}), "100 sat", "currency ~invoice"),
        ("lightning/session", json!({"amount": "2", "currency": "sat", "unitType": "chunk", "depositInvoice": INVOICE, "depositAmount": "100", "paymentHash": "ab".repeat(32)}),
            "2 sat per chunk", "depositInvoice paymentHash"),
        ("stripe/charge", fiat("isk", stripe.clone()), "15 ISK", "currency ~networkId"),
        ("stripe/subscription", and(fiat("sek", stripe), json!({"periodUnit": "month", "periodCount": "1"})), "15 SEK per month", "periodUnit periodCount ~paymentMethodTypes"),
        ("card/charge", fiat("isk", json!({"acceptedNetworks": ["visa"], "merchantName": "Tides", "encryptionJwk": key})), "1500 ISK", "~acceptedNetworks ~merchantName ~encryptionJwk ~encryptionJwk/kid"),
        ("card/charge", fiat("kwd", json!({"acceptedNetworks": ["visa"], "merchantName": "Tides", "jwksUri": "https://api.example.com/keys", "kid": "1"})), "1.50 KWD", "~jwksUri ~kid"),
    ]
}

fn pointer(path: &str) -> String {
    format!("/{}", path.replace('~', "methodDetails/"))
}

/// The first sound request of a pairing, with one member changed.
fn request_with(pairing: &str, path: &str, value: Value) -> Value {
    with(request(pairing), &pointer(path), value)
}

fn request(pairing: &str) -> Value {
    sound().into_iter().find(|(name, ..)| *name == pairing).unwrap().1
}

fn line(pairing: &str, request: &Value) -> String {
    let (method, intent) = pairing.split_once('/').unwrap();
    let named = format!("id=\"{}\"", URL_SAFE_NO_PAD.encode([7; 32]));
    let stated = format!("method=\"{method}\", intent=\"{intent}\"");
    let line = payment(request).replace("id=\"a\"", &named);
    line.replace("method=\"tempo\", intent=\"charge\"", &stated)
}

fn wire(pairing: &str, request: &Value) -> String {
    http(402, &[NO_STORE, &line(pairing, request)], "")
}

fn changed_wire(pairing: &str, path: &str, value: Value) -> String {
    wire(pairing, &request_with(pairing, path, value))
}

fn payer(diagnosis: &Diagnosis, party: Party) -> &Payer {
    diagnosis.payers.iter().find(|payer| payer.party == party).unwrap()
}

fn verdict(wire: &str) -> Verdict {
    payer(&seen(wire), Party::MppClient).verdict
}

fn errors(wire: &str) -> Vec<&'static str> {
    let findings = seen(wire).findings.into_iter();
    findings.filter(|f| f.severity == Severity::Error).map(|f| f.id.as_str()).collect()
}

#[rustfmt::skip]
pub fn pairs() -> Vec<(&'static str, Diagnosis, Diagnosis)> {
    let of = |id, raises: String, near: String| (id, seen(&raises), seen(&near));
    let splits = |amount| changed_wire("tempo/charge", "~splits", json!([{"amount": amount, "recipient": OTHER_PAYEE}]));
    let sats = |amount| changed_wire("lightning/charge", "amount", json!(amount));
    let chain = |id| changed_wire("tempo/charge", "~chainId", id);
    let digest = |name: &str| mpp(&charge()).replace(", expires", &format!(", digest=\"{name}=:a:\", expires"));
    vec![
        of("mpp-member-invalid", splits("10000"), splits("9999")),
        of("mpp-invoice-mismatch", sats("101"), sats("100")),
        of("mpp-chain-unstated", chain(Value::Null), chain(json!(4217))),
        of("mpp-client-refuses", digest("sha-512"), digest("sha-256")),
    ]
}

#[test]
fn a_sound_request_is_priced_and_raises_nothing_and_one_that_lacks_a_member_is_an_error() {
    for (pairing, request, price, required) in sound() {
        let whole = wire(pairing, &request);
        assert_eq!(seen(&whole).findings, [], "{pairing} {request}");
        assert_eq!(offers(&response(&whole))[0].price(), price);
        let is_stock = ["tempo/charge", "tempo/session", "evm/charge", "stripe/charge"];
        let expected = if is_stock.contains(&pairing) { Verdict::Yes } else { Verdict::WithSetup };
        assert_eq!(verdict(&whole), expected, "{pairing}");
        for path in required.split(' ') {
            let lacking = wire(pairing, &with(request.clone(), &pointer(path), Value::Null));
            assert!(errors(&lacking).contains(&"mpp-challenge-malformed"), "{pairing} {path}");
            assert_eq!(verdict(&lacking), Verdict::No, "{pairing} {path}");
        }
    }
}

#[test]
#[rustfmt::skip]
fn a_member_of_the_wrong_form_or_at_odds_with_another_is_an_error() {
    let (member, invoice) = ("mpp-member-invalid", "mpp-invoice-mismatch");
    let splits = |count, to: &str| Value::from(vec![json!({"amount": "1", "recipient": to}); count]);
    for (pairing, path, value, id) in [
        ("tempo/charge", "~chainId", json!("4217"), member),
        ("tempo/charge", "currency", json!(OTHER_PAYEE), "asset-invalid"),
        ("tempo/charge", "~splits", splits(1, "shop.eth"), "payee-invalid"),
        ("tempo/charge", "recipient", json!(PATH_USD), "payee-invalid"),
        ("tempo/charge", "recipient", json!(format!("0x{}", "aB".repeat(20))), "address-checksum-wrong"),
        ("solana/charge", "amount", json!("18446744073709551617"), member),
        ("hedera/charge", "amount", json!("0"), "price-zero"),
        ("tempo/subscription", "periodUnit", json!("month"), member),
        ("tempo/subscription", "subscriptionExpires", json!("2026-10-06T09:01:00Z"), member),
        ("evm/charge", "~decimals", json!(18), member),
        ("evm/session", "~escrowContract", json!("escrow"), member),
        ("solana/charge", "currency", json!("USDC"), "asset-invalid"),
        ("solana/charge", "currency", json!("sol"), member),
        ("solana/charge", "~splits", splits(9, SOLANA_KEY), member),
        ("solana/session", "~distributionSplits", json!([{"recipient": SOLANA_KEY, "shareBps": 10001}]), member),
        ("stellar/charge", "amount", json!("0.01"), "amount-not-atomic"),
        ("stellar/charge", "recipient", json!(PAYEE), "payee-invalid"),
        ("stellar/charge", "~network", json!("pubnet"), member),
        ("hedera/charge", "~chainId", json!(8453), member),
        ("hedera/charge", "currency", json!(USDC), "asset-invalid"),
        ("hedera/charge", "splits", json!([{"amount": "10000", "recipient": "0.0.7"}]), member),
        ("usdc/charge", "~solana", json!({}), member),
        ("usdc/charge", "~evm/chainId", json!(84532), "asset-invalid"),
        ("nearintents/charge", "currency", json!(USDC), member),
        ("nearintents/charge", "~originNetwork", json!("eip155:1"), member),
        ("nearintents/charge", "~destinationRecipient", json!(PAYEE), "payee-invalid"),
        ("nearintents/charge", "~minAmountIn", json!("10001"), member),
        ("lightning/charge", "currency", json!("btc"), member),
        ("lightning/charge", "~invoice", json!(INVOICE.replace("1u1", "2u1")), member),
        ("lightning/charge", "~invoice", json!(AMOUNTLESS), invoice),
        ("lightning/charge", "~invoice", json!(FOR_A_SECOND), "mpp-challenge-expired"),
        ("lightning/charge", "~paymentHash", json!("cd".repeat(32)), invoice),
        ("lightning/charge", "~network", json!("regtest"), invoice),
        ("lightning/session", "depositAmount", json!("2"), invoice),
        ("stripe/charge", "currency", json!("dollars"), member),
        ("stripe/subscription", "recipient", json!("acct"), member),
        ("card/charge", "~encryptionJwk/alg", json!("RSA1_5"), member),
    ] {
        assert_eq!(errors(&changed_wire(pairing, path, value.clone())), [id], "{pairing} {path} {value}");
    }
}

#[test]
fn a_mistake_with_money_that_the_client_signs_is_a_warning() {
    let miscapitalised = format!("0x{}", "aB".repeat(20));
    for (pairing, path, value, expected) in [
        ("evm/charge", "recipient", &*miscapitalised, &["address-checksum-wrong"][..]),
        (
            "tempo/charge",
            "recipient",
            "0x000000000000000000000000000000000000dead",
            &["payee-burn-address"],
        ),
        ("tempo/charge", "amount", "0", &["price-zero"]),
        ("tempo/charge", "amount", "10000000000", &["price-scaled-twice"]),
        ("evm/charge", "amount", "100", &["price-under-facilitator-floor"]),
        // No facilitator stands between a buyer and Tempo.
        ("tempo/charge", "amount", "100", &[]),
    ] {
        let wire = changed_wire(pairing, path, json!(value));
        assert_eq!(
            (ids(&seen(&wire)), verdict(&wire)),
            (expected.to_vec(), Verdict::Yes),
            "{value}"
        );
    }
}

#[test]
fn an_invoice_shows_a_test_network_that_the_request_does_not_name() {
    let on_regtest = changed_wire("lightning/charge", "~invoice", json!(ON_REGTEST));
    assert_eq!(ids(&seen(&on_regtest)), ["testnet-only"]);
    assert!(offers(&response(&on_regtest))[0].price().ends_with("(test network)"));
}

#[test]
fn a_method_or_intent_that_we_do_not_know_is_not_checked_and_is_no_yes() {
    for (pairing, is_known) in
        [("novel/charge", false), ("tempo/lease", false), ("tempo/charge", true)]
    {
        let diagnosis = seen(&wire(pairing, &charge()));
        let is_skipped = diagnosis.not_checked.iter().any(|one| one.id == "mpp-member-invalid");
        let is_yes = payer(&diagnosis, Party::MppClient).verdict == Verdict::Yes;
        assert_eq!(
            (ids(&diagnosis), is_skipped, is_yes),
            (vec![], !is_known, is_known),
            "{pairing}"
        );
    }
}

#[test]
fn a_parent_domain_is_a_fair_realm_but_not_for_a_session_or_a_charge_of_0() {
    let under = |realm: &str, wire: String| wire.replace("api.example.com", realm);
    assert_eq!(ids(&seen(&under("example.com", mpp(&charge())))), [""; 0]);
    assert_eq!(ids(&seen(&under("ample.com", mpp(&charge())))), ["mpp-realm-mismatch"]);
    let session = wire("tempo/session", &request("tempo/session"));
    for bound in [session, changed_wire("tempo/charge", "amount", json!("0"))] {
        assert_eq!(verdict(&bound), Verdict::Yes);
        assert_eq!(verdict(&under("example.com", bound)), Verdict::WithSetup);
    }
}

#[test]
fn the_client_takes_the_first_challenge_that_it_has_a_method_for() {
    let of = |lines: [&String; 2]| verdict(&http(402, &[NO_STORE, lines[0], lines[1]], ""));
    let good = line("tempo/charge", &charge());
    let foreign = line("solana/charge", &json!({"amount": "1"}));
    let permit2 =
        line("evm/charge", &request_with("evm/charge", "~credentialTypes", json!(["permit2"])));
    assert_eq!(of([&foreign, &good]), Verdict::Yes, "a fault in its request voids no other");
    assert_eq!(of([&good, &permit2]), Verdict::Yes);
    assert_eq!(of([&permit2, &good]), Verdict::WithSetup);
    assert_eq!(of([&good, &foreign.replace("00Z", "00z")]), Verdict::No);
}

#[test]
fn inside_json_rpc_it_reads_one_code_a_whole_list_and_the_first_event() {
    let challenge = json!({"id": "a", "realm": "api.example.com", "method": "tempo", "intent": "charge", "request": charge()});
    let reply = json!({"jsonrpc": "2.0", "id": 1, "error": {"code": -32042, "message": "Pay", "data": {"challenges": [challenge]}}});
    let stream = |events: String| http(200, &["Content-Type: text/event-stream"], &events);
    let ping = "event: message\ndata: {\"jsonrpc\":\"2.0\",\"method\":\"ping\"}\n\n";
    for (wire, expected) in [
        (rpc(&reply), Verdict::Yes),
        (rpc(&with(reply.clone(), "/error/code", json!(-32000))), Verdict::No),
        (rpc(&with(reply.clone(), "/error/data/challenges", json!([challenge, 7]))), Verdict::No),
        (rpc(&reply).replacen("200", "402", 1), Verdict::No),
        (stream(format!("event: message\ndata: {reply}\n\n")), Verdict::Yes),
        (stream(format!("data: {reply}\n\n")), Verdict::Yes),
        (stream(format!("event: reply\ndata: {reply}\n\n")), Verdict::WithSetup),
        (stream(format!("{ping}event: message\ndata: {reply}\n\n")), Verdict::WithSetup),
    ] {
        assert_eq!(payer(&seen(&wire), Party::McpClient).verdict, expected, "{wire}");
    }
}
