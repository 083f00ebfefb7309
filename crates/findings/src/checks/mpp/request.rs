//! Holds an MPP request to the rules of its method and intent.

use jiff::Timestamp;
use tollscope_evidence::json::Json;
use tollscope_payment::{Asset, Tokens};

use super::methods::{METHODS, Presence, RULES, Rule, When};
use crate::challenges::Mpp;
use crate::document::Document;
use crate::finding::{Finding, Notes, either};
use crate::table::mpp::*;
use crate::{Severity, amount};

const UNKNOWN: &str = "we do not know this MPP method or intent";

/// A decoded request, with what is needed to judge its members.
pub(crate) struct Request<'a> {
    pub method: &'a str,
    pub intent: &'a str,
    /// The CAIP-2 id of its chain. With none named, it is a namespace and a colon, since an
    /// address still has the form of its family.
    pub network: String,
    pub challenge: &'a Mpp,
    pub tokens: &'a Tokens,
    pub sent_at: Option<Timestamp>,
    // These two are read once, since each of thousands of splits asks for them.
    pub is_free: bool,
    pub(super) currency: String,
    document: &'a Document,
    root: Json<'a>,
}

impl<'a> Request<'a> {
    pub fn of(challenge: &'a Mpp, tokens: &'a Tokens, sent_at: Option<Timestamp>) -> Option<Self> {
        let (document, method) = (challenge.document.as_ref()?, challenge.param("method")?);
        let (root, intent) = (document.root(), challenge.param("intent").unwrap_or_default());
        let profile = root.at("methodDetails.type").and_then(Json::string);
        let namespace = match (method, intent, profile.as_deref()) {
            ("hedera", "session", _) | ("usdc", _, Some("evm")) => Some("eip155"),
            ("hedera", ..) => Some("hedera"),
            ("usdc", _, Some("solana")) => Some("solana"),
            _ => METHODS.iter().find(|(name, ..)| *name == method).and_then(|(.., space)| *space),
        };
        let family = namespace.map(|namespace| format!("{namespace}:")).unwrap_or_default();
        let network = challenge.settles_on().filter(|id| id.starts_with(&family)).unwrap_or(family);
        let member = |name| root.get(name).and_then(Json::text).unwrap_or_default();
        let (price, currency) = (member("amount"), member("currency"));
        let is_free = amount::is_atomic(&price) && amount::compare(&price, "0").is_eq();
        Some(Self {
            method,
            intent,
            network,
            challenge,
            tokens,
            sent_at,
            is_free,
            currency,
            document,
            root,
        })
    }

    pub fn is_known(&self) -> bool {
        let mut all = METHODS.iter();
        all.any(|(name, intents, _)| *name == self.method && intents.contains(&self.intent))
    }

    /// The member at a path such as `methodDetails.chainId`. A `null` is as good as none.
    pub fn get(&self, path: &str) -> Option<Json<'a>> {
        self.root.at(path).filter(|value| !value.is_null())
    }

    /// A member's string, or else its JSON.
    pub fn text(&self, path: &str) -> Option<String> {
        let value = self.get(path)?;
        Some(value.text().unwrap_or_else(|| value.source().to_owned()))
    }

    /// A member that is a whole amount.
    pub fn digits(&self, path: &str) -> Option<String> {
        self.text(path).filter(|text| amount::is_atomic(text))
    }

    pub(super) fn asset(&self) -> Option<Asset<'a>> {
        Asset::find(self.tokens, Some(self.method), &self.network, &self.currency)
    }

    /// Points at a member, or at the nearest object around it that is there.
    pub fn at(&self, path: &str, finding: Finding) -> Finding {
        let (mut field, mut value) = ("request".to_owned(), self.root);
        for name in path.split('.') {
            let Some(inner) = value.get(name) else { break };
            (field, value) = (format!("{field}.{name}"), inner);
        }
        finding.at(self.document, &field, value)
    }

    /// Points at a value inside a list, where no path reaches.
    pub(super) fn at_value(&self, field: &str, value: Json<'_>, finding: Finding) -> Finding {
        finding.at(self.document, field, value)
    }

    pub(super) fn check(&self, notes: &mut Notes) {
        let is_known = self.is_known();
        let (mut required, mut expected) = (Vec::new(), Vec::new());
        for rule in RULES.iter().filter(|rule| self.is_under(rule)) {
            for &(presence, name, form) in rule.members {
                let path = [rule.inside, name].join(".").trim_start_matches('.').to_owned();
                let is_blank = |value: Json<'_>| value.string().is_some_and(|text| text.is_empty());
                match (presence, self.get(&path)) {
                    (Presence::Required, value) if value.is_none_or(is_blank) => {
                        required.push(path)
                    }
                    (Presence::Expected, None) => expected.push(path),
                    (Presence::Forbidden, Some(_)) if is_known => {
                        let message = format!("request.{path} is there, and must be left out.");
                        notes.raise(self.at(&path, Finding::new(MPP_MEMBER_INVALID, message)));
                    }
                    (Presence::Forbidden, _) | (_, None) => {}
                    (_, Some(value)) => self.check_member(&path, value, form, notes),
                }
            }
        }
        if !is_known {
            return notes.skip(MPP_MEMBER_INVALID, UNKNOWN);
        }
        self.raise_missing(&required, Severity::Error, notes);
        self.raise_missing(&expected, Severity::Warning, notes);
        self.check_terms(notes);
    }

    fn is_under(&self, rule: &Rule) -> bool {
        let names_this = |name: &str| match name.split_once('/') {
            Some(pair) => pair == (self.method, self.intent),
            None => name == self.method,
        };
        let holds = |condition: &When| match *condition {
            When::Has(path) => self.get(path).is_some(),
            When::Lacks(path) => self.get(path).is_none(),
            When::Is(path, value) => self.text(path).as_deref() == Some(value),
            When::IsNot(path, value) => self.text(path).as_deref() != Some(value),
        };
        rule.of.split(' ').any(names_this) && rule.when.iter().all(holds)
    }

    fn raise_missing(&self, paths: &[String], severity: Severity, notes: &mut Notes) {
        let is_listed = |path: &str| paths.iter().any(|listed| listed == path);
        let is_outermost = |path: &&str| path.rsplit_once('.').is_none_or(|(up, _)| !is_listed(up));
        let names: Vec<&str> = paths.iter().map(String::as_str).filter(is_outermost).collect();
        if !names.is_empty() {
            let (names, method) = (either(&names), self.method);
            let message = format!("request has no {names}, which the {method} method needs.");
            let finding = Finding::new(MPP_CHALLENGE_MALFORMED, message).with_severity(severity);
            notes.raise(self.at_value("request", self.root, finding));
        }
    }
}
