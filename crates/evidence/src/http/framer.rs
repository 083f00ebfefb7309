//! Finds where a response ends in the bytes that have arrived so far.

use std::ops::Range;

use super::{Cut, Flaw, Head, MAX_BODY_BYTES, MAX_DECODED_BYTES, MAX_HEAD_BYTES, Response};
use crate::Method;

/// What a [`Framer`] makes of the bytes so far.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    NeedMore,
    Complete,
    /// A size limit is reached, and more bytes would not be read.
    Full,
    /// The bytes break HTTP's framing, and more bytes would not fix it.
    Broken,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    Head,
    Sized(usize),
    UntilClose,
    ChunkSize,
    Chunk(usize),
    ChunkEnd,
    Trailers,
    Ended(Progress),
}

/// An incremental reader of one response. Its result does not depend on how the bytes were split.
#[derive(Debug)]
pub struct Framer {
    method: Method,
    max_body_bytes: usize,
    state: State,
    /// Bytes before this offset are consumed.
    at: usize,
    /// No line ends between `at` and this offset, so a line that arrives slowly is scanned once.
    scanned: usize,
    /// Bytes from this offset on are past the size limit.
    limit: usize,
    head_start: usize,
    head: Option<Head>,
    body: Vec<u8>,
}

impl Framer {
    pub fn new(method: Method) -> Self {
        Self {
            method,
            max_body_bytes: MAX_BODY_BYTES,
            state: State::Head,
            at: 0,
            scanned: 0,
            limit: MAX_HEAD_BYTES,
            head_start: 0,
            head: None,
            body: Vec::new(),
        }
    }

    pub fn keeping(self, max_body_bytes: usize) -> Self {
        Self { max_body_bytes, ..self }
    }

    /// Continues parsing `wire`, which holds every byte received so far.
    pub fn advance(&mut self, wire: &[u8]) -> Progress {
        loop {
            if let State::Ended(progress) = self.state {
                return progress;
            }
            match self.step(&wire[..wire.len().min(self.limit)]) {
                Some(next) => self.state = next,
                None if wire.len() >= self.limit => return Progress::Full,
                None => return Progress::NeedMore,
            }
        }
    }

    /// The final head, once it is whole.
    pub fn head(&self) -> Option<&Head> {
        self.head.as_ref()
    }

    /// The body so far, without chunk framing and still compressed.
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// Whether a clean close now would be the proper end of the response.
    pub fn ends_at_close(&self) -> bool {
        self.state == State::UntilClose
    }

    /// Whether the connection can carry another request, given that `received` bytes arrived.
    pub fn leaves_connection_open(&self, received: usize) -> bool {
        let persistent = |head: &Head| {
            head.status_line().starts_with("HTTP/1.1")
                && head.status() != 101
                && !head.list("connection").iter().any(|option| option == "close")
        };
        self.state == State::Ended(Progress::Complete)
            && self.at == received
            && self.head.as_ref().is_some_and(persistent)
    }

    /// The response in `wire`, or the bytes back if they hold no final status line.
    pub fn finish(mut self, mut wire: Vec<u8>, cut: Option<Cut>) -> Result<Response, Vec<u8>> {
        let progress = self.advance(&wire);
        wire.truncate(self.limit);
        let Some(head) = self.head else {
            return match Head::read(&wire[self.head_start..]).filter(|(head, _)| !head.is_interim())
            {
                Some((head, _)) => Ok(Response::new(wire, cut, head, vec![], Some(Flaw::HeadCut))),
                None => Err(wire),
            };
        };
        let flaw = match (progress, cut) {
            _ if self.method == Method::Head => Some(Flaw::BodyNotAsked),
            (Progress::Complete, _) | (_, Some(Cut::Enough)) => None,
            (Progress::Full, _) => Some(Flaw::BodyTooLarge),
            (Progress::Broken, _) => Some(Flaw::BodyUndecodable),
            (Progress::NeedMore, Some(Cut::Deadline)) => Some(Flaw::BodyTimeout),
            (Progress::NeedMore, Some(Cut::Shortened)) => Some(Flaw::BodyShortened),
            (Progress::NeedMore, None) if self.state == State::UntilClose => None,
            (Progress::NeedMore, _) => Some(Flaw::BodyCut),
        };
        let response = Response::new(wire, cut, head, self.body, flaw);
        Ok(response.decompressed(self.max_body_bytes.max(MAX_DECODED_BYTES)))
    }

