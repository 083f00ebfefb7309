//! Who can pay an endpoint, and who can list it.

use serde::Serialize;
use tollscope_evidence::named_enum;
use tollscope_health::Outcome;
use tollscope_payment::Rail;

use crate::Case;
use crate::challenges::{Challenges, Place};
use crate::checks::cors::Reach;
use crate::finding::Notes;
use crate::table::delivery::{CHALLENGE_STATUS_NOT_402, CORS_HEADER_NOT_EXPOSED, HEADER_TOO_LARGE};
use crate::table::envelope::{
    HEADER_BASE64URL, HEADER_NAME_WRONG, HEADER_UNDECODABLE, V2_BODY_ONLY,
};
use crate::table::listing::{BAZAAR_INVALID, OPENAPI_MISSING};
use crate::table::mcp::{MCP_NOT_MARKED_ERROR, MCP_STRUCTURED_CONTENT_MISSING};
use crate::table::mpp::MPP_CHALLENGE_MALFORMED;
use crate::table::{self, FindingId};

named_enum! {
    /// Someone whom a seller wants to reach.
    #[non_exhaustive]
    pub enum Party {
        /// A stock x402 client
        X402Client = "x402-client",
        /// A stock MPP client
        MppClient = "mpp-client",
        /// A browser
        Browser = "browser",
        /// An MCP client
        McpClient = "mcp-client",
        /// A directory
        Directory = "directory",
    }
}

named_enum! {
    /// Whether a party can pay or list, from best to worst.
    pub enum Verdict {
        /// Nothing that an unpaid probe can see stops it.
        Yes = "yes",
        /// It can once its owner changes a default.
        WithSetup = "with-setup",
        /// We could not tell.
        Unknown = "unknown",
        /// A fault stops it.
        No = "no",
        /// The endpoint does not try to serve it, which is no fault.
        NotOffered = "not-offered",
    }
}

/// What one party can do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Payer {
    /// Who.
    pub party: Party,
    /// Whether it can.
    pub verdict: Verdict,
    /// Why, in a sentence. This never holds a server's text.
    pub reason: String,
    /// The findings behind the verdict, or the checks that could not be made.
    pub because: Vec<FindingId>,
}

impl Payer {
    /// Each party at the route where it fares worst, of those that are offered to it.
    #[doc(hidden)]
    pub fn across(routes: &[&[Self]]) -> Vec<Self> {
        let at_worst = |party: &Party| {
            let all = || routes.iter().filter_map(|route| route.iter().find(|p| p.party == *party));
            let offered = all().filter(|payer| payer.verdict != Verdict::NotOffered);
            let mut worst = offered.max_by_key(|payer| payer.verdict).or(all().next())?.clone();
            let alike = all().filter(|payer| payer.verdict == worst.verdict).count();
            if alike < routes.len() {
                worst.reason = format!("On {alike} of {} routes. {}", routes.len(), worst.reason);
            }
            Some(worst)
        };
        Party::ALL.iter().filter_map(at_worst).collect()
    }
}

/// A verdict that is not yet any one party's.
#[derive(Debug, Clone)]
pub(crate) struct Ruling {
    verdict: Verdict,
    reason: String,
    because: Vec<FindingId>,
}

impl Ruling {
    pub fn new(verdict: Verdict, reason: impl Into<String>) -> Self {
        Self { verdict, reason: reason.into(), because: Vec::new() }
    }

    pub fn because(mut self, ids: impl IntoIterator<Item = FindingId>) -> Self {
        for id in ids {
            if !self.because.contains(&id) {
                self.because.push(id);
            }
        }
        self
    }

    /// A refusal, if there is any fault.
    pub fn stopped_by(faults: Vec<FindingId>, reason: &str) -> Option<Self> {
        (!faults.is_empty()).then(|| Self::new(Verdict::No, reason).because(faults))
    }

    pub fn best(rulings: impl Iterator<Item = Self>) -> Option<Self> {
        rulings.min_by_key(|ruling| ruling.verdict)
    }

    fn of(self, party: Party) -> Payer {
        Payer { party, verdict: self.verdict, reason: self.reason, because: self.because }
    }
}

