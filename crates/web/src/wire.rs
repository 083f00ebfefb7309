//! A stored exchange for people to read: its evidence marked, and its cookies' values left out.

use maud::{Markup, html};
use tollscope_evidence::{Reply, Response, text};
use tollscope_health::{Evidence, Place};

const HIDDEN: &str = "[value not shown]";
const MAX_SHOWN_BODY_CHARS: usize = 6000;
const MAX_SHOWN_HEADER_CHARS: usize = 2000;

fn is_cookie(name: &[u8]) -> bool {
    ["set-cookie", "set-cookie2", "cookie"]
        .iter()
        .any(|known| name.trim_ascii().eq_ignore_ascii_case(known.as_bytes()))
}

/// A cookie's name alone. Several can share a line, so its attributes go too.
fn masked(value: &[u8]) -> String {
    let pair = String::from_utf8_lossy(value.split(|b| *b == b';').next().unwrap_or_default());
    match pair.trim().split_once('=') {
        // With only padding after it, that was the value of a cookie with no name.
        Some((name, rest)) if !rest.trim_matches('=').is_empty() => format!("{name}={HIDDEN}"),
        _ => HIDDEN.to_owned(),
    }
}

/// For text in which a broken head may have run several lines together.
pub fn up_to_a_cookie(text: &str) -> String {
    let lower = text.to_ascii_lowercase();
    let ends = ["cookie:", "cookie2:"].map(|name| Some(lower.find(name)? + name.len()));
    ends.into_iter()
        .flatten()
        .min()
        .map_or(text.to_owned(), |end| format!("{} {HIDDEN}", &text[..end]))
}

/// The bytes as they arrived, but for the values of cookies, in any head and in the trailers.
pub fn without_cookies(received: &[u8]) -> Vec<u8> {
    let mut kept = Vec::with_capacity(received.len());
    let (mut in_cookie, mut is_chunked, mut in_body, mut is_last_head) =
        (false, false, false, None);
    for line in received.split_inclusive(|b| *b == b'\n') {
        let lower = line.trim_ascii().to_ascii_lowercase();
        if in_body {
            let size = lower.split(|b| *b == b';').next().unwrap_or_default().trim_ascii();
            in_body = !(is_chunked && !size.is_empty() && size.iter().all(|b| *b == b'0'));
            kept.extend(line);
            continue;
        }
        if lower.is_empty() {
            (in_body, in_cookie) = (is_last_head.take() == Some(true), false);
        } else {
            is_last_head.get_or_insert_with(|| is_final_status(&lower));
        }
        is_chunked |= lower.starts_with(b"transfer-encoding");
        // A cookie's value runs on until the next header, past folds and broken lines.
        if in_cookie && !starts_a_header(line) {
            continue;
        }
        let value = cookie_value(line);
        in_cookie = value.is_some();
        match value {
            Some(at) => {
                kept.extend([&line[..at], b" ", masked(&line[at..]).as_bytes(), b"\r\n"].concat())
            }
            None => kept.extend(line),
        }
    }
    kept
}

fn is_final_status(lower: &[u8]) -> bool {
    let status = lower.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).nth(1);
    lower.starts_with(b"http/") && status.is_some_and(|status| !status.starts_with(b"1"))
}

fn starts_a_header(line: &[u8]) -> bool {
    let name = line.iter().position(|b| *b == b':').map(|at| line[..at].trim_ascii_end());
    name.is_some_and(|name| !name.is_empty() && name.iter().all(u8::is_ascii_graphic))
}

/// Where a cookie's value starts. Its name may follow a bare CR, which ends a line for some servers.
fn cookie_value(line: &[u8]) -> Option<usize> {
    let mut end = 0;
    line.split_inclusive(|b| *b == b':').find_map(|piece| {
        end += piece.len();
        let name = piece.strip_suffix(b":")?.trim_ascii_end().rsplit(|b| *b == b'\r').next()?;
        is_cookie(name).then_some(end)
    })
}

pub fn request(sent: &[u8]) -> String {
    text::excerpt(text::decode(sent, None).replace("\r\n", "\n").trim_end(), MAX_SHOWN_BODY_CHARS)
}

