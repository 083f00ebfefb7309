//! Bytes into text, however they were saved, and text cut down to an excerpt.

use std::borrow::Cow;
use std::net::Ipv4Addr;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

pub use crate::charset::decode;

/// A file's bytes without a byte-order mark, and recoded to UTF-8 if they were UTF-16.
///
/// Other bytes are left as they are, since a saved response need not be text.
pub fn unwrap_file(bytes: &[u8]) -> Cow<'_, [u8]> {
    let Some((encoding, mark_length)) = stated_encoding(bytes) else { return Cow::Borrowed(bytes) };
    let rest = &bytes[mark_length..];
    if encoding == UTF_8 {
        return Cow::Borrowed(rest);
    }
    Cow::Owned(encoding.decode_without_bom_handling(rest).0.into_owned().into_bytes())
}

/// The same with line feeds, if its lines end in carriage returns alone.
pub fn with_line_feeds(bytes: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
    if bytes.contains(&b'\n') || !bytes.contains(&b'\r') {
        return bytes;
    }
    bytes.iter().map(|&b| if b == b'\r' { b'\n' } else { b }).collect()
}

/// What a file's first bytes show it to be, and the length of its mark.
fn stated_encoding(bytes: &[u8]) -> Option<(&'static Encoding, usize)> {
    Encoding::for_bom(bytes).or(match bytes {
        [1..=127, 0, 1..=127, 0, ..] => Some((UTF_16LE, 0)),
        [0, 1..=127, 0, 1..=127, ..] => Some((UTF_16BE, 0)),
        _ => None,
    })
}

/// A UTF-16 file, and what `echo shop.test >>` has added to it. Read as UTF-16, that would be a
/// run of Chinese characters, which can pass for a title or the end of a comment.
fn split_added_utf8(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    stated_encoding(bytes).filter(|(encoding, _)| *encoding != UTF_8)?;
    let wide_length = memchr::memrchr(0, bytes).map_or(2, |last| (last + 1).next_multiple_of(2));
    let (wide, added) = bytes.split_at_checked(wide_length)?;
    // Chinese can look like a host name, so the bytes must also be such as no Chinese line ends in.
    let is_plain = |byte: &u8| byte.is_ascii() && !byte.is_ascii_uppercase();
    let is_narrow = added.ends_with(b"\n") || added.len() % 2 == 1 || added.iter().all(is_plain);
    let mut words = added.split(|byte| b" \t\r\n\x1A/:,;|#'\"".contains(byte));
    let has_name = is_narrow && words.any(|word| is_host_name(&decode(word, None)));
    let has_url = ["http://", "https://"]
        .iter()
        .any(|start| memchr::memmem::find(added, start.as_bytes()).is_some());
    (has_name || has_url).then_some((wide, added))
}

fn is_host_name(word: &str) -> bool {
    let Some((labels, last)) = word.trim_end_matches('.').rsplit_once('.') else { return false };
    let is_ending = last.len() > 1 && last.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_name = !labels.is_empty()
        && labels.chars().all(|c| c.is_alphanumeric() || "*.-_".contains(c))
        && (is_ending || last.starts_with("xn--"));
    is_name || word.parse::<Ipv4Addr>().is_ok()
}

/// A document without the Markdown fence that it was pasted in. Its lines keep their numbers.
pub fn without_fence(text: &str) -> Cow<'_, str> {
    let Some(fenced) = text.trim_start().strip_prefix("```") else { return Cow::Borrowed(text) };
    let above = &text[..text.len() - text.trim_start().len()];
    let label = fenced.trim_start_matches(['`', ' ']);
    let inside = label.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
    Cow::Owned([above, inside.trim_end().trim_end_matches('`')].concat())
}

