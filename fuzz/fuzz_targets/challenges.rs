//! `WWW-Authenticate`, and x402, MPP and JSON-RPC challenges into quotes and prices.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tollscope_fuzz::response;
use tollscope_payment::{MppReading, auth, distinct_quotes, read_challenges};

fuzz_target!(|data: &[u8]| {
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
