//! What a client needs from an option's `extra` before it can sign.

use tollscope_evidence::json::Json;

use super::option::Offer;
use crate::finding::{Finding, Notes, either, quoted, shown};
use crate::ledger::network_name;
use crate::table::offer::{EIP712_DOMAIN_MISMATCH, EIP712_DOMAIN_MISSING, SVM_FEE_PAYER_MISSING};

impl Offer<'_> {
    pub(super) fn check_domain(&self, notes: &mut Notes) {
        if self.transfers_by("permit2") || self.transfers_by("erc7710") {
            return;
        }
        let token = self.token.filter(|_| !self.signs_for_another_contract());
        let known = token.and_then(|token| token.domain.as_ref());
        let is_usable = |key: &&str| match self.extra.get(key) {
            Some(value) if value.number().is_some() => known.is_some(),
            value => value.and_then(Json::string).is_some_and(|text| !text.is_empty()),
        };
        let missing: Vec<&str> =
            ["name", "version"].into_iter().filter(|key| !is_usable(key)).collect();
        if !missing.is_empty() {
            let right = known.map_or(String::new(), |(name, version)| {
                let [name, version] = [name, version].map(|text| quoted(text));
                format!(" This token's name is {name} and its version {version}.")
            });
            let message = format!("{} has no {}.{right}", self.field("extra"), either(&missing));
            return self.raise_at("extra", Finding::new(EIP712_DOMAIN_MISSING, message), notes);
        }
        let Some((token, (name, version))) = token.zip(known) else {
            let reason = match self.signs_for_another_contract() {
                true => "an option signs for a contract other than its token",
                false => "a token is not in the table, to which --tokens adds",
            };
            return notes.skip(EIP712_DOMAIN_MISMATCH, reason);
        };
        let dated = token.as_of.as_ref().map_or(String::new(), |day| format!(" (as of {day})"));
        let whose =
            format!("{} on {}{dated}", token.symbol, network_name(&self.network, self.tokens));
        for (key, right) in [("name", name), ("version", version)] {
            let wrong =
                self.extra.get(key).filter(|given| given.string().as_deref() != Some(right));
            let Some(given) = wrong.map(shown) else { continue };
            let key = format!("extra.{key}");
            let message = format!("{} is {given}, which is not that of {whose}.", self.field(&key));
            let finding = Finding::new(EIP712_DOMAIN_MISMATCH, message).expecting(quoted(right));
            self.raise_at(&key, finding, notes);
        }
    }

    pub(super) fn check_fee_payer(&self, notes: &mut Notes) {
        let form = self.tokens.address_form(&self.network);
        let fault = match self.extra.string("feePayer") {
            Some(payer) if form.is_some_and(|form| form.fits(&payer)) => return,
            Some(payer) => format!("is {}, which is no address", quoted(&payer)),
            None => "is missing".to_owned(),
        };
        let message = format!("{} {fault}.", self.field("extra.feePayer"));
        self.raise_at("extra.feePayer", Finding::new(SVM_FEE_PAYER_MISSING, message), notes);
    }
}
