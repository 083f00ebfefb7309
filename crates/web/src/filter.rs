//! Which endpoints a search means. It looks at last readings only, so a withheld row never matches.

use tollscope_health::{Outcome, Rule};
use tollscope_index::view::Endpoint;
use tollscope_payment::{Asset, Network, Quote, Rail};

use super::reply::Refusal;
use super::visit::Visit;

pub const NAMES: [&str; 10] = [
    "q",
    "host",
    "vantage",
    "outcome",
    "rule",
    "rail",
    "network",
    "pay_to",
    "min_price",
    "max_price",
];

pub struct Filter<'a> {
    words: Vec<String>,
    host: Option<String>,
    vantage: Option<&'a str>,
    outcome: Option<Outcome>,
    rule: Option<&'static str>,
    rail: Option<Rail>,
    network: Option<&'a str>,
    payee: Option<&'a str>,
    dollars: [Option<f64>; 2],
}

impl<'a> Filter<'a> {
    pub fn of(visit: &'a Visit) -> Result<Self, Refusal> {
        let rule = visit.text("rule").map(|id| {
            let known = Rule::all().iter().find(|rule| rule.id.eq_ignore_ascii_case(id));
            known.map(|rule| rule.id).ok_or_else(|| Refusal::bad("rule: there is no such rule"))
        });
        let dollars = |name: &str| match visit.parsed::<f64>(name)? {
            Some(price) if !(price >= 0.0 && price.is_finite()) => {
                Err(Refusal::bad(format!("{name}: give 0 or more dollars")))
            }
            price => Ok(price),
        };
        Ok(Self {
            words: visit
                .text("q")
                .unwrap_or_default()
                .split_whitespace()
                .take(8)
                .map(str::to_ascii_lowercase)
                .collect(),
            host: visit.named_host(),
            vantage: visit.text("vantage"),
            outcome: visit.parsed("outcome")?,
            rule: rule.transpose()?,
            rail: visit.parsed("rail")?,
            network: visit
                .text("network")
                .map(|name| Network::find(&name.to_lowercase()).map_or(name, |known| known.caip2)),
            payee: visit.text("pay_to"),
            dollars: [dollars("min_price")?, dollars("max_price")?],
        })
    }

    /// An endpoint with no reading counts as not probed.
    pub fn takes(&self, endpoint: &Endpoint) -> bool {
        let reading = endpoint.reading();
        let asks_for_a_quote = self.rail.is_some()
            || self.network.or(self.payee).is_some()
            || self.dollars != [None; 2];
        self.host.as_ref().is_none_or(|host| *host == *endpoint.host)
            && self.vantage.is_none_or(|vantage| *vantage == *endpoint.vantage)
            && self
                .outcome
                .is_none_or(|outcome| outcome == reading.map_or(Outcome::NotProbed, |r| r.outcome))
            && self.rule.is_none_or(|rule| reading.is_some_and(|reading| reading.rule == rule))
            && (!asks_for_a_quote
                || reading.is_some_and(|reading| {
                    reading.quotes.iter().any(|quote| self.takes_quote(quote))
                }))
            && (self.words.is_empty() || self.finds_its_words(endpoint))
    }

    fn finds_its_words(&self, endpoint: &Endpoint) -> bool {
        let mut text = [&*endpoint.url, endpoint.mcp_tool.as_deref().unwrap_or_default()].join(" ");
        text.make_ascii_lowercase();
        self.words.iter().all(|word| text.contains(word) || word.parse() == Ok(endpoint.id))
    }

    fn takes_quote(&self, quote: &Quote) -> bool {
        let is_payee = |wanted: &str| {
            // Only a hex address is the same in any case.
            quote.pay_to.as_deref().is_some_and(|payee| {
                payee == wanted || (payee.starts_with("0x") && payee.eq_ignore_ascii_case(wanted))
            })
        };
        let [least, most] = self.dollars;
        let is_in_range = |price: f64| {
            least.is_none_or(|least| price >= least) && most.is_none_or(|most| price <= most)
        };
        self.rail.is_none_or(|rail| rail == quote.rail)
            && self.network.is_none_or(|network| {
                quote.network_caip2.as_deref().or(quote.network.as_deref()) == Some(network)
            })
            && self.payee.is_none_or(is_payee)
            && (self.dollars == [None; 2] || dollars(quote).is_some_and(is_in_range))
    }
}

/// A quote in any other asset has no price to compare.
fn dollars(quote: &Quote) -> Option<f64> {
    let asset = Asset::of(quote).filter(|asset| asset.symbol.contains("USD"))?;
    let atomic: u128 = quote.amount.as_deref()?.parse().ok()?;
    Some(atomic as f64 / 10f64.powi(asset.decimals.into()))
}