pub fn reply(reply: &Reply, evidence: &[Evidence]) -> Markup {
    let marked =
        |words: String| html! { @if evidence.is_empty() { (words) } @else { mark { (words) } } };
    match reply {
        Reply::Answered(answer) => response(answer, evidence),
        Reply::Failed(failure) => html! {
            (marked(format!("{}: {}", failure.cause, failure.detail)))
            @if !failure.received.is_empty() { "\n\n" (text::decode(&without_cookies(&failure.received), None)) }
        },
        Reply::Skipped(skip) => marked(format!("{}: {}", skip.reason, skip.detail)),
    }
}

fn response(response: &Response, evidence: &[Evidence]) -> Markup {
    let line = |words: &str, is_cited: bool| html! { @if is_cited { mark { (words) } } @else { (words) } "\n" };
    let cites = |place: Place, holds: &dyn Fn(&Evidence) -> bool| {
        evidence.iter().any(|one| one.place == place && holds(one))
    };
    html! {
        (line(&up_to_a_cookie(response.head().status_line()), cites(Place::Status, &|_| true)))
        @for header in response.head().headers() {
            @let is_secret = is_cookie(header.name.as_bytes());
            @let value = if is_secret { masked(&header.value) } else { text::excerpt(&up_to_a_cookie(&header.text()), MAX_SHOWN_HEADER_CHARS) };
            @let is_named = |one: &Evidence| one.name.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(&header.name));
            @let is_cited = cites(Place::Header, &is_named) || (is_secret && cites(Place::Cookie, &|one| value.starts_with(&one.text)));
            (line(&format!("{}: {value}", header.name), is_cited))
        }
        "\n" (body(&response.text().replace("\r\n", "\n").replace('\t', "  "), evidence))
    }
}

/// The part of the body around its first piece of evidence.
fn body(whole: &str, evidence: &[Evidence]) -> Markup {
    let in_body = evidence
        .iter()
        .filter(|one| !matches!(one.place, Place::Status | Place::Header | Place::Cookie));
    let mut cited =
        in_body.map(|one| one.text.trim_matches('…').trim()).filter(|cited| !cited.is_empty());
    let (start, length) =
        cited.find_map(|cited| Some((whole.find(cited)?, cited.len()))).unwrap_or_default();
    let from = whole.floor_char_boundary(start.saturating_sub(MAX_SHOWN_BODY_CHARS / 4));
    html! {
        @if from > 0 { "…" }
        (whole[from..start])
        @if length > 0 { mark { (whole[start..start + length]) } }
        (text::excerpt(&whole[start + length..], MAX_SHOWN_BODY_CHARS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(received: &str) -> String {
        String::from_utf8(without_cookies(received.as_bytes())).unwrap()
    }

    #[test]
    fn a_cookies_value_is_hidden_however_it_is_sent() {
        for received in [
            "HTTP/1.1 200 OK\r\nSet-Cookie: sesame==; Path=/\r\n\r\n",
            "HTTP/1.1 200 OK\rSet-Cookie: a=sesame\r\r",
            "\r\nSet-Cookie: a=sesame",
            "HTTP/1.1 200 OK\r\nSet-Cookie: a=1\rsesame\r\nbroken\r\n sesame\r\n\r\n",
            "HTTP/1.1 200 OK\r\nA: 1\r\r\nSet-Cookie: a=sesame\r\n\r\n",
            "HTTP/1.1  103\r\nHTTP/1.1 200\r\n\r\nHTTP/1.1 200\r\nSet-Cookie: a=sesame\r\n\r\n",
            "HTTP/1.1 103 Early\r\n\r\nHTTP/1.1 200 OK\r\nSet-Cookie: a=1,\r\n b=sesame\r\n\r\n",
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n00;x\r\nSet-Cookie: a=sesame\r\n\r\n",
        ] {
            for text in [shown(received), up_to_a_cookie(received)] {
                assert!(text.contains(HIDDEN) && !text.contains("sesame"), "{text}");
            }
        }
    }

    #[test]
    fn a_body_is_served_as_it_came() {
        let received = "HTTP/1.1 200 OK\r\n\r\n0\ncookie: chocolate chip\n  and more\n";
        assert_eq!(shown(received), received);
    }
}
