//! Lightning invoices (BOLT 11): what they ask, of whom, and until when.
//!
//! `lightning-invoice` links libsecp256k1, which is C. So the `bech32` crate decodes the text,
//! `k256` checks the signature, and this reads the few fields between them.

use bech32::primitives::decode::CheckedHrpstring;
use bech32::{Bech32, Checksum, Fe32, Fe32IterExt};
use k256::ecdsa::signature::hazmat::PrehashVerifier;
use k256::ecdsa::{RecoveryId, Signature, VerifyingKey};
use sha2::{Digest, Sha256};

use crate::Tokens;

/// The longest invoice, in characters: what a QR code holds, and where LND and LDK stop too.
pub const MAX_INVOICE_CHARS: usize = 7089;

// Lengths are in bech32's words of five bits.
const TIME_WORDS: usize = 7;
const SIGNATURE_WORDS: usize = 104;
const HASH_WORDS: usize = 52;
const KEY_WORDS: usize = 53;

const PAYMENT_HASH: u8 = 1;
const LIFETIME: u8 = 6;
const PAYEE: u8 = 19;

const DEFAULT_LIFETIME_SECONDS: u64 = 3600;

/// Each network's prefix, its name in the table of tokens, and its name in MPP if it has one.
const NETWORKS: [(&str, &str, Option<&str>); 5] = [
    ("bc", "Lightning", Some("mainnet")),
    ("tb", "Lightning Testnet", Some("testnet")),
    ("tbs", "Lightning Signet", Some("signet")),
    ("bcrt", "Lightning Regtest", Some("regtest")),
    ("sb", "Lightning Simnet", None),
];

fn id_of(name: &str) -> Option<&'static str> {
    let mut all = Tokens::built_in().networks.iter();
    all.find(|network| network.name == name).map(|network| network.caip2.as_str())
}

/// The name in MPP and the CAIP-2 id of each network that has both.
pub(crate) fn mpp_networks() -> impl Iterator<Item = (&'static str, &'static str)> {
    NETWORKS.into_iter().filter_map(|(_, name, in_mpp)| in_mpp.zip(id_of(name)))
}

/// An invoice whose checksum and signature hold.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Invoice {
    /// The CAIP-2 id of its network.
    pub network: &'static str,
    /// The price in millisatoshis. With none, the payer is left to choose.
    pub amount_msat: Option<u64>,
    /// In lower-case hex.
    pub payment_hash: String,
    /// When it can no longer be paid, in Unix seconds.
    pub expires_at: u64,
    /// The compressed key of the node that signed it and is paid, in lower-case hex.
    pub payee: String,
}

/// Why a text is no invoice, as the end of "the invoice …". It never holds a server's text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum InvoiceError {
    #[error("is over {MAX_INVOICE_CHARS} characters long")]
    TooLong,
    #[error("is not bech32, or fails its checksum")]
    NotBech32,
    #[error("does not start with lnbc, or with the prefix of a test network")]
    UnknownNetwork,
    #[error("has an amount that is no whole number of millisatoshis")]
    BadAmount,
    #[error("ends in the middle of a field")]
    Truncated,
    #[error("has no payment hash")]
    NoPaymentHash,
    #[error("is given twice, or names two payment hashes or payees")]
    Ambiguous,
    #[error("has a signature that is not its payee's")]
    BadSignature,
}

/// Bech32 without its limit on length.
enum Bolt11Checksum {}

impl Checksum for Bolt11Checksum {
    type MidstateRepr = <Bech32 as Checksum>::MidstateRepr;
    type CorrectionField = <Bech32 as Checksum>::CorrectionField;
    const ROOT_GENERATOR: Self::CorrectionField = Bech32::ROOT_GENERATOR;
    const ROOT_EXPONENTS: std::ops::RangeInclusive<usize> = Bech32::ROOT_EXPONENTS;
    const CODE_LENGTH: usize = MAX_INVOICE_CHARS;
    const CHECKSUM_LENGTH: usize = Bech32::CHECKSUM_LENGTH;
    const GENERATOR_SH: [Self::MidstateRepr; 5] = Bech32::GENERATOR_SH;
    const TARGET_RESIDUE: Self::MidstateRepr = Bech32::TARGET_RESIDUE;
}

