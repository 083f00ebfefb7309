//! Pins admit the known terms and refuse everything else.

use serde_json::json;
use tollscope_findings::pins::{Pins, update};

use crate::sample::*;

fn pinned(wire: &str) -> String {
    update("", &url(), None, Some(&response(wire))).unwrap().text
}

fn reason(file: &str, wire: &str) -> &'static str {
    let verdict = Pins::parse(file).unwrap().check(&url(), None, &response(wire));
    assert_eq!(verdict.allowed, verdict.reason.is_none());
    verdict.reason.map_or("allowed", |reason| reason.as_str())
}

#[test]
fn any_term_that_moves_is_refused_by_name() {
    let file = pinned(&header(&v2()));
    let stranger = with(option(), "/payTo", json!(OTHER_PAYEE));
    let hidden = with(v1(), "/accepts/0/payTo", json!(OTHER_PAYEE)).to_string();
    for (wire, expected) in [
        (header(&v2()), "allowed"),
        (body(&v1()), "allowed"),
        (rpc(&tool_result()), "allowed"),
        (option_with("amount", json!("9999")), "allowed"),
        (option_with("payTo", json!(PAYEE.replace('a', "A"))), "allowed"),
        (option_with("amount", json!("10001")), "price-over-ceiling"),
        (option_with("amount", json!("9".repeat(40))), "price-over-ceiling"),
        (option_with("network", json!("eip155:1")), "network-not-pinned"),
        (option_with("asset", json!(OTHER_PAYEE)), "asset-not-pinned"),
        (option_with("scheme", json!("upto")), "scheme-not-pinned"),
        (changed("/accepts", json!([option(), stranger])), "payee-not-pinned"),
        (header_and(&v2(), &[], &hidden), "payee-not-pinned"),
        (header_and(&v2(), &[&payment(&charge())], ""), "network-not-pinned"),
        (option_with("amount", json!("0.01")), "unreadable-challenge"),
        (option_with("maxAmountRequired", json!("99999")), "unreadable-challenge"),
        (changed("/accepts", json!([option(), {"payTo": OTHER_PAYEE}])), "unreadable-challenge"),
        (header_and(&v2(), &["PAYMENT-REQUIRED: !"], ""), "unreadable-challenge"),
        (header_and(&v2(), &[], &" a".repeat(600_000)), "unreadable-challenge"),
        (http(200, &[], "{}"), "no-offer"),
    ] {
        assert_eq!(reason(&file, &wire), expected, "{:.900}", wire);
    }
}

#[test]
fn an_mpp_split_period_or_second_request_cannot_slip_through() {
    let file = pinned(&mpp(&charge()));
    let split = with(
        charge(),
        "/methodDetails/splits",
        json!([{"amount": "9999", "recipient": OTHER_PAYEE}]),
    );
    assert_eq!(reason(&file, &mpp(&charge())), "allowed");
    assert_eq!(reason(&file, &mpp(&split)), "payee-not-pinned");
    let account = with(charge(), "/methodDetails/networkId", json!("another"));
    assert_eq!(reason(&file, &mpp(&account)), "payee-not-pinned");
    assert_eq!(reason(&pinned(&mpp(&split)), &mpp(&split)), "allowed");
    assert_eq!(
        reason(&file, &mpp(&charge()).replace("\"charge\"", "\"subscription\"")),
        "scheme-not-pinned"
    );
    assert_eq!(
        reason(&file, &mpp(&charge()).replace("expires=", "request=")),
        "unreadable-challenge"
    );
}

#[test]
fn the_closest_url_decides_and_a_tool_has_pins_of_its_own() {
    let exact = pinned(&header(&v2()));
    let wide = exact.replace("/tides", "/*").replace("10000", "99999");
    let both = format!("{exact}{}", wide.replace("format = 1", ""));
    let dearer = option_with("amount", json!("20000"));
    assert_eq!([reason(&wide, &dearer), reason(&both, &dearer)], ["allowed", "price-over-ceiling"]);
    for other in [
        exact.replace("/tides", "/tide"),
        wide.replace(".com", ".co"),
        exact.replace("https", "http"),
        String::new(),
    ] {
        assert_eq!(reason(&other, &header(&v2())), "not-pinned");
    }
    assert!(
        !Pins::parse(&exact)
            .unwrap()
            .check(&url(), Some("tides"), &response(&header(&v2())))
            .allowed
    );
}

#[test]
fn an_update_keeps_comments_other_endpoints_and_a_ceiling_set_by_hand() {
    let own = pinned(&header(&v2())).replace("\"10000\"", "\"50000\" # agreed");
    let other = own.replace("format = 1", "# Maps").replace("/tides", "/maps");
    let file = format!("# Ours\n{own}{other}");
    let moved = |wire: &str| update(&file, &url(), None, Some(&response(wire)));
    assert_eq!(moved(&header(&v2())).unwrap().text, file);

    let new_payee = option_with("payTo", json!(OTHER_PAYEE));
    let updated = moved(&new_payee).unwrap();
    assert!(
        updated.text.starts_with("# Ours\n") && updated.text.contains(&other),
        "{}",
        updated.text
    );
    assert_eq!((updated.added.len(), updated.removed.len()), (1, 1));
    assert_eq!(
        [reason(&updated.text, &new_payee), reason(&updated.text, &header(&v2()))],
        ["allowed", "payee-not-pinned"]
    );
    assert!(moved(&http(500, &[], "")).is_err());
}

#[test]
fn a_bad_file_is_refused_with_its_line() {
    let file = pinned(&header(&v2()));
    for (from, to, message) in [
        ("pay_to", "payee", "line 8: unknown key \"payee\""),
        ("\"10000\"", "\"0.01\"", "line 9: max_amount is in the asset's smallest unit"),
        ("\"10000\"", "0.01", "line 9: max_amount takes text"),
        ("max_amount", "#", "line 3: this entry has no max_amount"),
        ("format = 1", "format = 2", "line 1: format 2 is unknown"),
        ("[[pin]]", "[pin]", "begin each entry with the line [[pin]]"),
        ("https://", "", "line 4: the URL has no scheme"),
    ] {
        let error = Pins::parse(&file.replace(from, to)).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    assert_eq!(
        Pins::parse(&file.replace("pay_to", "payTo").replace('\n', "\r\n")),
        Pins::parse(&file)
    );
}
