//! A JSON list that has bare hosts among its items.

use serde_json::json;
use tollscope_evidence::json::Json;

use super::Keep;
use super::cell::{as_url, entry, is_whole_url};

/// The keys that a target list has too.
const URL_KEYS: [&str; 3] = ["url", "resource", "endpoint"];
const HOST_KEYS: [&str; 3] = ["host", "hostname", "domain"];

/// The list as an array of targets, each on its line of `text`, or `None` if it has no bare host.
pub(super) fn with_urls(text: &str, document: Json<'_>, keep: Keep) -> Option<String> {
    let items = document.array().or_else(|| document.get("hosts")?.array())?;
    items.iter().find_map(|&item| as_url(&url_in(item).or_else(|| under(item, HOST_KEYS))?))?;
    // With no space, `[null` would be taken for a title in brackets.
    let (mut array, mut read) = (String::from("[ "), 0);
    for item in items {
        let start = item.source().as_ptr().addr() - text.as_ptr().addr();
        array.extend(text[std::mem::replace(&mut read, start)..start].matches('\n'));
        array += &as_target(item, keep);
        array.push(',');
    }
    array.pop();
    Some(array + "]")
}

/// An item as the reader of target lists takes it, on one line.
fn as_target(item: Json<'_>, keep: Keep) -> String {
    let as_written = item.source().replace('\n', " ");
    // A string may have a method beside its URL.
    let stays_whole =
        |url: &str| is_whole_url(url) && (keep == Keep::Requests || item.string().is_some());
    match (url_in(item), under(item, HOST_KEYS)) {
        (None, None) => as_written,
        (Some(url), _) if stays_whole(&url) => as_written,
        // That reader does not know a key such as "host".
        (None, Some(url)) if stays_whole(&url) => {
            format!("{{\"url\":{},{}", json!(url), &as_written[1..])
        }
        (Some(host), _) | (None, Some(host)) => json!({"url": entry(&host)}).to_string(),
    }
}

fn url_in(item: Json<'_>) -> Option<String> {
    item.string().map(String::from).or_else(|| under(item, URL_KEYS))
}

fn under(item: Json<'_>, keys: [&str; 3]) -> Option<String> {
    let members = item.object()?;
    let member = |key: &str| members.iter().find(|(name, _)| name.eq_ignore_ascii_case(key));
    keys.into_iter().find_map(|key| member(key)?.1.string()).map(String::from)
}
