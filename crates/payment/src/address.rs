//! The form of a ledger's addresses, and when two are the same.

use regex_lite::Regex;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::checksum::{Checksum, eip55};
use crate::mpp::iso_currency;
use crate::toml_file::{flag, up_to};

/// No currency code is longer, and no token's address as short.
const MAX_CODE_BYTES: usize = 5;

/// No ledger's address is longer, so no pattern is run over more.
const MAX_ADDRESS_BYTES: usize = 512;

/// How the addresses of one CAIP-2 namespace are written.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Entry")]
pub struct AddressForm {
    pub(crate) namespace: String,
    pub(crate) role: Role,
    shape: Shape,
    checksum: Option<Checksum>,
    burn: String,
    /// Whether an amount of such an asset is a decimal number of whole units.
    pub(crate) has_decimal_amounts: bool,
    /// The form in words, such as "an EVM address (0x and 40 hex digits)".
    pub description: String,
}

/// What a form is the form of.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    /// Accounts, and assets too unless a later entry gives theirs.
    #[default]
    Account,
    Asset,
    /// Another way to name an account, which not every facilitator takes.
    Alias,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Shape {
    Encoded { prefix: String, encoding: Encoding, bytes: usize },
    Pattern(Pattern),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Encoding {
    Hex,
    Base58,
}

/// A regular expression that the whole text must match.
#[derive(Debug, Clone)]
struct Pattern(Regex);

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl Eq for Pattern {}

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        let whole = format!("^(?:{})$", String::deserialize(value)?);
        let mut builder = regex_lite::RegexBuilder::new(&whole);
        let regex = builder.size_limit(64 * 1024).build();
        regex.map(Self).map_err(|why| Error::custom(format!("not a regular expression: {why}")))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    namespace: String,
    #[serde(default)]
    of: Role,
    prefix: Option<String>,
    encoding: Option<Encoding>,
    #[serde(default, deserialize_with = "up_to::<128, _, _>")]
    bytes: Option<u8>,
    pattern: Option<Pattern>,
    checksum: Option<Checksum>,
    #[serde(default)]
    burn: String,
    #[serde(default, deserialize_with = "flag")]
    decimal: bool,
    description: String,
}

impl TryFrom<Entry> for AddressForm {
    type Error = &'static str;

    fn try_from(entry: Entry) -> Result<Self, Self::Error> {
        let Entry { namespace, of: role, checksum, burn, description, .. } = entry;
        let shape = match (entry.pattern, entry.prefix, entry.encoding, entry.bytes) {
            (Some(pattern), None, None, None) => Shape::Pattern(pattern),
            (None, prefix, Some(encoding), Some(bytes)) => {
                Shape::Encoded { prefix: prefix.unwrap_or_default(), encoding, bytes: bytes.into() }
            }
            _ => return Err("give either encoding and bytes, or a pattern"),
        };
        let has_decimal_amounts = entry.decimal;
        Ok(Self { namespace, role, shape, checksum, burn, has_decimal_amounts, description })
    }
}

impl AddressForm {
    pub fn fits(&self, text: &str) -> bool {
        let has_shape = match &self.shape {
            Shape::Encoded { .. } => self.decode(text).is_some(),
            Shape::Pattern(Pattern(regex)) => {
                text.len() <= MAX_ADDRESS_BYTES && regex.is_match(text)
            }
        };
        has_shape && self.checksum.is_none_or(|checksum| checksum.admits(text))
    }

    /// Whether an address is all zero bits, which nobody holds the key of.
    pub fn is_zero(&self, text: &str) -> bool {
        self.decode(text).is_some_and(|bytes| bytes.iter().all(|&byte| byte == 0))
    }

    /// Whether people send tokens to this address in order to destroy them.
    pub fn is_burn(&self, text: &str) -> bool {
        self.burn.split_whitespace().any(|burn| same_address(burn, text))
    }

    /// Whether an address has capitals, and not those of its EIP-55 checksum.
    pub fn breaks_eip55(&self, text: &str) -> bool {
        let digits = text.strip_prefix("0x").filter(|_| self.checksum == Some(Checksum::Eip55));
        digits.filter(|_| self.fits(text)).is_some_and(|digits| {
            digits.bytes().any(|b| b.is_ascii_uppercase()) && digits != eip55(digits)
        })
    }

    pub(crate) fn is_pattern(&self) -> bool {
        matches!(self.shape, Shape::Pattern(_))
    }

    fn decode(&self, text: &str) -> Option<Vec<u8>> {
        let Shape::Encoded { prefix, encoding, bytes: length } = &self.shape else { return None };
        // Base58 takes quadratic time, and no encoding here needs over two letters for a byte.
        let digits = text.strip_prefix(prefix).filter(|digits| digits.len() <= 2 * length)?;
        let bytes = match encoding {
            Encoding::Hex => hex::decode(digits).ok()?,
            Encoding::Base58 => bs58::decode(digits).into_vec().ok()?,
        };
        (bytes.len() == *length).then_some(bytes)
    }
}

/// Whether two addresses are one. Hex ignores case, and base58 does not.
pub fn same_address(a: &str, b: &str) -> bool {
    a == b || (is_hex(a) && a.eq_ignore_ascii_case(b))
}

/// Whether two assets on a network are one. A code ignores case only where it names a currency:
/// on a ledger anyone may issue a token called `xrp`.
pub fn same_asset(network: Option<&str>, a: &str, b: &str) -> bool {
    if a.len() > MAX_CODE_BYTES {
        return same_address(a, b);
    }
    let is_currency = match network.and_then(|id| id.split_once(':')) {
        Some((namespace, _)) => matches!(namespace, "cloudflare" | "lnbtc"),
        None => iso_currency("card", a).is_some() || a.eq_ignore_ascii_case("sat"),
    };
    a == b || (is_currency && a.eq_ignore_ascii_case(b))
}

/// The one spelling that all the same addresses share.
pub(crate) fn fold_address(address: &str) -> String {
    if is_hex(address) { address.to_ascii_lowercase() } else { address.to_owned() }
}

fn is_hex(address: &str) -> bool {
    matches!(address.get(..2), Some("0x" | "0X"))
}
