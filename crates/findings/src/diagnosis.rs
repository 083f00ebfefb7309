//! Runs every check over one case.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::Serialize;
use tollscope_evidence::Response;
use tollscope_evidence::json::Json;
use tollscope_payment::{KnownRail, Quote, quotes, read_carriers};

use crate::challenges::{Challenges, MAX_EXAMINED, Mpp, X402};
use crate::checks::option::Offer;
use crate::checks::{access, bazaar, cors, delivery, envelope, mcp, mpp, resource};
use crate::finding::{NEEDS_DOCTOR, Notes};
use crate::payers::{self, Examined, Ruling};
use crate::stock_client::{self, Stance};
use crate::table::access::EXAMPLE_MISSES_PAYWALL;
use crate::table::offer::{OPTION_INCOMPLETE, TESTNET_ONLY};
use crate::{
    Case, Finding, FindingId, NotChecked, Payer, Standing, Tokens, Verdict, history, listings,
    table,
};

/// What no unpaid probe can see. Say it with every clean report.
pub const BLIND_SPOTS: &str = "\
    An unpaid probe cannot see whether the facilitator serves this network, whether a Solana \
    payee has a token account, or whether the paid call delivers. A facilitator lists a route \
    only after a settled payment, and may drop it after 30 days without one.";

const TOO_MANY: &str =
    "there are more than 64 challenges or options, or very long ones, and not all were read";

/// What is wrong with one endpoint.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The faults, worst first. One that several carriers repeat is given once.
    pub findings: Vec<Finding>,
    /// The checks that lacked their input.
    pub not_checked: Vec<NotChecked>,
    /// The findings that a [`Gate`](crate::Gate) has set aside.
    pub ignored: Vec<Finding>,
    /// Who can pay it and who can list it.
    pub payers: Vec<Payer>,
    /// How long its price and payee have stood, if the case had a past.
    #[doc(hidden)]
    pub standing: Option<Standing>,
}

/// Diagnoses a case. `tokens` is [`Tokens::built_in`] unless the user has a newer table.
pub fn diagnose(case: &Case<'_>, tokens: &Tokens) -> Diagnosis {
    let (case, mut notes) = (&Case { tokens, ..case.clone() }, Notes::default());
    let (payers, standing) = match case.reply.response() {
        Some(response) => examine(case, response, &mut notes),
        None => {
            let of_route = FindingId::all().filter(|id| !table::site::ALL.contains(id));
            of_route.for_each(|id| notes.skip(id, "there was no response"));
            (payers::all_alike(&Ruling::new(Verdict::Unknown, "There was no response.")), None)
        }
    };
    notes.into_diagnosis(payers, standing)
}

impl Notes {
    pub fn into_diagnosis(self, payers: Vec<Payer>, standing: Option<Standing>) -> Diagnosis {
        let Notes { mut findings, mut not_checked } = self;
        let mut seen = HashSet::new();
        findings.retain(|finding| seen.insert((finding.id.as_str(), finding.message.clone())));
        findings.sort_by_key(|finding| Reverse(finding.severity));
        not_checked.retain(|skipped| findings.iter().all(|finding| finding.id != skipped.id));
        Diagnosis { findings, not_checked, ignored: Vec::new(), payers, standing }
    }
}

/// Every offer that can be read, whether or not the rubric counts its carrier.
pub fn offers(response: &Response) -> Vec<Quote> {
    quotes(&read_carriers(response))
}

fn examine(
    case: &Case<'_>,
    response: &Response,
    notes: &mut Notes,
) -> (Vec<Payer>, Option<Standing>) {
    let found = &Challenges::read(response);
    delivery::check(response, found, notes);
    let mut rulings = Vec::new();
    for &rail in KnownRail::ALL {
        match rail {
            KnownRail::X402 => {
                let examine = |c: &X402| (rail, c.place, examine_x402(case, c, notes));
                rulings.extend(found.x402.iter().map(examine));
                examine_x402_together(response, found, notes);
            }
            KnownRail::Mpp => {
                let examine = |c: &Mpp| (rail, c.place, examine_mpp(case, c, notes));
                rulings.extend(found.mpp.iter().map(examine));
            }
        }
    }
    if found.is_partial {
        notes.skip(OPTION_INCOMPLETE, TOO_MANY);
        notes.skip(TESTNET_ONLY, TOO_MANY);
    } else {
        test_networks(found, case.tokens, notes);
    }
    let reach = cors::check(case, response, found, notes);
    access::check(case, response, found, notes);

    let standing = history::check(case, &found.quotes, notes);
    listings::check(case, found, notes);
    match &case.further {
        Some(further) => {
            further.replays.iter().for_each(|replay| access::check_replay(replay, notes));
            if further.replays.is_empty() && !further.is_published_example {
                notes.skip(EXAMPLE_MISSES_PAYWALL, "no published example was found");
            }
            if !found.x402.iter().any(envelope::is_sign_in) {
                access::check_quoting(case, response, notes);
            }
        }
        None => notes.skip(EXAMPLE_MISSES_PAYWALL, NEEDS_DOCTOR),
    }
    if found.is_empty() {
        skip_the_challenge(notes);
    }
    (payers::rule(case, &Examined { found, rulings, reach, notes }), standing)
}

