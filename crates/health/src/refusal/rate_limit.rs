//! Rate limits: `Retry-After` (R9), and a 403 that says so in words (R13).

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jiff::Timestamp;
use tollscope_evidence::http::Head;

use super::sign::pattern;
use crate::answer::Answer;
use crate::{Detail, Evidence, Place};

pattern!(
    LIMITED = r"(?ix)
        (?<adjective> rate [\ _-]? limited )
      | rate [\ _-]? limit [\ _-]? (?: was\ | has\ been\ )? (?: exceeded | reached | hit )
      | \b (?: exceeded | reached | hit ) (?: \ \S+ ){0,3} \ rate [\ _-]? limit
      | too\ many\ requests
      | request\ was\ throttled"
);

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
    // JSON that was cut short still has keys, and `"rate_limited": false` says no such thing.
    let is_cut_json = answer.text.trim_start().starts_with('{');
    (!is_cut_json).then(|| find_words(Place::Body, answer.text))?
}

fn find_words(place: Place, text: &str) -> Option<Evidence> {
    // Most refusals have none of these, and are spared compiling the pattern.
    let lower = text.to_ascii_lowercase();
    ["limit", "many", "throttled"].iter().find(|word| lower.contains(**word))?;

    let spaced = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let found = LIMITED.captures_iter(&spaced).find(|found| {
        found.name("adjective").is_none_or(|word| !is_denied(&spaced[..word.start()]))
    })?;
    Some(Evidence::around(place, &spaced, found.get_match().start()))
}

/// Whether one of the last two words is "not", as in "you are not being rate limited".
fn is_denied(before: &str) -> bool {
    let words = before.rsplit([' ', '_', '-']).filter(|word| !word.is_empty());
    words.take(2).map(str::to_ascii_lowercase).any(|word| {
        word.trim_matches(|c: char| !c.is_alphabetic()) == "not" || word.ends_with("n't")
    })
}
