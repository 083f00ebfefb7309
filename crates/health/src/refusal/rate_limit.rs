//! Rate limits: `Retry-After` (R9), and a 403 that says so in words (R13).

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jiff::Timestamp;
use tollscope_evidence::http::Head;
use tollscope_evidence::json::Json;

use super::sign::pattern;
use crate::answer::Answer;
use crate::{Detail, Evidence, Place};

// "rate" must start a word, as in RATE_LIMITED and userRateLimit but not in "Corporate Limited".
pattern!(
    LIMITED = r"(?ix)
        (?: \b rate | _rate | (?-i: Rate ) ) [\ _-]? limit
            (?: ed | [\ _-]? (?: was\ | has\ been\ )? (?: exceeded | reached | hit ) )
      | \b (?: exceeded | reached | hit ) (?: \ \S{1,40} ){0,3} \ rate [\ _-]? limit
      | too\ many\ requests
      | request\ was\ throttled"
);
pattern!(XML_TAG = r"<[^<>]*>");

/// Two words fit in this, and a bound keeps a long word from being read again for each match.
const LOOK_BEHIND_CHARS: usize = 40;

#[derive(PartialEq)]
enum Wait {
    Seconds(u64),
    Until(SystemTime),
}

/// How long a response asks us to stay away, if it says so in a form that HTTP defines.
///
/// A date is measured from the response's own `Date`, or else from `received_at`, so that the
/// server's clock and ours need not agree. The wait is not capped here.
pub fn retry_after(head: &Head, received_at: Timestamp) -> Option<Duration> {
    Some(match stated_wait(head)? {
        Wait::Seconds(seconds) => Duration::from_secs(seconds),
        Wait::Until(then) => {
            let date = head.first("date").and_then(|d| httpdate::parse_http_date(&d.text()).ok());
            let received = UNIX_EPOCH + Duration::from_secs(received_at.as_second().max(0) as u64);
            then.duration_since(date.unwrap_or(received)).unwrap_or_default()
        }
    })
}

fn stated_wait(head: &Head) -> Option<Wait> {
    let mut waits = head.all("retry-after").map(|header| {
        let text = header.text();
        if !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit()) {
            return Some(Wait::Seconds(text.parse().unwrap_or(u64::MAX)));
        }
        httpdate::parse_http_date(&text).ok().map(Wait::Until)
    });
    let first = waits.next()?;
    waits.all(|other| other == first).then_some(first)?
}

/// Whether `Retry-After` is there, and whether it can be read.
pub(crate) fn retry_after_detail(head: &Head) -> Detail {
    match (head.first("retry-after"), stated_wait(head)) {
        (None, _) => Detail::RetryAfterAbsent,
        (Some(_), None) => Detail::RetryAfterUnparsed,
        (Some(_), Some(_)) => Detail::RetryAfter,
    }
}

/// The words, from a JSON string value, a thin page or a plain body.
pub(crate) fn says_rate_limited(answer: &Answer<'_>) -> Option<Evidence> {
    if let Some(json) = answer.json {
        return json.strings().find_map(|value| find_words(Place::Body, &value));
    }
    if answer.is_html() {
        let page = answer.thin_page()?;
        return find_words(Place::Title, &page.title)
            .or_else(|| find_words(Place::Text, &page.text));
    }
    // Keys and tag names say nothing: `"rate_limited": false` is no rate limit.
    let message = answer.response.message();
    if let Ok(reply) = Json::parse(&message) {
        return reply.strings().find_map(|value| find_words(Place::Body, &value));
    }
    match answer.text.trim_start() {
        text if ["{", "[{", "[\n", "data:", "event:"].iter().any(|s| text.starts_with(s)) => None,
        text if text.starts_with('<') => find_words(Place::Body, &XML_TAG.replace_all(text, " ")),
        text => find_words(Place::Body, text),
    }
}

fn find_words(place: Place, text: &str) -> Option<Evidence> {
    // Most refusals have none of these, and are spared compiling the pattern.
    let lower = text.to_ascii_lowercase();
    ["limit", "many", "throttled"].iter().find(|word| lower.contains(**word))?;

    let spaced = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let found = LIMITED.find_iter(&spaced).find(|found| !is_denied(&spaced[..found.start()]))?;
    Some(Evidence::around(place, &spaced, found.start()))
}

/// Whether one of the sentence's last two words is "not", as in "you are not being rate limited".
fn is_denied(before: &str) -> bool {
    let start = before.char_indices().nth_back(LOOK_BEHIND_CHARS).map_or(0, |(at, _)| at);
    let clause = before[start..].rsplit(['.', ':', ';', ',', '!']).next().unwrap_or_default();
    let words = clause.rsplit([' ', '_', '-']).filter(|word| !word.is_empty());
    words.take(2).map(str::to_ascii_lowercase).any(|word| word == "not" || word.ends_with("n't"))
}
