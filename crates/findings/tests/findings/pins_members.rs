//! The members that a pin names, and what a format 1 pin, which names none, takes on trust.

use serde_json::{Value, json};

use crate::pins::{pinned, reason, refusal, updated};
use crate::pins_mutations::{parameters, task};
use crate::pins_offers::{MINT, mpp_samples, x402_samples};
use crate::sample::*;

const AUTHORIZER: &str = "0x30bbf69184fc7506451f02589ddbcbce575efbff";

#[test]
fn a_refusal_gives_the_line_that_allows_the_member() {
    let file = pinned(&header(&v2()));
    let mut with_null = v2();
    with_null["accepts"][0]["extra"]["tip"] = Value::Null;
    for wire in [
        option_with("extra/tip", json!("5")),
        option_with("extra/tip", json!(5)),
        option_with("extra/tip", json!(false)),
        option_with("extra/tip", json!(0.5)),
        option_with("extra/tip", json!([])),
        option_with("extra/tip", json!(" a\r\n\"b\"\u{7F} ")),
        option_with("extra.name", json!("USD Coin")),
        changed("/extensions/tips", json!({"to": [OTHER_PAYEE]})),
        header(&with_null),
    ] {
        assert_eq!(reason(&file, &wire), "member-not-pinned", "{wire}");
        let detail = refusal(&file, &wire);
        let line = detail.split(", put ").nth(1).unwrap().strip_suffix(" in [pin.members].");
        let named = format!("{file}[pin.members]\n{}\n", line.unwrap());
        assert_eq!(reason(&named, &wire), "allowed", "{named}");
        assert_eq!(reason(&updated(&file.replace('\n', "\r\n"), &wire), &wire), "allowed");
        assert_eq!(reason(&named, &option_with("extra/tip", json!("false"))), "member-not-pinned");
        assert!(refusal(&named, &header(&v2())).ends_with("remove it from [pin.members]."));
    }
}

#[test]
fn a_pin_may_leave_a_member_open_or_hold_a_harmless_one() {
    let members = |line| format!("{}[pin.members]\n{line}\n", pinned(&header(&v2())));
    let (open, named) =
        (members("'extensions.tip' = { any = true }"), members("'accepts[].extra.version' = '2'"));
    for (file, wire, expected) in [
        (&open, changed("/extensions/tip", json!({"nonce": [7]})), "allowed"),
        (&open, header(&v2()), "allowed"),
        (&open, changed("/extensions/tips", json!(7)), "member-not-pinned"),
        (&open.replace("true", "false"), changed("/extensions/tip", json!(7)), "member-not-pinned"),
        (&named, header(&v2()), "allowed"),
        (&named, option_with("extra/version", json!("1")), "member-not-pinned"),
    ] {
        assert_eq!(reason(file, &wire), expected, "{file}");
    }
    for line in ["extensions.tip = 'a'", "tip = 0.5", "tip = { any = true, json = '1' }"] {
        let error = tollscope_findings::pins::Pins::parse(&members(line)).unwrap_err().to_string();
        assert!(error.starts_with("line 12: a member is its path in quotes"), "{error}");
    }
}

#[test]
fn an_unknown_scheme_needs_its_name_and_nulls_are_members_left_out() {
    let open = pinned(&header(&v2())).replace("scheme = \"exact\"\n", "");
    let unknown =
        header(&with(with(v2(), "/accepts/0/extra", json!({})), "/accepts/0/scheme", json!("new")));
    assert!(refusal(&open, &unknown).ends_with("put scheme = \"new\" in the pin."));
    assert_eq!(reason(&format!("{open}scheme = 'new'\n"), &unknown), "allowed");
    let mut nulls = v2();
    (nulls["extensions"], nulls["accepts"][0]["extra"]) = (Value::Null, Value::Null);
    assert_eq!(reason(&open, &header(&nulls)), "allowed");
}

