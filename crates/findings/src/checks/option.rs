//! One entry of an x402 challenge's `accepts`.

use tollscope_evidence::json::{Json, Object};
use tollscope_payment::x402::amount_fields;
use tollscope_payment::{Network, is_caip2, network_id, same_address};

use super::money;
use crate::challenges::X402;
use crate::finding::{Finding, Notes, either, missing, quoted, shown};
use crate::ledger::{CLOUDFLARE, Ledger};
use crate::table::offer::*;
use crate::{Severity, Token, Tokens, amount};

const SCHEMES: [&str; 4] = ["exact", "upto", "batch-settlement", "auth-capture"];
const FLOWS: [&str; 3] = ["authorization", "upfront", "escrow"];

pub(crate) struct Offer<'a> {
    pub challenge: &'a X402,
    pub json: Json<'a>,
    pub path: String,
    pub members: Object<'a>,
    pub extra: Object<'a>,
    /// The CAIP-2 id, in whichever style the network was written.
    pub network: String,
    pub ledger: Option<Ledger>,
    pub token: Option<&'a Token>,
    pub tokens: &'a Tokens,
}

impl<'a> Offer<'a> {
    pub fn new(challenge: &'a X402, index: usize, json: Json<'a>, tokens: &'a Tokens) -> Self {
        let members = json.object().unwrap_or_default();
        let network = network_id(&members.string("network").unwrap_or_default()).to_owned();
        Self {
            challenge,
            json,
            path: format!("accepts[{index}]"),
            extra: members.object("extra").unwrap_or_default(),
            ledger: Ledger::of(&network),
            token: members.string("asset").and_then(|asset| tokens.find(&network, &asset)),
            tokens,
            network,
            members,
        }
    }

    pub fn is_exact(&self) -> bool {
        self.members.string("scheme").is_some_and(|scheme| scheme == "exact")
    }

    /// Whether `extra` names a contract other than the token to sign for, as gateways do.
    pub fn signs_for_another_contract(&self) -> bool {
        let asset = self.members.string("asset").unwrap_or_default();
        self.extra.string("verifyingContract").is_some_and(|other| !same_address(&other, &asset))
    }

    /// How the tokens are moved. Version 1 has only EIP-3009.
    pub fn transfers_by(&self, method: &str) -> bool {
        self.challenge.version != Some(1)
            && self.extra.string("assetTransferMethod").is_some_and(|named| named == method)
    }

    pub fn check(&self, notes: &mut Notes) {
        self.check_fields(notes);
        self.check_network(notes);
        self.check_scheme(notes);
        self.check_amounts(notes);
        if let Some(asset) = self.members.string("asset") {
            let finding = money::asset(&self.field("asset"), &asset, &self.network, self.tokens);
            self.raise_at("asset", finding, notes);
        }
        if let Some(payee) = self.members.non_blank("payTo") {
            let form = self.tokens.address_form(&self.network);
            self.raise_at("payTo", money::payee(&self.field("payTo"), &payee, form), notes);
        }
        match self.ledger.filter(|_| self.is_exact()) {
            Some(Ledger::Evm) => self.check_domain(notes),
            Some(Ledger::Solana) => self.check_fee_payer(notes),
            None => {}
        }
        self.check_timeout(notes);
    }

    pub(super) fn field(&self, key: &str) -> String {
        format!("{}.{key}", self.path)
    }

    /// Points at a member such as `extra.name`, or at the nearest thing around it that is there.
    pub(super) fn raise_at(
        &self,
        key: &str,
        finding: impl Into<Option<Finding>>,
        notes: &mut Notes,
    ) {
        let Some(finding) = finding.into() else { return };
        let (mut path, mut value) = (self.path.clone(), self.json);
        for name in key.split('.') {
            let Some(inner) = value.get(name) else { break };
            (path, value) = (format!("{path}.{name}"), inner);
        }
        notes.raise(finding.at(&self.challenge.document, &path, value));
    }

    fn has_amount(&self, field: &str) -> bool {
        self.members.get(field).and_then(Json::text).is_some_and(|text| !text.trim().is_empty())
    }

    fn check_fields(&self, notes: &mut Notes) {
        let has_text = |key| self.members.non_blank(key).is_some();
        let [own, other] = amount_fields(self.challenge.version);
        let timeout = self.members.get("maxTimeoutSeconds").filter(|t| !t.is_null());
        let fields = [
            ("scheme", has_text("scheme")),
            ("network", has_text("network")),
            (own, self.has_amount(own) || self.has_amount(other)),
            // On these ledgers an empty asset has a finding of its own.
            ("asset", has_text("asset") || self.ledger.and(self.members.string("asset")).is_some()),
            ("payTo", has_text("payTo")),
            ("maxTimeoutSeconds", timeout.is_some() || self.network == CLOUDFLARE),
        ];
        let missing = missing(fields);
        if !missing.is_empty() {
            let message = format!("{} has no {}.", self.path, either(&missing));
            let key = if let [only] = missing[..] { only } else { "" };
            self.raise_at(key, Finding::new(OPTION_INCOMPLETE, message), notes);
        }
    }

