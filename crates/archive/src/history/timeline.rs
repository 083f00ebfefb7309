//! Readings into spans, and the changes between them.

use std::collections::BTreeSet;

use serde::Serialize;
use tollscope_evidence::named_enum;
use tollscope_health::Outcome;
use tollscope_payment::Quote;

use super::{Reading, TickRef};
use crate::export::{CorrectionNote, Corrections};
use crate::index::{IndexedChange, IndexedEndpoint};

/// Like readings in a row. Rows that are no readings may lie between them.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Span {
    /// The first.
    pub first: TickRef,
    /// The last.
    pub last: TickRef,
    /// How many there were.
    pub readings: u64,
    /// What they said.
    #[serde(flatten)]
    pub reading: Reading,
    /// The corrections that cover any of them.
    pub corrections: Vec<CorrectionNote>,
}

named_enum! {
    /// What changed.
    #[non_exhaustive]
    pub enum ChangeKind {
        /// The rubric's version or revision. Readings on its two sides are not compared.
        SeriesBreak = "series-break",
        /// The outcome.
        Outcome = "outcome",
        /// The amounts, or the ways to pay.
        Price = "price",
        /// Who is paid.
        Payee = "payee",
    }
}

/// A difference between a reading and an earlier one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The tick that first showed it.
    #[serde(flatten)]
    pub tick: TickRef,
    /// What changed.
    pub kind: ChangeKind,
    /// What it was, in words.
    pub from: String,
    /// What it became.
    pub to: String,
}

pub(super) fn spans(
    changes: Vec<IndexedChange>,
    endpoint: &IndexedEndpoint,
    corrections: &Corrections,
) -> Vec<Span> {
    let ends = changes.iter().skip(1).map(|next| (next.before.clone(), next.readings_before));
    let ends: Vec<_> = ends.chain([(endpoint.last.clone(), endpoint.readings)]).collect();
    let mut spans: Vec<Span> = Vec::new();
    for (change, (last, readings_after)) in changes.into_iter().zip(ends) {
        let last = last.unwrap_or_else(|| change.tick.clone());
        let readings = readings_after.saturating_sub(change.readings_before);
        let (earliest, latest) = (change.tick.at.min(last.at), change.tick.at.max(last.at));
        let notes = corrections.on_span(endpoint.endpoint_id, change.entry, earliest, latest);
        match spans.last_mut().filter(|span| says_the_same(&span.reading, &change.reading)) {
            Some(span) => {
                (span.last, span.readings) = (last, span.readings + readings);
                let new: Vec<_> =
                    notes.into_iter().filter(|note| !span.corrections.contains(note)).collect();
                span.corrections.extend(new);
            }
            None => spans.push(Span {
                first: change.tick,
                last,
                readings,
                reading: change.reading,
                corrections: notes,
            }),
        }
    }
    spans
}

/// The order of offers, and the letter case of a hex address, are no difference.
fn says_the_same(a: &Reading, b: &Reading) -> bool {
    let terms = |reading: &Reading| {
        reading.quotes.iter().map(|q| (q.terms(), q.per.clone())).collect::<BTreeSet<_>>()
    };
    (a.rule, a.probe_class, standard(a), terms(a)) == (b.rule, b.probe_class, standard(b), terms(b))
}

fn standard(reading: &Reading) -> String {
    format!("rubric {}, revision {}", reading.rubric_version, reading.revision)
}

pub(super) fn changes(spans: &[Span]) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut last_quoted: Option<&Reading> = None;
    for (index, span) in spans.iter().enumerate() {
        let now = &span.reading;
        let mut note = |kind, from: String, to: String| {
            changes.push(Change { tick: span.first.clone(), kind, from, to })
        };
        match index.checked_sub(1).map(|before| &spans[before].reading) {
            Some(before) if standard(before) != standard(now) => {
                note(ChangeKind::SeriesBreak, standard(before), standard(now));
                last_quoted = None;
            }
            Some(before) if before.outcome != now.outcome => {
                note(
                    ChangeKind::Outcome,
                    before.outcome.label().to_owned(),
                    now.outcome.label().to_owned(),
                );
            }
            _ => {}
        }
        // A price is compared with the last one quoted, even across a time with none.
        let before = (now.outcome == Outcome::Quoted).then(|| last_quoted.replace(now)).flatten();
        let Some(before) = before else { continue };
        if prices(before) != prices(now) {
            note(
                ChangeKind::Price,
                in_words(before, |q| Some(q.price())),
                in_words(now, |q| Some(q.price())),
            );
        }
        if let Some(words) = payee_change(before, now) {
            note(ChangeKind::Payee, in_words(before, words), in_words(now, words));
        }
    }
    changes
}

fn prices(reading: &Reading) -> BTreeSet<[Option<String>; 5]> {
    let without_payee = |quote: &Quote| {
        let [scheme, network, asset, amount, _] = quote.terms();
        let amount = amount.map(|digits| digits.trim_start_matches('0').to_owned());
        [scheme, network, asset, amount, quote.per.clone()]
    };
    reading.quotes.iter().map(without_payee).collect()
}

/// How to put a payee in words, if anyone is paid who was not, or in a way that paid another.
/// Dropping an offer pays nobody new.
fn payee_change(before: &Reading, now: &Reading) -> Option<fn(&Quote) -> Option<String>> {
    let payees = |reading: &Reading| {
        let way_and_payee =
            |[scheme, network, asset, _, payee]: [_; 5]| Some(([scheme, network, asset], payee?));
        reading
            .quotes
            .iter()
            .map(Quote::terms)
            .filter_map(way_and_payee)
            .collect::<BTreeSet<(_, String)>>()
    };
    let (before, now) = (payees(before), payees(now));
    let (ways, known): (BTreeSet<_>, BTreeSet<_>) =
        before.iter().map(|(way, payee)| (way, payee)).unzip();
    if now.iter().any(|(_, payee)| !known.contains(payee)) {
        return Some(|quote| quote.pay_to.clone());
    }
    let is_rerouted = now.difference(&before).any(|(way, _)| ways.contains(way));
    is_rerouted.then_some(|quote| Some(format!("{} for {}", quote.pay_to.as_ref()?, quote.price())))
}

fn in_words(reading: &Reading, part: impl Fn(&Quote) -> Option<String>) -> String {
    let parts: BTreeSet<String> = reading.quotes.iter().filter_map(part).collect();
    parts
        .into_iter()
        .reduce(|all, next| format!("{all}, or {next}"))
        .unwrap_or_else(|| "none".to_owned())
}
