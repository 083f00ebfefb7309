//! A live quote against earlier ones.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;
use tollscope_payment::{Quote, Tokens};

use crate::finding::{Finding, NEEDS_HISTORY, Notes, quoted};
use crate::pins::Reason;
use crate::table::history::*;
use crate::{Case, offers};

/// This many readings in a row with a new payee each, and then another, is a pattern.
const ROTATION_READINGS: usize = 2;

/// Readings in a row that quoted the same terms.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Past {
    pub first: Timestamp,
    pub last: Timestamp,
    pub readings: u64,
    pub quotes: Vec<Quote>,
}

/// How long the live terms have stood in an archive. Nothing is known of the time between readings.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Standing {
    /// When the archive last saw a quote.
    pub last_reading: Timestamp,
    /// The run of readings with the live prices, unless the last one had others.
    pub price: Option<Stood>,
    /// The run of readings with all the live payees, unless the last one lacked any.
    pub payee: Option<Stood>,
}

/// An unbroken run of quotes, up to the latest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Stood {
    pub since: Timestamp,
    pub readings: u64,
}

type Key = Vec<Option<String>>;

fn prices(quotes: &[Quote]) -> BTreeSet<Key> {
    let price = |quote: &Quote| [&quote.terms()[..4], std::slice::from_ref(&quote.per)].concat();
    quotes.iter().map(price).collect()
}

fn payees(quotes: &[Quote]) -> BTreeSet<Key> {
    quotes.iter().map(Quote::terms).map(|[_, network, .., payee]| vec![network, payee]).collect()
}

pub(crate) fn check(case: &Case<'_>, live: &[Quote], notes: &mut Notes) -> Option<Standing> {
    live.first()?;
    let again = || case.further.as_ref()?.cors?.with_origin?.response();
    let rotates = again().is_some_and(|response| moved(live, &offers(response)))
        || case.past.is_some_and(|past| rotates(past, live));
    if rotates {
        notes.raise(Finding::new(PAYEE_ROTATES, "Requests in a row each named a new payee."));
    }
    let has_pins = against_pins(case, notes);
    let past: Vec<&Past> =
        case.past.into_iter().flatten().filter(|p| !p.quotes.is_empty()).collect();
    let Some(latest) = past.last() else {
        let reason = match case.past {
            Some(_) => "the archive has no quote of this endpoint",
            None => NEEDS_HISTORY,
        };
        // Pins hold one payee, and so cannot show a pattern.
        notes.skip_all(if has_pins { &[PAYEE_ROTATES] } else { ALL }, reason);
        return None;
    };
    against_latest(latest, live, rotates, case.tokens, notes);
    let stood = |holds: &dyn Fn(&[Quote]) -> bool| {
        let run = past.iter().rev().take_while(|past| holds(&past.quotes));
        run.fold(None, |later: Option<Stood>, past| {
            let readings = past.readings + later.map_or(0, |later| later.readings);
            Some(Stood { since: past.first, readings })
        })
    };
    let (live_prices, live_payees) = (prices(live), payees(live));
    Some(Standing {
        last_reading: latest.last,
        price: stood(&|quotes| prices(quotes) == live_prices),
        payee: stood(&|quotes| payees(quotes).is_superset(&live_payees)),
    })
}

/// Whether the same ways to pay name someone new.
fn moved(before: &[Quote], after: &[Quote]) -> bool {
    prices(before) == prices(after) && !payees(after).is_subset(&payees(before))
}

fn rotates(past: &[Past], live: &[Quote]) -> bool {
    let Some(recent) = past.last_chunk::<ROTATION_READINGS>() else { return false };
    let quotes: Vec<&[Quote]> = recent.iter().map(|past| &past.quotes[..]).chain([live]).collect();
    recent.iter().all(|past| past.readings == 1) && quotes.windows(2).all(|w| moved(w[0], w[1]))
}

/// Gives whether the endpoint has any pin.
fn against_pins(case: &Case<'_>, notes: &mut Notes) -> bool {
    let Some(pins) = case.pins else { return false };
    let verdict = pins.check_case(case);
    for refusal in &verdict.refusals {
        match refusal.reason {
            Reason::NotPinned | Reason::UrlUnknown => return false,
            Reason::PayeeNotPinned => notes.raise(Finding::new(PAYEE_CHANGED, &refusal.detail)),
            Reason::PriceOverCeiling => notes.raise(Finding::new(PRICE_CHANGED, &refusal.detail)),
            _ => {}
        }
    }
    true
}

fn against_latest(
    latest: &Past,
    live: &[Quote],
    rotates: bool,
    tokens: &Tokens,
    notes: &mut Notes,
) {
    let earlier: Vec<_> = latest.quotes.iter().map(|quote| (quote.terms(), quote)).collect();
    for quote in live.iter().take(crate::challenges::MAX_EXAMINED) {
        let [scheme, network, asset, amount, payee] = quote.terms();
        let on_network =
            || earlier.iter().filter(|(terms, _)| (&terms[0], &terms[1]) == (&scheme, &network));
        if let Some((_, before)) = on_network().next()
            && !rotates
            && on_network().all(|(terms, _)| terms[4] != payee)
        {
            let name = |quote: &Quote| quote.pay_to.as_deref().map_or("nobody".to_owned(), quoted);
            let message =
                format!("It pays {}; at {} it paid {}.", name(quote), latest.last, name(before));
            notes.raise(Finding::new(PAYEE_CHANGED, message));
        }
        let in_asset = || on_network().filter(|(terms, _)| terms[2] == asset);
        if let Some((_, before)) = in_asset().next()
            && in_asset().all(|(terms, _)| terms[3] != amount)
        {
            let (now, then) = (price_of(quote, tokens), price_of(before, tokens));
            let message = format!("It asks {now}; at {} it asked {then}.", latest.last);
            notes.raise(Finding::new(PRICE_CHANGED, message));
        }
    }
}

pub(crate) fn price_of(quote: &Quote, tokens: &Tokens) -> String {
    tollscope_evidence::text::excerpt(&quote.price_with(tokens), 160)
}
