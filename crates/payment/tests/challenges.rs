//! Reading challenges into quotes and prices.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tollscope_evidence::{Method, Response};
use tollscope_payment::{
    Attempt, Carrier, Fault, Kind, MppReading, Place, Quote, Tokens, distinct_quotes, read,
    read_challenges, same_address, same_asset,
};

const BASE_USDC: &str = "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913";
const PAYEE: &str = "0x00000000000000000000000000000000000A11cE";

fn response(headers: &[String], body: &str) -> Response {
    let lines: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    let wire = format!("HTTP/1.1 402 x\r\n{lines}\r\n{body}").into_bytes();
    Response::from_wire(wire, Method::Get, None).unwrap()
}

fn attempts(headers: &[String], body: &str) -> Vec<Attempt> {
    read_challenges(&response(headers, body), MppReading::Full)
}

fn quotes(headers: &[String], body: &str) -> Vec<Quote> {
    distinct_quotes(attempts(headers, body).iter().flat_map(|attempt| &attempt.quotes))
}

fn faults(headers: &[String], body: &str) -> Vec<Fault> {
    attempts(headers, body).into_iter().filter_map(|attempt| Some(attempt.fault?.0)).collect()
}

fn offer(changes: Value) -> Value {
    let mut offer = json!({
        "scheme": "exact", "network": "eip155:8453", "amount": "10000",
        "asset": BASE_USDC, "payTo": PAYEE,
    });
    offer.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    offer
}

fn v2(offers: &[Value]) -> Value {
    json!({"x402Version": 2, "accepts": offers})
}

fn header(challenge: &str) -> String {
    format!("Payment-Required: {}", STANDARD.encode(challenge))
}

fn mpp(params: &str, request: Value) -> String {
    format!(
        "WWW-Authenticate: Payment {params}, request=\"{}\"",
        URL_SAFE_NO_PAD.encode(request.to_string())
    )
}

#[test]
fn the_header_decodes_in_either_alphabet_folded_or_joined() {
    let challenge = v2(&[offer(json!({"extra": {"note": "???>>>~~~"}}))]).to_string();
    let standard = STANDARD.encode(&challenge);
    assert!(standard.contains(['+', '/']));
    for value in [
        standard.clone(),
        URL_SAFE_NO_PAD.encode(&challenge),
        format!("{}\r\n {}", &standard[..50], &standard[50..]),
        format!("{standard}, {standard}"),
    ] {
        let found = quotes(&[format!("PAYMENT-REQUIRED: {value}")], "{}");
        assert_eq!(found.iter().map(Quote::price).collect::<Vec<_>>(), ["0.01 USDC on Base"]);
    }
}

