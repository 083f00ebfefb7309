//! `WWW-Authenticate`, and x402, MPP, L402, JSON-RPC and A2A challenges into quotes and prices.

#![no_main]

use bech32::{Bech32, Fe32, Fe32IterExt, Hrp};
use libfuzzer_sys::fuzz_target;
use tollscope_fuzz::response;
use tollscope_payment::bolt11::Invoice;
use tollscope_payment::{MppReading, auth, distinct_quotes, read_challenges};

/// An invoice from a prefix, a `1` and any bytes. Its checksum is one that no fuzzer would guess.
fn invoice(data: &[u8]) -> Option<String> {
    let (prefix, rest) = data.split_at(data.iter().rposition(|&byte| byte == b'1')?);
    let prefix = Hrp::parse(str::from_utf8(prefix).ok()?).ok()?;
    let words = rest[1..].iter().map(|&byte| Fe32::from_char(byte.into()).unwrap_or(Fe32::Q));
    Some(words.with_checksum::<Bech32>(&prefix).chars().collect())
}

fuzz_target!(|data: &[u8]| {
    if let Some(text) = invoice(data).filter(|text| text.starts_with("ln")) {
        assert_eq!(Invoice::decode(&text), Invoice::decode(&text.to_uppercase()));
    }
    let Some(response) = response(data) else { return };
    for challenge in auth::challenges(response.head(), "www-authenticate") {
        let again = auth::parse(&challenge.source);
        assert_eq!((again.len(), &again[0].scheme), (1, &challenge.scheme));
    }
    for attempt in read_challenges(&response, MppReading::Full) {
        assert!(!attempt.quotes.is_empty() || attempt.fault.is_some(), "{attempt:?}");
        let distinct = distinct_quotes(&attempt.quotes);
        assert_eq!(distinct_quotes(&distinct), distinct);
        for quote in attempt.quotes {
            assert_eq!(quote.carrier, attempt.carrier);
            let (price, amount) = (quote.price(), quote.amount.unwrap_or_default());
            let significant = amount.trim_matches('0').replace('.', "");
            assert!(price.replace('.', "").contains(&significant), "{amount} as {price}");
        }
    }
});
