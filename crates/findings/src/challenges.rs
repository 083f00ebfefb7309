//! The checks' view of a response's challenges: those that decode, each with its JSON laid out so
//! that a finding can point into it.

use std::ops::Deref;

use tollscope_evidence::http::Header;
use tollscope_evidence::json::Json;
use tollscope_evidence::{Response, text};
use tollscope_payment::{self as payment, Kind, KnownRail, Place, Quote, mpp, x402};

use crate::document::Document;

/// The most challenges of one rail, and options of one challenge, that are examined.
pub(crate) const MAX_EXAMINED: usize = 64;

pub(crate) enum Challenge {
    X402(X402),
    Mpp(Mpp),
}

pub(crate) struct X402 {
    pub place: Place,
    pub document: Document,
    pub version: Option<i64>,
}

pub(crate) struct Mpp {
    pub place: Place,
    /// The challenge as written, if it was in a header.
    pub written: Option<String>,
    /// Its request, if that decoded.
    pub document: Option<Document>,
    parsed: mpp::Mpp,
}

#[derive(Default)]
pub(crate) struct Challenges {
    /// In the order in which a client comes to them.
    pub all: Vec<Challenge>,
    /// Their distinct offers.
    pub quotes: Vec<Quote>,
    /// The header that holds an x402 challenge under the wrong name.
    pub misnamed: Option<Header>,
    /// The body, if it is a JSON-RPC reply.
    pub rpc: Option<Document>,
    /// Whether some were past the limit.
    pub is_partial: bool,
}

impl Challenges {
    pub fn read(response: &Response) -> Self {
        let challenges = payment::read(response);
        let mut found = Self { quotes: payment::quotes(&challenges), ..Self::default() };
        for payment::Challenge { kind, place, source, .. } in challenges {
            match kind {
                Kind::X402(Some(document)) => {
                    found.add_x402(document.json(), place, response);
                }
                Kind::Mpp(parsed) => found.add_mpp(parsed, place, source),
                // These have no members to check. The checks of the response as a whole see them.
                Kind::X402(None) | Kind::Unknown { .. } => {}
            }
        }
        let message = response.message();
        let is_reply = |json: &Json<'_>| {
            let members = json.object().unwrap_or_default();
            members.get("result").or(members.get("error")).is_some()
                && (members.get("jsonrpc").is_some() || found.x402().any(|c| !c.place.is_http()))
        };
        let reply = Json::parse(&message).ok().filter(is_reply);
        Self { rpc: reply.map(|json| Document::new("JSON-RPC reply", json)), ..found }
    }

    fn add_x402(&mut self, json: Json<'_>, place: Place, response: &Response) {
        let source = match place {
            Place::Header => format!("{} header, decoded", x402::HEADER),
            Place::OtherHeader(index) => {
                // Beside the right header, another is a mirror for older clients.
                if self.misnamed.is_some() || response.head().first(x402::HEADER).is_some() {
                    return;
                }
                let header = self.misnamed.insert(response.head().headers()[index].clone());
                format!("{} header, decoded", text::excerpt(&header.name, 60))
            }
            // A catalogue page has a version too, and an error body may repeat it.
            Place::Body
                if json
                    .get("x402Version")
                    .and(json.get("accepts"))
                    .and_then(Json::array)
                    .is_none() =>
            {
                return;
            }
            Place::Body => "response body".to_owned(),
            _ if !x402::is_unmistakable(json) => return,
            Place::StructuredContent => "result.structuredContent".to_owned(),
            Place::TextPart(index) => format!("result.content[{index}].text"),
            Place::ResultMeta => "result._meta".to_owned(),
            Place::ErrorData => "error.data".to_owned(),
            Place::ErrorDataX402 => "error.data.x402".to_owned(),
        };
        let version = json.get("x402Version").and_then(Json::integer);
        self.add(Challenge::X402(X402 { place, document: Document::new(source, json), version }));
    }

    fn add_mpp(&mut self, parsed: mpp::Mpp, place: Place, source: String) {
        let name = if place.is_http() {
            "MPP request, decoded"
        } else {
            "MPP request in the JSON-RPC reply"
        };
        let document = parsed.decoded().map(|request| Document::new(name, request));
        let written = place.is_http().then_some(source);
        self.add(Challenge::Mpp(Mpp { place, written, document, parsed }));
    }

    fn add(&mut self, challenge: Challenge) {
        if self.all.iter().filter(|held| held.rail() == challenge.rail()).count() == MAX_EXAMINED {
            self.is_partial = true;
        } else if let Place::OtherHeader(_) = challenge.place() {
            self.all.insert(0, challenge);
        } else {
            self.all.push(challenge);
        }
    }

    pub fn x402(&self) -> impl Iterator<Item = &X402> {
        self.all.iter().filter_map(|challenge| {
            let Challenge::X402(x402) = challenge else { return None };
            Some(x402)
        })
    }

    pub fn mpp(&self) -> impl Iterator<Item = &Mpp> {
        self.all.iter().filter_map(|challenge| {
            let Challenge::Mpp(mpp) = challenge else { return None };
            Some(mpp)
        })
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn has_http(&self) -> bool {
        self.all.iter().any(|challenge| challenge.place().is_http())
    }

    pub fn x402_at(&self, place: Place) -> Option<&X402> {
        self.x402().find(|challenge| challenge.place == place)
    }

    pub fn first_text_part(&self) -> Option<&X402> {
        self.x402().find(|challenge| matches!(challenge.place, Place::TextPart(_)))
    }

    /// The x402 challenge that an HTTP client comes to first.
    pub fn leading(&self) -> Option<&X402> {
        self.x402().find(|challenge| challenge.place.is_http())
    }
}

impl Challenge {
    pub fn rail(&self) -> KnownRail {
        match self {
            Self::X402(_) => KnownRail::X402,
            Self::Mpp(_) => KnownRail::Mpp,
        }
    }

    pub fn place(&self) -> Place {
        match self {
            Self::X402(X402 { place, .. }) | Self::Mpp(Mpp { place, .. }) => *place,
        }
    }
}

impl X402 {
    pub fn options(&self) -> Vec<Json<'_>> {
        x402::options(self.document.root())
    }
}

impl Deref for Mpp {
    type Target = mpp::Mpp;

    fn deref(&self) -> &mpp::Mpp {
        &self.parsed
    }
}