#[test]
fn each_way_to_be_unreadable_is_on_the_record() {
    let good = offer(json!({}));
    for (line, expected) in [
        (format!("Payment-Required: {}", v2(std::slice::from_ref(&good))), Fault::NotBase64),
        ("Payment-Required: pay me!".into(), Fault::NotBase64),
        (header("{\"x402Version\":"), Fault::NotJson),
        (header("[]"), Fault::NotJson),
        (header(&good.to_string()), Fault::NoVersion),
        (header(&json!({"x402Version": "2", "accepts": [good]}).to_string()), Fault::NoVersion),
        (header(&v2(&[]).to_string()), Fault::NoOffers),
        (header(&v2(&[offer(json!({"payTo": " "}))]).to_string()), Fault::OfferIncomplete),
        ("WWW-Authenticate: Payment".into(), Fault::NoPrice),
        (mpp("method=tempo", json!({"currency": "usd"})), Fault::NoPrice),
        ("WWW-Authenticate: Payment request=\"!\"".into(), Fault::RequestUndecodable),
    ] {
        let lines = [line];
        assert_eq!(faults(&lines, ""), [expected], "{lines:?}");
        assert_eq!(quotes(&lines, ""), [], "{lines:?}");
    }
    assert_eq!(faults(&[], "{\"x402Version\":1,\"accepts\":[{"), [Fault::NotJson]);
    assert_eq!(attempts(&[], r#"{"error":"pay","accepts":["application/json"]}"#), []);
}

#[test]
fn a_bad_offer_does_not_spoil_a_good_one() {
    let challenge = v2(&[json!({"scheme": "exact"}), offer(json!({}))]).to_string();
    let [attempt] = &attempts(&[header(&challenge)], "")[..] else { panic!("one attempt") };
    assert_eq!(attempt.quotes.len(), 1);
    assert_eq!(attempt.fault.as_ref().unwrap().1, "accepts[0] has no network, amount, payTo");
}

#[test]
fn a_flood_of_broken_challenges_is_capped_and_hides_nothing() {
    let line = format!("WWW-Authenticate: {}Payment amount=5", "Payment, ".repeat(5000));
    let all = attempts(&[line], "");
    assert_eq!(all.len(), 17);
    assert_eq!(all[16].quotes[0].amount.as_deref(), Some("5"));
}

#[test]
fn an_amount_written_as_a_huge_number_stays_exact() {
    let digits = "115792089237316195423570985008687907853269984665640564039457584007913129639935";
    let body = v2(&[offer(json!({"amount": "X"}))]).to_string().replace("\"X\"", digits);
    assert_eq!(quotes(&[], &body)[0].amount.as_deref(), Some(digits));
}

#[test]
fn one_offer_in_both_versions_is_one_quote() {
    let v1_offer = json!({
        "scheme": "exact", "network": "base", "maxAmountRequired": "10000", "amount": "7",
        "asset": BASE_USDC.to_lowercase(), "payTo": PAYEE.to_lowercase(),
    });
    let dearer = offer(json!({"amount": null, "maxAmountRequired": "20000"}));
    let body = json!({"x402Version": 1, "accepts": [v1_offer, dearer]}).to_string();
    let found = quotes(&[header(&v2(&[offer(json!({}))]).to_string())], &body);
    let seen: Vec<_> = found.iter().map(|q| (q.carrier, q.amount.as_deref().unwrap())).collect();
    assert_eq!(seen, [(Carrier::X402Header, "10000"), (Carrier::X402Body, "20000")]);
}

#[test]
fn the_request_parameter_wins_and_flat_ones_fill_in() {
    let request = json!({"amount": "9", "methodDetails": {"chainId": 4217, "splits": [{"recipient": "0xbad"}]}});
    let quote = &quotes(&[mpp("method=tempo, amount=1, recipient=0xflat", request)], "")[0];
    assert_eq!(quote.scheme.as_deref(), Some("tempo"));
    assert_eq!((quote.amount.as_deref(), quote.pay_to.as_deref()), (Some("9"), Some("0xflat")));
    assert_eq!(quote.network.as_deref(), Some("eip155:4217"));

    let broken = ["WWW-Authenticate: Payment amount=1, request=!".to_owned()];
    assert_eq!(quotes(&broken, "")[0].amount.as_deref(), Some("1"));
    assert_eq!(faults(&broken, ""), [Fault::RequestUndecodable]);
}

#[test]
fn each_json_rpc_carrier_is_read_in_json_and_in_a_stream() {
    let challenge = v2(&[offer(json!({}))]);
    let parts = json!([{"type": "text", "text": "Pay first."}, {"type": "text", "text": challenge.to_string()}]);
    let mpp_data = json!({"challenges": [{"method": "tempo", "request": {"amount": "1"}}]});
    for (mut message, carrier) in [
        (json!({"result": {"structuredContent": challenge}}), Carrier::StructuredContent),
        (json!({"result": {"content": parts}}), Carrier::TextPart),
        (json!({"error": {"data": challenge}}), Carrier::ErrorData),
        (json!({"error": {"data": {"x402": challenge}}}), Carrier::ErrorData),
        (json!({"error": {"data": mpp_data}}), Carrier::MppInJsonRpc),
        (
            json!({"result": {"_meta": {"org.paymentauth/payment-required": mpp_data}}}),
            Carrier::MppInJsonRpc,
        ),
    ] {
        assert_eq!(attempts(&[], &message.to_string()), [], "it is not JSON-RPC yet");
        message["jsonrpc"] = json!("2.0");
        let stream = ["Content-Type: text/event-stream".to_owned()];
        for found in [
            quotes(&[], &message.to_string()),
            quotes(&stream, &format!(": hi\n\ndata: {message}\n\n")),
        ] {
            assert_eq!(found.iter().map(|quote| quote.carrier).collect::<Vec<_>>(), [carrier]);
        }
    }
    let nested = json!({"id": 1, "result": {"structuredContent": {"items": [challenge]}}, "items": [challenge]});
    assert_eq!(attempts(&[], &nested.to_string()), []);
}

#[test]
fn prices_read_as_people_say_them_and_never_guess_decimals() {
    let x402 = |changes: Value| quotes(&[], &v2(&[offer(changes)]).to_string())[0].price();
    assert_eq!(x402(json!({"scheme": "upto", "network": "base"})), "up to 0.01 USDC on Base");
    assert_eq!(x402(json!({"amount": "0.01"})), "\"0.01\" (not atomic units) of USDC on Base");
    assert_eq!(
        x402(json!({"network": "eip155:56", "asset": "0xabc"})),
        "10000 atomic units of 0xabc on eip155:56"
    );
    assert_eq!(
        x402(json!({"network": "base-sepolia"})),
        format!("10000 atomic units of {BASE_USDC} on Base Sepolia (test network)"),
        "Base's token is not USDC on another chain"
    );

    let price = |params: &str, request: Value| quotes(&[mpp(params, request)], "")[0].price();
    assert_eq!(price("method=stripe", json!({"amount": "199", "currency": "usd"})), "1.99 USD");
    assert_eq!(price("method=lightning", json!({"amount": "21", "currency": "sat"})), "21 sat");
    assert_eq!(
        price("method=tempo", json!({"recipient": PAYEE})),
        "an unstated amount of an unnamed asset"
    );
    let path_usd = "0x20C0000000000000000000000000000000000000";
    assert_eq!(
        price(
            "method=tempo, intent=session",
            json!({"amount": "25", "currency": path_usd, "unitType": "token"})
        ),
        "0.000025 pathUSD per token"
    );
    assert_eq!(
        price(
            "method=solana, intent=subscription",
            json!({"amount": "1500000000", "currency": "sol", "periodUnit": "week", "periodCount": "2",
                   "methodDetails": {"network": "devnet"}})
        ),
        "1.50 SOL per 2 weeks on Solana Devnet (test network)"
    );
}

#[test]
fn every_challenge_is_kept_with_its_place_source_offers_and_faults() {
    let challenge = v2(&[json!({}), offer(json!({})), json!(7)]).to_string();
    let cashu = r#"Cashu mint="m", amount="9""#;
    let headers = [
        header(&challenge),
        format!("WWW-Authenticate: Basic realm=a, {cashu}, Payment amount=5"),
        format!("X-{}", header(&challenge)),
    ];
    let body = json!({"id": 1, "error": {"data": {"challenges": [{"method": "tempo"}]}}});
    let found = read(&response(&headers, &body.to_string()));
    let shapes: Vec<_> = (found.iter())
        .map(|c| (c.place, c.carrier, c.offers.iter().map(|o| o.index).collect(), c.faults.len()))
        .collect();
    assert_eq!(
        shapes,
        [
            (Place::Header, Some(Carrier::X402Header), vec![1], 2),
            (Place::Header, Some(Carrier::MppHeader), vec![0], 0),
            (Place::ErrorData, None, vec![], 1),
            (Place::OtherHeader(2), None, vec![1], 2),
            (Place::OtherHeader(1), None, vec![], 0),
        ]
    );
    assert!(matches!(&found[0].kind, Kind::X402(Some(json)) if json.json().source() == challenge));
    assert_eq!(found[4].kind, Kind::Unknown { scheme: "Cashu".to_owned() });
    assert_eq!(found[4].source, cashu);
    assert_eq!(attempts(&headers, &body.to_string()).len(), 2, "a rubric sees only the carriers");
}

fn quote_of(network: &str, asset: &str) -> Quote {
    quotes(&[], &v2(&[offer(json!({"network": network, "asset": asset}))]).to_string()).remove(0)
}

#[test]
fn every_token_of_the_table_has_a_price_on_a_named_network() {
    let table = toml::de::DeTable::parse(include_str!("../data/tokens.toml")).unwrap().into_inner();
    let entries = table["token"].get_ref().as_array().unwrap();
    assert!(entries.len() >= 47);
    for entry in entries {
        let [network, address, symbol] = ["network", "address", "symbol"]
            .map(|key| entry.get_ref().get(key).unwrap().get_ref().as_str().unwrap());
        let quote = quote_of(network, address);
        let name = &Tokens::built_in().network(network).unwrap().name;
        assert!(quote.price().contains(&format!(" {symbol} on {name}")), "{}", quote.price());
        let is_dollar = entry.get_ref().get("dollar").is_some();
        assert_eq!(quote.dollars(Tokens::built_in()).is_some(), is_dollar, "{symbol} on {name}");
        assert!(Tokens::built_in().asset_form(network).unwrap().fits(address), "{address}");
    }
    let usdt = quote_of("solana", "Es9vMFrzaCERmJfrF4H2FYD4KCoNkY11McCe8BenwNYB");
    assert_eq!(usdt.price(), "0.01 USDT on Solana");
    assert_eq!(usdt.dollars(Tokens::built_in()), Some(0.01));
}

#[test]
fn a_users_file_adds_tokens_networks_address_forms_and_currencies() {
    let file = format!(
        "format = 1\n\
         [[token]]\nnetwork = 'base'\naddress = '{PAYEE}'\nsymbol = 'NOTUSD'\ndecimals = 2\n\
         [[token]]\nnetwork = 'Toy'\naddress = 't00ff'\nsymbol = 'TOY'\ndecimals = 4\ndollar = true\n\
         [[network]]\nid = 'toy:1'\nname = 'Toyland'\nv1_name = 'toy'\ntest = true\n\
         [[address_form]]\nnamespace = 'toy'\nprefix = 't'\nencoding = 'hex'\nbytes = 2\n\
         description = 'a toy address'\n\
         [[currency]]\ncode = 'XTS'\nmethods = 'stripe card'\ndecimals = 2\n"
    );
    let tokens = Tokens::built_in().overridden(&file).unwrap();
    let priced = |quote: &Quote| (quote.price_with(&tokens), quote.dollars(&tokens));
    assert_eq!(priced(&quote_of("eip155:8453", PAYEE)), ("100 NOTUSD on Base".into(), None));
    let toy = quote_of("toy", "t00ff");
    assert_eq!(priced(&toy), ("1 TOY on Toyland (test network)".into(), Some(1.0)));
    assert_eq!(
        (toy.price(), toy.network_caip2),
        ("10000 atomic units of t00ff on toy".into(), None)
    );
    let by_card = quotes(&[mpp("method=card", json!({"amount": "250", "currency": "xts"}))], "");
    assert_eq!(priced(&by_card[0]), ("2.50 XTS".into(), None));

    for (from, to, message) in [
        ("t00ff", "t00", "line 9: address is not a toy address"),
        ("'Toy'", "'tin'", "line 8: network is an eip155: or solana: id, or has a [[network]]"),
        ("decimals = 4", "decimals = 37", "line 11: expected a number from 0 to 36"),
        ("dollar = true", "dollar = 'yes'", "line 12: expected true or false"),
        ("dollar = true", "name = 'Toy'", "line 7: give both name and version"),
        ("symbol = 'TOY'", "ticker = 'TOY'", "line 10: unknown field `ticker`"),
    ] {
        let error = Tokens::built_in().overridden(&file.replace(from, to)).unwrap_err();
        assert!(error.to_string().starts_with(message), "{error}");
    }
}

#[test]
fn a_tokens_file_reads_the_same_however_it_was_typed_and_saved() {
    let clean = format!(
        "format = 1\nas_of = 2026-12-01\nsource = 'ours'\n[[token]]\nnetwork = 'eip155:8453'\n\
         address = '{PAYEE}'\nsymbol = 'USDC'\ndecimals = 6\nname = 'A'\nversion = '2'\nstock = true\n"
    );
    let read = |text: &str| Tokens::built_in().overridden(text).unwrap();
    let tokens = read(&clean);
    let token = tokens.find("eip155:8453", &PAYEE.to_lowercase()).unwrap();
    assert!(token.is_stock && token.is_dollar && token.as_of.as_deref() == Some("2026-12-01"));
    for saved in [
        format!("\u{FEFF}{}", clean.replace('\n', "\r\n")),
        clean.replace("as_of", "asOf").replace("[[token]]", "[[TOKEN]]").replace("name", "Name"),
        clean.replace("= 6", "= '6'").replace("'2'", "2").replace("true", "'true'"),
        clean.replace("eip155:8453", " Base"),
    ] {
        assert_eq!(read(&saved), tokens, "{saved}");
    }
}

#[test]
fn hex_addresses_and_currency_codes_ignore_case_and_base58_does_not() {
    assert!(same_address(PAYEE, &PAYEE.to_uppercase()) && same_asset(None, "usd", "USD"));
    let mint = "Es9vMFrzaCERmJfrF4H2FYD4KCoNkY11McCe8BenwNYB";
    assert!(!same_asset(None, mint, &mint.to_lowercase()) && !same_address("acct", "ACCT"));
}

fn any_json() -> impl Strategy<Value = Value> {
    let keys = prop::sample::select(vec![
        "x402Version",
        "accepts",
        "scheme",
        "network",
        "amount",
        "asset",
        "payTo",
        "result",
        "error",
        "data",
        "content",
        "structuredContent",
        "recipient",
        "currency",
        "methodDetails",
        "chainId",
    ]);
    let leaf = prop_oneof![
        any::<i64>().prop_map(Value::from),
        ".{0,6}".prop_map(Value::from),
        Just(json!(2))
    ];
    leaf.prop_recursive(4, 40, 7, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((keys.clone(), inner), 0..7).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(402),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_attempt_gives_a_quote_or_says_why_not(
        json in any_json(),
        auth in r#"(Payment |Basic |amount|request|[=", \\é]|e30){0,20}"#,
        noise in "[^\r\n]{0,12}",
    ) {
        let headers = [
            header(&json.to_string()),
            mpp("method=tempo", json.clone()),
            format!("WWW-Authenticate: {auth}"),
            format!("Payment-Required: {noise}"),
        ];
        for attempt in attempts(&headers, &json.to_string()) {
            prop_assert!(!attempt.quotes.is_empty() || attempt.fault.is_some());
            prop_assert!(attempt.quotes.iter().all(|quote| !quote.price().is_empty()));
        }
    }

    #[test]
    fn any_quoted_text_survives_and_hides_no_later_challenge(text in "[ -~é]{0,30}", amount in "[0-9]{1,80}") {
        let escaped = text.replace('\\', "\\\\").replace('"', "\\\"");
        let value = format!("Bearer realm=\"x{escaped}\", Payment amount=\"{amount}\"");
        let parsed = tollscope_payment::auth::parse(&value);
        prop_assert_eq!(parsed.len(), 2);
        prop_assert_eq!(&parsed[0].params[0].1, &format!("x{text}"));
        prop_assert_eq!(parsed[1].param("amount"), Some(amount.as_str()));
    }
}
