//! A Lightning invoice is new in every challenge, so a pin holds what it says and not its text.

use tollscope_payment::Quote;
use tollscope_payment::bolt11::Invoice;

use super::members::{Member, Members, Role, Value};

/// A scheme, the member that has its invoice, and whether that is for a deposit or for the price.
const INVOICES: [(&str, &str, bool); 4] = [
    ("l402", "invoice", false),
    ("exact", "accepts[].extra.invoice", false),
    ("lightning", "request.methodDetails.invoice", false),
    ("lightning", "request.depositInvoice", true),
];

/// Each name of a Lightning price's unit, and the millisatoshis in it.
const UNITS: [(&str, u64); 3] = [("sat", 1000), ("msat", 1), ("BTC", 1)];

/// Puts in an invoice's place whatever it says that the offer does not. One that does not decode
/// stays held as text.
pub(super) fn open(members: &mut Members, quote: &mut Quote) -> Result<(), String> {
    let deposit = deposit_msat(members);
    for (scheme, path, is_deposit) in INVOICES {
        let is_it = |member: &&mut Member| member.path == path;
        let member = members.all.iter_mut().find(is_it);
        let Some(member) = member.filter(|_| quote.scheme.as_deref() == Some(scheme)) else {
            continue;
        };
        let Value::Text(text) = &member.value else { continue };
        let Ok(invoice) = Invoice::decode(text) else { continue };
        member.role = Role::Term;
        let payee = match &quote.pay_to {
            Some(named) if named.eq_ignore_ascii_case(&invoice.payee) => Role::Term,
            Some(_) => Role::Held,
            None => Role::Ordinary,
        };
        let network =
            if quote.settles_on() == Some(invoice.network) { Role::Term } else { Role::Held };
        let amount = match (invoice.amount_msat, price(quote)) {
            (Some(msat), _) if is_deposit => match deposit {
                Some(stated) if msat <= stated => Role::Ordinary,
                _ => Role::Held,
            },
            (Some(msat), Some((stated, unit))) => {
                // The invoice is what is paid, whatever the offer states.
                quote.amount = Some(stated.max(msat.div_ceil(unit)).to_string());
                Role::Term
            }
            _ => Role::Held,
        };
        let msat = invoice.amount_msat.map_or("none".to_owned(), |msat| msat.to_string());
        let said = [("payee", invoice.payee, payee), ("network", invoice.network.into(), network)];
        for (name, value, role) in said.into_iter().chain([("msat", msat, amount)]) {
            members.push(format!("{path}.({name})"), Value::Text(value), role)?;
        }
    }
    Ok(())
}

/// The deposit that a session states, which is in satoshis.
fn deposit_msat(members: &Members) -> Option<u64> {
    let stated = members.all.iter().find(|member| member.path == "request.depositAmount")?;
    let Value::Text(sats) = &stated.value else { return None };
    sats.parse::<u64>().ok()?.checked_mul(1000)
}

/// The stated price, and the millisatoshis in its unit.
fn price(quote: &Quote) -> Option<(u64, u64)> {
    let (_, unit) = UNITS.into_iter().find(|(name, _)| quote.asset.as_deref() == Some(name))?;
    Some((quote.amount.as_ref()?.parse().ok()?, unit))
}
