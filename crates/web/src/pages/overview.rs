//! The front page: one vantage's last tick, and the ticks before it.

use maud::{Markup, html};
use tollscope_health::Outcome;
use tollscope_index::view::{Spread, TickSummary, WITHHELD};

use super::{changes, search};
use crate::parts::{self, READ_OUTCOMES, number, outcome_count, read_count, share};
use crate::{Answer, Refusal, Visit, chart, layout};

const CHARTED_TICKS: usize = 48;
const TABLED_TICKS: usize = 12;
const RECENT_EVENTS: usize = 6;

const TITLE: &str = "Which paid endpoints are quoting a price?";

pub fn page(visit: &Visit) -> Answer {
    let view = &visit.view;
    let last = match visit.text("vantage") {
        Some(name) => Some(view.last_tick(name).ok_or_else(|| Refusal::missing("vantage"))?),
        None => view.last_ticks().next(),
    };
    let Some(last) = last else {
        let body =
            html! { h1 { (TITLE) } (damage_notice(visit)) p { "No tick has been sealed yet." } };
        return layout::page(visit, "Overview", body);
    };
    let own = view.ticks().iter().rev().filter(|tick| tick.vantage == last.vantage);
    let mut ticks: Vec<&TickSummary> = own.take(CHARTED_TICKS).collect();
    ticks.reverse();
    let events = view.events(None, None, None, u64::MAX, RECENT_EVENTS)?;
    let body = html! {
        h1 { (TITLE) }
        (freshness(visit, last))
        (damage_notice(visit))
        @if ticks.iter().any(|tick| view.is_corrected(tick.entry, None)) {
            p.notice { "Some rows of these ticks were " a href="/method#corrections" { "corrected" } " later. The figures count them as they were sealed." }
        }
        (search::quick_form())
        @if visit.has_several_vantages() {
            nav.tabs aria-label="Vantages" { @for tick in view.last_ticks() {
                a href=(visit.link_with("vantage", &tick.vantage)) aria-current=[(tick.vantage == last.vantage).then_some("true")] { "From " (tick.vantage) }
            } }
        }
        div.columns {
            section { h2 { "The last tick" } (outcome_table(last)) }
            section { h2 { "Over time" } (chart::ticks(&ticks)) (chart::legend(Outcome::ALL)) (tick_table(visit, &ticks)) }
        }
        div.columns {
            section { h2 { "Recent changes" } (changes::list(visit, &events)) p { a href="/changes" { "All changes →" } } }
            section { h2 { "What was not read, and why" } (unread(last)) }
        }
    };
    layout::page(visit, "Overview", body)
}

fn freshness(visit: &Visit, last: &TickSummary) -> Markup {
    let is_stale = visit.view.is_stale(&last.vantage, last.started_at, visit.now);
    html! {
        p.lead {
            "The last tick from " (last.vantage) " was sealed " (parts::age(last.sealed_at, visit.now))
            (parts::stale_mark(is_stale)) ", under rubric " (last.rubric_version) ". "
            a href={ "/seals/" (last.entry) } { "Its seal" }
        }
        @if is_stale { p.notice { "These figures are stale: a newer tick was due. They say nothing of how things stand now." } }
    }
}

fn damage_notice(visit: &Visit) -> Markup {
    let damage = visit.view.damage();
    let set_aside = damage.iter().filter(|one| one.set_aside).count();
    html! { @if !damage.is_empty() { p.notice {
        "The archive is " a href="/api/v1/damage" { "damaged" } " in " (number(damage.len() as u64)) " of its entries. "
        @if set_aside > 0 { "This site leaves out " (number(set_aside as u64)) ", with any row or correction in them. " }
        "What it shows was read from sound files."
    } } }
}

fn outcome_table(tick: &TickSummary) -> Markup {
    let of = |spread: &Spread, outcome: Outcome| {
        share(spread.outcomes.get(&outcome).copied().unwrap_or(0), spread.read)
    };
    html! {
        table.figures {
            thead { tr { th { "Outcome" } th { "Endpoints" } th { "Hosts" } th { "Domains" } } }
            tbody {
                @for outcome in READ_OUTCOMES { tr {
                    th scope="row" { a.plain href={ "/endpoints?tick=last&outcome=" (outcome) "&vantage=" (tick.vantage) } { (parts::outcome(outcome)) } }
                    td { (share(outcome_count(tick, outcome), read_count(tick))) } td { (of(&tick.hosts, outcome)) } td { (of(&tick.domains, outcome)) }
                } }
                tr.total {
                    th scope="row" { "Read, of those listed" }
                    td { (share(read_count(tick), tick.endpoints.rows)) }
                    @for spread in [&tick.hosts, &tick.domains] { td { (share(spread.read, spread.listed)) } }
                }
            }
        }
        p { small { "One seller can list thousands of endpoints, so read all three. A host or a domain counts under each outcome that any of its endpoints had." } }
    }
}

fn unread(tick: &TickSummary) -> Markup {
    let tally = &tick.endpoints;
    let mut reasons: Vec<(&str, u64)> =
        tally.not_probed.iter().map(|(reason, rows)| (reason.as_str(), *rows)).collect();
    if tally.withheld > 0 {
        reasons.push((WITHHELD, tally.withheld));
    }
    reasons.sort_by_key(|(_, rows)| std::cmp::Reverse(*rows));
    html! {
        @if reasons.is_empty() { p { "Every listed endpoint was read." } } @else {
            table.figures { tbody { @for (reason, rows) in reasons { tr {
                th scope="row" { code { (reason) } small.of { (parts::why_unread(reason)) } } td { (share(rows, tally.rows)) }
            } } } }
            p { small { "These are facts about us. None counts for or against an operator." } }
        }
    }
}

fn tick_table(visit: &Visit, ticks: &[&TickSummary]) -> Markup {
    let (vantage, since) = (&ticks[0].vantage, ticks[0].entry);
    let gaps = visit.view.gaps().iter();
    let own = gaps.filter(|(entry, gap)| gap.vantage == *vantage && *entry > since);
    let missed: u64 = own.map(|(_, gap)| gap.ticks).sum();
    html! {
        @if missed > 0 { p { small { "Not drawn: " (parts::counted(missed as usize, "tick")) " when no collector ran." } } }
        @if let Some(pair) = ticks.windows(2).rfind(|pair| pair[0].rubric_version != pair[1].rubric_version) {
            p { small { "A series break: rubric " (pair[1].rubric_version) " began at " (parts::time(pair[1].started_at)) ". Do not compare across it." } }
        }
        details {
            summary { "The last ticks in figures" }
            table.figures {
                thead { tr { th { "Tick" } th { "Quoted, of those read" } th { "Listed" } } }
                tbody { @for tick in ticks.iter().rev().take(TABLED_TICKS) { tr {
                    th scope="row" { (parts::time(tick.started_at)) }
                    td { (share(outcome_count(tick, Outcome::Quoted), read_count(tick))) } td { (number(tick.endpoints.rows)) }
                } } }
            }
            p { a href="/api/v1/ticks" { "Every tick, as JSON" } }
        }
    }
}
