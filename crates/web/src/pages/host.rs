//! One host.

use maud::{Markup, html};
use tollscope_index::view::Endpoint;

use super::changes;
use crate::layout;
use crate::parts::{self, Paging, READ_OUTCOMES, share};
use crate::reply::Answer;
use crate::visit::Visit;

const RECENT_EVENTS: usize = 8;

pub fn page(visit: &Visit) -> Answer {
    let (endpoints, paging) = (visit.host()?, Paging::of(visit)?);
    let (host, path) = (&*endpoints[0].host, parts::host_path(&endpoints[0].host));
    let events = visit.view.events(Some(host), None, None, u64::MAX, RECENT_EVENTS)?;
    let shown: Vec<&Endpoint> = paging.slice(endpoints).iter().collect();
    layout::page(
        visit,
        host,
        html! {
            p.crumbs { a href="/endpoints" { "Endpoints" } " / Host" }
            h1 { (host) }
            p { img src={ (path) "/badge.svg" } alt="Its badge, which counts the fresh readings that quoted" height="20"; }
            div.columns {
                section { h2 { "Last readings" } (tally(visit, endpoints)) }
                section {
                    h2 { "Changes" } (changes::list(visit, &events))
                    p { a href={ (path) "/changes.atom" } { "Atom feed" } " · " a href={ "/changes?host=" (path["/hosts/".len()..]) } { "All its changes" } }
                }
            }
            h2 { "Endpoints" }
            (parts::endpoint_table(visit, &shown))
            (paging.links(visit, endpoints.len()))
        },
    )
}

fn tally(visit: &Visit, endpoints: &[Endpoint]) -> Markup {
    // For each vantage: its readings by outcome, then how many are stale, read and listed.
    let counts = |vantage: &str| {
        endpoints.iter().filter(|one| *one.vantage == *vantage).fold(
            ([0; 4], 0, 0, 0),
            |(mut outcomes, stale, read, all), one| {
                let at = READ_OUTCOMES
                    .iter()
                    .position(|outcome| one.reading().is_some_and(|r| r.outcome == *outcome))
                    .filter(|_| !visit.is_corrected(one));
                at.into_iter().for_each(|at| outcomes[at] += 1);
                (
                    outcomes,
                    stale + u64::from(at.is_some() && visit.is_stale(one)),
                    read + u64::from(at.is_some()),
                    all + 1,
                )
            },
        )
    };
    let columns: Vec<_> =
        visit.view.last_ticks().map(|tick| (&tick.vantage, counts(&tick.vantage))).collect();
    html! { table.figures {
        thead { tr { th { "Outcome" } @for (vantage, _) in &columns { th { "From " (vantage) } } } }
        tbody {
            @for (at, outcome) in READ_OUTCOMES.into_iter().enumerate() { tr {
                th scope="row" { (parts::outcome(outcome)) }
                @for (_, (outcomes, _, read, _)) in &columns { td { (share(outcomes[at], *read)) } }
            } }
            tr.total { th scope="row" { "Stale, of those read" } @for (_, (_, stale, read, _)) in &columns { td { (share(*stale, *read)) } } }
            tr { th scope="row" { "Read, of all" } @for (_, (.., read, all)) in &columns { td { (share(*read, *all)) } } }
        }
    }
    @if endpoints.iter().any(|one| visit.is_corrected(one)) { p { small { "Readings that were corrected are left out." } } } }
}
