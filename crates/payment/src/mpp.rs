//! MPP challenges: `WWW-Authenticate: Payment`, and the same members inside JSON-RPC.

mod currency;
pub(crate) mod network;

use tollscope_evidence::Response;
use tollscope_evidence::http::Head;
use tollscope_evidence::json::{Json, JsonBuf, Object};

use crate::auth::{self, AuthChallenge};
use crate::base64_text::NO_OBJECT;
use crate::cap::first_challenges;
use crate::quote::{number_member, text_member};
use crate::{
    Carrier, Challenge, Fault, Kind, Offer, Place, Quote, Rail, Undecodable, decode_object,
    network_id, networks, read_carriers,
};

pub(crate) use currency::iso_currency;
pub use network::{lightning_network, token_address};

pub const HEADER: &str = "WWW-Authenticate";

/// The member of a JSON-RPC result's `_meta` that holds challenges.
pub const META_KEY: &str = "org.paymentauth/payment-required";

/// How much of an MPP header challenge to read. The older readings exist to re-run old rubrics.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MppReading {
    /// The `request` parameter and the flat ones, with the method as the quote's scheme.
    #[default]
    Full,
    /// Only the flat `amount`, `currency` and `recipient` parameters.
    Flat,
    /// As `Flat`, and the scheme token counts as an offer even with no price.
    AnyToken,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mpp {
    /// Its parameters in order. Inside JSON-RPC, these are the members that are strings.
    pub params: Vec<(String, String)>,
    /// Its `request`, if it has one: a JSON object, or what it is instead.
    pub request: Option<Result<JsonBuf, String>>,
}

impl Mpp {
    /// The first value of a parameter, unless it is blank.
    pub fn param(&self, name: &str) -> Option<&str> {
        auth::param(&self.params, name)
    }

    pub fn repeated_param(&self) -> Option<&str> {
        let mut names: Vec<&str> = self.params.iter().map(|(name, _)| name.as_str()).collect();
        names.sort_unstable();
        names.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0])
    }

    /// Its `request`, if that decoded.
    pub fn decoded(&self) -> Option<Json<'_>> {
        self.request.as_ref()?.as_ref().ok().map(JsonBuf::json)
    }

    /// The network on which it is paid, as [`Quote::settles_on`] gives it, even if it has no price.
    pub fn settles_on(&self) -> Option<String> {
        let (method, written) = (self.param("method"), self.written_network());
        let name = network::name(method, self.param("intent"), written.as_deref());
        name.map(|name| network_id(name).into())
    }

    /// The network as its request writes it, which is the `network` of its quote.
    pub fn written_network(&self) -> Option<String> {
        network::written(self.param("method"), &self.decoded()?.object()?)
    }

    /// What `methodDetails.chainId` or `methodDetails.network` says, whatever the method. The rows
    /// and pins of the first release hold this.
    pub fn flat_network(&self) -> Option<String> {
        network::in_usual_place(&self.decoded()?.object()?)
    }

    /// The quote or the fault of a header challenge under a reading that leaves out `request`.
    pub(crate) fn read_flat(&self, reading: MppReading) -> Result<Quote, (Fault, String)> {
        let quote = flat_quote(self);
        if reading == MppReading::AnyToken { Ok(quote) } else { priced(quote) }
    }
}

/// Whether a challenge of this response has its chain elsewhere than where the first release
/// looked, which was the same place for every method, or has an id for it that the first release
/// did not record.
pub fn has_chain_elsewhere(response: &Response) -> bool {
    let has_moved = |mpp: &Mpp| {
        let (method, written) = (mpp.param("method"), mpp.written_network());
        // The first release knew the names of clusters under `solana` alone.
        let in_first_release = method.filter(|method| *method == "solana");
        let id = |method| recorded_id(method, written.as_deref()?);
        written != mpp.flat_network() || id(method) != id(in_first_release)
    };
    let all = read_carriers(response);
    all.iter().any(|challenge| matches!(&challenge.kind, Kind::Mpp(mpp) if has_moved(mpp)))
}

/// A quote records only a network that the challenge states, and as the challenge states it.
fn recorded_id(method: Option<&str>, written: &str) -> Option<String> {
    let name = network::name(method, None, Some(written));
    networks::recorded_id(name.filter(|name| !name.contains(':')).unwrap_or(written))
}

pub(crate) fn from_header(head: &Head) -> impl Iterator<Item = Challenge> {
    let challenges = auth::challenges(head, HEADER).into_iter();
    challenges.filter(AuthChallenge::is_payment).map(read_header_challenge)
}

