//! What a pin says that it did not check, and what it does not take for the same.

use serde_json::json;
use tollscope_findings::pins::{Pins, Verdict};

use crate::pins::{pinned, reason, updated};
use crate::pins_members::{auth_capture, format_1};
use crate::sample::*;

fn verdict(file: &str, wire: &str) -> Verdict {
    Pins::parse(file).unwrap().check(&url(), None, &response(wire))
}

#[test]
fn a_format_1_pin_names_what_it_trusts_until_it_is_updated() {
    let on_base = format!("network = 'base'\nasset = '{USDC}'");
    let file = format_1(&format!("{on_base}\nscheme = 'auth-capture'"), &[PAYEE]);
    let wire = auth_capture(100);
    let Verdict { allowed, trusted, advice, .. } = verdict(&file, &wire);
    let names = ["captureAuthorizer", "feeRecipient", "maxFeeBps", "minFeeBps"];
    assert!(allowed);
    assert_eq!(trusted, names.map(|name| format!("accepts[].extra.{name}")));
    let advice = advice.unwrap();
    assert!(advice.contains("feeRecipient") && advice.contains("--update-pins"), "{advice}");
    for whole in [
        verdict(&updated(&file, &wire), &wire),
        verdict(&format_1(&on_base, &[PAYEE]), &header(&v2())),
    ] {
        assert_eq!(json!(whole), json!({"allowed": true, "reason": null, "refusals": []}));
    }
}

#[test]
fn a_pin_for_xrp_admits_no_issued_currency_of_that_name() {
    let wire = |asset: &str| {
        let option = json!({
            "scheme": "exact", "network": "xrpl:0", "asset": asset, "amount": "1000",
            "payTo": "rN7n7otQDd6FczFgLdSqtcsAUxDkw6fzRH", "extra": {"areFeesSponsored": false},
        });
        changed("/accepts/0", option)
    };
    let file = pinned(&wire("XRP"));
    let verdicts = ["XRP", "xrp"].map(|asset| reason(&file, &wire(asset)));
    assert_eq!(verdicts, ["allowed", "asset-not-pinned"]);
}