    /// The offset in `wire` after the final head, if that is whole.
    pub(super) fn body_start(wire: &[u8]) -> Option<usize> {
        // The answer to a HEAD ends with its head.
        let mut framer = Self::new(Method::Head);
        (framer.advance(wire) == Progress::Complete).then_some(framer.at)
    }

    /// Where the body lies in `wire`: one range, or one for each chunk.
    pub(super) fn body_ranges(wire: &[u8]) -> Vec<Range<usize>> {
        let (mut framer, mut ranges) = (Self::new(Method::Get), Vec::new());
        while let Some(next) = framer.step(wire) {
            if !framer.body.is_empty() {
                ranges.push(framer.at - framer.body.len()..framer.at);
                framer.body.clear();
            }
            framer.state = next;
        }
        ranges
    }

    /// The next state, or `None` if it takes more bytes to know.
    fn step(&mut self, wire: &[u8]) -> Option<State> {
        match self.state {
            State::Head => self.step_head(wire),
            State::Sized(0) => Some(State::Ended(Progress::Complete)),
            State::Sized(left) => Some(State::Sized(left - self.take_body(wire, left)?)),
            State::UntilClose => self.take_body(wire, usize::MAX).map(|_| State::UntilClose),
            State::ChunkSize => Some(match chunk_size(self.take_line(wire)?) {
                Some(0) => State::Trailers,
                Some(size) => State::Chunk(size),
                None => State::Ended(Progress::Broken),
            }),
            State::Chunk(0) => Some(State::ChunkEnd),
            State::Chunk(left) => Some(State::Chunk(left - self.take_body(wire, left)?)),
            State::ChunkEnd => Some(match self.take_line(wire)? {
                [] => State::ChunkSize,
                _ => State::Ended(Progress::Broken),
            }),
            State::Trailers => Some(match self.take_line(wire)? {
                [] => State::Ended(Progress::Complete),
                _ => State::Trailers,
            }),
            State::Ended(_) => None,
        }
    }

    fn step_head(&mut self, wire: &[u8]) -> Option<State> {
        let on_first_line = self.at == self.head_start;
        if on_first_line && !may_become_status_line(&wire[self.at..]) {
            return Some(State::Ended(Progress::Broken));
        }
        let line = self.take_line(wire)?;
        if !line.is_empty() {
            let broken = on_first_line && !super::is_status_line(line);
            return Some(if broken { State::Ended(Progress::Broken) } else { State::Head });
        }
        match Head::read(&wire[self.head_start..self.at]) {
            Some((head, _)) if !head.is_interim() => {
                let state = self.body_framing(&head);
                (self.head, self.limit) = (Some(head), self.at + self.max_body_bytes);
                Some(state)
            }
            // An interim head, or a stray blank line before the status line.
            _ => {
                self.head_start = self.at;
                Some(State::Head)
            }
        }
    }

    fn body_framing(&self, head: &Head) -> State {
        if self.method == Method::Head || matches!(head.status(), 101 | 204 | 304) {
            State::Sized(0)
        } else if head.is_chunked() {
            State::ChunkSize
        } else {
            head.content_length().map_or(State::UntilClose, State::Sized)
        }
    }

    /// The next whole line, trimmed.
    fn take_line<'w>(&mut self, wire: &'w [u8]) -> Option<&'w [u8]> {
        let from = self.scanned.max(self.at);
        let Some(found) = memchr::memchr(b'\n', &wire[from..]) else {
            self.scanned = wire.len();
            return None;
        };
        let line = &wire[self.at..from + found];
        self.at = from + found + 1;
        Some(line.trim_ascii())
    }

    fn take_body(&mut self, wire: &[u8], max_bytes: usize) -> Option<usize> {
        let count = max_bytes.min(wire.len() - self.at);
        self.body.extend_from_slice(&wire[self.at..self.at + count]);
        self.at += count;
        (count > 0).then_some(count)
    }
}

/// False as soon as the bytes cannot be HTTP, so that we do not wait for a line that never ends.
fn may_become_status_line(bytes: &[u8]) -> bool {
    let shared = bytes.len().min(5);
    matches!(bytes, [b'\r'] | [b'\r', b'\n', ..] | [b'\n', ..])
        || bytes[..shared].eq_ignore_ascii_case(&b"HTTP/"[..shared])
}

fn chunk_size(line: &[u8]) -> Option<usize> {
    if line.is_empty() {
        return None;
    }
    match httparse::parse_chunk_size(&[line, b"\r\n"].concat()) {
        Ok(httparse::Status::Complete((_, size))) => usize::try_from(size).ok(),
        _ => None,
    }
}
