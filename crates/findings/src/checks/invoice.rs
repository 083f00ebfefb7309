//! A Lightning invoice against what its challenge says of it, on any rail. The invoice is what is
//! paid. A difference is given as the end of "the invoice …".

use jiff::Timestamp;
use tollscope_payment::bolt11::Invoice;

use crate::amount;

pub(crate) fn other_amount(invoice: &Invoice, stated_msat: &str) -> Option<String> {
    match invoice.amount_msat {
        None => Some("names no amount".to_owned()),
        Some(asked) if amount::compare(stated_msat, &asked.to_string()).is_eq() => None,
        Some(asked) if asked % 1000 == 0 => Some(format!("asks {} sat", asked / 1000)),
        Some(asked) => Some(format!("asks {asked} millisatoshis")),
    }
}

pub(crate) fn other_hash(invoice: &Invoice, stated: &str) -> Option<String> {
    let real = &invoice.payment_hash;
    (!stated.eq_ignore_ascii_case(real)).then(|| format!("has {real}"))
}

pub(crate) fn other_payee(invoice: &Invoice, stated: &str) -> Option<String> {
    let real = &invoice.payee;
    (!stated.eq_ignore_ascii_case(real)).then(|| format!("pays {real}"))
}

/// A sentence, if it had expired when it was sent.
pub(crate) fn expired(invoice: &Invoice, sent_at: Timestamp) -> Option<String> {
    let expires = Timestamp::from_second(invoice.expires_at.try_into().ok()?).ok()?;
    (expires < sent_at)
        .then(|| format!("The invoice expires at {expires}, and was sent at {sent_at}."))
}
