//! Base64 as servers really write it: either alphabet, padded or not, perhaps folded.

use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::{Engine, alphabet};
use tollscope_evidence::json::{Json, JsonBuf};

const LENIENT: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// What a row records for [`Undecodable::NotObject`].
pub(crate) const NO_OBJECT: &str = "it decodes to JSON that is no object";

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Undecodable {
    #[error("not base64: {0}")]
    NotBase64(String),
    #[error("not JSON once decoded: {0}")]
    NotJson(String),
    #[error("JSON once decoded, but no object")]
    NotObject,
}

pub fn decode_object(encoded: &str) -> Result<JsonBuf, Undecodable> {
    let text = decode(encoded).map_err(Undecodable::NotBase64)?;
    let json = Json::parse(&text).map_err(|error| Undecodable::NotJson(error.to_string()))?;
    if json.source().starts_with('{') { Ok(json.into()) } else { Err(Undecodable::NotObject) }
}

/// The decoded text, or what is wrong with the encoding.
fn decode(encoded: &str) -> Result<String, String> {
    let bytes = LENIENT.decode(encoded).or_else(|_| {
        let unfolded: String = encoded.split_ascii_whitespace().collect();
        LENIENT.decode(unfolded.replace('-', "+").replace('_', "/"))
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