impl Invoice {
    /// Reads an invoice in lower or upper case.
    pub fn decode(text: &str) -> Result<Self, InvoiceError> {
        if text.len() > MAX_INVOICE_CHARS {
            return Err(InvoiceError::TooLong);
        }
        let checked =
            CheckedHrpstring::new::<Bolt11Checksum>(text).map_err(|_| InvoiceError::NotBech32)?;
        let prefix = checked.hrp().to_lowercase();
        let (network, amount) = split_prefix(&prefix).ok_or(InvoiceError::UnknownNetwork)?;
        let amount_msat = match amount {
            "" => None,
            written => Some(millisatoshis(written).ok_or(InvoiceError::BadAmount)?),
        };

        let words: Vec<Fe32> = checked.fe32_iter().collect();
        let (signed, signature) =
            words.split_last_chunk::<SIGNATURE_WORDS>().ok_or(InvoiceError::Truncated)?;
        let (time, tagged) = signed.split_at_checked(TIME_WORDS).ok_or(InvoiceError::Truncated)?;
        let fields = fields(tagged).ok_or(InvoiceError::Truncated)?;
        let hash = only(&fields, PAYMENT_HASH, HASH_WORDS)?.ok_or(InvoiceError::NoPaymentHash)?;
        let lifetime = fields.iter().find(|(tag, _)| *tag == LIFETIME);
        let lifetime = lifetime.map_or(DEFAULT_LIFETIME_SECONDS, |(_, words)| number(words));

        let data: Vec<u8> = signed.iter().copied().fes_to_bytes_zeropad().collect();
        let digest = Sha256::new().chain_update(&prefix).chain_update(data).finalize();
        let named = only(&fields, PAYEE, KEY_WORDS)?;
        let payee = signer(&digest, &bytes(signature), named.as_deref())
            .ok_or(InvoiceError::BadSignature)?;
        Ok(Self {
            network,
            amount_msat,
            payment_hash: hex::encode(hash),
            expires_at: number(time).saturating_add(lifetime),
            payee: hex::encode(payee.to_sec1_point(true)),
        })
    }
}

/// The network and the amount as written, from what stands before the last `1`.
fn split_prefix(prefix: &str) -> Option<(&'static str, &str)> {
    let rest = prefix.strip_prefix("ln")?;
    let (name, amount) =
        rest.split_at(rest.find(|c: char| c.is_ascii_digit()).unwrap_or(rest.len()));
    let (_, network, _) = NETWORKS.iter().find(|(known, ..)| *known == name)?;
    Some((id_of(network)?, amount))
}

/// An amount is in bitcoin, or in the fraction of one that its last letter names.
fn millisatoshis(written: &str) -> Option<u64> {
    let digits = written.trim_end_matches(|c: char| !c.is_ascii_digit());
    let picobitcoins: u128 = match &written[digits.len()..] {
        "" => 1_000_000_000_000,
        "m" => 1_000_000_000,
        "u" => 1_000_000,
        "n" => 1_000,
        "p" => 1,
        _ => return None,
    };
    let amount = picobitcoins.checked_mul(digits.parse().ok()?)?;
    u64::try_from(amount / 10).ok().filter(|_| amount.is_multiple_of(10))
}

/// Each field is a word of type, two of length, and its data.
fn fields(mut words: &[Fe32]) -> Option<Vec<(u8, &[Fe32])>> {
    let mut fields = Vec::new();
    while let [tag, rest @ ..] = words {
        let (length, rest) = rest.split_at_checked(2)?;
        let (data, rest) = rest.split_at_checked(number(length) as usize)?;
        fields.push((tag.to_u8(), data));
        words = rest;
    }
    Some(fields)
}

/// The value of a field of fixed length. Readers skip one of another length, and differ on which
/// of two they take.
fn only(fields: &[(u8, &[Fe32])], tag: u8, length: usize) -> Result<Option<Vec<u8>>, InvoiceError> {
    let fitting = fields.iter().filter(|(own, data)| *own == tag && data.len() == length);
    let mut values = fitting.map(|(_, data)| bytes(data));
    let first = values.next();
    match values.all(|other| Some(&other) == first.as_ref()) {
        true => Ok(first),
        false => Err(InvoiceError::Ambiguous),
    }
}

fn number(words: &[Fe32]) -> u64 {
    words.iter().fold(0, |high, word| high.saturating_mul(32).saturating_add(word.to_u8().into()))
}

fn bytes(words: &[Fe32]) -> Vec<u8> {
    words.iter().copied().fes_to_bytes().collect()
}

/// The key that the invoice names, if it made the signature, or else the one recovered from it.
fn signer(digest: &[u8], signature: &[u8], named: Option<&[u8]>) -> Option<VerifyingKey> {
    let (&recovery, signature) = signature.split_last()?;
    let signature = Signature::from_slice(signature).ok()?;
    let Some(named) = named else {
        let recovery = RecoveryId::from_byte(recovery)?;
        return VerifyingKey::recover_from_prehash(digest, &signature, recovery).ok();
    };
    let key = VerifyingKey::from_sec1_bytes(named).ok()?;
    key.verify_prehash(digest, &signature).ok().map(|()| key)
}
