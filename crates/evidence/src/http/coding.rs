//! Undoes content codings, within a fixed amount of output.

use std::io::Read;

use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};

use super::Flaw;

/// No honest server stacks more codings, and each one costs a pass.
const MAX_CODINGS: usize = 3;

/// The first byte of brotli's large-window form, which is no content coding and asks the
/// decoder for up to 1 GiB.
const BROTLI_LARGE_WINDOW: u8 = 0x11;

/// The body with `codings` undone, and what went wrong if it was not undone in full.
///
/// Whatever was decoded before a fault is kept. If nothing was, the bytes come back as they
/// are, since servers do label plain bodies as compressed. The exception is a body that we
/// shortened, which may end before its first compressed block does.
pub(super) fn decode(
    mut body: Vec<u8>,
    codings: &[String],
    limit: usize,
    is_shortened: bool,
) -> (Vec<u8>, Option<Flaw>) {
    if codings.len() > MAX_CODINGS {
        return (body, Some(Flaw::BodyUndecodable));
    }
    let mut flaw = None;
    for coding in codings.iter().rev().filter(|coding| *coding != "identity") {
        if body.is_empty() {
            break;
        }
        let mut decoded = Vec::new();
        let whole = decoder(coding, &body)
            .is_some_and(|reader| reader.take(limit as u64 + 1).read_to_end(&mut decoded).is_ok());
        if !whole && decoded.is_empty() && !is_shortened {
            return (body, flaw.or(Some(Flaw::BodyUndecodable)));
        }
        if decoded.len() > limit {
            decoded.truncate(limit);
            flaw = flaw.or(Some(Flaw::BodyTooLarge));
        } else if !whole {
            flaw = flaw.or(Some(Flaw::BodyUndecodable));
        }
        body = decoded;
    }
    (body, flaw)
}

fn decoder<'a>(coding: &str, bytes: &'a [u8]) -> Option<Box<dyn Read + 'a>> {
    Some(match coding {
        "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(bytes)),
        "deflate" if has_zlib_header(bytes) => Box::new(ZlibDecoder::new(bytes)),
        "deflate" => Box::new(DeflateDecoder::new(bytes)),
        "br" if bytes.first() != Some(&BROTLI_LARGE_WINDOW) => {
            Box::new(brotli_decompressor::Decompressor::new(bytes, 4096))
        }
        #[cfg(feature = "libzstd")]
        "zstd" => Box::new(zstd::Decoder::with_buffer(bytes).ok()?),
        #[cfg(not(feature = "libzstd"))]
        "zstd" => Box::new(super::zstd_frames::Decoder::new(bytes)),
        _ => return None,
    })
}

/// `deflate` should be wrapped in zlib, and some servers send it bare.
fn has_zlib_header(bytes: &[u8]) -> bool {
    matches!(bytes, [a, b, ..] if a & 0x0F == 8 && u16::from_be_bytes([*a, *b]).is_multiple_of(31))
}
