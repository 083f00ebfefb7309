//! Bytes as text in any encoding, and as a stream of server-sent events.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tollscope_evidence::json::Json;
use tollscope_evidence::sse::{ReplyFinder, find_reply};
use tollscope_evidence::text;
use tollscope_fuzz::{arrivals, two_parts};

fuzz_target!(|data: &[u8]| {
    let [bytes, charset] = two_parts(data);

    let mut finder = ReplyFinder::default();
    let live = arrivals(bytes).find_map(|end| finder.advance(&bytes[..end]));
    assert_eq!(live, ReplyFinder::default().advance(bytes));
    let stored = find_reply(bytes);
    assert!(live.is_none() || live == stored);
    assert!(stored.is_none_or(|reply| Json::parse(&reply).unwrap().object().is_some()));

    let decoded = text::decode(bytes, str::from_utf8(charset).ok());
    assert!(text::excerpt(&decoded, 10).chars().count() <= 11);
    let file = text::decode_file(bytes);
    if let Ok(plain) = str::from_utf8(bytes) {
        let decoded = text::decode(bytes, None);
        assert_eq!(decoded, plain.strip_prefix('\u{FEFF}').unwrap_or(plain));
        let marked = [0xFEFF].into_iter().chain(decoded.encode_utf16());
        let utf16: Vec<u8> = marked.flat_map(u16::to_le_bytes).collect();
        assert_eq!(text::decode_file(&utf16), file);
    }
});
