//! Audits, as ladders.

use std::collections::HashSet;

use maud::html;
use tollscope_archive::Instrument::Audit;
use tollscope_evidence::Reply as Stored;
use tollscope_evidence::http::cookies;
use tollscope_report::audit::page::{badge, section};

use crate::parts::{self, Paging};
use crate::reply::{Answer, Refusal, Reply, TEXT};
use crate::{Visit, layout};

const LISTED_AUDITS: usize = 10;

pub fn list_page(visit: &Visit) -> Answer {
    let (mut seen, paging) = (HashSet::new(), Paging::of(visit)?);
    let latest: Vec<_> =
        visit.filings(Audit).filter(|filed| seen.insert(&filed.filing.subject)).collect();
    let body = html! {
        h1 { "Can an agent read, agree to and prove the terms?" }
        p.lead { "The last audit of " (parts::counted(latest.len(), "site")) ". " a href="/method/readiness" { "The ladder" } }
        ul.events { @for filed in paging.slice(&latest) { li {
            a href={ "/audits/" (filed.entry) } { (filed.filing.subject) } " " small { (parts::age(filed.filing.started_at, visit.now)) }
            ol.steps { @for (name, result) in &filed.headlines { li { strong { (name) } (badge(*result)) } } }
        } } }
        (paging.links(visit, latest.len()))
    };
    layout::page(visit, "Audits", body)
}

pub fn page(visit: &Visit) -> Answer {
    let number = visit.filed_entry(Audit)?;
    let entry = visit.view.archive().entry(number)?;
    let report = entry.audit_report()?.ok_or_else(|| Refusal::missing("audit"))?;
    let others = visit
        .filings(Audit)
        .filter(|one| one.filing.subject == report.origin && one.entry != number);
    let body = html! {
        p.crumbs { a href="/audits" { "Audits" } " / " (parts::age(report.observed_at, visit.now)) }
        h1.url { "Readiness of " (report.origin) }
        (section(&report, Some(&format!("/audits/{number}/fetches/"))))
        p { a href={ "/seals/" (number) } { "Its seal" } ". With a copy of the archive, this judges it again from its evidence:" }
        (parts::code_block(format!("tollscope verify --archive DIR --seal {}", entry.digest)))
        @for filed in others.take(LISTED_AUDITS) { p { a href={ "/audits/" (filed.entry) } { "The audit of " (parts::time(filed.filing.started_at)) } } }
    };
    layout::page(visit, &format!("Audit of {}", report.origin), body)
}

/// Each request of one fetch and its answer, as plain text.
pub fn raw_fetch(visit: &Visit) -> Answer {
    let entry = visit.view.archive().entry(visit.filed_entry(Audit)?)?;
    let number = visit.segment(1, "fetch")?;
    let fetch = entry.audit()?.and_then(|audit| audit.dossier.fetches.into_iter().nth(number));
    let mut text = Vec::new();
    for capture in fetch.ok_or_else(|| Refusal::missing("fetch"))?.probe.captures() {
        text.extend(format!("> {} {}\n", capture.request.method, capture.request.url).bytes());
        text.extend(match &capture.reply {
            Stored::Answered(response) => cookies::redact_response(response.raw()),
            Stored::Failed(failure) => format!("! {}: {}", failure.cause, failure.detail).into(),
            Stored::Skipped(skip) => format!("! {}: {}", skip.reason, skip.detail).into(),
        });
        text.extend(b"\n\n");
    }
    Reply::ok(TEXT, text)
}