/// The text of a file: UTF-8 or UTF-16, with or without a mark, or else Windows-1252.
///
/// Several programs may have written to it, so each line has its own ending and encoding.
pub fn decode_file(bytes: &[u8]) -> String {
    let bytes = match split_added_utf8(bytes) {
        Some((wide, added)) => {
            let wide = unwrap_file(wide);
            let line_end: &[u8] = if wide.ends_with(b"\n") { b"" } else { b"\n" };
            Cow::Owned([&wide, line_end, added].concat())
        }
        None => unwrap_file(bytes),
    };
    let mut text = String::with_capacity(bytes.len());
    for line in bytes.chunk_by(|a, b| *a != b'\n' && (*a != b'\r' || *b == b'\n')) {
        text += &decode(line, None);
        if line.ends_with(b"\r") && text.ends_with('\r') {
            text.replace_range(text.len() - 1.., "\n");
        }
    }
    text
}

/// What to say of a value for which [`is_undecodable`] holds.
pub const NOT_UTF8: &str = "it has bytes that are not UTF-8; save the file as UTF-8";

/// Whether a value from [`decode_file`] had bytes that could not be decoded.
pub fn is_undecodable(value: &str) -> bool {
    value.contains(char::REPLACEMENT_CHARACTER)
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
    fn every_way_of_saving_a_file_gives_the_same_text() {
        let text = "café ok";
        let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [
            text.as_bytes().to_vec(),
            [b"\xEF\xBB\xBF", text.as_bytes()].concat(),
            [b"\xFF\xFE", &little[..]].concat(),
            [b"\xFE\xFF", &big[..]].concat(),
            little.clone(),
            big.clone(),
            b"caf\xE9 ok".to_vec(),
        ] {
            assert_eq!(decode_file(&bytes), text, "{bytes:?}");
        }
    }

    #[test]
    fn each_line_of_a_file_has_its_own_ending_and_encoding() {
        let joined = b"# M\xE1laga\rcaf\xC3\xA9.test\r\n\xEF\xBB\xBFb.test\n";
        assert_eq!(decode_file(joined), "# Málaga\ncafé.test\r\nb.test\n");
    }

    #[test]
    fn lines_that_were_added_to_a_utf16_file_are_read() {
        for unit in [u16::to_le_bytes, u16::to_be_bytes] {
            let wide = |text: &str| -> Vec<u8> {
                format!("\u{FEFF}{text}").encode_utf16().flat_map(unit).collect()
            };
            for (saved, read) in [("a.test\r\n", "a.test\r\n"), ("# ours", "# ours\n")] {
                for added in [
                    "b.test",
                    "b.test\n",
                    "POST https://b.test/xy",
                    "'b.test'\n",
                    "b.test#x\n",
                    "bücher.test\n192.0.2.10\n",
                    "10.0.0.1\n",
                ] {
                    let file = [&wide(saved), added.as_bytes()].concat();
                    assert_eq!(decode_file(&file), [read, added].concat());
                }
            }
            let file = [&wide("a.test # asked")[..], b"b.test # caf\xE9\n"].concat();
            assert_eq!(decode_file(&file), "a.test # asked\nb.test # café\n");
            for chinese in
                ["https://a.test/中央电视", "a.test # 中央电视上", "# 上海主机", "中央上"]
            {
                assert_eq!(decode_file(&wide(chinese)), chinese);
            }
        }
    }

    #[test]
    fn a_fence_goes_and_the_lines_stay() {
        assert_eq!(without_fence("\n```json\r\n{}\r\n```\r\n"), "\n\r\n{}\r\n");
        assert_eq!(without_fence("``` json\n{}\n```"), "\n{}\n");
        assert_eq!(without_fence("[\"```\"]"), "[\"```\"]");
    }

    #[test]
    fn a_label_is_used_only_when_the_bytes_are_not_utf8() {
        assert_eq!(decode(b"\xC4\xE0", Some("windows-1251")), "Да");
        assert_eq!(decode("Да".as_bytes(), Some("windows-1251")), "Да");
        assert_eq!(decode(&"Да".as_bytes()[..3], None), "Д\u{FFFD}");
        assert_eq!(decode(b"caf\xE9", None), "café");
    }

    #[test]
    fn an_excerpt_ends_between_characters() {
        assert_eq!(excerpt("ééé", 2), "éé…");
        assert_eq!(excerpt("ééé", 3), "ééé");
    }
}
