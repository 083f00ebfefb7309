//! The checks of MPP challenges, and what the stock client makes of them.

use tollscope_payment::{KnownRail, Place};

use crate::challenges::Mpp;
use crate::checks::mpp;
use crate::finding::Notes;
use crate::payers::{Examined, Ruling, UNDELIVERED};
use crate::table::mpp::MPP_CHALLENGE_MALFORMED;
use crate::{Case, Verdict};

pub(super) fn examine_mpp(case: &Case<'_>, challenge: &Mpp, notes: &mut Notes) -> Ruling {
    let start = notes.findings.len();
    mpp::check(case, challenge, notes);
    let method = challenge.param("method").unwrap_or_default();
    let intent = challenge.param("intent").unwrap_or_default();
    let sound = match (method, intent) {
        ("tempo", "session" | "subscription") | ("tempo" | "evm" | "stripe", "charge") => {
            Ruling::new(Verdict::Yes, format!("It pays by the {method} method."))
        }
        _ => Ruling::new(Verdict::WithSetup, "It needs a plug-in for this method or intent."),
    };
    Ruling::stopped_by(notes.errors_since(start), "It refuses the challenge.").unwrap_or(sound)
}

/// The stock client's ruling on the challenges in headers.
pub(crate) fn client_over_http(examined: &Examined<'_>) -> Ruling {
    let rulings = || examined.on(KnownRail::Mpp, Place::is_http);
    let Some(best) = Ruling::best(rulings()) else {
        return Ruling::new(Verdict::NotOffered, "There is no MPP challenge over HTTP.");
    };
    let malformed = rulings().flat_map(|ruling| ruling.because);
    let malformed = malformed.filter(|id| *id == MPP_CHALLENGE_MALFORMED).collect();
    examined
        .stopped_by(UNDELIVERED, "It never reads the challenge.")
        .or(Ruling::stopped_by(malformed, "One bad challenge makes it drop them all."))
        .unwrap_or(best)
}

/// Its ruling on those inside a JSON-RPC reply, if there are any.
pub(crate) fn client_in_jsonrpc(examined: &Examined<'_>) -> Option<Ruling> {
    Ruling::best(examined.on(KnownRail::Mpp, |at| !at.is_http()))
}
