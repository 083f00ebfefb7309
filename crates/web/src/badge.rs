//! SVG badges. They hold our own words and figures, and no text of a server's.

use maud::html;
use tollscope_health::Outcome;
use tollscope_index::view::Endpoint;

use crate::Visit;
use crate::reply::{Answer, Refusal, Reply, SVG};

const GREEN: &str = "#116329";
const RED: &str = "#b3261e";
const AMBER: &str = "#7a4d00";
const GREY: &str = "#57606a";

/// Vantages are never merged, so a badge shows one: the `?vantage=` parameter, or the first.
fn of_one_vantage<'a>(
    visit: &Visit,
    all: Vec<&'a Endpoint>,
) -> Result<(String, Vec<&'a Endpoint>), Refusal> {
    let mut names = visit.view.last_ticks().map(|tick| &*tick.vantage);
    let first = names.find(|name| all.iter().any(|one| *one.vantage == **name));
    let vantage = visit.text("vantage").or(first).unwrap_or_default();
    let chosen: Vec<&Endpoint> =
        all.iter().copied().filter(|one| *one.vantage == *vantage).collect();
    let mut label = "tollscope".to_owned();
    if visit.has_several_vantages() {
        label += &format!(" from {vantage}");
    }
    if chosen.is_empty() { Err(Refusal::missing("vantage")) } else { Ok((label, chosen)) }
}

pub fn of_endpoint(visit: &Visit) -> Answer {
    let (label, chosen) = of_one_vantage(visit, visit.endpoint(0)?)?;
    let Some(latest) = &chosen[0].latest else { return badge(&label, "no reading", GREY) };
    let words = latest.reading.outcome.label().to_lowercase();
    match latest.reading.outcome {
        _ if visit.is_corrected(chosen[0]) => badge(&label, "reading corrected", GREY),
        _ if visit.is_stale(chosen[0]) => {
            badge(&label, &format!("{words} on {} (stale)", latest.at.strftime("%F")), GREY)
        }
        Outcome::Quoted => badge(&label, &words, GREEN),
        Outcome::AnsweredNoQuote => badge(&label, &words, RED),
        _ => badge(&label, &words, AMBER),
    }
}

pub fn of_host(visit: &Visit) -> Answer {
    let (label, chosen) = of_one_vantage(visit, visit.host()?.iter().collect())?;
    let fresh: Vec<_> = chosen
        .into_iter()
        .filter(|one| visit.view.is_listed(one) && !visit.is_stale(one) && !visit.is_corrected(one))
        .filter_map(Endpoint::reading)
        .collect();
    let quoted = fresh.iter().filter(|reading| reading.outcome == Outcome::Quoted).count();
    if fresh.is_empty() {
        return badge(&label, "no fresh reading", GREY);
    }
    let colour = if quoted == fresh.len() { GREEN } else { AMBER };
    badge(&label, &format!("{quoted} of {} read quoted", fresh.len()), colour)
}

fn badge(label: &str, words: &str, colour: &str) -> Answer {
    let [left, right] = [label, words].map(|text| text.len() * 13 / 2 + 12);
    let title = format!("{label}: {words}");
    let svg = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(left + right) height="20" role="img" aria-label=(title) {
            title { (title) }
            rect width=(left + right) height="20" rx="3" fill="#2f363d" {}
            rect x=(left) width=(right) height="20" rx="3" fill=(colour) {}
            g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11" text-anchor="middle" {
                text x=(left / 2) y="14" { (label) }
                text x=(left + right / 2) y="14" { (words) }
            }
        }
    };
    Reply::ok(SVG, svg.into_string())
}
