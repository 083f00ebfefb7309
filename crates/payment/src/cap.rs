//! How much of a response's challenges is kept. Whatever is left out is marked, and never so
//! much that a carrier which quotes would seem not to.

use crate::{Challenge, Quote, distinct_quotes};

/// The most offers in a row or in one challenge, and the most challenges kept of one list.
pub const MAX_OFFERS: usize = 64;

/// The most that a row keeps of one string of an offer, in bytes. A Lightning invoice fits.
pub const MAX_TERM_BYTES: usize = 1024;

/// The most text in all the offers of a row, in bytes. Any one offer fits.
pub const MAX_OFFERS_BYTES: usize = 16 * 1024;

/// Nothing shorter holds an offer on any rail, so a long list's junk is passed over unparsed.
pub(crate) const MIN_OFFER_BYTES: usize = r#"{"method":"a","request":{"amount":1}}"#.len();

pub(crate) const CAPPED: &str = "the limit is 64 offers or challenges";

/// Cuts offers down to what a row keeps, and gives whether anything was lost.
pub fn cap_quotes(quotes: &mut Vec<Quote>) -> bool {
    let (mut bytes, mut is_cut) = (0, false);
    let fits = |quote: &mut Quote| {
        for term in quote.strings_mut() {
            if term.len() > MAX_TERM_BYTES {
                term.truncate(term.floor_char_boundary(MAX_TERM_BYTES - '…'.len_utf8()));
                term.push('…');
                is_cut = true;
            }
            bytes += term.len();
        }
        bytes <= MAX_OFFERS_BYTES
    };
    let kept = quotes.iter_mut().take(MAX_OFFERS).map(fits).take_while(|fits| *fits).count();
    is_cut |= kept < quotes.len();
    quotes.truncate(kept);
    is_cut
}

/// Whether these challenges had, or have, more than a row keeps. If so, nothing follows from the
/// offers that are known.
pub fn is_capped(challenges: &[Challenge]) -> bool {
    let carried = || challenges.iter().filter(|challenge| challenge.carrier.is_some());
    let quotes = || carried().flat_map(|challenge| &challenge.offers).map(|offer| &offer.quote);
    challenges.iter().any(Challenge::is_capped)
        || carried().count() > MAX_OFFERS
        || (!surely_fit(quotes()) && cap_quotes(&mut distinct_quotes(quotes())))
}

/// Spares most responses a copy of their offers.
fn surely_fit<'a>(mut quotes: impl Iterator<Item = &'a Quote>) -> bool {
    let first = quotes.by_ref().take(MAX_OFFERS_BYTES / MAX_TERM_BYTES);
    let are_short = first.map(Quote::text_bytes).all(|bytes| bytes <= MAX_TERM_BYTES);
    are_short && quotes.next().is_none()
}

/// The first challenges among a list's entries. If there are more, the last says so, and if none
/// of them has an offer, it is the first of the rest that has.
pub(crate) fn first_challenges<T>(
    mut entries: impl Iterator<Item = T>,
    length_of: impl Fn(&T) -> usize,
    read: impl Fn(T) -> Option<Challenge>,
) -> Vec<Challenge> {
    let mut found: Vec<_> = entries.by_ref().filter_map(&read).take(MAX_OFFERS + 1).collect();
    if found.len() > MAX_OFFERS {
        let has_offer = |challenge: &Challenge| !challenge.offers.is_empty();
        let rest = entries.filter(|entry| length_of(entry) >= MIN_OFFER_BYTES).filter_map(&read);
        let mut rest = found.pop().into_iter().chain(rest);
        if !found.iter().any(has_offer)
            && let Some(quoting) = rest.find(has_offer)
        {
            found[MAX_OFFERS - 1] = quoting;
        }
        found[MAX_OFFERS - 1].mark_capped();
    }
    found
}
