//! The report as one self-contained page.

use maud::{Markup, html};
use tollscope_findings::{Conclusion, Finding, Severity, Verdict};
use tollscope_runs::doctor::{Report, RouteReport};

use super::{conclusion, gist, instruments, merged, outcome, reason, remarks, tally, verdict};
use crate::findings;
use crate::html::{Tone, badge, document};

pub fn report(report: &Report) -> String {
    document(&format!("tollscope doctor: {}", report.url), &body(report))
}

pub fn body(report: &Report) -> Markup {
    let tone = match report.result {
        Conclusion::Passed => "good",
        Conclusion::Failed => "bad",
        Conclusion::CouldNotTell => "unsure",
    };
    html! {
        h2 class=(tone) { (conclusion(report)) }
        p { (tally(report)) ". " small { (format!("{:.0}", report.observed_at)) } }
        table {
            tr { th { "Outcome" } th { "Route" } th { "Price or cause" } }
            @for route in &report.routes {
                tr { td { (route_badge(route)) } td { code { (route.name()) } } td { (gist(route)) } }
            }
        }
        dl { @for (label, text) in instruments(report) { dt { (label) } dd { (text) } } }
        @if !report.findings.is_empty() { h3 { "Findings" } }
        @for (finding, place) in merged(report) { (section(finding, place)) }
        h3 { "Not covered" }
        dl { @for (label, text) in remarks(report) { dt { (label) } dd { (text) } } }
        h3 { "Who can pay, and who can list it" }
        table {
            @for payer in &report.payers {
                @let tone = match payer.verdict {
                    Verdict::Yes => Tone::Good,
                    Verdict::No => Tone::Bad,
                    Verdict::WithSetup | Verdict::Unknown => Tone::Unsure,
                    Verdict::NotOffered => Tone::Quiet,
                };
                tr {
                    th { (payer.party.meaning()) }
                    td { (badge(tone, &verdict(payer))) }
                    td { (reason(payer)) }
                }
            }
        }
    }
}

fn route_badge(route: &RouteReport) -> Markup {
    let tone = match route.is_conclusive() {
        true if route.prices.is_empty() => Tone::Bad,
        true => Tone::Good,
        false => Tone::Unsure,
    };
    badge(tone, &outcome(route))
}

pub fn section(finding: &Finding, place: Option<String>) -> Markup {
    let tone = match finding.severity {
        Severity::Error => Tone::Bad,
        Severity::Warning => Tone::Unsure,
        Severity::Info => Tone::Quiet,
    };
    let definition = finding.id.definition();
    html! {
        details open[finding.severity > Severity::Info] {
            summary {
                (badge(tone, finding.severity.as_str()))
                (definition.title) " " small { code { (finding.id) } }
            }
            p { @if let Some(place) = place { "On " (place) ". " } (finding.message) }
            @if let Some(text) = findings::underlined(finding) { pre { (text) } }
            dl {
                dt { "Fix" } dd { (prose(finding.remedy)) }
                dt { "Why" } dd { (prose(definition.explanation)) }
            }
        }
    }
}

/// Our own text, in which backticks mark code.
pub fn prose(text: &'static str) -> Markup {
    html! {
        @for (index, part) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}
