//! The checks of L402 challenges, and what a stock client makes of them.
//!
//! `tests/interop/l402.test.js` holds this to @getalby/lightning-tools and the `bolt11` package.

use jiff::Timestamp;
use tollscope_payment::bolt11::Invoice;
use tollscope_payment::{KnownRail, Place, l402};

use crate::challenges::L402;
use crate::finding::{Finding, Notes};
use crate::payers::{Examined, Ruling, UNDELIVERED};
use crate::table::l402::*;
use crate::{Case, Verdict};

pub(super) fn examine_l402(case: &Case<'_>, challenge: &L402, notes: &mut Notes) -> Ruling {
    let start = notes.findings.len();
    let L402 { written, parsed } = challenge;
    // The parser folds the case of names, and clients do not.
    let spells = |name: &str| written.contains(&format!("{name}="));
    let whole = |finding: Finding| finding.at_line(l402::HEADER, "WWW-Authenticate: ", written);
    let at_invoice = |finding: Finding| {
        let before = "WWW-Authenticate: … invoice=\"";
        finding.at_line("invoice", before, parsed.param("invoice").unwrap_or_default())
    };
    if parsed.token().is_none() || !(spells("token") || spells("macaroon")) {
        notes
            .raise(whole(Finding::new(L402_TOKEN_MISSING, "There is no token= and no macaroon=.")));
    }
    let mut is_timed = true;
    match parsed.invoice.as_ref().filter(|_| spells("invoice")) {
        None => notes.raise(whole(Finding::new(L402_INVOICE_INVALID, "There is no invoice=."))),
        Some(Err(error)) => {
            notes.raise(at_invoice(Finding::new(
                L402_INVOICE_INVALID,
                format!("The invoice {error}."),
            )));
            notes.skip_all(
                &[L402_INVOICE_AMOUNTLESS, L402_INVOICE_EXPIRED],
                "the invoice could not be read",
            );
        }
        Some(Ok(invoice)) => {
            if invoice.amount_msat.is_none() {
                notes.raise(at_invoice(Finding::new(
                    L402_INVOICE_AMOUNTLESS,
                    "The invoice has no amount.",
                )));
            }
            match case.sent_at() {
                Some(sent_at) => notes.findings.extend(expiry(invoice, sent_at).map(at_invoice)),
                None => {
                    is_timed = false;
                    notes.skip(L402_INVOICE_EXPIRED, "the response has no Date");
                }
            }
        }
    }
    Ruling::stopped_by(notes.errors_since(start), "It cannot pay the challenge.").unwrap_or_else(
        || match is_timed {
            true => Ruling::new(Verdict::Yes, "Its wallet pays the invoice."),
            false => Ruling::new(Verdict::Unknown, "The invoice may have expired.")
                .because([L402_INVOICE_EXPIRED]),
        },
    )
}

fn expiry(invoice: &Invoice, sent_at: Timestamp) -> Option<Finding> {
    let expires = Timestamp::from_second(invoice.expires_at.try_into().ok()?).ok()?;
    let message = format!("The invoice expires at {expires}, and was sent at {sent_at}.");
    (expires < sent_at).then(|| Finding::new(L402_INVOICE_EXPIRED, message))
}

/// Of several challenges, some clients take the first and some the last, so the worst decides.
pub(crate) fn client(examined: &Examined<'_>) -> Ruling {
    match examined.on(KnownRail::L402, Place::is_http).max_by_key(|ruling| ruling.verdict) {
        Some(worst) => {
            examined.stopped_by(UNDELIVERED, "It may never read the challenge.").unwrap_or(worst)
        }
        None => Ruling::new(Verdict::NotOffered, "There is no L402 challenge."),
    }
}
