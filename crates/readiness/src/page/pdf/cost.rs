//! What parts of a PDF would cost to parse, in tokens, known before lopdf allocates for them.

use std::sync::LazyLock;

use lopdf::{Dictionary, Object};
use regex::bytes::Regex;

/// An array or a dictionary starts with room for several members.
const CONTAINER: usize = 4;
const BYTES_FOR_A_TOKEN: usize = 64;

/// Compressed data is counted too, so that nothing can hide as a stream. It has few tokens.
pub(super) fn of_source(bytes: &[u8]) -> usize {
    let cost = |pair: &[u8]| match *pair {
        [_, b'['] | [b'<', b'<'] => CONTAINER,
        [_, b'(' | b'<' | b'/' | b'+' | b'-' | b'.'] => 1,
        [b'\0' | b'\t' | b'\n' | b'\x0C' | b'\r' | b' ' | b'[' | b']' | b')' | b'>', next] => {
            usize::from(next.is_ascii_alphanumeric())
        }
        _ => 0,
    };
    bytes.windows(2).map(cost).sum()
}

/// Objects can overlap in a file, so together they can be far larger than it is.
pub(super) fn of_object(object: &Object) -> usize {
    let members = |all: &Dictionary| all.iter().map(|(_, value)| of_object(value)).sum::<usize>();
    match object {
        Object::Array(items) => CONTAINER + items.iter().map(of_object).sum::<usize>(),
        Object::Dictionary(all) => CONTAINER + members(all),
        Object::Stream(stream) => {
            CONTAINER + members(&stream.dict) + stream.content.len() / BYTES_FOR_A_TOKEN
        }
        Object::String(bytes, _) | Object::Name(bytes) => 1 + bytes.len() / BYTES_FOR_A_TOKEN,
        _ => 1,
    }
}

/// lopdf makes an entry for each code of each range.
pub(super) fn of_character_map(map: &[u8]) -> usize {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r"%[^\r\n]*",
            r"(?s)beginbfrange.*?endbfrange",
            r"<([^>]*)>\s*<([^>]*)>\s*(<[^>]*>|\[[^\]]*\])",
        ]
        .map(|pattern| Regex::new(&format!("(?-u){pattern}")).expect("a valid pattern"))
    });
    let [comment, section, range] = &*PATTERNS;
    let code = |hex: &[u8]| {
        let digits = hex.iter().filter_map(|&digit| char::from(digit).to_digit(16));
        digits.fold(0usize, |code, digit| code.saturating_mul(16).saturating_add(digit as usize))
    };
    let map = comment.replace_all(map, &b" "[..]);
    let ranges = section.find_iter(&map).flat_map(|found| range.captures_iter(found.as_bytes()));
    let costs = ranges.map(|range| {
        let each = if range[3].starts_with(b"[") { 2 } else { 2 + range[3].len() / 16 };
        code(&range[2]).saturating_sub(code(&range[1])).saturating_mul(each)
    });
    costs.fold(of_source(&map), usize::saturating_add)
}
