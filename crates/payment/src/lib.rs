//! Reads the payment challenges in a response into quotes: x402 versions 1 and 2, MPP, and
//! either of them inside JSON-RPC.
//!
//! Reading is lenient and has no I/O. Every place that could hold a challenge gives an
//! [`Attempt`], so a challenge that we could not read is never mistaken for no challenge.
//! Which attempts make an endpoint "quoted" is the rubric's business, not this crate's.

mod assets;
mod attempt;
pub mod auth;
mod base64_text;
mod jsonrpc;
mod mpp;
mod networks;
mod price;
mod quote;
mod x402;

pub use assets::Asset;
pub use attempt::{Attempt, Carrier, Fault};
#[doc(hidden)]
pub use base64_text::decode as decode_base64;
pub use mpp::MppReading;
pub use networks::Network;
pub use quote::{Quote, Rail, distinct_quotes};

use tollscope_evidence::Response;
use tollscope_evidence::json::Json;

/// A header can repeat a broken challenge thousands of times; this many make the point.
const MAX_FAILED_ATTEMPTS: usize = 16;

/// Tries every carrier of `response`, whatever its status: x402 header, x402 body, MPP header,
/// then the JSON-RPC carriers.
pub fn read_challenges(response: &Response, mpp_reading: MppReading) -> Vec<Attempt> {
    let mut attempts = x402::from_header(response.head());
    attempts.extend(x402::from_body(response));
    attempts.extend(mpp::from_header(response.head(), mpp_reading));
    let message = response.message();
    if let Some(message) = Json::parse(&message).ok().and_then(Json::object) {
        attempts.extend(jsonrpc::from_message(&message));
    }
    let mut failed = 0;
    attempts.retain(|attempt| {
        failed += usize::from(attempt.quotes.is_empty());
        !attempt.quotes.is_empty() || failed <= MAX_FAILED_ATTEMPTS
    });
    attempts
}
