//! A stored exchange for people to read: its evidence marked, and its cookies' values left out.

use maud::{Markup, html};
use tollscope_evidence::http::cookies;
use tollscope_evidence::{Reply, Response, text};
use tollscope_health::{Evidence, Place};

const MAX_SHOWN_BODY_CHARS: usize = 6000;
const MAX_SHOWN_HEADER_CHARS: usize = 2000;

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
            @if !failure.received.is_empty() { "\n\n" (text::decode(&cookies::redact_response(&failure.received), None)) }
        },
        Reply::Skipped(skip) => marked(format!("{}: {}", skip.reason, skip.detail)),
    }
}

fn response(response: &Response, evidence: &[Evidence]) -> Markup {
    let line = |words: &str, is_cited: bool| html! { @if is_cited { mark { (words) } } @else { (words) } "\n" };
    let cites = |place: Place, matches: &dyn Fn(&Evidence) -> bool| {
        evidence.iter().any(|one| one.place == place && matches(one))
    };
    html! {
        (line(&cookies::redact_text(response.head().status_line()), cites(Place::Status, &|_| true)))
        @for header in response.head().headers() {
            @let is_cookie = cookies::is_cookie_header(header.name.as_bytes());
            @let value = text::excerpt(&cookies::redact_header(header), MAX_SHOWN_HEADER_CHARS);
            @let is_named = |one: &Evidence| one.name.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(&header.name));
            @let is_cited = cites(Place::Header, &is_named) || (is_cookie && cites(Place::Cookie, &|one| value.starts_with(&one.text)));
            (line(&format!("{}: {value}", header.name), is_cited))
        }
        "\n" (body(&response.text().replace("\r\n", "\n").replace('\t', "  "), evidence))
    }
}

/// The part of the body around its first piece of evidence.
fn body(whole: &str, evidence: &[Evidence]) -> Markup {
    let is_in_head = |place| matches!(place, Place::Status | Place::Header | Place::Cookie);
    let in_body = evidence.iter().filter(|one| !is_in_head(one.place));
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
