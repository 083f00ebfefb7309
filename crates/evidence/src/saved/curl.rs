//! `curl -i` output: heads as they came, and a body that curl has usually decoded.

use std::borrow::Cow;

use url::Url;

use super::{MAX_RESPONSES, Saved, SavedError};
use crate::http::{Flaw, Framer, Head, HeadRead, MAX_HEAD_BYTES, Progress, is_status_line};
use crate::{Method, Reply, Response, text};

/// How many lines may stand above the status line: a title, the command, curl's progress meter.
const MAX_LEADING_LINES: usize = 40;

pub(super) fn read(bytes: &[u8], url: Option<&Url>) -> Result<Vec<Saved>, SavedError> {
    let mut rest = from_first_status_line(bytes)?;
    let mut found = Vec::new();
    let (mut redirects, mut final_url) = (0, url.cloned());
    loop {
        let (head, flaw, after_head) = read_head(rest);
        let next = next_response(&head, after_head);
        if is_preamble(&head) || (next.is_some() && is_bare_ok(&head)) {
            let status_line = text::excerpt(head.status_line(), 60);
            rest = next.ok_or(SavedError::OnlyPreamble { status_line })?;
            continue;
        }
        let following = next.map_or(0, <[u8]>::len);
        let (raw, body) =
            (&rest[..rest.len() - following], &after_head[..after_head.len() - following]);
        let response = to_response(raw, head, body, flaw);
        let location = response.redirect().map(Cow::into_owned);
        match (location, next) {
            (Some(location), Some(_)) => {
                final_url = final_url.and_then(|from| from.join(&location).ok());
                redirects += 1;
            }
            // curl asked again with the credentials that it was given.
            (None, Some(_)) if matches!(response.status(), 401 | 407) && body.is_empty() => {}
            _ => found.push(Saved {
                url: url.cloned(),
                final_url: std::mem::replace(&mut final_url, url.cloned()),
                method: None,
                started_at: None,
                redirects: std::mem::take(&mut redirects),
                reply: Reply::Answered(response),
            }),
        }
        match next {
            Some(_) if found.len() + redirects >= MAX_RESPONSES => return Err(SavedError::TooMany),
            Some(next) => rest = next,
            None => return Ok(found),
        }
    }
}

/// On a terminal curl prints header names in bold, and a recording of one keeps the codes.
pub(super) fn without_styling(bytes: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
    if memchr::memmem::find(&bytes, b"\n\x1b[1m").is_none() {
        return bytes;
    }
    let mut pieces = bytes.split(|&b| b == 0x1b);
    let mut plain = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        match [&b"[1m"[..], b"[0m", b"[21m"].iter().find_map(|code| piece.strip_prefix(*code)) {
            Some(rest) => plain.extend_from_slice(rest),
            None => plain.extend([0x1b].iter().chain(piece)),
        }
    }
    Cow::Owned(plain)
}

fn from_first_status_line(bytes: &[u8]) -> Result<&[u8], SavedError> {
    let mut offset = 0;
    let mut first_text = None;
    let lines = bytes.split_inclusive(|&b| b == b'\n').zip(1..);
    let mut written_lines = 0;
    for (line, number) in lines {
        if line.strip_prefix(b"< ").is_some_and(is_status_line) {
            return Err(SavedError::Verbose { line: number });
        }
        // The progress meter redraws itself with carriage returns and may not end its line.
        let shown = line.trim_ascii_end().rsplit(|&b| b == b'\r').next().unwrap_or_default();
        let meter = shown.iter().take_while(|b| b" \t0123456789-:.kMG".contains(b)).count();
        if is_status_line(&shown[meter..]) {
            return Ok(&bytes[offset + line.trim_ascii_end().len() - shown.len() + meter..]);
        }
        offset += line.len();
        if !shown.is_empty() {
            first_text.get_or_insert((number, shown));
            written_lines += 1;
        }
        if written_lines > MAX_LEADING_LINES {
            break;
        }
    }
    let (line, start) = first_text.ok_or(SavedError::Empty)?;
    let start = text::excerpt(&text::decode(&start[..start.len().min(200)], None), 30);
    Err(SavedError::NoStatusLine { line, start })
}

/// The head at the start of `bytes`, which begin with a status line, and the bytes after it.
fn read_head(bytes: &[u8]) -> (Head, Option<Flaw>, &[u8]) {
    let within_limit = &bytes[..bytes.len().min(MAX_HEAD_BYTES)];
    if let Some(HeadRead { head, end: Some(end) }) = Head::read(within_limit) {
        return (head, None, &bytes[end..]);
    }
    // With no body, an editor or a shell may have trimmed the blank line and the last line end.
    let is_cut = bytes.len() > MAX_HEAD_BYTES;
    let last_line_end = memchr::memrchr(b'\n', within_limit).filter(|_| is_cut);
    let lines = [&within_limit[..last_line_end.unwrap_or(within_limit.len())], b"\n"].concat();
    let read = Head::read(&lines).expect("the caller found a status line here");
    (read.head, is_cut.then_some(Flaw::HeadCut), &[])
}

/// An interim response, or a proxy's answer to CONNECT.
fn is_preamble(head: &Head) -> bool {
    let reason = head.status_line().to_ascii_lowercase();
    head.is_interim() || (head.status() == 200 && reason.ends_with("connection established"))
}

/// A 200 that describes no body, which is how other proxies answer CONNECT.
fn is_bare_ok(head: &Head) -> bool {
    head.status() == 200 && head.media_type().is_none() && head.content_length().unwrap_or(0) == 0
}

/// The bytes from the next status line on, if another response follows this one.
///
/// A body can be a transcript that starts with a status line, so one right after the head
/// counts only where curl prints no body.
fn next_response<'a>(head: &Head, after_head: &'a [u8]) -> Option<&'a [u8]> {
    let status_line_at = |offset: usize| {
        after_head.get(offset..).map(<[u8]>::trim_ascii_start).filter(|rest| is_status_line(rest))
    };
    let prints_no_body = is_preamble(head)
        || is_bare_ok(head)
        || matches!(head.status(), 204 | 300..=399 | 401 | 407);
    let directly = prints_no_body.then(|| status_line_at(0)).flatten();
    directly.or_else(|| status_line_at(head.content_length()?))
}

fn to_response(raw: &[u8], head: Head, body: &[u8], flaw: Option<Flaw>) -> Response {
    // `curl --raw` leaves the chunk framing in.
    if head.is_chunked() {
        let mut framer = Framer::new(Method::Get);
        if framer.advance(raw) == Progress::Complete {
            return Response::from_saved(raw, head, framer.body(), flaw);
        }
    }
    // `curl -I` and `curl -D` save the head alone.
    let missing =
        body.trim_ascii().is_empty() && head.content_length().is_some_and(|n| n > body.len());
    Response::from_saved(raw, head, body, flaw.or(missing.then_some(Flaw::BodyNotSaved)))
}
