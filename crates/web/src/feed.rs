//! Atom feeds of changes. Links are relative, so a feed is right under any name of the site.

use maud::{PreEscaped, html};
use tollscope_evidence::Timestamp;
use tollscope_report::escape;

use crate::pages::changes::{summary, title};
use crate::parts::{PAGE_SIZE, host_path};
use crate::{Answer, Reply, Visit};

pub fn of_all(visit: &Visit) -> Answer {
    feed(visit, None)
}

pub fn of_host(visit: &Visit) -> Answer {
    feed(visit, Some(&visit.host()?[0].host))
}

fn feed(visit: &Visit, host: Option<&str>) -> Answer {
    let events = visit.view.events(host, None, None, u64::MAX, PAGE_SIZE)?;
    let sealed_at = |entry: u64| {
        let time = visit.view.tick(entry).map_or(Timestamp::UNIX_EPOCH, |tick| tick.sealed_at);
        format!("{time:.0}")
    };
    // The second seal names the first, so damage to either leaves the feed's ids as they were.
    let chain = visit.view.archive();
    let first_seal = chain.entry(0).map(|first| Some(first.digest));
    let first_seal = first_seal.or_else(|_| chain.entry(1).map(|second| second.seal.previous))?;
    let archive = format!(
        "urn:tollscope:{:.16}",
        first_seal.map(|seal| seal.to_string()).unwrap_or_default()
    );
    let page = host.map_or("/changes".to_owned(), host_path);
    let feed = html! {
        (PreEscaped("<?xml version=\"1.0\" encoding=\"utf-8\"?>\n"))
        feed xmlns="http://www.w3.org/2005/Atom" {
            id { (archive) ":" (page) }
            title { "Changes" @if let Some(host) = host { " at " (host) } }
            updated { (sealed_at(events.first().map_or(0, |newest| newest.entry))) }
            author { name { "tollscope" } }
            link rel="self" href=(visit.path) {}
            link href=(page) {}
            @for event in &events { entry {
                id { (archive) ":event:" (event.entry) ":" (event.id) }
                title type="text" { (title(visit, event)) }
                summary type="text" { (summary(event)) }
                updated { (sealed_at(event.entry)) }
                link href={ "/changes/" (event.id) } {}
            } }
        }
    };
    let xml = escape::xml(&escape::lines(&feed.into_string()));
    Reply::ok("application/atom+xml; charset=utf-8", xml)
}