/// What the checks made of each challenge, in the order of [`Challenges`].
pub(crate) struct Examined<'a> {
    pub found: &'a Challenges,
    pub x402: Vec<Ruling>,
    pub mpp: Vec<Ruling>,
    pub reach: Reach,
}

pub(crate) fn all_alike(ruling: &Ruling) -> Vec<Payer> {
    Party::ALL.iter().map(|&party| ruling.clone().of(party)).collect()
}

pub(crate) fn rule(case: &Case<'_>, examined: &Examined<'_>, notes: &Notes) -> Vec<Payer> {
    let raised = || notes.findings.iter().map(|finding| finding.id);
    let of_access = raised().filter(|id| table::access::ALL.contains(id));
    if case.observation.grade.outcome == Outcome::BlockedOrChallenged {
        let reason = "This vantage was turned away before the paywall.";
        return all_alike(&Ruling::new(Verdict::Unknown, reason).because(of_access));
    }
    if examined.found.is_empty() {
        let is_whole = case.reply.response().is_some_and(|response| response.body_is_whole());
        let has_error = notes.findings.iter().any(|finding| finding.is_error());
        let is_settled = case.observation.published && case.doubt().is_none();
        let ruling = match is_settled && case.knock.is_none() && is_whole || has_error {
            true => Ruling::new(Verdict::No, "No challenge can be read."),
            false => {
                Ruling::new(Verdict::Unknown, "No challenge was seen, perhaps for our own reasons.")
            }
        };
        return all_alike(&ruling.because(raised().filter(|id| *id != OPENAPI_MISSING)));
    }
    let (x402, mpp) = (examined.x402_client(notes), examined.mpp_client(notes));
    let browser = examined.browser([(Rail::X402, &x402), (Rail::Mpp, &mpp)]);
    let over_http = Ruling::best([x402.clone(), mpp.clone()].into_iter());
    let mcp = examined
        .mcp_client(over_http.clone().filter(|_| case.observation.mcp_tool.is_some()), notes);
    let paid = Ruling::best(over_http.into_iter().chain([mcp.clone()]));
    let directory = directory(paid, notes);
    let rulings = [x402, mpp, browser, mcp, directory];
    rulings.into_iter().zip(Party::ALL).map(|(ruling, &party)| ruling.of(party)).collect()
}

fn errors_among(notes: &Notes, ids: &[FindingId]) -> Vec<FindingId> {
    notes.errors_since(0).into_iter().filter(|id| ids.contains(id)).collect()
}

