//! Base64 as servers really write it: either alphabet, padded or not, perhaps folded.

use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::{Engine, alphabet};

const LENIENT: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// The decoded text, or what is wrong with the encoding.
pub fn decode(encoded: &str) -> Result<String, String> {
    let bytes = LENIENT.decode(encoded).or_else(|_| {
        let letters = encoded.bytes().filter(|b| !b.is_ascii_whitespace()).map(|b| match b {
            b'-' => b'+',
            b'_' => b'/',
            other => other,
        });
        LENIENT.decode(letters.collect::<Vec<u8>>())
    });
    match bytes {
        Ok(bytes) => Ok(tollscope_evidence::text::decode(&bytes, None).into_owned()),
        Err(_) if encoded.starts_with('{') => Err("it is plain JSON".to_owned()),
        Err(base64::DecodeError::InvalidByte(at, byte)) => {
            Err(format!("character {} is '{}'", at + 1, byte.escape_ascii()))
        }
        Err(_) => Err("it ends in the middle of a byte".to_owned()),
    }
}
