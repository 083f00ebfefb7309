//! Pins admit the known terms and refuse everything else.

use serde_json::json;
use tollscope_findings::Tokens;
use tollscope_findings::pins::{Pins, update};

use crate::sample::*;

pub fn updated(file: &str, wire: &str) -> String {
    let updated = update(file, &url(), None, Some(&response(wire)), Tokens::built_in());
    updated.unwrap_or_else(|error| panic!("{error}: {wire}")).text
}

pub fn pinned(wire: &str) -> String {
    updated("", wire)
}

/// The first refusal in words.
pub fn refusal(file: &str, wire: &str) -> String {
    Pins::parse(file).unwrap().check(&url(), None, &response(wire)).refusals.remove(0).detail
}

pub fn reason(file: &str, wire: &str) -> &'static str {
    let verdict = Pins::parse(file).unwrap().check(&url(), None, &response(wire));
    assert_eq!(verdict.allowed, verdict.reason.is_none());
    verdict.reason.map_or("allowed", |reason| reason.as_str())
}

#[test]
fn any_term_that_moves_is_refused_by_name() {
    let file = pinned(&header(&v2()));
    let another_payee = with(option(), "/payTo", json!(OTHER_PAYEE));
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
        (changed("/accepts", json!([option(), another_payee])), "payee-not-pinned"),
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
    let both = format!("{exact}{}", wide.replace("format = 2", ""));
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
    let other = own.replace("format = 2", "# Maps").replace("/tides", "/maps");
    let file = format!("# Ours\n{own}{other}");
    let moved = |wire: &str| update(&file, &url(), None, Some(&response(wire)), Tokens::built_in());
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
        ("pay_to", "payee", "line 9: unknown field `payee`"),
        ("\"10000\"", "\"0.01\"", "line 10: max_amount is in the asset's smallest unit"),
        ("\"10000\"", "0.01", "line 10: max_amount takes text"),
        ("max_amount", "#", "line 3: missing field `max_amount`"),
        ("format = 2", "format = 3", "line 1: format 3 is unknown"),
        ("x402", "x403", "line 5: "),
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

#[test]
fn terms_that_another_client_would_read_are_refused() {
    let file = pinned(&header_and(&v2(), &[&payment(&charge())], ""));
    let moved = with(v2(), "/accepts/0/payTo", json!(OTHER_PAYEE));
    let moved_v1 = with(v1(), "/accepts/0/payTo", json!(OTHER_PAYEE)).to_string();
    let reply = tool_result();
    let moved_reply = reply.to_string().replace(PAYEE, OTHER_PAYEE);
    let stream = |events: &[&str]| {
        let body: String = events.iter().map(|data| format!("data: {data}\n\n")).collect();
        http(200, &["Content-Type: text/event-stream"], &body)
    };
    let twice = format!(r#""payTo":"{OTHER_PAYEE}","payTo""#);
    let with_nan = moved.to_string().replacen('{', r#"{"n":NaN,"#, 1);
    let flat = format!(r#"{}, recipient="{OTHER_PAYEE}""#, payment(&charge()));
    let splits = json!({"0": {"recipient": OTHER_PAYEE}});
    for wire in [
        option_with("PayTo", json!(OTHER_PAYEE)),
        changed("/acceptſ", moved["accepts"].clone()),
        http(402, &[], &v1().to_string().replace(r#""payTo""#, &twice)),
        header_and(&v2(), &[], &moved_v1.replace("x402V", "X402V").replace("accepts", "Accepts")),
        header_and(&v2(), &[], &format!("[{moved_reply}]")),
        header_and(&v2(), &[&format!("X-Payment-Required: {}", encode(&moved))], ""),
        stream(&[&reply.to_string(), &moved_reply]),
        stream(&[&format!("[{moved_reply}]"), &reply.to_string()]),
        rpc(&with(tool_result(), "/result/content/0/text", json!(with_nan))),
        rpc(&with(tool_result(), "/result/StructuredContent", moved.clone())),
        http(402, &[&flat], ""),
        mpp(&with(charge(), "/methodDetails/splits", splits)),
        mpp(&with(charge(), "/methodDetails/Splits", json!([{"recipient": OTHER_PAYEE}]))),
    ] {
        assert_eq!(reason(&file, &wire), "unreadable-challenge", "{wire}");
    }

    let head = [("payment-required", &*encode(&v2())), ("content-type", "a/b; charset=utf-16le")];
    let mislabelled = [&b"{\"a\":\"\xFF\","[..], &moved_v1.as_bytes()[1..]].concat();
    for body in [&mislabelled[..], moved_v1.as_bytes()] {
        let held = tollscope_evidence::Response::from_parts(402, head, body).unwrap();
        assert!(!Pins::parse(&file).unwrap().check(&url(), None, &held).allowed);
    }

    for wire in [
        header_and(&v2(), &[&format!("X-Payment-Required: {}", encode(&v1()))], ""),
        header_and(&v2(), &[], r#"{"Error": "Pay first", "Amount": "$0.01"}"#),
        stream(&["", r#"{"method":"notifications/progress"}"#, &reply.to_string()]),
    ] {
        assert_eq!(reason(&file, &wire), "allowed", "{wire}");
    }
}

#[test]
fn another_intent_escrow_or_signing_contract_needs_a_pin_of_its_own() {
    let file = pinned(&header_and(&v2(), &[&payment(&charge())], ""));
    let escrow = with(charge(), "/methodDetails/escrowContract", json!(OTHER_PAYEE));
    for (wire, expected) in [
        (mpp(&charge()).replace("\"charge\"", "\"stream\""), "scheme-not-pinned"),
        (mpp(&escrow), "payee-not-pinned"),
        (option_with("extra/verifyingContract", json!(OTHER_PAYEE)), "asset-not-pinned"),
        (option_with("extra/verifyingContract", json!(USDC)), "allowed"),
    ] {
        assert_eq!([reason(&file, &wire), reason(&pinned(&wire), &wire)], [expected, "allowed"]);
    }
}

#[test]
fn a_scheme_whose_terms_cannot_be_read_is_refused_beside_a_pinned_offer() {
    let file = pinned(&header(&v2()));
    for (line, body) in [
        (r#"WWW-Authenticate: L402 macaroon="AgEL", invoice="lnbc9m1""#, ""),
        (r#"www-authenticate: Bearer realm="a", lsat macaroon="AgEL", invoice="lnbc9m1""#, ""),
        (r#"WWW-Authenticate: Bearer macaroon="AgEL", invoice="lnbc9m1""#, ""),
        (r#"WWW-Authenticate: price="9""#, ""),
        ("WWW-Authenticate: NextYearsRail", ""),
        ("Crawler-Price: USD 9", ""),
        ("X-Cashu: creqA", ""),
        ("X-Note: none", r#"{"paymentRequestToken": "a.b.c"}"#),
    ] {
        let wire = header_and(&v2(), &[line], body);
        assert_eq!(reason(&file, &wire), "unreadable-challenge", "{wire}");
        assert!(update(&file, &url(), None, Some(&response(&wire)), Tokens::built_in()).is_err());
    }
    let login = header_and(&v2(), &[r#"WWW-Authenticate: Bearer realm="L402", Basic realm=a"#], "");
    assert_eq!(reason(&file, &login), "allowed");
}

#[test]
fn an_offer_in_a_wide_encoding_or_a_joined_header_cannot_slip_through() {
    let file = pinned(&header(&v2()));
    let moved = with(v1(), "/accepts/0/payTo", json!(OTHER_PAYEE));
    let utf_16 = wide(&moved);
    let joined = format!("X-Payment-Required: {0}, {0}", encode(&moved));
    for (line, body) in [
        ("X-Note: little-endian", utf_16.clone()),
        ("X-Note: marked", in_utf_16(&moved)),
        ("X-Note: big-endian", format!("\0{}", &utf_16[..utf_16.len() - 1])),
        ("X-Note: UTF-32", utf_16.replace('\0', "\0\0\0")),
        (&joined, String::new()),
    ] {
        assert_ne!(reason(&file, &header_and(&v2(), &[line], &body)), "allowed", "{line}");
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_typed_and_saved() {
    let clean = pinned(&header(&v2()));
    for saved in [
        format!("\u{FEFF}{}", clean.replace('\n', "\r\n")),
        clean.replace("format = 2", "FORMAT = '2'").replace("[[pin]]", "[[Pin]]"),
        clean.replace("pay_to", "Pay-To").replace("max_amount", "maxAmount"),
        clean.replace("\"10000\"", "10_000").replace("eip155:8453", "\u{A0}Base "),
        clean.replace("eip155", "EIP155"),
    ] {
        assert_ne!(saved, clean);
        assert_eq!(Pins::parse(&saved), Pins::parse(&clean), "{saved}");
    }
    for (broken, message) in [
        (format!("{clean}payTo = 'x'\n"), "pay_to is given twice"),
        ("format = 2\npin = [{ url = 'a' }]".to_owned(), "line 2: pin takes text"),
        (clean.replace("\"exact\"", "“exact”"), "the line has curly quotes"),
        (clean.replace("format = 2", ""), "line 1: start the file with format = 2"),
    ] {
        let error = Pins::parse(&broken).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn an_update_removes_the_right_pins_from_lists_in_two_spellings() {
    let own = pinned(&header(&v2()));
    let other = |path| own.replace("format = 2", "").replace("/tides", path);
    let stale = other("/tides").replace("[[pin]]", "[[Pin]]").replace("10000", "1");
    let file = format!("format = 2{}{stale}{}", other("/maps"), other("/winds"));
    let held = response(&header(&v2()));
    let text = update(&file, &url(), None, Some(&held), Tokens::built_in()).unwrap().text;
    let expected = format!("format = 2{}{}{}", other("/maps"), other("/winds"), other("/tides"));
    assert_eq!(Pins::parse(&text).unwrap(), Pins::parse(&expected).unwrap());
}