impl Examined<'_> {
    fn x402_at(&self, wanted: impl Fn(Place) -> bool) -> Option<Ruling> {
        let index = self.found.x402.iter().position(|challenge| wanted(challenge.place))?;
        self.x402.get(index).cloned()
    }

    fn mpp_in(&self, header: bool) -> impl Iterator<Item = Ruling> {
        let both = self.found.mpp.iter().zip(&self.mpp);
        both.filter(move |(challenge, _)| challenge.written.is_some() == header)
            .map(|(_, r)| r.clone())
    }

    fn x402_client(&self, notes: &Notes) -> Ruling {
        if self.found.leading().is_none() && !notes.has(HEADER_UNDECODABLE) {
            return Ruling::new(Verdict::NotOffered, "There is no x402 challenge over HTTP.");
        }
        let read = self.x402_at(|place| matches!(place, Place::Header | Place::Body));
        let mut unread = vec![
            CHALLENGE_STATUS_NOT_402,
            HEADER_TOO_LARGE,
            HEADER_UNDECODABLE,
            HEADER_BASE64URL,
            V2_BODY_ONLY,
        ];
        unread.extend(read.is_none().then_some(HEADER_NAME_WRONG));
        let stopped =
            Ruling::stopped_by(errors_among(notes, &unread), "It never reads the challenge.");
        stopped.or(read).unwrap_or_else(|| Ruling::new(Verdict::No, "It finds no challenge."))
    }

    fn mpp_client(&self, notes: &Notes) -> Ruling {
        let Some(best) = Ruling::best(self.mpp_in(true)) else {
            return Ruling::new(Verdict::NotOffered, "There is no MPP challenge over HTTP.");
        };
        let unread = errors_among(notes, &[CHALLENGE_STATUS_NOT_402, HEADER_TOO_LARGE]);
        let malformed = self.mpp_in(true).flat_map(|ruling| ruling.because);
        let malformed = malformed.filter(|id| *id == MPP_CHALLENGE_MALFORMED).collect();
        Ruling::stopped_by(unread, "It never reads the challenge.")
            .or(Ruling::stopped_by(malformed, "One bad challenge makes it drop them all."))
            .unwrap_or(best)
    }

    fn browser(&self, rails: [(Rail, &Ruling); 2]) -> Ruling {
        let through = |(rail, client): (Rail, &Ruling)| match &self.reach {
            _ if client.verdict > Verdict::WithSetup => Ruling {
                reason: match client.verdict {
                    Verdict::NotOffered => "There is no challenge over HTTP.".to_owned(),
                    _ => "It runs a stock client, and fares as that does.".to_owned(),
                },
                ..client.clone()
            },
            Reach::Off => {
                Ruling::new(Verdict::NotOffered, "CORS is off, so only the origin's own pages can.")
            }
            Reach::ChallengeHidden => {
                Ruling::new(Verdict::No, "CORS stops a page on another origin.")
                    .because([CORS_HEADER_NOT_EXPOSED])
            }
            Reach::On { faults, is_complete } => {
                let own = faults.iter().filter(|(on, _)| *on == rail).map(|(_, id)| *id).collect();
                Ruling::stopped_by(own, "CORS stops a page on another origin.").unwrap_or_else(
                    || match is_complete {
                        true => Ruling {
                            reason: "CORS lets a page read the price and pay.".into(),
                            ..client.clone()
                        },
                        false => Ruling::new(Verdict::Unknown, "CORS was not checked in full."),
                    },
                )
            }
        };
        let [x402, mpp] = rails.map(through);
        let is_offered = rails[0].1.verdict != Verdict::NotOffered;
        if is_offered && (x402.verdict <= mpp.verdict) { x402 } else { mpp }
    }

    fn mcp_client(&self, over_http: Option<Ruling>, notes: &Notes) -> Ruling {
        let read = self.x402_at(|place| {
            matches!(place, Place::StructuredContent | Place::TextPart(0) | Place::ErrorData)
        });
        let unseen = "It reads only structuredContent and the first text part.";
        let late = self.found.first_text_part().map(|_| Ruling::new(Verdict::No, unseen));
        let unmarked = errors_among(notes, &[MCP_NOT_MARKED_ERROR]);
        let x402 = Ruling::stopped_by(unmarked, "It takes the challenge for the tool's output.")
            .or(read)
            .or(late.map(|ruling| ruling.because([MCP_STRUCTURED_CONTENT_MISSING])));
        let beneath = over_http.map(|ruling| match ruling.verdict {
            Verdict::Yes => Ruling::new(
                Verdict::WithSetup,
                "The challenge is in HTTP, so its transport must pay.",
            ),
            _ => ruling,
        });
        Ruling::best(x402.into_iter().chain(self.mpp_in(false)).chain(beneath))
            .filter(|ruling| ruling.verdict != Verdict::NotOffered)
            .unwrap_or_else(|| {
                Ruling::new(Verdict::NotOffered, "There is no challenge inside JSON-RPC.")
            })
    }
}

fn directory(paid: Option<Ruling>, notes: &Notes) -> Ruling {
    let stops = notes.findings.iter().map(|f| f.id).filter(|id| id.definition().stops_listing);
    if let Some(unpaid) = paid.filter(|paid| paid.verdict >= Verdict::No) {
        let reason = "Listing takes a settled payment, and no stock client can pay.";
        return Ruling::new(Verdict::No, reason).because(unpaid.because).because(stops);
    }
    let unchecked: Vec<_> =
        [OPENAPI_MISSING, BAZAAR_INVALID].into_iter().filter(|id| notes.skipped(*id)).collect();
    Ruling::stopped_by(stops.collect(), "At least one large directory would leave it out.")
        .unwrap_or_else(|| match unchecked.is_empty() {
            true => Ruling::new(Verdict::Yes, "It has what directories ask for."),
            false => Ruling::new(Verdict::Unknown, "Not all that directories ask for was checked.")
                .because(unchecked),
        })
}
