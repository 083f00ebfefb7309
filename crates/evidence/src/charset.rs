//! What a server sent, as text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

/// The text of a body or a header value: by its byte-order mark, its charset label, or else as
/// UTF-8. Bytes that do not decode become U+FFFD.
pub fn decode<'a>(bytes: &'a [u8], charset: Option<&str>) -> Cow<'a, str> {
    let labelled = charset.and_then(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    labelled.unwrap_or(UTF_8).decode(bytes).0
}

/// Whether text has U+FFFD, the mark of bytes that did not decode.
pub fn is_garbled(text: &str) -> bool {
    text.contains(char::REPLACEMENT_CHARACTER)
}
