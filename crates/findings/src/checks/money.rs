//! Amounts, assets and payees, which both rails write alike.

use tollscope_evidence::json::Json;
use tollscope_payment::{AddressForm, is_caip2};

use crate::finding::{Finding, quoted, shown};
use crate::ledger::network_name;
use crate::table::offer::{AMOUNT_NOT_ATOMIC, ASSET_INVALID, PAYEE_INVALID};
use crate::{Severity, Tokens, amount};

pub(crate) fn amount(field: &str, value: Json<'_>, decimals: Option<u8>) -> Option<Finding> {
    let text = value.text().unwrap_or_default();
    if amount::is_atomic(&text) {
        value.number()?;
        let finding = Finding::new(AMOUNT_NOT_ATOMIC, format!("{field} is a JSON number."));
        return Some(finding.with_severity(Severity::Warning).expecting(quoted(&text)));
    }
    let expected = match text.trim() {
        digits if amount::is_atomic(digits) => Some(digits.to_owned()),
        // A whole number in another spelling, which is more likely units than dollars.
        _ if value.number().is_some() && value.integer().is_some() => None,
        price => decimals.and_then(|decimals| amount::to_atomic(price, decimals)),
    };
    let message = format!("{field} is {}, not a string of digits.", shown(value));
    Some(Finding::new(AMOUNT_NOT_ATOMIC, message).expecting(expected.map(|atomic| quoted(&atomic))))
}

pub(crate) fn payee(field: &str, payee: &str, form: Option<&AddressForm>) -> Option<Finding> {
    let invalid = |fault: &str| Finding::new(PAYEE_INVALID, format!("{field} {fault}."));
    let bare = payee.trim();
    if bare != payee {
        let expected = form.is_none_or(|form| form.fits(bare)).then(|| quoted(bare));
        return Some(invalid("has white space around it").expecting(expected));
    }
    let form = form?;
    if !form.fits(payee) {
        return Some(invalid(&format!("is {}, not {}", quoted(payee), form.description)));
    }
    form.is_zero(payee).then(|| invalid("is the zero address, which nobody can spend from"))
}

pub(crate) fn asset(field: &str, asset: &str, network: &str, tokens: &Tokens) -> Option<Finding> {
    let form = tokens.asset_form(network)?;
    if tokens.find(network, asset).is_some() {
        return None;
    }
    // A malformed id may well stand for the token's own chain.
    let is_real_chain = network.split_once(':').is_some_and(|(space, id)| is_caip2(space, id));
    let (fault, meant) = match tokens.usdc_anywhere(asset).filter(|_| is_real_chain) {
        Some(other) => {
            let [there, here] = [&*other.network, network].map(|id| network_name(id, tokens));
            let fault = format!("is USDC's address on {there}, and the network is {here}");
            (fault, tokens.by_symbol(network, "USDC"))
        }
        None if form.fits(asset) => return None,
        None => (
            format!("is {}, not {}", quoted(asset), form.description),
            tokens.by_symbol(network, asset).or(tokens.find(network, asset.trim())),
        ),
    };
    let finding = Finding::new(ASSET_INVALID, format!("{field} {fault}."));
    Some(finding.expecting(meant.map(|token| quoted(&token.address))))
}
