//! A quote as people read it.

use crate::{Asset, Network, Quote};

impl Quote {
    /// The price in words, such as `0.01 USDC on Base`.
    ///
    /// It may hold a server's text, so escape it as you would any field of the quote.
    pub fn price(&self) -> String {
        let mut words =
            if self.scheme.as_deref() == Some("upto") { "up to " } else { "" }.to_owned();
        words += &self.amount_in_words();
        if let Some(unit) = &self.per {
            words += &format!(" per {unit}");
        }
        match (self.network_caip2.as_deref().and_then(Network::find), &self.network) {
            (Some(known), _) if known.is_test => words + " on " + known.name + " (test network)",
            (Some(known), _) => words + " on " + known.name,
            (None, Some(written)) => words + " on " + written,
            (None, None) => words,
        }
    }

    fn amount_in_words(&self) -> String {
        let known = Asset::of(self);
        let name = known.map(|asset| asset.symbol).or(self.asset.as_deref());
        let name = name.unwrap_or("an unnamed asset");
        let Some(amount) = self.amount.as_deref() else {
            return format!("an unstated amount of {name}");
        };
        if !amount.bytes().all(|b| b.is_ascii_digit()) {
            return format!("\"{amount}\" (not atomic units) of {name}");
        }
        match known {
            Some(asset) => format!("{} {name}", shift_point(amount, asset.decimals.into())),
            None => format!("{amount} atomic units of {name}"),
        }
    }
}

/// Moves the decimal point of a string of digits to the left, with no arithmetic to overflow.
fn shift_point(digits: &str, places: usize) -> String {
    let significant = digits.trim_start_matches('0');
    let padded = "0".repeat((places + 1).saturating_sub(significant.len())) + significant;
    let (whole, fraction) = padded.split_at(padded.len() - places);
    match fraction.trim_end_matches('0') {
        "" => whole.to_owned(),
        // Money reads as 0.50, not 0.5.
        fraction => format!("{whole}.{fraction:0<2}"),
    }
}

#[cfg(test)]
mod tests {
    use super::shift_point;

    #[test]
    fn the_point_moves_exactly_at_any_size() {
        for (digits, places, expected) in [
            ("10000", 6, "0.01"),
            ("500000", 6, "0.50"),
            ("1", 18, "0.000000000000000001"),
            ("0", 6, "0"),
            ("0021", 0, "21"),
            ("25000000000000000000", 18, "25"),
            (
                "123456789012345678901234567890123456789012",
                6,
                "123456789012345678901234567890123456.789012",
            ),
        ] {
            assert_eq!(shift_point(digits, places), expected);
        }
    }
}
