//! Signs of another way to pay, in the headers and the body that are no challenge.
//!
//! These are the seller's own and change freely, so they cannot all be held as a challenge's
//! members are. Those that name a price, a payee or an invoice are.

use std::collections::{BTreeMap, HashSet};

use tollscope_evidence::json::Json;
use tollscope_evidence::{Response, sse, text};
use tollscope_payment::{Challenge, Place, Tokens, mpp, network_id, x402};

use super::artifacts::{Originals, has_key, plain};
use super::members::{Members, Path, Role, Value};
use crate::finding::quoted;

const MAX_DEPTH: usize = 16;
const MAX_PATH_BYTES: usize = 1024;

/// A header's name, or a member's path, that has one of these is about money.
#[rustfmt::skip]
const MONEY_WORDS: &[&str] = &[
    "pay", "price", "pricing", "invoice", "402", "cashu", "lightning", "bitcoin", "charge", "amount",
    "wallet", "recipient", "deposit", "escrow", "accepts",
];

/// A header whose name ends in one of these is new each time.
const PASSING_WORDS: &[&str] = &["id", "nonce", "expires", "expiry", "timestamp"];

/// The keys that say where to send money, in lower case with no `_` or `-`.
#[rustfmt::skip]
const PAYEE_KEYS: &[&str] = &[
    "payto", "payee", "recipient", "paymentaddress", "depositaddress", "paymentrequest",
    "paymenturl", "paymentlink", "checkouturl", "paymentpointer",
];

const AMOUNT_KEYS: &[&str] = &["amount", "maxamountrequired", "price"];

/// With a payee, these make an x402 option.
const OPTION_KEYS: &[&str] = &["scheme", "network", "asset"];

/// How Lightning's invoices and offers, Cashu's requests and wallets' links begin.
#[rustfmt::skip]
const INVOICE_PREFIXES: &[&str] = &[
    "lnbc", "lntb", "lno1", "lnurl1", "creqa", "creqb", "lightning:", "bitcoin:", "ethereum:",
];

/// No invoice or link is shorter, and few words are as long.
const MIN_INVOICE_BYTES: usize = 32;

struct Search<'a> {
    sources: HashSet<&'a str>,
    /// The offers' own terms in lower case, which may be repeated anywhere.
    terms: &'a HashSet<String>,
    originals: Originals,
    /// Whether a challenge was read from an A2A task.
    is_task: bool,
    /// How many payment methods of carts were found to be copies.
    copied_methods: usize,
    found: Members,
}

pub(super) fn find(
    response: &Response,
    challenges: &[Challenge],
    terms: &HashSet<String>,
) -> Result<Members, String> {
    let sources = challenges.iter().map(|challenge| challenge.source.trim()).collect();
    let mut search = Search {
        sources,
        terms,
        originals: Originals::of(challenges),
        is_task: challenges.iter().any(|challenge| challenge.place == Place::A2a),
        copied_methods: 0,
        found: Members::default(),
    };
    let mut headers = BTreeMap::<String, Vec<String>>::new();
    for (index, header) in response.head().headers().iter().enumerate() {
        let is_read =
            [x402::HEADER, mpp::HEADER].iter().any(|h| h.eq_ignore_ascii_case(&header.name))
                || challenges.iter().any(|challenge| challenge.place == Place::OtherHeader(index));
        if !is_read {
            headers.entry(header.name.to_lowercase()).or_default().push(header.text().into());
        }
    }
    for (name, values) in headers {
        search.header(&name, values.join(", "))?;
    }
    let body = text::decode(response.body(), None);
    let messages = match Json::parse(&body) {
        Ok(_) => vec![body.to_string()],
        Err(_) => sse::events(body.as_bytes()),
    };
    for json in messages.iter().filter_map(|message| Json::parse(message).ok()) {
        search.body(&Path::root("(body)"), json, false)?;
    }
    Ok(search.found)
}