#[test]
fn a_repeated_key_or_a_second_form_of_a_term_is_no_way_round() {
    let wire = |extra: &str| {
        http(402, &[], &v1().to_string().replace("\"name\"", &format!("{extra},\"name\"")))
    };
    let file = pinned(&wire(r#""fee":1"#));
    for extra in [
        r#""fee":9,"fee":1"#,
        r#""fee":1,"fee":9"#,
        r#""fee":1,"f\u0065e":null"#,
        r#""fee":1,"FEE":9"#,
    ] {
        assert_eq!(reason(&file, &wire(extra)), "unreadable-challenge", "{extra}");
    }
    // JavaScript reads a list of one number as that number.
    let listed = with(
        with(v2(), "/accepts/0/amount", json!(["999999"])),
        "/accepts/0/maxAmountRequired",
        json!("1"),
    );
    assert_eq!(reason(&pinned(&header(&v2())), &header(&listed)), "member-not-pinned");
    let deep = (0..40).fold(json!(1), |inner, _| json!([inner]));
    for value in [deep, json!(vec![0; 2000]), json!("a".repeat(70_000))] {
        assert_eq!(reason(&file, &body(&with(v1(), "/tip", value))), "unreadable-challenge");
    }
}

#[test]
fn an_issued_currency_on_xrpl_has_a_decimal_ceiling() {
    let issued = &x402_samples()[1].challenge;
    let at = |amount: &str| header(&with(issued.clone(), "/accepts/0/amount", json!(amount)));
    let file = pinned(&at("1.05"));
    for (amounts, expected) in [
        (["1.05", "1.0500", "01.049", "1"], "allowed"),
        (["1.051", "1.1", "2", "10.0"], "price-over-ceiling"),
        (["1e-2", ".5", "-1", "0.1.1"], "unreadable-challenge"),
    ] {
        assert_eq!(amounts.map(|amount| reason(&file, &at(amount))), [expected; 4]);
    }
    assert!(tollscope_findings::pins::Pins::parse(&file.replace("USD", "XRP")).is_err());
}

#[test]
fn a_payee_or_an_invoice_beside_the_challenge_is_held() {
    let file = pinned(&header(&v2()));
    let invoice = format!("lnbc9m1{}", "q".repeat(40));
    let beside = |line: &str, body: Value| header_and(&v2(), &[line], &body.to_string());
    for wire in [
        beside("X-Payment-Amount: 9", json!({})),
        beside(&format!("X-Send-To: {OTHER_PAYEE}"), json!({})),
        beside(&format!("Link: <lightning:{invoice}>"), json!({})),
        beside("Server: a", json!({"how": [{"pay_to": "alice.near"}]})),
        beside("Server: a", json!({"or": {"payTo": PAYEE, "amount": "999999"}})),
        beside("Server: a", json!({"payment": {"note": format!("Send to {OTHER_PAYEE}.")}})),
        beside("Server: a", json!({"pr": invoice})),
    ] {
        assert_eq!(
            [reason(&file, &wire), reason(&pinned(&wire), &wire)],
            ["member-not-pinned", "allowed"]
        );
    }
    for wire in [
        beside("X-Payment-Id: 7", json!({"preview": {"holder": OTHER_PAYEE, "price": 7}})),
        beside(&format!("X-Pay-To: {PAYEE}"), json!({"copy": v2()})),
    ] {
        assert_eq!(reason(&file, &wire), "allowed", "{wire}");
    }
}

#[test]
fn a_challenge_with_no_option_or_with_a_hidden_request_is_no_way_round() {
    let file = pinned(&header_and(&v2(), &[&payment(&charge())], ""));
    let elsewhere = json!({"x402Version": 1, "accepts": [], "options": [{"to": OTHER_PAYEE}]});
    assert_eq!(reason(&file, &header_and(&v2(), &[], &elsewhere.to_string())), "member-not-pinned");
    let hidden = mpp(&charge()).replace("id=\"a\"", "id=\"a\" junk request=\"e30\"");
    assert_eq!(reason(&file, &hidden), "unreadable-challenge");
}

#[test]
fn an_a2a_task_is_held_in_every_event_and_every_spelling() {
    let file = pinned(&rpc(&task(&v2())));
    let (own, moved) = (task(&v2()), task(&with(v2(), "/accepts/0/payTo", json!(OTHER_PAYEE))));
    let working = json!({"jsonrpc": "2.0", "id": 1, "result": {"status": {"state": "working"}}});
    let stream = |events: &[&Value]| {
        let body: String = events.iter().map(|data| format!("data: {data}\n\n")).collect();
        http(200, &["Content-Type: text/event-stream"], &body)
    };
    let twice = with(own.clone(), "/result/Status", moved["result"]["status"].clone());
    for (wire, expected) in [
        (stream(&[&working, &own]), "allowed"),
        (stream(&[&own, &moved]), "payee-not-pinned"),
        (stream(&[&own, &tool_result()]), "unreadable-challenge"),
        (rpc(&twice), "unreadable-challenge"),
        (rpc(&twice["result"]), "unreadable-challenge"),
    ] {
        assert_eq!(reason(&file, &wire), expected, "{wire}");
    }
    let old = format_1(&format!("network = 'base'\nasset = '{USDC}'"), &[PAYEE]);
    assert_eq!(reason(&old, &rpc(&own)), "scheme-not-pinned");
    assert_eq!(reason(&updated(&old, &rpc(&own)), &rpc(&own)), "allowed");
}

/// A file as the first release wrote it, with a pin for each payee.
pub fn format_1(keys: &str, payees: &[&str]) -> String {
    let pin = |payee| {
        format!("[[pin]]\nurl = '{URL}'\n{keys}\npay_to = '{payee}'\nmax_amount = '10000'\n")
    };
    format!("format = 1\n{}", payees.iter().map(pin).collect::<String>())
}

pub fn auth_capture(most: u32) -> String {
    let extra = json!({"captureAuthorizer": AUTHORIZER, "feeRecipient": AUTHORIZER, "minFeeBps": 0, "maxFeeBps": most});
    header(&with(with(v2(), "/accepts/0/extra", extra), "/accepts/0/scheme", json!("auth-capture")))
}

#[test]
fn a_format_1_pin_trusts_the_ordinary_members_of_its_own_scheme_and_no_others() {
    let on_base = format!("network = 'base'\nasset = '{USDC}'");
    let (open, escrow) = (
        format_1(&on_base, &[PAYEE]),
        format_1(&format!("{on_base}\nscheme = 'auth-capture'"), &[PAYEE]),
    );
    for (file, wire, expected) in [
        (&escrow, auth_capture(1000), "allowed"),
        (&escrow, auth_capture(1001), "member-not-pinned"),
        (&escrow.replace("format = 1", "format = 2"), auth_capture(100), "payee-not-pinned"),
        (&open, auth_capture(100), "payee-not-pinned"),
        (&open, header(&v2()), "allowed"),
        (&open.replace("base", "new-chain"), option_with("network", json!("new-chain")), "allowed"),
        (&open, option_with("extra/tip", json!(1)), "member-not-pinned"),
    ] {
        assert_eq!(reason(file, &wire), expected, "{file}{wire}");
    }
}

#[test]
fn a_format_1_pin_needs_a_pin_beside_it_for_each_recipient_of_any_split() {
    let samples = mpp_samples();
    for (name, keys, payees) in [
        (
            "tempo/charge",
            format!("network = 'eip155:4217'\nasset = '{PATH_USD}'"),
            [PAYEE, AUTHORIZER],
        ),
        (
            "hedera/charge",
            "network = 'eip155:295'\nasset = '0.0.456858'".to_owned(),
            ["0.0.7", "0.0.8"],
        ),
        (
            "solana/session",
            format!("network = 'solana-devnet'\nasset = '{MINT}'\nper = 'token'"),
            [SOLANA_KEY, MINT],
        ),
    ] {
        let wire =
            parameters(&samples.iter().find(|sample| sample.name == name).unwrap().challenge);
        let verdicts = [1, 2].map(|count| reason(&format_1(&keys, &payees[..count]), &wire));
        assert_eq!(verdicts, ["payee-not-pinned", "allowed"], "{name}");
    }
}

#[test]
fn a_format_1_pin_with_no_network_pays_only_where_its_asset_or_play_money_is() {
    const ON_ARC: &str = "0x3600000000000000000000000000000000000000";
    for (asset, chain, expected) in [
        (USDC, 8453, "allowed"),
        (USDC, 1, "network-not-pinned"),
        (USDC, 84532, "network-not-pinned"),
        (ON_ARC, 5_042_002, "allowed"),
        (ON_ARC, 5042, "network-not-pinned"),
        (OTHER_PAYEE, 84532, "allowed"),
        (OTHER_PAYEE, 8453, "network-not-pinned"),
    ] {
        let details = json!({"type": "evm", "evm": {"chainId": chain}});
        let request = with(with(charge(), "/methodDetails", details), "/currency", json!(asset));
        let wire = mpp(&request).replace("\"tempo\"", "\"usdc\"");
        let file = format_1(&format!("scheme = 'usdc'\nasset = '{asset}'"), &[PAYEE]);
        assert_eq!(reason(&file, &wire), expected, "{asset} on {chain}");
    }
}

#[test]
fn an_update_names_what_a_format_1_pin_trusted_and_leaves_the_others_as_they_were() {
    let own =
        format_1(&format!("network = 'base'\nasset = '{USDC}'\nscheme = 'auth-capture'"), &[PAYEE])
            .replace("10000", "50000");
    let other = own.replace("/tides", "/maps");
    let file = updated(&(other.clone() + &own.replace("format = 1\n", "")), &auth_capture(100));
    assert!(file.starts_with(&other) && file[other.len()..].contains("\"50000\""), "{file}");
    assert_eq!(
        [100, 200].map(|fee| reason(&file, &auth_capture(fee))),
        ["allowed", "member-not-pinned"]
    );
    assert_eq!(updated(&file, &auth_capture(100)), file);
}