    fn check_network(&self, notes: &mut Notes) {
        let Some(written) = self.members.non_blank("network") else { return };
        let is = format!("{} is {}", self.field("network"), quoted(&written));
        let finding = match (self.challenge.version, written.split_once(':')) {
            (Some(1), Some(_)) => {
                let name = self.tokens.network(&written).and_then(|known| known.v1_name.as_deref());
                Finding::new(NETWORK_CAIP2_IN_V1, format!("{is}, in a version 1 challenge."))
                    .expecting(name.map(quoted))
            }
            (Some(2), None) => {
                let id = network_id(&written.trim().to_lowercase()).to_owned();
                Finding::new(NETWORK_V1_NAME_IN_V2, format!("{is}, in a version 2 challenge."))
                    .expecting(id.contains(':').then(|| quoted(&id)))
            }
            (Some(2), Some((namespace, reference))) if !is_caip2(namespace, reference) => {
                let meant = Network::meant_by(namespace, reference, self.tokens);
                Finding::new(NETWORK_ID_INVALID, format!("{is}, which is no CAIP-2 id."))
                    .expecting(meant.map(|network| quoted(&network.caip2)))
            }
            _ => return,
        };
        self.raise_at("network", finding, notes);
    }

    fn check_scheme(&self, notes: &mut Notes) {
        let scheme = self.members.non_blank("scheme");
        if let Some(scheme) = scheme.filter(|scheme| !SCHEMES.contains(&&**scheme)) {
            let meant = SCHEMES.into_iter().find(|known| known.eq_ignore_ascii_case(scheme.trim()));
            let message = format!("{} is {}.", self.field("scheme"), quoted(&scheme));
            let finding = Finding::new(SCHEME_UNKNOWN, message).expecting(meant.map(quoted));
            self.raise_at("scheme", finding, notes);
        }
        let flow = self.extra.get("paymentFlow").filter(|flow| !flow.is_null());
        if let Some(flow) = flow.filter(|flow| !flow.string().is_some_and(|f| FLOWS.contains(&&*f)))
        {
            let message = format!("{} is {}.", self.field("extra.paymentFlow"), shown(flow));
            self.raise_at("extra.paymentFlow", Finding::new(PAYMENT_FLOW_UNKNOWN, message), notes);
        }
    }

    fn check_amounts(&self, notes: &mut Notes) {
        let [own, other] = amount_fields(self.challenge.version);
        if let Some(version @ (1 | 2)) = self.challenge.version
            && !self.has_amount(own)
            && self.has_amount(other)
        {
            let message = format!("{} has {other}, and version {version} reads {own}.", self.path);
            self.raise_at(other, Finding::new(AMOUNT_FIELD_WRONG_VERSION, message), notes);
        }
        if self.ledger.is_none() {
            return;
        }
        let by_ticker = || self.tokens.by_symbol(&self.network, &self.members.string("asset")?);
        let decimals = self.token.or_else(by_ticker).map(|token| token.decimals);
        for key in [own, other].into_iter().filter(|key| self.has_amount(key)) {
            let check = |value| money::amount(&self.field(key), value, decimals);
            self.raise_at(key, self.members.get(key).and_then(check), notes);
        }
        let dollar = self.token.filter(|token| token.is_stock || token.is_dollar);
        let price = self.members.get(own).and_then(Json::text).filter(|a| amount::is_atomic(a));
        if let Some((token, price)) = dollar.zip(price) {
            let cap = format!("1{}", "0".repeat(token.decimals.into()));
            if amount::compare(&price, &cap).is_gt() {
                let (field, price) = (self.field(own), quoted(&price));
                let message =
                    format!("{field} is {price}, and $1 in {} is \"{cap}\".", token.symbol);
                self.raise_at(own, Finding::new(PRICE_OVER_DEFAULT_CAP, message), notes);
            }
        }
    }

    fn check_timeout(&self, notes: &mut Notes) {
        const KEY: &str = "maxTimeoutSeconds";
        let timeout = self.members.get(KEY).filter(|timeout| !timeout.is_null());
        let Some(timeout) = timeout.filter(|_| self.network != CLOUDFLARE) else { return };
        let is = format!("{} is {}", self.field(KEY), shown(timeout));
        let digits = timeout.string().filter(|text| amount::is_atomic(text) && text.len() <= 15);
        if let Some(digits) = digits {
            let finding = Finding::new(TIMEOUT_INVALID, format!("{is}, a string."));
            let finding = finding.with_severity(Severity::Warning).expecting(digits.into_owned());
            return self.raise_at(KEY, finding, notes);
        }
        if timeout.integer().is_none_or(|seconds| seconds <= 0) {
            self.raise_at(KEY, Finding::new(TIMEOUT_INVALID, format!("{is}.")), notes);
        }
        if timeout.integer().is_some_and(|seconds| !(10..=3600).contains(&seconds)) {
            self.raise_at(KEY, Finding::new(TIMEOUT_OUT_OF_RANGE, format!("{is}.")), notes);
        }
    }
}
