//! The tests of the rules for no response: R0 to R3b, and R20.

use tollscope_evidence::{Cause, Failure, Phase, Skip, VantageCheck, text};

use super::Match;
use crate::{Detail, Evidence, Place, Rubric};

pub(super) fn vantage_failed(vantage: &VantageCheck) -> Option<Match> {
    let VantageCheck::Failed(references) = vantage else { return None };
    let evidence =
        references.iter().map(|failure| Evidence::named(Place::Network, "reference", failure));
    Some(Match::citing(evidence).with(Detail::VantageFailed))
}

pub(super) fn dns(failure: &Failure, _: Rubric) -> Option<Match> {
    (failure.phase == Phase::Dns).then(|| cite(failure))
}

pub(super) fn tcp(failure: &Failure, rubric: Rubric) -> Option<Match> {
    let is_named = matches!(failure.cause, Cause::TcpRefused | Cause::TcpTimeout);
    let takes_the_rest = !rubric.admits_unnamed_failures() && !is_reset_or_tls(failure);
    (is_named || takes_the_rest).then(|| cite(failure))
}

pub(super) fn reset_or_tls(failure: &Failure, _: Rubric) -> Option<Match> {
    is_reset_or_tls(failure).then(|| cite(failure))
}

pub(super) fn unnamed(failure: &Failure, _: Rubric) -> Option<Match> {
    Some(cite(failure).with(Detail::TransportUnknown))
}

pub(super) fn skipped(skip: &Skip) -> Match {
    Match::citing([Evidence::new(Place::Prober, &skip.detail)]).with(skip.reason)
}

fn is_reset_or_tls(failure: &Failure) -> bool {
    failure.phase == Phase::Tls || failure.cause == Cause::ConnectionReset
}

fn cite(failure: &Failure) -> Match {
    let step = Evidence::named(Place::Network, failure.phase.as_str(), &failure.detail);
    let bytes = Some(&failure.received).filter(|bytes| !bytes.is_empty());
    let bytes = bytes.map(|bytes| Evidence::new(Place::Body, &text::decode(bytes, None)));
    Match::citing([step].into_iter().chain(bytes)).with(failure.cause)
}
