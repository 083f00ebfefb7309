//! Tells a payee that rotates, or a price that floats, from one that has changed.
//!
//! A *term* is the price or the payee of one way to pay: a scheme, a network and an asset. Each is
//! followed alone, so that one which keeps changing hides no change in another.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tollscope_payment::Quote;

use super::short_digest;
use crate::history::{ChangeKind, Reading};

/// A term has settled once this many quotes in a row have had the same value.
const SETTLED_AFTER: u64 = 3;
/// A term that goes back to changing needs twice as many each time, up to this. Otherwise a payee
/// drawn from a small pool would settle by chance, again and again.
const MAX_SETTLED_AFTER: u64 = 24;
const FORGOTTEN_AFTER: u64 = 2 * MAX_SETTLED_AFTER;

/// The terms of an endpoint that have changed lately, by the digest of their kind and way to pay.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Drift(BTreeMap<i64, Term>);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Term {
    /// How many quotes in a row have had its value.
    held: u64,
    /// How many it takes to settle, or 0 if it has never kept changing.
    settles_after: u64,
    keeps_changing: bool,
}

/// Stands for an offer's way to pay.
pub(super) fn way(quote: &Quote) -> i64 {
    short_digest(&&quote.terms()[..3])
}

fn key(kind: ChangeKind, quote: &Quote) -> i64 {
    way(quote).wrapping_add(kind as i64)
}

/// The values of each term of one kind.
fn values(kind: ChangeKind, reading: &Reading) -> BTreeMap<i64, BTreeSet<String>> {
    let mut all = BTreeMap::<_, BTreeSet<_>>::new();
    for quote in &reading.quotes {
        let [.., amount, payee] = quote.terms();
        let amount = amount.map(|digits| digits.trim_start_matches('0').to_owned());
        let value = if kind == ChangeKind::Price { amount } else { payee };
        all.entry(key(kind, quote)).or_default().extend(value);
    }
    all
}

impl Drift {
    /// Counts quotes in which nothing changed.
    pub fn hold(&mut self, quotes: u64) {
        self.0.retain(|_, term| {
            term.held += quotes;
            term.keeps_changing &= term.held < term.settles_after;
            term.held < FORGOTTEN_AFTER
        });
    }

    /// A reading without the values of the terms that keep changing.
    pub fn steady_part(&self, reading: &Reading) -> Reading {
        reading.without(|kind, quote| {
            self.0.get(&key(kind, quote)).is_some_and(|term| term.keeps_changing)
        })
    }

    /// Takes in a new quote, and gives the kinds of term that have just begun to keep changing.
    pub fn follow(&mut self, before: &Reading, now: &Reading) -> BTreeSet<ChangeKind> {
        let (mut earlier, mut begun) = (std::mem::take(&mut self.0), BTreeSet::new());
        for kind in [ChangeKind::Price, ChangeKind::Payee] {
            let before = values(kind, before);
            for (key, now) in values(kind, now) {
                let has_changed = before.get(&key).is_some_and(|before| match kind {
                    // Dropping an offer pays nobody new.
                    ChangeKind::Payee => !now.is_subset(before),
                    _ => now != *before,
                });
                let term = match earlier.remove(&key) {
                    Some(mut term) if has_changed => {
                        if !term.keeps_changing && term.held < SETTLED_AFTER {
                            term.keeps_changing = true;
                            term.settles_after =
                                (2 * term.settles_after).clamp(SETTLED_AFTER, MAX_SETTLED_AFTER);
                            begun.insert(kind);
                        }
                        Some(Term { held: 0, ..term })
                    }
                    None if has_changed => Some(Term::default()),
                    unchanged => unchanged,
                };
                self.0.extend(term.map(|term| (key, term)));
            }
        }
        begun
    }
}
