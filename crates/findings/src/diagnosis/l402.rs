//! The checks of L402 challenges, and what a stock client makes of them.
//!
//! `tests/interop/l402.test.js` holds this to @getalby/lightning-tools and the `bolt11` package.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex_lite::Regex;
use tollscope_payment::{KnownRail, Place, l402};

use crate::challenges::L402;
use crate::checks::invoice::expired;
use crate::finding::{Finding, Notes};
use crate::payers::{Examined, Ruling, UNDELIVERED};
use crate::table::l402::*;
use crate::{Case, Verdict};

/// The only version of the protocol, and so that of a challenge that states none.
const VERSION: &str = "0";

/// What the stock client takes from a header. It knows no schemes and no escapes, heeds the case
/// of names, ends a bare value only at a comma, and keeps the last of two.
struct Taken {
    token: Option<String>,
    invoice: Option<String>,
}

impl Taken {
    fn from(header: &str) -> Self {
        static PAIR: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(\w+)=(?:"([^"]*)"|'([^']*)'|([^,]*))"#).expect("it is a pattern")
        });
        let text = header.replacen("L402", "", 1).replacen("LSAT", "", 1);
        let pairs = PAIR.captures_iter(text.trim()).filter_map(|pair| {
            let mut parts = pair.iter().skip(1).flatten().map(|part| part.as_str());
            parts.next().zip(parts.next())
        });
        let pairs: HashMap<&str, &str> = pairs.collect();
        let value = |name| pairs.get(name).filter(|v| !v.is_empty()).map(|v| (*v).to_owned());
        Self { token: value("token").or(value("macaroon")), invoice: value("invoice") }
    }
}

/// The client reads every copy of the header as one, so its neighbours can spoil a challenge.
fn misread(case: &Case<'_>, all: &[L402]) -> Option<Finding> {
    let copies = case.reply.response()?.head().all(l402::HEADER);
    let taken = Taken::from(&copies.map(|copy| copy.text()).collect::<Vec<_>>().join(", "));
    let has_invoice = |one: &&L402| one.parsed.param("invoice") == taken.invoice.as_deref();
    let mut meant = all.iter().filter(has_invoice).peekable();
    let (id, name) = match meant.peek().copied() {
        None => (L402_INVOICE_INVALID, "invoice"),
        Some(_) if meant.any(|one| one.parsed.token() == taken.token.as_deref()) => return None,
        Some(_) => (L402_TOKEN_MISSING, "token"),
    };
    let message = format!("The stock client reads another {name} from the header, or none.");
    Some(Finding::new(id, message))
}

/// `all` is every L402 challenge of the response.
pub(super) fn examine_l402(
    case: &Case<'_>,
    challenge: &L402,
    all: &[L402],
    notes: &mut Notes,
) -> Ruling {
    let start = notes.findings.len();
    let L402 { written, parsed } = challenge;
    let taken = Taken::from(written);
    let whole = |finding: Finding| finding.at_line(l402::HEADER, "WWW-Authenticate: ", written);
    let at_invoice = |finding: Finding| {
        let before = "WWW-Authenticate: … invoice=\"";
        finding.at_line("invoice", before, parsed.param("invoice").unwrap_or_default())
    };
    if parsed.token().is_none() || taken.token.is_none() {
        notes.raise(whole(Finding::new(
            L402_TOKEN_MISSING,
            "A client finds no token= and no macaroon=.",
        )));
    }
    let mut is_timed = true;
    match parsed.invoice.as_ref().filter(|_| taken.invoice.is_some()) {
        None => {
            notes.raise(whole(Finding::new(L402_INVOICE_INVALID, "A client finds no invoice=.")))
        }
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
                Some(sent_at) => {
                    let finding = |message| at_invoice(Finding::new(L402_INVOICE_EXPIRED, message));
                    notes.findings.extend(expired(invoice, sent_at).map(finding));
                }
                None => {
                    is_timed = false;
                    notes.skip(L402_INVOICE_EXPIRED, "the response has no Date");
                }
            }
        }
    }
    let is_last = all.last().is_some_and(|last| std::ptr::eq(last, challenge));
    if is_last && notes.errors_since(start).is_empty() {
        notes.findings.extend(misread(case, all).map(whole));
    }
    let is_known = parsed.param("version").is_none_or(|version| version == VERSION);
    Ruling::stopped_by(notes.errors_since(start), "It cannot pay the challenge.").unwrap_or_else(
        || match is_timed {
            _ if !is_known => Ruling::new(Verdict::Unknown, "We do not know this version of L402."),
            true => Ruling::new(Verdict::Yes, "Its wallet pays the invoice."),
            false => Ruling::new(Verdict::Unknown, "The invoice may have expired.")
                .because([L402_INVOICE_EXPIRED]),
        },
    )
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
