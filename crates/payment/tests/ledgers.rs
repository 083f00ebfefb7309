//! The forms of each ledger's addresses, and its prices in words.

use serde_json::json;
use tollscope_evidence::{Method, Response};
use tollscope_payment::{Quote, Tokens, quotes, read};

const ALGORAND: &str = "algorand:wGHE2Pwdvd7S12BL5FaOP20EGYesN73k";

fn quote(network: &str, asset: &str, amount: &str) -> Quote {
    let option = json!({"scheme": "exact", "network": network, "asset": asset, "amount": amount, "payTo": "a"});
    let wire =
        format!("HTTP/1.1 402 Pay\r\n\r\n{}", json!({"x402Version": 2, "accepts": [option]}));
    quotes(&read(&Response::from_wire(wire.into_bytes(), Method::Get, None).unwrap())).remove(0)
}

#[test]
fn a_price_is_in_words_on_every_kind_of_ledger() {
    let rlusd = "524C555344000000000000000000000000000000";
    for (network, asset, amount, words) in [
        (ALGORAND, "31566704", "10000", "0.01 USDC on Algorand"),
        ("cip34:0-1", "lovelace", "2000000", "2 ADA on Cardano Preprod (test network)"),
        ("hedera:mainnet", "0.0.0", "50000000", "0.50 HBAR on Hedera"),
        ("cloudflare:402", "USD", "5", "0.05 USD on Cloudflare"),
        ("lnbtc:000000000019d6689c085ae165831e93", "BTC", "21000", "21 sat on Lightning"),
        ("xrpl:0", "XRP", "10000", "0.01 XRP on XRP Ledger"),
        ("xrpl:0", "XRP", "0.01", "\"0.01\" (not atomic units) of XRP on XRP Ledger"),
        ("xrpl:0", "USD", "10", "10 USD on XRP Ledger"),
        ("xrpl:0", rlusd, "0.01", "0.01 RLUSD on XRP Ledger"),
    ] {
        assert_eq!(quote(network, asset, amount).price(), words);
    }
}

#[test]
fn an_alias_is_priced_and_never_recorded() {
    let long = format!("{ALGORAND}tiC1qzkkit8=");
    let algorand = quote(&long, "31566704", "10000");
    assert_eq!(algorand.price(), "0.01 USDC on Algorand");
    assert_eq!(algorand.network_caip2, Some(long));
    let monad = quote("monad-testnet", "0x534b2f3A21130d7a60830c2Df862319e593943A3", "10000");
    assert_eq!(monad.price(), "0.01 USDC on Monad Testnet (test network)");
    assert_eq!(monad.network_caip2, None);
}

#[test]
fn one_wrong_letter_breaks_a_checksum() {
    let form = |network| Tokens::built_in().address_form(network).unwrap();
    for (network, address) in [
        (ALGORAND, "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAY5HFKQ"),
        ("stellar:pubnet", "CCW67TSZV3SSS2HXMBQ5JFGCKJNXKZM7UQUWUZPUTHXSTZLEO7SJMI75"),
    ] {
        let slip = format!("{}B{}", &address[..9], &address[10..]);
        assert!(form(network).fits(address) && !form(network).fits(&slip), "{address}");
    }
    let (evm, usdc) = (form("eip155:1"), "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913");
    assert!(!evm.breaks_eip55(usdc) && !evm.breaks_eip55(&usdc.to_lowercase()));
    assert!(evm.breaks_eip55(&usdc.replace("2913", "2914")));
}

#[test]
fn a_file_that_loaded_before_its_ledger_had_a_form_still_does() {
    let file = "format = 1\n[[network]]\nid = 'xrpl:0'\nname = 'XRPL'\n\
                [[token]]\nnetwork = 'xrpl:0'\naddress = 'RLUSD'\ndecimals = 6\n";
    let tokens = Tokens::built_in().overridden(file).unwrap();
    assert_eq!(quote("xrpl:0", "RLUSD", "10000").price_with(&tokens), "0.01 RLUSD on XRPL");
}

#[test]
fn a_form_is_an_encoding_or_a_pattern() {
    let read = |members: &str| {
        let entry = "format = 1\n[[address_form]]\nnamespace = 'toy'\ndescription = 'a toy'\n";
        Tokens::built_in().overridden(&format!("{entry}{members}")).map_err(|e| e.to_string())
    };
    let tokens = read("pattern = 'a|b+'").unwrap();
    let form = tokens.asset_form("toy:1").unwrap();
    assert!(form.fits("bb") && !form.fits("ab") && !form.fits(&"b".repeat(513)));
    assert!(read("pattern = '['").unwrap_err().contains("not a regular expression"));
    assert!(read("pattern = 'a'\nbytes = 2").unwrap_err().contains("give either encoding"));
}

#[test]
fn a_code_ignores_case_only_where_it_names_a_currency() {
    use tollscope_payment::same_asset;
    assert!(same_asset(Some("cloudflare:402"), "usd", "USD") && !same_asset(None, "XRP", "xrp"));
    for (a, b) in [("XRP", "xrp"), ("USD", "usd"), ("0xA", "0xa")] {
        assert!(same_asset(Some("xrpl:0"), a, a) && !same_asset(Some("xrpl:0"), a, b), "{a}");
    }
}
