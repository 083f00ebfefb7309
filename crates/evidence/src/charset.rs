//! What a server sent, as text.

use std::borrow::Cow;

use encoding_rs::{Encoding, WINDOWS_1252};

/// The text of a body or a header value.
///
/// A byte-order mark decides first. Valid UTF-8 comes next, since labels are wrong more often
/// than such bytes are something else; then the label; then Windows-1252.
pub fn decode<'a>(bytes: &'a [u8], charset: Option<&str>) -> Cow<'a, str> {
    if let Some((encoding, length)) = Encoding::for_bom(bytes) {
        return encoding.decode_without_bom_handling(&bytes[length..]).0;
    }
    match std::str::from_utf8(bytes) {
        Ok(text) => Cow::Borrowed(text),
        // Cut in the middle of its last character, but UTF-8 all the same.
        Err(error) if error.error_len().is_none() && !bytes[..error.valid_up_to()].is_ascii() => {
            String::from_utf8_lossy(bytes)
        }
        Err(_) => {
            let labelled = charset.and_then(|label| Encoding::for_label(label.as_bytes()));
            labelled.unwrap_or(WINDOWS_1252).decode_without_bom_handling(bytes).0
        }
    }
}
