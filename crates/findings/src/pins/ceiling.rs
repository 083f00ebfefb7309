//! The amounts that a pin can hold: atomic units, and the decimals of XRPL's issued currencies.

use tollscope_payment::Tokens;

use crate::amount::{compare, is_atomic};

pub(super) fn fits(amount: &str, network: Option<&str>, asset: &str) -> bool {
    let is_issued = || network.is_some_and(|id| Tokens::built_in().has_decimal_amounts(id, asset));
    match amount.split_once('.') {
        Some((whole, fraction)) => is_issued() && is_atomic(whole) && is_atomic(fraction),
        None => is_atomic(amount),
    }
}

pub(super) fn covers(ceiling: &str, amount: &str) -> bool {
    let [(a, a_fraction), (b, b_fraction)] = [ceiling, amount].map(|text| {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        (whole, fraction.trim_end_matches('0'))
    });
    compare(a, b).then(a_fraction.cmp(b_fraction)).is_ge()
}
