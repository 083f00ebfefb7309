//! How the targets turn one input into several documents, a response or a capture.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use tollscope_evidence::{
    Capture, Method, Reply, Request, Response, Step, Timestamp, Url, parse_url,
};

const PART_SEPARATOR: &[u8] = b"\n~~~\n";

/// The URL that every response is said to come from. Nothing is sent to it.
pub fn url() -> Url {
    parse_url("https://api.example.com/tides").unwrap()
}

/// The pieces between lines of `~~~`. There is always one.
pub fn parts(data: &[u8]) -> impl Iterator<Item = &[u8]> {
    let ends = memchr::memmem::find_iter(data, PART_SEPARATOR).chain([data.len()]);
    ends.scan(0, |start, end| {
        Some(&data[std::mem::replace(start, end + PART_SEPARATOR.len())..end])
    })
}

/// The first part, and the second or nothing.
pub fn two_parts(data: &[u8]) -> [&[u8]; 2] {
    let mut parts = parts(data);
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}

/// A response in which whatever stands between backticks is sent as base64, since a mutation of
/// encoded JSON seldom decodes to JSON.
pub fn response(data: &[u8]) -> Option<Response> {
    let mut wire = Vec::new();
    for (index, piece) in data.split(|&byte| byte == b'`').enumerate() {
        match index % 2 {
            0 => wire.extend(piece),
            _ => wire.extend(URL_SAFE_NO_PAD.encode(piece).bytes()),
        }
    }
    Response::from_wire(wire, Method::Get, None).ok()
}

/// A GET of `url` that drew `response`.
pub fn capture(step: Step, url: Url, response: Response) -> Capture {
    let request = Request::new(Method::Get, url);
    Capture::new(step, request, Reply::Answered(response), Timestamp::UNIX_EPOCH)
}

/// Rising offsets that end at the length of `data`. They follow from its bytes, so that a failure
/// can be repeated.
pub fn arrivals(data: &[u8]) -> impl Iterator<Item = usize> {
    let next = |&at: &usize| Some(data.len().min(at + 1 + usize::from(data.get(at)? % 7)));
    std::iter::successors(Some(0), next)
}

/// WARC records in which a `Content-Length: ?` is made right, so that a block can change in size.
pub fn warc(data: &[u8]) -> Vec<u8> {
    const OPEN_LENGTH: &[u8] = b"Content-Length: ?\r\n\r\n";
    let (mut records, mut rest) = (Vec::new(), data);
    while let Some(at) = memchr::memmem::find(rest, OPEN_LENGTH) {
        records.extend(&rest[..at]);
        rest = &rest[at + OPEN_LENGTH.len()..];
        let length = memchr::memmem::find(rest, b"\r\n\r\nWARC/1.1\r\n");
        let length = length.unwrap_or(rest.len().saturating_sub(4));
        records.extend(format!("Content-Length: {length}\r\n\r\n").bytes());
    }
    records.extend(rest);
    records
}
