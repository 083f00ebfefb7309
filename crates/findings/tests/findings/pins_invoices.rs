//! A pin holds what a Lightning invoice says. The npm package `bolt11` signed these.

use serde_json::json;
use tollscope_findings::pins::Pins;

use crate::pins::{pinned, reason};
use crate::pins_mutations::parameters;
use crate::pins_offers::{mpp_samples, x402_samples};
use crate::sample::*;

pub const NODE: &str = "034f355bdcb7cc0af728ef3cceb9615d90684bb5b2ca5f859ab0f0b704075871aa";
/// For 100 satoshis to [`NODE`]. Each of the others differs in one thing.
pub const INVOICE: &str = "lnbc1u1p4jlqsspp54w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w4sdqz0q5mnjekmc9d6au0y2u3ydxd3apk8y5fa2mvmr0w8y3ltz6wpda9gsu3tknagcfr8f6hhu8dxwdq939my7p0rkk9ykf5u6jdq224enfecqd6dqkn";
const NEXT_INVOICE: &str = "lnbc1u1p4jlqsspp5ehxumnwdehxumnwdehxumnwdehxumnwdehxumnwdehxumnwdehxsdqz0qa9dpjz6tgw7dwv020gxh0k8gffw3708lx5zn3aa8ct37mxljnj98f28879td3l0eaj7ggkzygay2vtal8lkq6vvxd9krzkrkz00z9qsprsvtq5";
const DEARER_INVOICE: &str = "lnbc9m1p4jlqsspp54w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w4sdqz0q6tgkfmwnd8ccj03rnhuxq88vt8hzknaxpkaftytjj7efexcfwqvrecj73r9rru374pu434r0tnpddx3seq9yk7lajd5z8g6v8p5uhpsp2ynegm";
const ANOTHER_NODES_INVOICE: &str = "lnbc1u1p4jlqsspp54w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w4sdqz0q95mqjfw8tn49f4tefnkdyn0w3edn2azrq2dfwxly0xu4jwylcsd4z6f288a8au49uypru33jk2ghkjmsm95wwzm048rvek3ugwuqgsgp9waa2e";
const TESTNET_INVOICE: &str = "lntb1u1p4jlqsspp54w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w46h2at4w4sdqz0q8n8a8pde76gyxkelzs37a09yh4un296qlertv79ufj9v8gzphypj5x35psmyv87s8res2pmqschy342faer0a972dh5zd9ckkztaj5gpglu6p8";

fn in_mpp(name: &str, pointer: &str, invoice: &str) -> String {
    let sample = mpp_samples().into_iter().find(|sample| sample.name == name).unwrap();
    parameters(&with(sample.challenge, pointer, json!(invoice)))
}

fn in_charge(invoice: &str) -> String {
    in_mpp("lightning/charge", "/request/methodDetails/invoice", invoice)
}

fn in_session(invoice: &str) -> String {
    in_mpp("lightning/session", "/request/depositInvoice", invoice)
}

fn in_x402(invoice: &str) -> String {
    let sample = x402_samples().into_iter().find(|sample| sample.name.contains("lnbtc")).unwrap();
    header(&with(sample.challenge, "/accepts/0/extra/invoice", json!(invoice)))
}

/// As Aperture writes it, with the invoice again in the body.
fn in_l402(invoice: &str) -> String {
    let line =
        |scheme| format!(r#"WWW-Authenticate: {scheme} macaroon="AgEL", invoice="{invoice}""#);
    http(402, &[&line("LSAT"), &line("L402")], &json!({"payment_request": invoice}).to_string())
}

#[test]
fn an_l402_pin_holds_the_node_the_network_and_the_amount() {
    let file = pinned(&in_l402(INVOICE));
    assert!(file.contains(NODE) && !file.contains("members"), "{file}");
    let verdicts = [NEXT_INVOICE, ANOTHER_NODES_INVOICE, TESTNET_INVOICE, DEARER_INVOICE]
        .map(|invoice| reason(&file, &in_l402(invoice)));
    assert_eq!(
        verdicts,
        ["allowed", "payee-not-pinned", "network-not-pinned", "price-over-ceiling"]
    );
    let old = file.replace("format = 2", "format = 1").replace("rail = \"l402\"", "");
    assert_eq!(reason(&old, &in_l402(INVOICE)), "scheme-not-pinned");
}

#[test]
fn a_new_invoice_is_allowed_only_for_the_same_node_network_and_amount() {
    for wire in [in_charge, in_session, in_x402] {
        let file = pinned(&wire(INVOICE));
        assert_eq!(reason(&file, &wire(NEXT_INVOICE)), "allowed", "{file}");
        assert_eq!(reason(&file, &wire(ANOTHER_NODES_INVOICE)), "payee-not-pinned", "{file}");
        for invoice in [DEARER_INVOICE, TESTNET_INVOICE, &INVOICE[1..]] {
            assert_ne!(reason(&file, &wire(invoice)), "allowed", "{file}{invoice}");
        }
    }
}

#[test]
fn a_format_1_pin_holds_an_invoice_to_its_ceiling() {
    let file = format!("format = 1\n[[pin]]\nurl = '{URL}'\nasset = 'sat'\nmax_amount = 10000");
    let verdicts = [INVOICE, DEARER_INVOICE].map(|invoice| reason(&file, &in_charge(invoice)));
    assert_eq!(verdicts, ["allowed", "price-over-ceiling"]);
}

#[test]
fn a_format_1_pin_holds_a_deposit_invoice_to_the_deposit_and_names_what_it_trusts() {
    let wire = in_session(INVOICE);
    let file = pinned(&wire).replace("format = 2", "format = 1").replace("rail = \"mpp\"", "");
    let (file, _) = file.split_once("[pin.members]").unwrap();
    assert_eq!(reason(file, &in_session(DEARER_INVOICE)), "member-not-pinned");
    let verdict = Pins::parse(file).unwrap().check(&url(), None, &response(&wire));
    assert!(verdict.allowed, "{verdict:?}");
    assert!(verdict.trusted.iter().any(|path| path == "request.depositInvoice.(payee)"));
}

#[test]
fn an_x402_option_on_lightning_is_held_to_its_invoice() {
    let faults = |wire: &str| -> Vec<String> {
        let all = seen(wire).findings.into_iter();
        all.filter(|one| one.id.as_str() == "scheme-member-invalid").map(|f| f.message).collect()
    };
    let option = |invoice: &str| {
        let option = json!({
            "scheme": "exact", "network": "lnbtc:000000000019d6689c085ae165831e93", "asset": "BTC",
            "amount": "100000", "payTo": NODE, "maxTimeoutSeconds": 60,
            "extra": {"invoice": invoice, "requestHash": "ab", "paymentHash": "ab".repeat(32)},
        });
        changed("/accepts/0", option)
    };
    assert_eq!(faults(&option(INVOICE)), [""; 0]);
    for (wire, words) in [
        (option(DEARER_INVOICE), "the invoice asks 900000 sat"),
        (option(ANOTHER_NODES_INVOICE), "the invoice pays 0"),
        (option(TESTNET_INVOICE), "the invoice is for lnbtc:000000000933"),
        (option(NEXT_INVOICE), "the invoice has cdcd"),
        (option("garbage"), "is not bech32"),
        (option(INVOICE).replace("Tue, 06 Oct 2026", "Wed, 06 Oct 2027"), "The invoice expires"),
    ] {
        let faults = faults(&wire);
        assert!(matches!(&faults[..], [only] if only.contains(words)), "{words}: {faults:?}");
    }
}
