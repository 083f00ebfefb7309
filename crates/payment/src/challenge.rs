//! A payment challenge, kept whole, and the search for every one in a response.

use tollscope_evidence::json::{Json, JsonBuf};
use tollscope_evidence::{Response, text};

use crate::mpp::{self, Mpp};
use crate::{Carrier, Fault, Quote, distinct_quotes, jsonrpc, unknown, x402};

/// A challenge can repeat a broken offer thousands of times; this many make the point.
const MAX_FAULTS: usize = 16;

/// One request for payment, well formed or not.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Challenge {
    pub kind: Kind,
    pub place: Place,
    /// The published name of that place. `None` if no stock client of a rail that we know would
    /// take it for a challenge, and so no rubric records it.
    pub carrier: Option<Carrier>,
    /// The challenge as written.
    pub source: String,
    /// The offers that could be read, in wire order.
    pub offers: Vec<Offer>,
    /// What could not be read, with its particulars: the first 16 faults.
    pub faults: Vec<(Fault, String)>,
}

/// The rail of a challenge. Match it with no `_` arm, so that a new rail fails to compile until
/// every view has decided what to do with it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    /// x402, version 1 or 2, with its JSON object. If it has none, a fault says why.
    X402(Option<JsonBuf>),
    Mpp(Mpp),
    /// It asks, or may ask, for payment by a scheme whose terms we cannot read.
    Unknown {
        /// Its authentication scheme as written, or else the name of its header or protocol.
        scheme: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// The header that the challenge's rail defines.
    Header,
    /// Any other header, by its index in the response's head.
    OtherHeader(usize),
    Body,
    /// `result.structuredContent` of a JSON-RPC reply.
    StructuredContent,
    /// The text of `result.content[index]`.
    TextPart(usize),
    ResultMeta,
    ErrorData,
    ErrorDataX402,
}

/// One way to pay.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Offer {
    /// Its index in an x402 challenge's `accepts`, or 0 for an MPP challenge's one offer.
    pub index: usize,
    pub quote: Quote,
}

/// Every challenge in a response, whatever its status: those of [`read_carriers`], then x402 in
/// a header of another name, then those of unknown schemes.
pub fn read(response: &Response) -> Vec<Challenge> {
    let mut found = read_carriers(response);
    found.extend(x402::from_other_headers(response.head()));
    found.extend(unknown::find(response));
    found
}

/// The challenges in the places that their rails define: x402 header, x402 body, MPP header, then
/// JSON-RPC. Unlike [`read`], this does not decode every header, which a tick cannot afford.
pub fn read_carriers(response: &Response) -> Vec<Challenge> {
    let mut found = x402::from_header(response.head());
    // Clients read JSON as UTF-8, whatever the content type says.
    found.extend(x402::from_body(&text::decode(response.body(), None)));
    found.extend(mpp::from_header(response.head()));
    if let Some(message) = Json::parse(&response.message()).ok().and_then(Json::object) {
        found.extend(jsonrpc::from_message(&message));
    }
    found
}

/// The distinct offers in the carriers, whether or not a rubric counts them.
pub fn quotes(challenges: &[Challenge]) -> Vec<Quote> {
    let carried = challenges.iter().filter(|challenge| challenge.carrier.is_some());
    distinct_quotes(carried.flat_map(|challenge| &challenge.offers).map(|offer| &offer.quote))
}

impl Challenge {
    pub(crate) fn new(kind: Kind, place: Place, carrier: Option<Carrier>, source: &str) -> Self {
        let (offers, faults) = (Vec::new(), Vec::new());
        Self { kind, place, carrier, source: source.to_owned(), offers, faults }
    }

    pub(crate) fn add_fault(&mut self, fault: Fault, detail: impl Into<String>) {
        if self.faults.len() < MAX_FAULTS {
            self.faults.push((fault, detail.into()));
        }
    }
}

impl Place {
    /// Whether it is in the HTTP response itself, and not inside a JSON-RPC message.
    pub fn is_http(self) -> bool {
        matches!(self, Self::Header | Self::OtherHeader(_) | Self::Body)
    }
}
