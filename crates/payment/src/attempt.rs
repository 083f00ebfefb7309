//! One try at reading a challenge from one place in a response.

use tollscope_evidence::{named_enum, text};

use crate::Quote;

/// Enough of a challenge to find it again in the response.
const EXCERPT_CHARS: usize = 96;

named_enum! {
    /// A place in a response that can hold a challenge.
    #[non_exhaustive]
    pub enum Carrier {
        /// An x402 challenge in the `PAYMENT-REQUIRED` header.
        X402Header = "x402-header",
        /// An x402 challenge at the top level of the body.
        X402Body = "x402-body",
        /// An MPP challenge in the `WWW-Authenticate` header.
        MppHeader = "mpp-header",
        /// An x402 challenge in the `structuredContent` of a JSON-RPC result.
        StructuredContent = "jsonrpc-structured-content",
        /// An x402 challenge as JSON in a text part of a JSON-RPC result.
        TextPart = "jsonrpc-text-part",
        /// An x402 challenge in the `data` of a JSON-RPC error, or in its `x402` member.
        ErrorData = "jsonrpc-error-data",
        /// An MPP challenge inside a JSON-RPC message. No version of the rubric counts it as a
        /// quote, though an MPP client can pay it.
        MppInJsonRpc = "mpp-in-jsonrpc",
    }
}

impl Carrier {
    /// The header that this carrier is, if it is one.
    #[doc(hidden)]
    pub fn header_name(self) -> Option<&'static str> {
        match self {
            Self::X402Header => Some("PAYMENT-REQUIRED"),
            Self::MppHeader => Some("WWW-Authenticate"),
            _ => None,
        }
    }

    /// Whether this is an x402 challenge inside a JSON-RPC message.
    #[doc(hidden)]
    pub fn is_x402_in_jsonrpc(self) -> bool {
        matches!(self, Self::StructuredContent | Self::TextPart | Self::ErrorData)
    }
}

named_enum! {
    /// Why a challenge, or a part of one, could not be read.
    #[non_exhaustive]
    pub enum Fault {
        /// The `PAYMENT-REQUIRED` header is not base64.
        NotBase64 = "challenge-not-base64",
        /// What should be an x402 challenge is not a JSON object.
        NotJson = "challenge-not-json",
        /// The x402 object has no integer `x402Version`.
        NoVersion = "challenge-no-version",
        /// The x402 object has no `accepts` list, or an empty one.
        NoOffers = "challenge-no-offers",
        /// An x402 offer lacks its scheme, network, amount or payee.
        OfferIncomplete = "offer-incomplete",
        /// The `request` parameter of an MPP challenge is not base64url of a JSON object.
        RequestUndecodable = "mpp-request-undecodable",
        /// An MPP challenge names neither an amount nor a recipient.
        NoPrice = "mpp-no-price",
    }
}

/// What came of reading one challenge. It can have both quotes and a fault: one bad offer does
/// not spoil the others.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attempt {
    /// Where the challenge was.
    pub carrier: Carrier,
    /// The start of it, as written there.
    pub excerpt: String,
    /// The offers that could be read, in wire order.
    pub quotes: Vec<Quote>,
    /// The first thing that could not be read, with its particulars.
    pub fault: Option<(Fault, String)>,
}

impl Attempt {
    pub(crate) fn new(carrier: Carrier, source: &str) -> Self {
        let excerpt = text::excerpt(source.trim(), EXCERPT_CHARS);
        Self { carrier, excerpt, quotes: Vec::new(), fault: None }
    }

    pub(crate) fn with_fault(mut self, fault: Fault, detail: impl Into<String>) -> Self {
        self.fault.get_or_insert((fault, detail.into()));
        self
    }
}
