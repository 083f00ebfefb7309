//! The tests of R14a to R14f, and of our own rules. R14a to R14e each name their combination
//! of carriers in full, because read loosely R14a would take every response that R14c and R14e
//! are for.

use tollscope_payment::{Attempt, Carrier};

use super::Match;
use crate::answer::Answer;
use crate::counting::Counted;
use crate::{Evidence, Place};

pub(super) fn jsonrpc(answer: &Answer<'_>) -> Option<Match> {
    let first = answer.quoting_as(Counted::InJsonRpc).next()?;
    Some(Match::on_status(answer, [cite_attempt(first)]).with(first.carrier))
}

pub(super) fn first_as(answer: &Answer<'_>, way: Counted) -> Option<Match> {
    Some(Match::on_status(answer, [cite_attempt(answer.quoting_as(way).next()?)]))
}

/// Cites the first challenge of each carrier, if the carriers that quote are one of these sets.
pub(super) fn in_exactly(answer: &Answer<'_>, sets: &[&[Carrier]]) -> Option<Match> {
    let mut firsts: Vec<&Attempt> = answer.quoting_as(Counted::OverHttp).collect();
    firsts.dedup_by_key(|attempt| attempt.carrier);
    let are_those = sets.iter().any(|set| firsts.iter().map(|attempt| &attempt.carrier).eq(*set));
    are_those.then(|| Match::on_status(answer, firsts.into_iter().map(cite_attempt)))
}

pub(super) fn cite_attempt(attempt: &Attempt) -> Evidence {
    match attempt.carrier.header_name() {
        Some(name) => Evidence::named(Place::Header, name, &attempt.excerpt),
        None => Evidence::new(Place::Body, &attempt.excerpt),
    }
}