fn skip_the_challenge(notes: &mut Notes) {
    use table::{delivery, envelope, history, listing, mcp, mpp, offer};
    let topics =
        [delivery::ALL, envelope::ALL, offer::ALL, mpp::ALL, mcp::ALL, listing::ALL, history::ALL];
    let made_anyway = [
        delivery::HEADER_TOO_LARGE,
        envelope::HEADER_UNDECODABLE,
        envelope::HEADER_NAME_WRONG,
        mcp::MCP_CALL_FAILED,
        listing::OPENAPI_MISSING,
    ];
    for id in topics.concat().into_iter().filter(|id| !made_anyway.contains(id)) {
        notes.not_checked.retain(|skipped| skipped.id != id);
        notes.skip(id, "no challenge could be read");
    }
}

fn examine_x402(case: &Case<'_>, challenge: &X402, notes: &mut Notes) -> Ruling {
    let start = notes.findings.len();
    envelope::check(challenge, notes);
    let unreadable = Ruling::stopped_by(notes.errors_since(start), "It finds nothing to sign.");
    let options = challenge.options();
    let stance = |(index, &json)| {
        let offer = Offer::new(challenge, index, json, case.tokens);
        let start = notes.findings.len();
        offer.check(notes);
        Stance::of(&offer, &notes.findings[start..])
    };
    let stances: Vec<Stance> = options.iter().take(MAX_EXAMINED).enumerate().map(stance).collect();
    resource::check(challenge, case.url(), notes);
    unreadable.or_else(|| stock_client::ruling(&stances)).unwrap_or_else(|| {
        Ruling::new(Verdict::NotOffered, "The route asks for a sign-in, not a payment.")
    })
}

fn examine_x402_together(response: &Response, found: &Challenges, notes: &mut Notes) {
    envelope::check_together(response, found, notes);
    if let Some(challenge) = found.leading() {
        bazaar::check_present(challenge, notes);
    }
    // Running a schema is the one costly check, and copies repeat it.
    found.x402.iter().take(2).for_each(|challenge| bazaar::check(challenge, notes));
    mcp::check(found, notes);
}

fn examine_mpp(case: &Case<'_>, challenge: &Mpp, notes: &mut Notes) -> Ruling {
    let start = notes.findings.len();
    mpp::check(case, challenge, notes);
    let method = challenge.param("method").unwrap_or_default();
    let intent = challenge.param("intent").unwrap_or_default();
    let sound = match (method, intent) {
        ("tempo", "session" | "subscription") | ("tempo" | "evm" | "stripe", "charge") => {
            Ruling::new(Verdict::Yes, format!("It pays by the {method} method."))
        }
        _ => Ruling::new(Verdict::WithSetup, "It needs a plug-in for this method or intent."),
    };
    Ruling::stopped_by(notes.errors_since(start), "It refuses the challenge.").unwrap_or(sound)
}

fn test_networks(found: &Challenges, tokens: &Tokens, notes: &mut Notes) {
    let written = |option: Json<'_>| Some(option.get("network")?.string()?.into_owned());
    let ids = KnownRail::ALL.iter().flat_map(|rail| match rail {
        KnownRail::X402 => Vec::from_iter(found.x402.iter().flat_map(X402::options).map(written)),
        KnownRail::Mpp => found.mpp.iter().map(|challenge| challenge.settles_on()).collect(),
    });
    let test = ids.map(|id| tokens.network(&id?).filter(|network| network.is_test));
    let Some(mut networks) = test.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty()) else {
        return;
    };
    networks.sort_by_key(|network| &network.caip2);
    networks.dedup();
    let names: Vec<&str> = networks.iter().map(|network| network.name.as_str()).collect();
    let message = format!("It is offered only on {}.", names.join(" and "));
    notes.raise(Finding::new(TESTNET_ONLY, message));
}
