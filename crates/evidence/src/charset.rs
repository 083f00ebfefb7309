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

#[cfg(test)]
mod tests {
    use crate::Response;

    #[test]
    fn a_body_is_read_by_its_mark_or_its_label_and_never_by_a_guess() {
        let cases: [(&str, &[u8], &str); 10] = [
            ("text/html; charset=windows-1251", b"\xC4\xE0", "Да"),
            ("text/html; Charset=\"ISO-8859-1\"", "é".as_bytes(), "Ã©"),
            ("text/html; charset=iso-8859-1", b"\xEF\xBB\xBF\xC3\xA9", "é"),
            ("text/html", b"\xFF\xFE\xE9\0", "é"),
            ("text/html", b"caf\xE9", "caf\u{FFFD}"),
            ("text/html; charset=nonsense", "é".as_bytes(), "é"),
            ("text/html; charset=iso-2022-kr", b"ok", "ok"),
            ("application/json; charset=iso-8859-1", "é".as_bytes(), "é"),
            ("application/problem+json; charset=utf-16", b"{}", "{}"),
            ("text/event-stream; charset=iso-8859-1", "é".as_bytes(), "é"),
        ];
        for (media, body, text) in cases {
            let response = Response::from_parts(200, [("content-type", media)], body).unwrap();
            assert_eq!(response.text(), text, "{media}");
        }
    }
}
