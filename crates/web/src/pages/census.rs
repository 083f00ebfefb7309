//! A census, with each count drawn as the interval that it is.

use std::sync::{Arc, Mutex, PoisonError};

use axum::http::StatusCode;
use maud::{Markup, html};
use tollscope_archive::Instrument;
use tollscope_census::{ARTIFACT, Census, Class, Leg};

use crate::reply::{Answer, JSON, Refusal, Reply};
use crate::{Visit, chart, layout, parts};

const TITLE: &str = "Who can be found without a registry?";
const LISTED_DRAWS: usize = 20;

/// The census that was last rendered, by entry. Reading one checks all its rows, which is slow.
#[derive(Default)]
pub struct Cache(Mutex<Option<(u64, Arc<Markup>)>>);

pub fn latest_page(visit: &Visit) -> Answer {
    let Some(latest) = visit.filings(Instrument::Census).next() else {
        let body = html! { h1 { (TITLE) } p { "No census has been filed in this archive." } };
        return layout::page(visit, "Census", body);
    };
    of_entry(visit, latest.entry)
}

pub fn page(visit: &Visit) -> Answer {
    of_entry(visit, visit.filed_entry(Instrument::Census)?)
}

pub fn artifact(visit: &Visit) -> Answer {
    let entry = visit.view.archive().entry(visit.filed_entry(Instrument::Census)?)?;
    Reply::ok(JSON, entry.filed(ARTIFACT)?)
}

fn cached(visit: &Visit, entry: u64) -> Result<Arc<Markup>, Refusal> {
    let mut cache = visit.site.census.0.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, rendered)) = cache.as_ref().filter(|(cached, _)| *cached == entry) {
        return Ok(rendered.clone());
    }
    let bytes = visit.view.archive().entry(entry)?.filed(ARTIFACT)?;
    let census = Census::read(&String::from_utf8_lossy(&bytes)).map_err(|why| {
        let message = format!("That census cannot be read: {why}");
        Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, message)
    })?;
    Ok(cache.insert((entry, render(&census, entry).into())).1.clone())
}

fn of_entry(visit: &Visit, entry: u64) -> Answer {
    let rendered = cached(visit, entry)?;
    let body = html! {
        h1 { (TITLE) }
        (*rendered)
        h2 { "Draws" }
        ul.events { @for filed in visit.filings(Instrument::Census).take(LISTED_DRAWS) { li {
            a href={ "/census/" (filed.entry) } { (parts::time(filed.filing.started_at)) }
            small.of { (parts::age(filed.filing.started_at, visit.now)) ", of the frame " code { (format!("{:.19}", filed.filing.subject)) } }
        } } }
        p { small { "Draws of different frames are of different hosts, and cannot be compared." } }
    };
    layout::page(visit, "Census", body)
}

fn render(census: &Census, entry: u64) -> Markup {
    let (hosts, domains, published) = (census.frame.hosts, census.domains(), &census.published);
    html! {
        p.lead {
            (parts::counted(hosts, "host")) " in " (parts::counted(domains, "domain")) ", asked at " (parts::time(census.observed_at)) ". "
            "Each count runs from those that were seen, to those and all that could not be graded."
        }
        @for &leg in Leg::ALL.iter().filter(|leg| census.has(**leg)) {
            @let classes = Class::ALL.iter().filter(|class| class.leg() == leg);
            @let bounds: Vec<_> = classes.filter_map(|&class| Some((class, published.hosts(class)?, published.domains(class)?))).collect();
            h2 { (if leg == Leg::Dns { "The _x402 TXT record" } else { "The manifest at /.well-known/x402" }) }
            table.intervals {
                thead { tr { th { "Those that" } th { "Hosts" } th { "Domains" } } }
                tbody { @for (class, of_hosts, of_domains) in &bounds { tr {
                    th scope="row" { (class.meaning()) }
                    @for (bound, whole) in [(of_hosts, hosts), (of_domains, domains)] {
                        td { strong { (bound.to_string()) } " " small { "of " (parts::number(whole as u64)) } (chart::interval(bound, whole)) }
                    }
                } } }
            }
            @if let Some((_, bound, _)) = bounds.first() { p { small { "Hosts not graded: " (bound.basis()) "." } } }
        }
        p {
            "The known-positive, " (census.controls.known_positive.name) ", was seen. "
            a href={ "/census/" (entry) "/census.json" } { "The artifact" } " has every host's row, and lists what is reconstructed. "
            a href={ "/seals/" (entry) } { "Its seal" } " · " a href="/method/discovery" { "The method" }
        }
    }
}
