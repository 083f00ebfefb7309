//! WARC 1.1 records, written with their headers in a fixed order and read back from a frame.

use std::io::Write;

/// Appends one record. No header value may hold a line break, and none of ours can.
pub(crate) fn write_record(out: &mut Vec<u8>, headers: &[(&str, &str)], block: &[u8]) {
    out.extend_from_slice(b"WARC/1.1\r\n");
    for (name, value) in headers.iter().filter(|(_, value)| !value.is_empty()) {
        for part in [name, ": ", value, "\r\n"] {
            out.extend_from_slice(part.as_bytes());
        }
    }
    write!(out, "Content-Length: {}\r\n\r\n", block.len()).expect("writing to memory cannot fail");
    out.extend_from_slice(block);
    out.extend_from_slice(b"\r\n\r\n");
}

#[derive(Debug, Clone, Copy)]
pub struct WarcRecord<'a> {
    /// The whole record as it is stored.
    pub bytes: &'a [u8],
    pub kind: &'a str,
    pub id: &'a str,
    pub block: &'a [u8],
}

/// Takes one record off the front of `rest`.
pub fn read_record<'a>(rest: &mut &'a [u8]) -> Option<WarcRecord<'a>> {
    let whole = *rest;
    let (mut kind, mut id, mut length) = (None, None, None);
    let mut after = whole.strip_prefix(b"WARC/1.1\r\n")?;
    loop {
        let (line, tail) = after.split_at(memchr::memchr(b'\n', after)? + 1);
        after = tail;
        let line = line.strip_suffix(b"\r\n")?;
        let value = |name: &str| std::str::from_utf8(line.strip_prefix(name.as_bytes())?).ok();
        if line.is_empty() {
            break;
        }
        kind = kind.or_else(|| value("WARC-Type: "));
        id = id.or_else(|| value("WARC-Record-ID: "));
        length = length.or_else(|| value("Content-Length: "));
    }
    let (block, after) = after.split_at_checked(length?.parse().ok()?)?;
    *rest = after.strip_prefix(b"\r\n\r\n")?;
    Some(WarcRecord { bytes: &whole[..whole.len() - rest.len()], kind: kind?, id: id?, block })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(402),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_block_reads_back_and_no_cut_record_does(block in "(WARC/1.1|Content-Length: 3|\r\n|.){0,20}") {
            let mut bytes = Vec::new();
            write_record(&mut bytes, &[("WARC-Type", "response"), ("WARC-Record-ID", "<a>")], block.as_bytes());
            let record = read_record(&mut &bytes[..]).unwrap();
            prop_assert_eq!((record.kind, record.block, record.bytes), ("response", block.as_bytes(), &bytes[..]));
            prop_assert!((0..bytes.len()).all(|end| read_record(&mut &bytes[..end]).is_none()));
        }
    }
}
