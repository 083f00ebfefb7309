//! The checks of MPP challenges, and what the stock client makes of them.

use tollscope_evidence::Response;
use tollscope_payment::mpp::HEADER;
use tollscope_payment::{KnownRail, Place, x402};

use crate::challenges::{Challenges, Mpp};
use crate::checks::mpp::{self, Request};
use crate::finding::Notes;
use crate::mpp_client::{self, Obstacle, Stance, reading};
use crate::payers::{Examined, Ruling, UNDELIVERED};
use crate::table::mpp::MPP_CHALLENGE_MALFORMED;
use crate::{Case, Finding, Verdict};

/// Checks every challenge. Gives one ruling on those in headers, and one on those in JSON-RPC.
pub(super) fn examine_mpp(
    case: &Case<'_>,
    response: &Response,
    found: &Challenges,
    notes: &mut Notes,
) -> Vec<(KnownRail, Place, Ruling)> {
    let (in_header, in_jsonrpc): (Vec<&Mpp>, Vec<&Mpp>) =
        found.mpp.iter().partition(|challenge| challenge.place.is_http());
    let mut rulings = Vec::new();
    for list in [in_header, in_jsonrpc] {
        let (Some(first), start) = (list.first(), notes.findings.len()) else { continue };
        let stances: Vec<Stance> = list.iter().map(|one| stance(case, one, notes)).collect();
        let obstacle = match first.place.is_http() {
            true => unread_in_header(response, &list),
            false => unread_in_jsonrpc(response, found),
        };
        let mut malformed = notes.errors_since(start);
        malformed.retain(|id| *id == MPP_CHALLENGE_MALFORMED);
        let unread = obstacle.map(|(ruling, finding)| {
            // A fault that has its error needs no warning beside it.
            if ruling.reason == reading::UNPARSED && !malformed.is_empty() {
                return Ruling { because: Vec::new(), ..ruling }.because(malformed);
            }
            notes.raise(finding);
            ruling
        });
        let ruling = match unread {
            Some(unread) if unread.verdict == Verdict::No => Some(unread),
            unread => {
                let read = mpp_client::ruling(&stances, notes);
                read.into_iter().chain(unread).max_by_key(|ruling| ruling.verdict)
            }
        };
        rulings.extend(ruling.map(|ruling| (KnownRail::Mpp, first.place, ruling)));
    }
    rulings
}

fn stance(case: &Case<'_>, challenge: &Mpp, notes: &mut Notes) -> Stance {
    let start = notes.findings.len();
    mpp::check(case, challenge, notes);
    let request = Request::of(challenge, case.tokens, case.sent_at());
    Stance::of(request.as_ref(), case.url(), notes.errors_since(start), notes)
}

fn unread_in_header(response: &Response, list: &[&Mpp]) -> Option<(Ruling, Finding)> {
    let of_one = |challenge: &&Mpp| {
        let (name, obstacle) = reading::in_header(challenge)?;
        Some((obstacle.ruling(), mpp::at(challenge, name, obstacle.finding())))
    };
    let at_header = |name, obstacle: Obstacle| {
        (obstacle.ruling(), obstacle.finding().at_header_named(response, name))
    };
    (list.iter().find_map(of_one))
        .or_else(|| Some(at_header(HEADER, reading::after_stray_quote(response)?)))
        .or_else(|| Some(at_header(x402::HEADER, reading::beside_x402(response)?)))
}

fn unread_in_jsonrpc(response: &Response, found: &Challenges) -> Option<(Ruling, Finding)> {
    let reply = found.rpc.as_ref();
    let (path, obstacle) = reading::in_jsonrpc(response, reply.map(|reply| reply.root()))?;
    let finding = match reply.and_then(|reply| Some((reply, reply.root().at(path)?))) {
        Some((reply, value)) => obstacle.finding().at(reply, path, value),
        None => obstacle.finding(),
    };
    Some((obstacle.ruling(), finding))
}

/// The stock client's ruling on the challenges in headers.
pub(crate) fn client_over_http(examined: &Examined<'_>) -> Ruling {
    let Some(ruling) = examined.on(KnownRail::Mpp, Place::is_http).next() else {
        return Ruling::new(Verdict::NotOffered, "There is no MPP challenge over HTTP.");
    };
    examined.stopped_by(UNDELIVERED, "It never reads the challenge.").unwrap_or(ruling)
}

/// Its ruling on those inside a JSON-RPC reply, if there are any.
pub(crate) fn client_in_jsonrpc(examined: &Examined<'_>) -> Option<Ruling> {
    examined.on(KnownRail::Mpp, |at| !at.is_http()).next()
}
