//! The text of a user's file, and text cut down to an excerpt.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

pub use crate::charset::{decode, is_garbled};

/// What to say of a value for which [`is_undecodable`] holds.
pub const NOT_UTF8: &str = "it has bytes that are not UTF-8; save the file as UTF-8";

/// Stands for bytes that could not be decoded. U+FFFD will not do, since a good file may hold it.
pub const UNDECODABLE: &str = "\u{FFFF}";

/// The text of a file: UTF-8, or UTF-16 if a byte-order mark says so.
///
/// Other bytes become [`UNDECODABLE`]. That does no harm in a comment, so it is for the file's
/// reader to check the values that it uses.
pub fn decode_file(bytes: &[u8]) -> String {
    let (mut text, _, had_errors) = UTF_8.decode(bytes);
    if had_errors {
        text = text.replace(char::REPLACEMENT_CHARACTER, UNDECODABLE).into();
    }
    // A line may end in a lone CR, and files that were joined keep their marks.
    let tidy = |part: &str| {
        part.trim_start_matches('\u{FEFF}').replace('\r', "\n").replace("\n\u{FEFF}", "\n")
    };
    text.split("\r\n").map(tidy).collect::<Vec<_>>().join("\r\n")
}

/// Whether a file starts with a byte-order mark of UTF-16.
pub fn is_utf16(bytes: &[u8]) -> bool {
    Encoding::for_bom(bytes).is_some_and(|(encoding, _)| encoding != UTF_8)
}

/// A body as a JSON client decodes it: UTF-8 whatever its label says, without a byte-order mark.
pub fn decode_utf8(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode_with_bom_removal(bytes).0
}

/// Whether a value from [`decode_file`] had bytes that could not be decoded.
pub fn is_undecodable(value: &str) -> bool {
    value.contains(UNDECODABLE)
}

/// The first line that could not be decoded, or that has a NUL, as UTF-16 with no mark does.
pub fn undecodable_line(text: &str) -> Option<usize> {
    text.lines().position(|line| is_undecodable(line) || line.contains('\0')).map(|at| at + 1)
}

/// The byte offset of a slice in the text that it was cut from.
pub fn offset_in(text: &str, slice: &str) -> usize {
    slice.as_ptr().addr() - text.as_ptr().addr()
}

/// The line, counted from 1, of a byte offset in a text.
pub fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

/// A document without the Markdown fence that it was pasted in. Its lines keep their numbers.
pub fn without_fence(text: &str) -> Cow<'_, str> {
    let Some(fenced) = text.trim_start().strip_prefix("```") else { return Cow::Borrowed(text) };
    let above = &text[..text.len() - text.trim_start().len()];
    let label = fenced.trim_start_matches(['`', ' ']);
    let inside = label.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
    Cow::Owned([above, inside.trim_end().trim_end_matches('`')].concat())
}

/// The first `max_chars` characters, with `…` in place of the rest.
pub fn excerpt(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_decides_and_nothing_else_is_guessed() {
        let text = "café ok";
        let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [
            text.as_bytes().to_vec(),
            [b"\xEF\xBB\xBF", text.as_bytes()].concat(),
            [b"\xFF\xFE", &little[..]].concat(),
            [b"\xFE\xFF", &big[..]].concat(),
        ] {
            assert_eq!(decode_file(&bytes), text, "{bytes:?}");
        }
        for bytes in [&little[..4], &big[..4], b"caf\xE9 ok"] {
            assert_eq!(undecodable_line(&decode_file(bytes)), Some(1), "{bytes:?}");
        }
        assert_eq!(undecodable_line(&decode_file("\u{FFFD}".as_bytes())), None);
    }

    #[test]
    fn files_that_were_joined_have_their_own_line_ends_and_marks() {
        let joined = "# ours\ra\r\n\u{FEFF}b\n\u{FEFF}c\r";
        assert_eq!(decode_file(joined.as_bytes()), "# ours\na\r\nb\nc\n");
    }

    #[test]
    fn a_fence_goes_and_the_lines_stay() {
        assert_eq!(without_fence("\n```json\r\n{}\r\n```\r\n"), "\n\r\n{}\r\n");
        assert_eq!(without_fence("``` json\n{}\n```"), "\n{}\n");
        assert_eq!(without_fence("[\"```\"]"), "[\"```\"]");
    }

    #[test]
    fn an_excerpt_ends_between_characters() {
        assert_eq!(excerpt("ééé", 2), "éé…");
        assert_eq!(excerpt("ééé", 3), "ééé");
    }
}
