//! The status line and headers.
//!
//! httparse cannot serve here: it gives nothing for a head that was cut off, refuses curl's
//! `HTTP/2` status line, and drops a header for one control byte. It is the tests' oracle.

use std::borrow::Cow;

use crate::text;

/// One header line. A folded header is joined with spaces.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// The name, in the server's own case.
    pub name: String,
    /// The value without the white space around it. It need not be UTF-8.
    pub value: Vec<u8>,
}

impl Header {
    /// The value as text.
    pub fn text(&self) -> Cow<'_, str> {
        text::decode(&self.value, None)
    }

    /// Whether the value is `expected`, in any case.
    #[doc(hidden)]
    pub fn is(&self, expected: &str) -> bool {
        self.value.eq_ignore_ascii_case(expected.as_bytes())
    }
}

/// A status line and its headers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Head {
    status_line: String,
    status: u16,
    headers: Vec<Header>,
    pub(super) has_malformed_line: bool,
}

impl Head {
    /// Reads the whole lines at the start of `bytes`, and gives the offset after the blank line if
    /// it came. `None` if the first is no status line.
    pub(crate) fn read(bytes: &[u8]) -> Option<(Self, Option<usize>)> {
        let mut lines = bytes.split_inclusive(|&b| b == b'\n').filter(|line| line.ends_with(b"\n"));
        let first = lines.next()?;
        let mut head = Self {
            status: parse_status(first)?,
            status_line: text::decode(first.trim_ascii(), None).into_owned(),
            headers: Vec::with_capacity(12),
            has_malformed_line: false,
        };
        let mut offset = first.len();
        for line in lines {
            offset += line.len();
            if line.trim_ascii().is_empty() {
                return Some((head, Some(offset)));
            }
            head.push_line(line);
        }
        Some((head, None))
    }

    fn push_line(&mut self, line: &[u8]) {
        if let ([b' ' | b'\t', ..], Some(previous)) = (line, self.headers.last_mut()) {
            if !previous.value.is_empty() {
                previous.value.push(b' ');
            }
            previous.value.extend_from_slice(line.trim_ascii());
            return;
        }
        match split_header(line) {
            Some((name, value)) => {
                let name = String::from_utf8_lossy(name).into_owned();
                self.headers.push(Header { name, value: value.to_vec() });
            }
            None => self.has_malformed_line = true,
        }
    }

    /// The status code.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// The status line, such as `HTTP/1.1 402 Payment Required`.
    pub fn status_line(&self) -> &str {
        &self.status_line
    }

    /// Every header, in order.
    pub fn headers(&self) -> &[Header] {
        &self.headers
    }

    /// Every header of one name, in any case.
    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Header> {
        self.headers.iter().filter(move |header| header.name.eq_ignore_ascii_case(name))
    }

    /// The first header of one name.
    pub fn first(&self, name: &str) -> Option<&Header> {
        self.all(name).next()
    }

    /// The lower-case items of a header that is a comma-separated list, over all its copies.
    #[doc(hidden)]
    pub fn list(&self, name: &str) -> Vec<String> {
        let items = self.all(name).flat_map(|header| header.value.split(|&b| b == b','));
        items
            .map(|item| String::from_utf8_lossy(item.trim_ascii()).to_ascii_lowercase())
            .filter(|item| !item.is_empty())
            .collect()
    }

    /// The lower-case media type without its parameters.
    pub fn media_type(&self) -> Option<String> {
        let value = self.first("content-type")?.text();
        let bare = value.split([';', ',']).next()?.trim();
        (!bare.is_empty()).then(|| bare.to_ascii_lowercase())
    }

    /// The `charset` parameter of the content type. JSON and event streams are UTF-8 by
    /// definition, and clients ignore a label on them.
    #[doc(hidden)]
    pub fn charset(&self) -> Option<String> {
        let is_utf8 = |media: String| media.ends_with("json") || media == "text/event-stream";
        if self.media_type().is_some_and(is_utf8) {
            return Some("utf-8".to_owned());
        }
        let value = self.first("content-type")?.text().to_ascii_lowercase();
        let label = value.split(';').find_map(|part| part.trim().strip_prefix("charset="))?;
        Some(label.trim_matches(['"', '\'']).to_owned())
    }

    /// The declared length of the body, if every declaration is the same number.
    #[doc(hidden)]
    pub fn content_length(&self) -> Option<usize> {
        let lengths = self.list("content-length");
        let first = lengths.first().filter(|first| lengths.iter().all(|other| other == *first))?;
        first.bytes().all(|b| b.is_ascii_digit()).then(|| first.parse().unwrap_or(usize::MAX))
    }

    /// Whether this is a 1xx that another head will follow.
    #[doc(hidden)]
    pub fn is_interim(&self) -> bool {
        self.status < 200 && self.status != 101
    }

    pub(crate) fn is_chunked(&self) -> bool {
        self.list("transfer-encoding").last().is_some_and(|coding| coding == "chunked")
    }
}

/// A header line's name and value, trimmed. `None` if the line is malformed.
pub(super) fn split_header(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let colon = memchr::memchr(b':', line)?;
    let (name, value) = (line[..colon].trim_ascii(), line[colon + 1..].trim_ascii());
    (!name.is_empty() && name.iter().all(u8::is_ascii_graphic)).then_some((name, value))
}

/// Whether `bytes` begin with a status line, whole or not.
pub(crate) fn is_status_line(bytes: &[u8]) -> bool {
    parse_status(bytes).is_some()
}

fn parse_status(line: &[u8]) -> Option<u16> {
    let (protocol, rest) = line.split_at_checked(5)?;
    let version = rest.iter().take_while(|b| b.is_ascii_digit() || **b == b'.').count();
    let gap = rest[version..].iter().take_while(|b| matches!(b, b' ' | b'\t')).count();
    if !protocol.eq_ignore_ascii_case(b"HTTP/") || version == 0 || gap == 0 {
        return None;
    }
    match &rest[version + gap..] {
        [a @ b'1'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9', after @ ..]
            if after.first().is_none_or(u8::is_ascii_whitespace) =>
        {
            Some([a, b, c].iter().fold(0, |status, digit| status * 10 + u16::from(**digit - b'0')))
        }
        _ => None,
    }
}
