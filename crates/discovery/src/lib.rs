//! The discovery rubric: can an x402 service be found without a registry?
//!
//! It has two legs, the `_x402` TXT record and the `/.well-known/x402` manifest. Everything here
//! is a pure function of text and captures, with no clock, socket or file.
//!
//! ```
//! use tollscope_discovery::txt::{Verdict, diagnose};
//!
//! let diagnosis = diagnose("v=x4021;url=https://shop.example/.well-known/x402", None);
//! assert_eq!(diagnosis.verdict, Verdict::NearMiss);
//! assert_eq!(
//!     diagnosis.corrected.as_deref(),
//!     Some("v=x402-1; wk=https://shop.example/.well-known/x402")
//! );
//! ```

mod lookup;
pub mod manifest;
mod name;
mod read;
pub mod resolution;
pub mod suggest;
pub mod txt;
pub mod vectors;

pub use lookup::{Control, DnsVerdict, Lookup};
pub use name::{Host, HostError, Site};
pub use read::{HEALTH_RUBRIC, Hop, ManifestVerdict, Read, Shape, next_hop};

/// Our reading of the rubric. It rises with any change that can move a verdict.
pub const REVISION: u32 = 2;

/// Where a host serves its manifest.
pub const MANIFEST_PATH: &str = "/.well-known/x402";

/// A path that nobody serves on purpose. A host that answers it answers anything.
pub const CONTROL_PATH: &str = "/.well-known/zzq-x402-control-9931";

/// The largest document that a resolver accepts, in bytes.
pub const MAX_MANIFEST_BYTES: usize = 262_144;

/// The largest document that is graded, in bytes. Real ones pass the resolver's cap many times over.
pub const MAX_GRADED_BYTES: usize = 8 * 1024 * 1024;

/// The SHA-256 of the bytes, in hex.
pub fn sha256(bytes: &[u8]) -> String {
    use sha2::Digest;
    hex::encode(sha2::Sha256::digest(bytes))
}
