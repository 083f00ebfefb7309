//! The form of a ledger's addresses, and when two are the same.

use serde::Deserialize;

/// No currency code is longer, and no token's address as short.
const MAX_CODE_BYTES: usize = 5;

/// How the addresses of one CAIP-2 namespace are written.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AddressForm {
    pub(crate) namespace: String,
    #[serde(default)]
    prefix: String,
    encoding: Encoding,
    #[serde(deserialize_with = "crate::toml_file::up_to::<128, _, _>")]
    bytes: u8,
    /// The form in words, such as "an EVM address (0x and 40 hex digits)".
    pub description: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Encoding {
    Hex,
    Base58,
}

impl AddressForm {
    pub fn fits(&self, text: &str) -> bool {
        self.decode(text).is_some()
    }

    /// Whether an address is all zero bits, which nobody holds the key of.
    pub fn is_zero(&self, text: &str) -> bool {
        self.decode(text).is_some_and(|bytes| bytes.iter().all(|&byte| byte == 0))
    }

    fn decode(&self, text: &str) -> Option<Vec<u8>> {
        let length = usize::from(self.bytes);
        // Base58 takes quadratic time, and no encoding here needs over two letters for a byte.
        let digits = text.strip_prefix(&self.prefix).filter(|digits| digits.len() <= 2 * length)?;
        let bytes = match self.encoding {
            Encoding::Hex => hex::decode(digits).ok()?,
            Encoding::Base58 => bs58::decode(digits).into_vec().ok()?,
        };
        (bytes.len() == length).then_some(bytes)
    }
}

/// Whether two addresses are one. Hex ignores case, and base58 does not.
pub fn same_address(a: &str, b: &str) -> bool {
    a == b || (is_hex(a) && a.eq_ignore_ascii_case(b))
}

/// Whether two assets are one: the same address, or a currency code in any case.
pub fn same_asset(a: &str, b: &str) -> bool {
    same_address(a, b) || (a.len() <= MAX_CODE_BYTES && a.eq_ignore_ascii_case(b))
}

/// The one spelling that all the same addresses share.
pub(crate) fn fold_address(address: &str) -> String {
    if is_hex(address) { address.to_ascii_lowercase() } else { address.to_owned() }
}

fn is_hex(address: &str) -> bool {
    matches!(address.get(..2), Some("0x" | "0X"))
}
