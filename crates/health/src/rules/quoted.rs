//! The tests of R14a to R14f. Each names its combination of carriers in full, because read
//! loosely R14a would take every response that R14c and R14e are for.

use tollscope_payment::Attempt;
use tollscope_payment::Carrier::{MppHeader, X402Body, X402Header};

use super::Match;
use crate::answer::Answer;
use crate::{Evidence, Place};

/// Whether there is a quote in the x402 header, the x402 body and the MPP header.
fn carriers(answer: &Answer<'_>) -> [bool; 3] {
    [X402Header, X402Body, MppHeader].map(|carrier| answer.quotes_in(carrier))
}

pub(super) fn x402_header(answer: &Answer<'_>) -> Option<Match> {
    (carriers(answer) == [true, false, false]).then(|| cite(answer))
}

pub(super) fn x402_body(answer: &Answer<'_>) -> Option<Match> {
    (carriers(answer) == [false, true, false]).then(|| cite(answer))
}

pub(super) fn x402_twice(answer: &Answer<'_>) -> Option<Match> {
    (carriers(answer) == [true, true, false]).then(|| cite(answer))
}

pub(super) fn mpp(answer: &Answer<'_>) -> Option<Match> {
    (carriers(answer) == [false, false, true]).then(|| cite(answer))
}

pub(super) fn both_rails(answer: &Answer<'_>) -> Option<Match> {
    let [header, body, mpp] = carriers(answer);
    ((header || body) && mpp).then(|| cite(answer))
}

pub(super) fn jsonrpc(answer: &Answer<'_>) -> Option<Match> {
    let first = answer.quoting().find(|attempt| attempt.carrier.is_x402_in_jsonrpc())?;
    Some(Match::on_status(answer, [cite_attempt(first)]).with(first.carrier))
}

/// The first challenge of each carrier that quotes.
fn cite(answer: &Answer<'_>) -> Match {
    let mut firsts: Vec<&Attempt> = answer.quoting().collect();
    firsts.dedup_by_key(|attempt| attempt.carrier);
    Match::on_status(answer, firsts.into_iter().map(cite_attempt))
}

pub(super) fn cite_attempt(attempt: &Attempt) -> Evidence {
    match attempt.carrier.header_name() {
        Some(name) => Evidence::named(Place::Header, name, &attempt.excerpt),
        None => Evidence::new(Place::Body, &attempt.excerpt),
    }
}
