//! One host.

use maud::{Markup, html};
use tollscope_index::view::Endpoint;

use super::changes;
use crate::parts::{self, Paging, READ_OUTCOMES, share};
use crate::{Answer, Visit, layout};

const RECENT_EVENTS: usize = 8;

pub fn page(visit: &Visit) -> Answer {
    let (endpoints, paging) = (visit.host()?, Paging::of(visit)?);
    let (host, path) = (&*endpoints[0].host, parts::host_path(&endpoints[0].host));
    let events = visit.view.events(Some(host), None, None, u64::MAX, RECENT_EVENTS)?;
    let shown: Vec<&Endpoint> = paging.slice(endpoints).iter().collect();
    let body = html! {
        p.crumbs { a href="/endpoints" { "Endpoints" } " / Host" }
        h1 { (host) }
        p { img src={ (path) "/badge.svg" } alt="Its badge, which counts the fresh readings that quoted" height="20"; }
        div.columns {
            section { h2 { "Last readings" } (tally(visit, endpoints)) }
            section {
                h2 { "Changes" } (changes::list(visit, &events))
                p { a href={ (path) "/changes.atom" } { "Atom feed" } " · " a href={ "/changes?host=" (parts::url_encode(host)) } { "All its changes" } }
            }
        }
        h2 { "Endpoints" }
        (parts::endpoint_table(visit, &shown))
        (paging.links(visit, endpoints.len()))
    };
    layout::page(visit, host, body)
}

fn tally(visit: &Visit, endpoints: &[Endpoint]) -> Markup {
    // For each vantage: its endpoints, and those of them with a reading that was not corrected.
    let columns = visit.view.last_ticks().map(|tick| {
        let all = endpoints.iter().filter(|one| *one.vantage == tick.vantage);
        let read = all.clone().filter(|one| one.reading().is_some() && !visit.is_corrected(one));
        (&tick.vantage, all.count() as u64, read.collect::<Vec<_>>())
    });
    let columns: Vec<_> = columns.collect();
    let share_of = |read: &[&Endpoint], test: &dyn Fn(&Endpoint) -> bool| {
        share(read.iter().filter(|one| test(one)).count() as u64, read.len() as u64)
    };
    html! { table.figures {
        thead { tr { th { "Outcome" } @for (vantage, ..) in &columns { th { "From " (vantage) } } } }
        tbody {
            @for outcome in READ_OUTCOMES { tr {
                th scope="row" { (parts::outcome(outcome)) }
                @for (.., read) in &columns { td { (share_of(read, &|one| one.reading().is_some_and(|r| r.outcome == outcome))) } }
            } }
            tr.total { th scope="row" { "Stale, of those read" } @for (.., read) in &columns { td { (share_of(read, &|one| visit.is_stale(one))) } } }
            tr { th scope="row" { "Read, of all" } @for (_, all, read) in &columns { td { (share(read.len() as u64, *all)) } } }
        }
    }
    @if endpoints.iter().any(|one| visit.is_corrected(one)) { p { small { "Readings that were corrected are left out." } } } }
}
