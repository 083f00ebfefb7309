//! Amounts as strings of digits, which can be longer than any integer type.

use std::cmp::Ordering;

pub(crate) fn is_atomic(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit())
}

pub(crate) fn compare(a: &str, b: &str) -> Ordering {
    let (a, b) = (a.trim_start_matches('0'), b.trim_start_matches('0'));
    a.len().cmp(&b.len()).then_with(|| a.cmp(b))
}

pub(crate) fn power_of_ten(zeros: u8) -> String {
    format!("1{}", "0".repeat(zeros.into()))
}

/// The atomic units of a price such as `0.01`, `$0.01` or `0.01 USDC`, if it is exact in them.
pub(crate) fn to_atomic(price: &str, decimals: u8) -> Option<String> {
    let price = price.trim();
    let bare = price.strip_prefix('$').unwrap_or(price);
    let bare = bare.strip_suffix("USDC").or(bare.strip_suffix("USD")).unwrap_or(bare).trim();
    let (whole, fraction) = bare.split_once('.').unwrap_or((bare, ""));
    let (places, significant) = (usize::from(decimals), fraction.trim_end_matches('0'));
    if !is_atomic(&[whole, fraction].concat()) || significant.len() > places || bare.len() > 80 {
        return None;
    }
    let digits = format!("{whole}{significant:0<places$}");
    Some(format!("{:0>1}", digits.trim_start_matches('0')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_price_becomes_atomic_only_when_it_is_exact() {
        for (price, decimals, atomic) in [
            ("0.01", 6, Some("10000")),
            ("$0.030", 6, Some("30000")),
            (".5 USDC", 6, Some("500000")),
            ("$25", 18, Some("25000000000000000000")),
            ("0.0", 6, Some("0")),
            ("0.0000001", 6, None),
            ("1e3", 6, None),
            ("0,01", 6, None),
            ("-1", 6, None),
            ("$.", 6, None),
        ] {
            assert_eq!(to_atomic(price, decimals).as_deref(), atomic, "{price}");
        }
    }

    #[test]
    fn amounts_compare_as_numbers() {
        assert!(compare("9", "10").is_lt() && compare("0010", "10").is_eq());
        assert!(compare(&"9".repeat(78), &"9".repeat(77)).is_gt());
    }
}
