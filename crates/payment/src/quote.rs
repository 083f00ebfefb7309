//! One way to pay, as a challenge offers it.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use tollscope_evidence::json::Object;
use tollscope_evidence::named_enum;

use crate::address::fold_address;
use crate::{Carrier, mpp, network_id};

named_enum! {
    /// A payment protocol.
    #[non_exhaustive]
    pub enum Rail {
        /// x402, version 1 or 2.
        X402 = "x402",
        /// The Machine Payments Protocol.
        Mpp = "mpp",
        /// L402, which is paid over Lightning.
        L402 = "l402",
    }
}

named_enum! {
    /// [`Rail`] for this project's other crates, which would need a `_` arm to match that. Match
    /// this with none, so that a new rail fails to compile until each place has decided on it.
    pub enum KnownRail {
        /// x402.
        X402 = "x402",
        /// The Machine Payments Protocol.
        Mpp = "MPP",
        /// L402.
        L402 = "L402",
    }
}

impl Rail {
    /// This rail as an enum that can be matched in full.
    #[doc(hidden)]
    pub fn known(self) -> KnownRail {
        match self {
            Self::X402 => KnownRail::X402,
            Self::Mpp => KnownRail::Mpp,
            Self::L402 => KnownRail::L402,
        }
    }
}

/// One offer. Its strings are the wire's own, so an amount is exact at any size.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Quote {
    /// The protocol.
    pub rail: Rail,
    /// The x402 scheme (`exact`, `upto`), the MPP method (`tempo`, `stripe`), or `l402`.
    pub scheme: Option<String>,
    /// The network as written. An MPP `chainId` is given as `eip155:ID`.
    pub network: Option<String>,
    /// The token's address, or a currency code. For L402 it is `msat`.
    pub asset: Option<String>,
    /// The price, which the protocols require in the asset's smallest unit.
    pub amount: Option<String>,
    /// Who is paid. For L402 it is the key of the node that signed the invoice.
    pub pay_to: Option<String>,
    /// The network as a CAIP-2 id, where it is one or we know its name.
    pub network_caip2: Option<String>,
    /// The `x402Version` of the challenge.
    pub x402_version: Option<i64>,
    /// The MPP intent: `charge`, `session` or `subscription`.
    pub intent: Option<String>,
    /// What the amount buys, if not one call: a session's unit or a subscription's period.
    pub per: Option<String>,
    /// Where in the response it was.
    pub carrier: Carrier,
}

impl Quote {
    pub(crate) fn empty(rail: Rail, carrier: Carrier) -> Self {
        Self {
            rail,
            scheme: None,
            network: None,
            asset: None,
            amount: None,
            pay_to: None,
            network_caip2: None,
            x402_version: None,
            intent: None,
            per: None,
            carrier,
        }
    }

    /// Every string that comes from the wire.
    pub(crate) fn strings_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let Self { scheme, network, asset, amount, pay_to, network_caip2, intent, per, .. } = self;
        [scheme, network, asset, amount, pay_to, network_caip2, intent, per].into_iter().flatten()
    }

    pub(crate) fn text_bytes(&self) -> usize {
        let Self { scheme, network, asset, amount, pay_to, network_caip2, intent, per, .. } = self;
        let strings = [scheme, network, asset, amount, pay_to, network_caip2, intent, per];
        strings.into_iter().flatten().map(String::len).sum()
    }

    /// The CAIP-2 id of the network on which it is paid, or its name as written if we do not know
    /// that. It is an MPP method's main network if the challenge names none.
    #[doc(hidden)]
    pub fn settles_on(&self) -> Option<&str> {
        let written = self.network_caip2.as_deref().or(self.network.as_deref());
        match self.rail {
            Rail::X402 | Rail::L402 => written.map(network_id),
            Rail::Mpp => {
                let (method, intent) = (self.scheme.as_deref(), self.intent.as_deref());
                mpp::network::name(method, intent, written).map(network_id)
            }
        }
    }

    /// What makes two offers the same one: scheme, network, asset, amount and payee.
    #[doc(hidden)]
    pub fn terms(&self) -> [Option<String>; 5] {
        let address = |text: &Option<String>| text.as_deref().map(fold_address);
        [
            self.scheme.clone(),
            self.network_caip2.clone().or_else(|| self.network.clone()),
            address(&self.asset),
            self.amount.clone(),
            address(&self.pay_to),
        ]
    }
}

/// The quotes in order, with a repeated x402 or L402 offer given once.
pub fn distinct_quotes<'a>(quotes: impl IntoIterator<Item = &'a Quote>) -> Vec<Quote> {
    let mut seen = HashSet::new();
    let is_new = |quote: &&Quote| match quote.rail {
        Rail::X402 | Rail::L402 => seen.insert(quote.terms()),
        Rail::Mpp => true,
    };
    quotes.into_iter().filter(is_new).cloned().collect()
}

pub(crate) fn text_member(object: &Object<'_>, key: &str) -> Option<String> {
    object.non_blank(key).map(Into::into)
}

/// A string that is not blank, or a number as it was written.
pub(crate) fn number_member(object: &Object<'_>, key: &str) -> Option<String> {
    text_member(object, key).or_else(|| object.get(key)?.number().map(str::to_owned))
}
