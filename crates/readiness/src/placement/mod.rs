//! The legal context of a challenge or a checkout: the hash of its transaction's record, which the
//! rubric calls H, and the link to that record, which it calls L.

mod checkout;
mod mpp;
mod older;
mod x402;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use tollscope_evidence::json::{Json, Object};
use tollscope_evidence::{Response, Url, named_enum};
use tollscope_payment::{KnownRail, Transport, read_carriers};

use crate::AtrHash;
use crate::link::https_link;

const MAX_LINK_UNITS: usize = 2048;

named_enum! {
    /// A protocol whose challenge or checkout can carry H and L.
    #[non_exhaustive]
    pub enum Protocol {
        /// x402.
        X402 = "x402",
        /// The Machine Payments Protocol.
        Mpp = "mpp",
        /// The Universal Commerce Protocol.
        Ucp = "ucp",
        /// The Agentic Commerce Protocol.
        Acp = "acp",
        /// The Agent Commerce Kit.
        Ack = "ack",
        /// A signed checkout of AP2 or of Mastercard's Verifiable Intent.
        Ap2 = "ap2",
        /// A card payment, with or without Visa's Trusted Agent Protocol.
        Card = "card",
    }
}

named_enum! {
    /// Why a buyer's gate would find no H and L.
    #[non_exhaustive]
    pub enum Fault {
        /// It has no legal context where its pairing looks.
        Absent = "no-legal-context",
        /// Its legal context is not a sha256 hash with an https link.
        Malformed = "legal-context-malformed",
        /// Its link is not https.
        NotHttps = "link-not-https",
        /// It gives more than one hash or link.
        Conflict = "legal-context-conflict",
        /// It is not version 2, and only that version has a pairing.
        NotV2 = "not-v2",
        /// Its list of offers is missing, or longer than 32.
        OptionMalformed = "option-malformed",
        /// It has more than 32 challenges.
        ChallengeMalformed = "challenge-malformed",
        /// Its checkout has no id, or more than 64 links.
        CheckoutMalformed = "checkout-malformed",
        /// Its session's id is not the hash.
        IdNotHash = "id-not-hash",
        /// Its token's id is not an LCP string.
        IdNotLcp = "id-not-lcp",
    }
}

/// What ties a payment to its terms: the hash of the transaction's record, and where to fetch it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Binding {
    /// The SHA-256 of the transaction's record. The rubric calls it H.
    pub h: AtrHash,
    /// The https URL of that record, as written. The rubric calls it L.
    pub l: String,
}

/// A hash in a place that earlier drafts used, and that no current pairing reads.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OlderPlacement {
    pub place: &'static str,
    pub h: AtrHash,
    /// The link beside it.
    pub l: Option<String>,
}

/// What one protocol's challenge in a response offers.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Offer {
    /// The protocol.
    pub protocol: Protocol,
    /// H and L as its pairing reads them.
    pub binding: Result<Binding, Fault>,
    /// An older placement, if there is no current one.
    #[doc(hidden)]
    pub older: Option<OlderPlacement>,
    /// What a buyer may still trip on.
    pub warnings: Vec<String>,
    /// Its ways to pay.
    pub(crate) rails: Vec<Rail>,
}

/// One way to pay, as far as reading it back from a ledger needs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Rail {
    /// Such as `x402/exact/eip155/eip3009`.
    pub pairing: String,
    pub network: String,
    pub asset: String,
    pub pay_to: String,
}

impl Offer {
    fn new(protocol: Protocol, binding: Result<Binding, Fault>) -> Self {
        Self { protocol, binding, older: None, warnings: Vec::new(), rails: Vec::new() }
    }

    fn or_older(self, find: impl FnOnce() -> Option<OlderPlacement>) -> Self {
        Self { older: self.binding.is_err().then(find).flatten(), ..self }
    }

    /// The gate's code for its refusal, such as `x402/no-legal-context`.
    pub fn code(&self) -> Option<String> {
        self.binding.as_ref().err().map(|fault| format!("{}/{fault}", self.protocol))
    }
}

/// Reads every challenge or checkout in a response. Those that carry H and L come first.
pub fn read(response: &Response) -> Vec<Offer> {
    let mut challenges = read_carriers(response);
    // The Legal Context Protocol gives no place in an A2A task or an L402 challenge.
    challenges
        .retain(|challenge| challenge.carrier.is_some_and(|c| c.transport() != Transport::A2a));
    let of_rail = |rail: &KnownRail| match rail {
        KnownRail::X402 => x402::read(&challenges, response.head()),
        KnownRail::Mpp => mpp::read(&challenges),
        KnownRail::L402 => None,
    };
    let mut offers: Vec<Offer> = KnownRail::ALL.iter().filter_map(of_rail).collect();
    if offers.is_empty() {
        offers.extend(checkout::read(&response.message()));
    }
    offers.sort_by_key(|offer| offer.binding.is_err());
    offers
}

/// Reads `{"type": "sha256", "value": H, "legalContextUrl": L}`.
fn info(json: Option<Json<'_>>) -> Result<Binding, Fault> {
    let info = json.and_then(Json::object).ok_or(Fault::Malformed)?;
    let h = info.string("value").and_then(|text| AtrHash::parse(&text));
    let h = h.filter(|_| is(&info, "type", "sha256")).ok_or(Fault::Malformed)?;
    let l = link(either_spelling(&info, "legalContextUrl", "legal_context_url")?)?;
    match either_spelling(&info, "legalContextAgreementUrl", "legal_context_agreement_url")? {
        Some(agreement) => link(Some(agreement)).map(|_| Binding { h, l }),
        None => Ok(Binding { h, l }),
    }
}

fn either_spelling<'a>(
    object: &Object<'a>,
    one: &str,
    other: &str,
) -> Result<Option<Json<'a>>, Fault> {
    match (object.get(one), object.get(other)) {
        (Some(one), Some(other)) if one.string() != other.string() => Err(Fault::Malformed),
        (one, other) => Ok(one.or(other)),
    }
}

fn link(json: Option<Json<'_>>) -> Result<String, Fault> {
    let fits = |text: &str| text.encode_utf16().count() <= MAX_LINK_UNITS;
    let text = json.and_then(Json::string).filter(|text| fits(text)).ok_or(Fault::Malformed)?;
    json.and_then(https_link).ok_or_else(|| match Url::parse(&text) {
        Ok(url) if url.scheme() != "https" => Fault::NotHttps,
        _ => Fault::Malformed,
    })
}

fn is(object: &Object<'_>, key: &str, value: &str) -> bool {
    object.string(key).is_some_and(|held| held == value)
}

fn text(object: &Object<'_>, key: &str) -> String {
    object.string(key).unwrap_or_default().into_owned()
}

fn lcp_hash(object: &Object<'_>, key: &str) -> Option<AtrHash> {
    AtrHash::from_lcp_string(&object.string(key)?)
}

/// The objects in a member that is a list.
fn objects<'a>(object: &Object<'a>, key: &str) -> Vec<Object<'a>> {
    object.get(key).and_then(Json::array).into_iter().flatten().filter_map(Json::object).collect()
}

fn unpadded_base64url(encoded: &str) -> Option<String> {
    String::from_utf8(URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()
}

fn not_repeated(place: &str) -> String {
    format!("{place} does not repeat H, so a payment on that rail will not carry it.")
}
