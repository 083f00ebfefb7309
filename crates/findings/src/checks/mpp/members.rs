//! The form of one member of an MPP request.

use tollscope_evidence::Url;
use tollscope_evidence::json::Json;
use tollscope_payment::is_caip2;
use tollscope_payment::mpp::token_address;

use super::methods::Form;
use super::{Request, rfc3339};
use crate::amount;
use crate::checks::money;
use crate::finding::{Finding, Notes, either, quoted, shown};
use crate::table::mpp::MPP_MEMBER_INVALID;
use crate::table::offer::ASSET_INVALID;

/// The most faults that are shown of one list.
const MAX_FAULTS: usize = 8;

const WHOLE_IN_BASIS_POINTS: u128 = 10_000;

/// Every token on Tempo has six decimals, and an address that starts so.
const TIP20_DECIMALS: u8 = 6;
const TIP20_PREFIX: &str = "0x20c0";

impl Request<'_> {
    pub(super) fn check_member(&self, path: &str, value: Json<'_>, form: Form, notes: &mut Notes) {
        let field = format!("request.{path}");
        notes.findings.extend(self.faults(&field, value, form));
    }

    fn faults(&self, field: &str, value: Json<'_>, form: Form) -> Vec<Finding> {
        let text = value.string().unwrap_or_default();
        let finding = match (self.wanted(value, form), form) {
            (Some(wanted), _) => {
                Some(invalid(field, &format!("is {}, not {wanted}", shown(value))))
            }
            (None, Form::Price) => money::amount(field, value, self.decimals()),
            (None, Form::Payee) => self.payee(field, &text, &self.network),
            (None, Form::Token) => self.token(field, &text),
            (None, Form::Splits(most)) => return self.splits(field, value, most),
            (None, Form::Shares) => return self.shares(field, value),
            (None, _) => None,
        };
        let is_address = matches!(form, Form::Payee | Form::Token | Form::Address);
        let checksum = is_address.then(|| self.checksum(field, &text, form)).flatten();
        let all = finding.into_iter().chain(checksum);
        all.map(|finding| self.at_value(field, value, finding)).collect()
    }

    fn checksum(&self, field: &str, address: &str, form: Form) -> Option<Finding> {
        // Where the stock client encodes the address, and so throws on it.
        let is_refused = match (self.method, self.intent) {
            ("tempo", "charge") => !self.is_free,
            ("tempo", _) => !field.ends_with("escrowContract"),
            ("evm", "charge") => matches!(form, Form::Token),
            _ => false,
        };
        money::checksum(field, address, self.tokens.address_form(&self.network), is_refused)
    }

    /// What a value should be, in words, if it is not that.
    fn wanted(&self, value: Json<'_>, form: Form) -> Option<String> {
        let string = value.string();
        let is = |test: &dyn Fn(&str) -> bool| string.as_deref().is_some_and(test);
        let each = |test: &dyn Fn(&str) -> bool| {
            let passes = |item: &Json<'_>| item.string().is_some_and(|text| test(&text));
            value.array().is_some_and(|items| !items.is_empty() && items.iter().all(passes))
        };
        let whole = value.number().and_then(|digits| digits.parse::<i64>().ok());
        let listed = |names: &[&str]| {
            let names: Vec<String> = names.iter().map(|name| quoted(name)).collect();
            either(&Vec::from_iter(names.iter().map(String::as_str)))
        };
        let (fits, wanted): (bool, String) = match form {
            Form::Price => return None,
            Form::Payee | Form::Token | Form::Invoice | Form::Text => {
                (string.is_some(), "a string".into())
            }
            Form::Address => match self.tokens.address_form(&self.network) {
                Some(form) => (is(&|text| form.fits(text)), form.description.clone()),
                None => (string.is_some(), "a string".into()),
            },
            Form::Decimals => match self.asset() {
                Some(known) => {
                    let wanted = format!("the {} of {}", known.decimals, known.symbol);
                    (whole == Some(known.decimals.into()), wanted)
                }
                None => (whole.is_some_and(|n| (0..=255).contains(&n)), "a count of places".into()),
            },
            Form::Splits(_) | Form::Shares => (value.array().is_some(), "a list".into()),
            Form::Texts => (each(&|_| true), "a list of one or more strings".into()),
            Form::Object => (value.object().is_some(), "an object".into()),
            Form::Flag => (matches!(value.source(), "true" | "false"), "true or false".into()),
            Form::Digits => (is(&amount::is_atomic), "a string of digits".into()),
            Form::Count => (
                is(&|text| amount::is_atomic(text) && !text.starts_with('0')),
                "a string of digits, from \"1\" up".into(),
            ),
            Form::Positive => (whole.is_some_and(|n| n > 0), "a whole JSON number over 0".into()),
            Form::Hash(prefix) => (
                is(&|text| text.strip_prefix(prefix).is_some_and(is_32_bytes)),
                format!("{prefix}{}64 hex digits", if prefix.is_empty() { "" } else { " and " }),
            ),
            Form::Time => (is(&|text| rfc3339(text).is_some()), "an RFC 3339 time".into()),
            Form::HttpsUrl => (
                is(&|text| Url::parse(text).is_ok_and(|url| url.scheme() == "https")),
                "an https URL".into(),
            ),
            Form::IsoCurrency => (self.asset().is_some(), "a currency code of ISO 4217".into()),
            Form::Caip2 => (is(&is_chain), "a CAIP-2 network id".into()),
            Form::Caip19 => (is(&|id| chain_of(id).is_some()), "a CAIP-19 asset id".into()),
            Form::OneOf(names) => (is(&|text| names.contains(&text)), listed(names)),
            Form::SomeOf(names) => {
                (each(&|text| names.contains(&text)), format!("a list of {}", listed(names)))
            }
            Form::NumberIn(numbers) => {
                let names: Vec<String> = numbers.iter().map(i64::to_string).collect();
                (whole.is_some_and(|n| numbers.contains(&n)), names.join(" or "))
            }
        };
        (!fits).then_some(wanted)
    }

    fn decimals(&self) -> Option<u8> {
        let known = self.asset().map(|asset| asset.decimals);
        known.or((self.method == "tempo").then_some(TIP20_DECIMALS))
    }

    pub(super) fn payee(&self, field: &str, payee: &str, network: &str) -> Option<Finding> {
        let currency = if network == self.network { &*self.currency } else { "" };
        money::payee_on(field, payee, token_address(self.method, currency), network, self.tokens)
    }

    fn token(&self, field: &str, address: &str) -> Option<Finding> {
        let is_tip20 = address.to_ascii_lowercase().starts_with(TIP20_PREFIX);
        let other = self.asset().filter(|known| !known.symbol.starts_with("USDC"));
        money::asset(field, address, &self.network, self.tokens).or_else(|| {
            let fault = match (self.method, other) {
                ("tempo", _) if !is_tip20 => {
                    format!("does not start {TIP20_PREFIX}, as Tempo's do")
                }
                ("usdc", Some(other)) => format!("is {}, and the method is usdc", other.symbol),
                _ => return None,
            };
            Some(Finding::new(ASSET_INVALID, format!("{field} {fault}.")))
        })
    }

    fn splits(&self, field: &str, list: Json<'_>, most: usize) -> Vec<Finding> {
        let members = [("recipient", Form::Payee), ("amount", Form::Digits)];
        let splits = list.array().unwrap_or_default();
        let mut faults = self.entry_faults(field, &splits, &members);
        if self.method == "tempo" {
            let members = [("memo", Form::Hash("0x"))];
            let has_memo = |split: &Json<'_>| split.get("memo").is_some_and(|memo| !memo.is_null());
            let with_memos = splits.iter().enumerate().filter(|(_, split)| has_memo(split));
            let of_memos =
                with_memos.flat_map(|(at, split)| self.entry(field, at, *split, &members));
            faults.extend(of_memos.take(MAX_FAULTS));
        }
        let (total, price) = (total_of(&splits, "amount"), self.digits("amount"));
        let takes_all = |price: &String| amount::compare(&total.to_string(), price).is_ge();
        let fault = match price.filter(|price| total > 0 && takes_all(price)) {
            Some(price) => format!("come to {total}, which leaves nothing of {}", quoted(&price)),
            None if splits.len() > most => format!("are {}, and the most is {most}", splits.len()),
            None => return faults,
        };
        faults.push(self.at_value(field, list, invalid(field, &fault)));
        faults
    }

    fn shares(&self, field: &str, list: Json<'_>) -> Vec<Finding> {
        let shares = list.array().unwrap_or_default();
        let members = [("recipient", Form::Payee), ("shareBps", Form::Positive)];
        let mut faults = self.entry_faults(field, &shares, &members);
        let total = total_of(&shares, "shareBps");
        if total > WHOLE_IN_BASIS_POINTS {
            let fault = format!("come to {total} basis points, of {WHOLE_IN_BASIS_POINTS}");
            faults.push(self.at_value(field, list, invalid(field, &fault)));
        }
        faults
    }

    fn entry_faults(&self, field: &str, list: &[Json<'_>], all: &[(&str, Form)]) -> Vec<Finding> {
        let faults = list.iter().enumerate().flat_map(|(at, one)| self.entry(field, at, *one, all));
        faults.take(MAX_FAULTS).collect()
    }

    fn entry(&self, list: &str, at: usize, entry: Json<'_>, all: &[(&str, Form)]) -> Vec<Finding> {
        let field = format!("{list}[{at}]");
        let of_member = |&(name, form): &(&str, Form)| match entry.get(name) {
            Some(value) => self.faults(&format!("{field}.{name}"), value, form),
            None => vec![self.at_value(&field, entry, invalid(&field, &format!("has no {name}")))],
        };
        all.iter().flat_map(of_member).collect()
    }
}

pub(super) fn invalid(field: &str, fault: &str) -> Finding {
    Finding::new(MPP_MEMBER_INVALID, format!("{field} {fault}."))
}

/// The sum of one member of each entry. No ledger holds an amount that saturates it.
fn total_of(entries: &[Json<'_>], name: &str) -> u128 {
    let digits = entries.iter().filter_map(|entry| entry.get(name)?.text());
    let amounts = digits.filter(|text| amount::is_atomic(text));
    amounts.map(|text| text.parse().unwrap_or(u128::MAX)).fold(0, u128::saturating_add)
}

fn is_32_bytes(digits: &str) -> bool {
    digits.len() == 64 && digits.bytes().all(|b| b.is_ascii_hexdigit())
}

fn is_chain(id: &str) -> bool {
    id.split_once(':').is_some_and(|(namespace, reference)| is_caip2(namespace, reference))
}

/// The network of a CAIP-19 id.
pub(super) fn chain_of(asset: &str) -> Option<&str> {
    let (chain, token) = asset.split_once('/')?;
    let (standard, reference) = token.split_once(':')?;
    (is_chain(chain) && !standard.is_empty() && !reference.is_empty()).then_some(chain)
}