impl Search<'_> {
    fn header(&mut self, name: &str, value: String) -> Result<(), String> {
        let is_money = is_about_money(name);
        let is_passing = name.rsplit('-').next().is_some_and(|last| PASSING_WORDS.contains(&last));
        let role = if self.terms.contains(&value.to_lowercase()) {
            return Ok(());
        } else if is_address(&value) || self.has_destination(&value, is_money) {
            Role::Held
        } else if is_money && !is_passing {
            Role::Ordinary
        } else {
            return Ok(());
        };
        self.found.push(Path::root("(header)").key(name).text, Value::Text(value), role)
    }

    /// `is_term` says that its key names a payee, or another term beside one.
    fn body(&mut self, path: &Path, json: Json<'_>, is_term: bool) -> Result<(), String> {
        if self.sources.contains(json.source()) {
            // A JSON-RPC reply that is itself a challenge has its result left out of the members.
            let result = json.get("jsonrpc").and(json.get("result"));
            return result.map_or(Ok(()), |result| self.body(&path.key("result"), result, false));
        }
        let is_in_task = self.is_task || path.text.to_lowercase().contains(".artifact");
        if let Some(text) = json.text() {
            let is_own = self.terms.contains(&text.to_lowercase())
                || self.terms.contains(&network_id(&text).to_lowercase())
                || self.sources.contains(text.trim());
            if is_own {
                return Ok(());
            }
            if is_term || self.has_destination(&text, is_about_money(&path.text)) {
                self.found.push(path.text.clone(), Value::of(json), Role::Held)?;
            }
            let may_be_json = is_in_task && text.trim_start().starts_with(['{', '[']);
            let inner = may_be_json.then(|| Json::parse(&text).ok()).flatten();
            return inner.map_or(Ok(()), |inner| self.body(&path.key("json"), inner, false));
        }
        let (members, items) =
            (json.object().unwrap_or_default(), json.array().unwrap_or_default());
        if members.iter().next().is_none() && items.is_empty() {
            return Ok(());
        }
        if path.depth >= MAX_DEPTH || path.text.len() > MAX_PATH_BYTES {
            return Err("The body has a member too deep, or too long a key, to check.".to_owned());
        }
        let has_payee = has_key(&members, PAYEE_KEYS);
        if is_in_task {
            let is_offer = has_key(&members, &["accepts", "x402version"])
                || (has_payee && has_key(&members, OPTION_KEYS));
            if has_key(&members, &["supportedmethods"]) {
                self.copied_methods += 1;
                return unless_copy(self.originals.has_method(json), path);
            } else if is_offer {
                return unless_copy(self.originals.has(json), path);
            }
        }
        let is_option = has_payee && has_key(&members, &["scheme"]);
        for (key, value) in members.iter() {
            let (name, path, before) = (plain(key), path.key(key), self.copied_methods);
            let is_term = (has_payee && [PAYEE_KEYS, AMOUNT_KEYS].concat().contains(&&*name))
                || (is_option && OPTION_KEYS.contains(&&*name));
            self.body(&path, value, is_term)?;
            // A cart that names no way to pay leaves the choice to the client.
            if is_in_task && (name.ends_with("cartmandate") || name == "methoddata") {
                unless_copy(self.copied_methods > before, &path)?;
            }
        }
        let mut items = items.into_iter().enumerate();
        items.try_for_each(|(index, item)| self.body(&path.item(index), item, is_term))
    }

    /// Whether a text has an invoice that no offer has, or, if it is about money, such an address.
    fn has_destination(&self, text: &str, is_money: bool) -> bool {
        let text = text.to_lowercase();
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != ':');
        words.map(|word| word.trim_start_matches("lightning:")).any(|word| {
            let is_invoice = word.len() >= MIN_INVOICE_BYTES
                && INVOICE_PREFIXES.iter().any(|prefix| word.starts_with(prefix));
            (is_invoice || (is_money && is_address(word))) && !self.terms.contains(word)
        })
    }
}

fn unless_copy(is_copy: bool, path: &Path) -> Result<(), String> {
    let fault = "has an offer or a cart that differs from the challenge";
    if is_copy { Ok(()) } else { Err(format!("The task {fault}, at {}.", quoted(&path.text))) }
}

fn is_about_money(name: &str) -> bool {
    let name = name.to_lowercase();
    MONEY_WORDS.iter().any(|word| name.contains(word))
}

/// Only an EVM address can be told from a request's id or a hash.
pub(super) fn is_address(text: &str) -> bool {
    Tokens::built_in().address_form("eip155:1").is_some_and(|form| form.fits(text))
}
