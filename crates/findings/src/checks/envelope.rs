//! An x402 challenge as a whole, and its copies against each other.

use tollscope_evidence::Response;
use tollscope_evidence::json::{Json, Object};
use tollscope_payment::{Place, network_id, same_address, same_asset, x402};

use crate::challenges::{Challenges, MAX_EXAMINED, X402};
use crate::finding::{Finding, Notes, either, shown};
use crate::table::envelope::*;

pub(crate) fn is_sign_in(challenge: &X402) -> bool {
    let extensions = challenge.document.root().get("extensions");
    challenge.options().is_empty() && extensions.is_some_and(|e| e.get("sign-in-with-x").is_some())
}

pub(crate) fn check(challenge: &X402, notes: &mut Notes) {
    let (document, members) = (&challenge.document, challenge.document.members());
    let (version, accepts) = (members.get("x402Version"), members.get("accepts"));
    let options = accepts.and_then(Json::array);
    let lacks = [("x402Version", version.is_none()), ("accepts list", options.is_none())];
    let lacks: Vec<&str> =
        lacks.iter().filter(|(_, lacks)| *lacks).map(|(name, _)| *name).collect();
    if !lacks.is_empty() {
        let hint = members.get("payTo").map_or("", |_| " It looks like one option on its own.");
        let message = format!("The challenge has no {}.{hint}", either(&lacks));
        let (field, value) =
            accepts.filter(|_| version.is_some()).map_or(("", document.root()), |a| ("accepts", a));
        notes.raise(Finding::new(ENVELOPE_MISSING, message).at(document, field, value));
    }
    if let Some(version) = version.filter(|_| !matches!(challenge.version, Some(1 | 2))) {
        let meant = if version.string().is_some_and(|text| text == "1") { "1" } else { "2" };
        let finding =
            Finding::new(VERSION_UNSUPPORTED, format!("x402Version is {}.", shown(version)));
        notes.raise(finding.at(document, "x402Version", version).expecting(meant.to_owned()));
    }
    if let Some(accepts) =
        accepts.filter(|_| options.is_some_and(|o| o.is_empty()) && !is_sign_in(challenge))
    {
        notes.raise(
            Finding::new(ACCEPTS_EMPTY, "accepts is empty.").at(document, "accepts", accepts),
        );
    }
}

pub(crate) fn check_together(response: &Response, found: &Challenges, notes: &mut Notes) {
    let at_version = |id, message, challenge: &X402| {
        let version = challenge.document.root().get("x402Version")?;
        Some(Finding::new(id, message).at(&challenge.document, "x402Version", version))
    };
    let body = found.x402_at(Place::Body).filter(|body| body.version == Some(2));
    if let Some(body) = body.filter(|_| response.head().first(x402::HEADER).is_none()) {
        let message = "The body says version 2, and there is no PAYMENT-REQUIRED header.";
        notes.findings.extend(at_version(V2_BODY_ONLY, message, body));
    }
    if let Some(first) = found.x402().next().filter(|_| found.x402().all(|c| c.version == Some(1)))
    {
        notes.findings.extend(at_version(X402_V1_ONLY, "There is no version 2 challenge.", first));
    }
    let copies = [
        found.x402_at(Place::Header).zip(found.x402_at(Place::Body)),
        found.x402_at(Place::StructuredContent).zip(found.first_text_part()),
    ];
    for (first, second) in copies.into_iter().flatten() {
        disagreements(first, second, notes);
    }
}

/// An option that has all the fields by which copies are compared.
struct Terms<'a> {
    index: usize,
    scheme: String,
    network: String,
    asset: String,
    amount: (&'static str, Json<'a>),
    payee: Json<'a>,
}

impl<'a> Terms<'a> {
    fn of(challenge: &'a X402) -> Vec<Self> {
        let read = |(index, option): (usize, Json<'a>)| {
            let option: Object<'a> = option.object()?;
            let mut fields = x402::amount_fields(challenge.version).into_iter();
            Some(Self {
                index,
                scheme: option.string("scheme")?.into(),
                network: network_id(&option.string("network")?),
                asset: option.string("asset").unwrap_or_default().into(),
                amount: fields.find_map(|field| Some((field, option.get(field)?)))?,
                payee: option.get("payTo")?,
            })
        };
        challenge.options().into_iter().take(MAX_EXAMINED).enumerate().filter_map(read).collect()
    }

    fn is_rival_of(&self, other: &Self) -> bool {
        (&self.scheme, &self.network) == (&other.scheme, &other.network)
            && same_asset(&self.asset, &other.asset)
    }

    fn has_amount_of(&self, other: &Self) -> bool {
        self.amount.1.source().trim_matches('"') == other.amount.1.source().trim_matches('"')
    }

    fn repeats(&self, other: &Self) -> bool {
        let payee = |terms: &Self| terms.payee.string().unwrap_or_default().into_owned();
        self.is_rival_of(other)
            && self.has_amount_of(other)
            && same_address(&payee(self), &payee(other))
    }
}

/// A copy may offer fewer tiers than the other. They disagree when each has one that the other lacks.
fn disagreements(first: &X402, second: &X402, notes: &mut Notes) {
    let (ours, theirs) = (Terms::of(first), Terms::of(second));
    let is_among =
        |terms: &Terms<'_>, others: &[Terms<'_>]| others.iter().any(|o| terms.repeats(o));
    for odd in theirs.iter().filter(|terms| !is_among(terms, &ours)) {
        let Some(rival) = ours.iter().find(|t| t.is_rival_of(odd) && !is_among(t, &theirs)) else {
            continue;
        };
        let (name, here, there) = match odd.has_amount_of(rival) {
            true => ("payTo", odd.payee, rival.payee),
            false => (odd.amount.0, odd.amount.1, rival.amount.1),
        };
        let field = format!("accepts[{}].{name}", odd.index);
        let source = |challenge: &X402| challenge.document.source().replace(", decoded", "");
        let message = format!(
            "{field} is {} in the {}, but {} in the {}.",
            shown(here),
            source(second),
            shown(there),
            source(first)
        );
        notes.raise(Finding::new(CARRIERS_DISAGREE, message).at(&second.document, &field, here));
    }
}
