//! The terms of a listing's entry against the live offers.

use tollscope_evidence::json::{Json, Object};
use tollscope_payment::{Asset, KnownRail, Quote, Tokens, network_id, same_address, same_asset};

use super::short_text;
use crate::amount;
use crate::challenges::MAX_EXAMINED;
use crate::document::Document;
use crate::finding::{Finding, Notes, quoted, shown};
use crate::history::price_of;
use crate::table::listing::LISTING_DRIFT;

/// One field of an offer: its names in a listing, its live value, and when the two agree.
type Field =
    (&'static [&'static str], fn(&Quote) -> Option<&String>, fn(&Quote, &str, &str) -> bool);

/// From the widest to the narrowest, so that the first to differ is the one to report.
const FIELDS: [Field; 4] = [
    (&["network"], |q| q.network.as_ref(), |_, a, b| network_id(a) == network_id(b)),
    (&["asset", "currency"], |q| q.asset.as_ref(), |q, a, b| same_asset(q.settles_on(), a, b)),
    (&["payTo", "recipient"], |q| q.pay_to.as_ref(), |_, a, b| same_address(a, b)),
    (
        &["amount", "maxAmountRequired"],
        |q| q.amount.as_ref(),
        |_, a, b| amount::compare(a, b).is_eq(),
    ),
];

pub(super) struct Entry<'a> {
    pub document: Document,
    pub name: &'a str,
    pub live: &'a [Quote],
    pub tokens: &'a Tokens,
}

impl Entry<'_> {
    /// Gives whether anything could be compared.
    pub fn compare(&self, notes: &mut Notes) -> bool {
        let root = self.document.root();
        let terms = root.get("x-payment-info").unwrap_or(root);
        let list = |key| terms.get(key)?.array();
        let is_mpp = list("offers").is_some() || terms.get("intent").is_some();
        let offers = list("offers").or_else(|| list("accepts")).unwrap_or_else(|| vec![terms]);
        let mut has_compared =
            terms.get("price").is_some_and(|price| self.compare_dollars(price, notes));
        for offer in offers.into_iter().take(MAX_EXAMINED).filter_map(Json::object) {
            has_compared |= self.compare_offer(&offer, is_mpp, notes);
        }
        has_compared
    }

    fn drift(&self, key: &str, listed: Json<'_>, live: &str) -> Finding {
        let message =
            format!("{} lists {key} {}, and the live challenge {live}.", self.name, shown(listed));
        Finding::new(LISTING_DRIFT, message).at(&self.document, key, listed)
    }

    fn compare_offer(&self, offer: &Object<'_>, is_mpp: bool, notes: &mut Notes) -> bool {
        let mut fitting: Vec<&Quote> = self.live.iter().collect();
        let method = offer.get("method").filter(|_| is_mpp);
        if let Some(method) = method {
            let name = method.string();
            let is_it = |q: &&Quote| q.scheme.as_deref() == name.as_deref();
            let may_be_it = |quote: &&Quote| match quote.rail.known() {
                // mppx lists its x402 offers under the method that makes them.
                KnownRail::X402 => true,
                KnownRail::Mpp | KnownRail::L402 => false,
            };
            if fitting.iter().any(is_it) {
                fitting.retain(is_it);
            } else if !fitting.iter().any(may_be_it) {
                notes.raise(self.drift("method", method, "does not offer it"));
                return true;
            }
        }
        let mut has_compared = false;
        for (keys, live_value, agree) in FIELDS {
            let listed = keys.iter().find_map(|key| Some((*key, offer.get(key)?)));
            let Some((key, value)) = listed else { continue };
            let Some(text) = short_text(value) else { continue };
            if key.to_lowercase().contains("amount") && !amount::is_atomic(&text) {
                has_compared |= self.compare_dollars(value, notes);
                continue;
            }
            let is_ticker = |q: &Quote| {
                keys[0] == "asset"
                    && Asset::of(q, self.tokens)
                        .is_some_and(|a| a.symbol.to_lowercase().contains(&text.to_lowercase()))
            };
            let Some(first) = fitting.iter().find_map(|quote| live_value(quote)) else { continue };
            fitting.retain(|q| {
                is_ticker(q) || live_value(q).is_some_and(|live| agree(q, &text, live))
            });
            has_compared = true;
            if fitting.is_empty() {
                notes.raise(self.drift(key, value, &format!("has {}", quoted(first))));
                break;
            }
        }
        has_compared
    }

    /// x402scan's dialect prices in decimal dollars: one amount, or a range.
    fn compare_dollars(&self, price: Json<'_>, notes: &mut Notes) -> bool {
        let currency = price.get("currency").and_then(Json::string);
        let fixed = price.get("amount").or(Some(price).filter(|price| price.text().is_some()));
        let Some((least, most)) = fixed.or(price.get("min")).zip(fixed.or(price.get("max"))) else {
            return false;
        };
        let is_within = |quote: &Quote| {
            let asset = Asset::of(quote, self.tokens).filter(|asset| asset.is_dollar)?;
            let atomic = |bound| amount::to_atomic(&short_text(bound)?, asset.decimals);
            let live = quote.amount.as_ref().filter(|live| amount::is_atomic(live))?;
            let against = |bound| Some(amount::compare(live, &atomic(bound)?));
            Some(against(least)?.is_ge() && against(most)?.is_le())
        };
        let compared: Vec<_> = self.live.iter().filter_map(|q| Some((q, is_within(q)?))).collect();
        let in_dollars = currency.is_none_or(|code| code.to_uppercase().starts_with("USD"));
        let Some((first, _)) = compared.first().filter(|_| in_dollars) else { return false };
        if !compared.iter().any(|(_, is_within)| *is_within) {
            let (key, listed) =
                fixed.map_or(("a price range up to", most), |fixed| ("the price", fixed));
            let mut finding =
                self.drift(key, listed, &format!("asks {}", price_of(first, self.tokens)));
            finding.field = Some("price".to_owned());
            notes.raise(finding);
        }
        true
    }
}
