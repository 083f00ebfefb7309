//! Real servers on loopback that behave as a script says: HTTP, TLS and DNS.
//!
//! The demo, the tests and the benchmarks probe these. Each server runs on a thread of its own
//! and stops when it is dropped, so callers need no async runtime.

mod background;
mod certificates;
mod dns;
mod gate;
mod ports;
mod script;
mod server;

pub use certificates::{Authority, Identity};
pub use dns::{DnsAnswer, DnsQuery, DnsReply, DnsServer};
pub use gate::Gate;
pub use ports::{BlackHole, ReservedPort, closed_port};
pub use script::{Action, Page, Script};
pub use server::{Received, Server};
