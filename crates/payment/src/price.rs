//! A quote as people read it.

use crate::{Quote, Rail, Tokens, mpp};

/// A token or a currency whose decimals we know. For any other, only atomic units are shown: a
/// guess of six decimals would misstate an 18-decimal token a trillion times over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Asset<'a> {
    pub symbol: &'a str,
    /// How many decimal places its atomic unit is.
    pub decimals: u8,
    /// Whether it is the US dollar, or pegged to one.
    pub is_dollar: bool,
}

impl<'a> Asset<'a> {
    /// The asset of a quote, if it is a currency of its method or one of `tokens` on its network.
    pub fn of(quote: &Quote, tokens: &'a Tokens) -> Option<Self> {
        let method = match quote.rail {
            Rail::X402 => None,
            Rail::Mpp => quote.scheme.as_deref(),
            Rail::L402 => return Some(Self { symbol: "sat", decimals: 3, is_dollar: false }),
        };
        Self::find(tokens, method, quote.settles_on().unwrap_or_default(), quote.asset.as_deref()?)
    }

    /// The currency that an MPP method calls `name`, or else the token at that address.
    pub fn find(
        tokens: &'a Tokens,
        method: Option<&str>,
        network: &str,
        name: &str,
    ) -> Option<Self> {
        if let Some(currency) = method.and_then(|method| tokens.currency(method, name)) {
            let (decimals, is_dollar) = (currency.decimals, currency.dollar);
            return Some(Self { symbol: &currency.code, decimals, is_dollar });
        }
        let method = method.unwrap_or_default();
        if let Some((symbol, decimals)) = mpp::iso_currency(method, name) {
            return Some(Self { symbol, decimals, is_dollar: symbol == "USD" });
        }
        let token = tokens.find(tokens.id_of(network), mpp::token_address(method, name))?;
        Some(Self { symbol: &token.symbol, decimals: token.decimals, is_dollar: token.is_dollar })
    }
}

impl Quote {
    /// The price in words, such as `0.01 USDC on Base`.
    ///
    /// It may hold a server's text, so escape it as you would any field of the quote.
    pub fn price(&self) -> String {
        self.price_with(Tokens::built_in())
    }

    /// The price in words, as [`Self::price`] gives it, with your own table of tokens.
    pub fn price_with(&self, tokens: &Tokens) -> String {
        let limit = if self.scheme.as_deref() == Some("upto") { "up to " } else { "" };
        let mut words = format!("{limit}{}", self.amount_in_words(tokens));
        if let Some(unit) = &self.per {
            words += &format!(" per {unit}");
        }
        let Some(written) = &self.network else { return words };
        match self.settles_on().and_then(|id| tokens.network(id)) {
            Some(known) if known.is_test => words + " on " + &known.name + " (test network)",
            Some(known) => words + " on " + &known.name,
            None => words + " on " + written,
        }
    }

    /// The price in US dollars, for sorting and filtering. `None` in any other asset.
    #[doc(hidden)]
    pub fn dollars(&self, tokens: &Tokens) -> Option<f64> {
        let asset = Asset::of(self, tokens).filter(|asset| asset.is_dollar)?;
        let atomic: u128 = self.amount.as_deref()?.parse().ok()?;
        Some(atomic as f64 / 10f64.powi(asset.decimals.into()))
    }

    fn network_id<'a>(&'a self, tokens: &'a Tokens) -> &'a str {
        tokens.id_of(self.settles_on().unwrap_or_default())
    }

    fn amount_in_words(&self, tokens: &Tokens) -> String {
        let known = Asset::of(self, tokens);
        let name = known.map(|asset| asset.symbol).or(self.asset.as_deref());
        let name = name.unwrap_or("an unnamed asset");
        let Some(amount) = self.amount.as_deref() else {
            return format!("an unstated amount of {name}");
        };
        let asset = self.asset.as_deref().unwrap_or_default();
        if tokens.has_decimal_amounts(self.network_id(tokens), asset) && is_decimal(amount) {
            let code = known.is_none().then(|| spelt_code(asset)).flatten();
            return format!("{amount} {}", code.as_deref().unwrap_or(name));
        }
        if !amount.bytes().all(|b| b.is_ascii_digit()) {
            return format!("\"{amount}\" (not atomic units) of {name}");
        }
        match known {
            Some(asset) => format!("{} {name}", shift_point(amount, asset.decimals.into())),
            None => format!("{amount} atomic units of {name}"),
        }
    }
}

/// Whether a text is digits, with at most one point between them.
pub fn is_decimal(text: &str) -> bool {
    text.splitn(2, '.').all(|part| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit()))
}

/// The letters of a currency code that is written in hex, as the XRP Ledger's longer ones are.
fn spelt_code(code: &str) -> Option<String> {
    let spelt = String::from_utf8(hex::decode(code).ok()?).ok()?;
    let letters = spelt.trim_end_matches('\0');
    (letters.len() > 3 && letters.bytes().all(|b| b.is_ascii_alphanumeric()))
        .then(|| letters.to_owned())
}

/// Moves the decimal point of a string of digits to the left, with no arithmetic to overflow.
fn shift_point(digits: &str, places: usize) -> String {
    let padded = format!("{:0>width$}", digits.trim_start_matches('0'), width = places + 1);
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