fn read_header_challenge(written: AuthChallenge) -> Challenge {
    let request = written.param("request").map(decode_object);
    let fault = request.as_ref().and_then(|request| request.as_ref().err()).map(|why| match why {
        Undecodable::NotBase64(why) => format!("not base64url: {why}"),
        Undecodable::NotJson(_) => why.to_string(),
        Undecodable::NotObject => NO_OBJECT.to_owned(),
    });
    let request = request.map(|request| request.map_err(|why| why.to_string()));
    let mpp = Mpp { params: written.params, request };
    let mut quote = Quote { scheme: mpp.param("method").map(str::to_owned), ..flat_quote(&mpp) };
    if let Some(request) = mpp.decoded().and_then(Json::object) {
        apply_request(&mut quote, &request);
    }
    let mut challenge =
        Challenge::new(Kind::Mpp(mpp), Place::Header, Some(quote.carrier), &written.source);
    challenge.faults.extend(fault.map(|why| (Fault::RequestUndecodable, why)));
    with_offer(challenge, quote)
}

/// The `challenges` of a JSON-RPC error's `data`, or of the member of `_meta`.
pub(crate) fn from_list(holder: &Object<'_>, place: Place) -> Vec<Challenge> {
    let list = holder.get("challenges").and_then(Json::array).unwrap_or_default();
    let entries = list.into_iter().filter(|json| json.source().len() >= r#"{"method":0}"#.len());
    first_challenges(entries, |json| json.source().len(), |json| from_value(json, place))
}

/// A challenge as a JSON object, whose `request` is an object and not base64.
fn from_value(json: Json<'_>, place: Place) -> Option<Challenge> {
    let members = json.object()?;
    members.get("method").or(members.get("request"))?;
    let strings = members.iter().filter_map(|(name, v)| Some((name.into(), v.string()?.into())));
    let request = members.get("request").map(|request| match request.object() {
        Some(_) => Ok(request.into()),
        None => Err("no object, as it must be inside JSON-RPC".to_owned()),
    });
    let kind = Kind::Mpp(Mpp { params: strings.collect(), request });
    let mut challenge = Challenge::new(kind, place, None, json.source());
    let (scheme @ Some(_), Some(request)) =
        (text_member(&members, "method"), members.object("request"))
    else {
        challenge.add_fault(Fault::RequestUndecodable, "it has no method, or no request object");
        return Some(challenge);
    };
    let intent = text_member(&members, "intent");
    let mut quote = Quote { scheme, intent, ..Quote::empty(Rail::Mpp, Carrier::MppInJsonRpc) };
    apply_request(&mut quote, &request);
    Some(with_offer(Challenge { carrier: Some(quote.carrier), ..challenge }, quote))
}

fn flat_quote(challenge: &Mpp) -> Quote {
    let param = |name: &str| challenge.param(name).map(str::to_owned);
    Quote {
        asset: param("currency"),
        amount: param("amount"),
        pay_to: param("recipient"),
        intent: param("intent"),
        ..Quote::empty(Rail::Mpp, Carrier::MppHeader)
    }
}

fn priced(quote: Quote) -> Result<Quote, (Fault, String)> {
    if quote.amount.is_none() && quote.pay_to.is_none() {
        return Err((Fault::NoPrice, "no amount and no recipient".to_owned()));
    }
    Ok(quote)
}

fn with_offer(mut challenge: Challenge, quote: Quote) -> Challenge {
    match priced(quote) {
        Ok(quote) => challenge.offers.push(Offer { index: 0, quote }),
        Err(fault) => challenge.faults.push(fault),
    }
    challenge
}

/// Reads the top level alone: `methodDetails.splits` reuses the names `amount` and `recipient`.
fn apply_request(quote: &mut Quote, request: &Object<'_>) {
    quote.amount = number_member(request, "amount").or(quote.amount.take());
    quote.pay_to = text_member(request, "recipient").or(quote.pay_to.take());
    quote.asset = text_member(request, "currency").or(quote.asset.take());
    quote.network = network::written(quote.scheme.as_deref(), request);
    let method = quote.scheme.as_deref();
    quote.network_caip2 = quote.network.as_deref().and_then(|written| recorded_id(method, written));
    quote.per = match quote.intent.as_deref() {
        Some("session") => text_member(request, "unitType").or_else(|| Some("unit".to_owned())),
        Some("subscription") => Some(period(request)),
        _ => None,
    };
}

fn period(request: &Object<'_>) -> String {
    let unit = text_member(request, "periodUnit").unwrap_or_else(|| "period".to_owned());
    match number_member(request, "periodCount").filter(|count| count != "1") {
        Some(count) => format!("{count} {unit}s"),
        None => unit,
    }
}
