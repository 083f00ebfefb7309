//! The one way that tollscope reaches the network.
//!
//! A request goes through separate steps: resolve, vet, connect, TLS, exchange. Each is timed,
//! and the one that fails names the failure. The bytes are kept as they arrived. No rubric is
//! known here, and nothing is retried or followed behind the caller's back, except a request
//! that failed on a kept-alive connection, and a TLS hello that was refused.

mod candidates;
mod client;
mod connection;
mod control;
mod deadline;
mod dial;
mod dns;
mod exchange;
mod guard;
mod ipv6;
mod proxy;
mod tcp;
mod tls;
mod txt;

pub use client::{Client, DEFAULT_TIMEOUT, Options, now};
pub use connection::KeepAlive;
pub use guard::{Access, is_public};
pub use proxy::{Proxy, ProxyError};
pub use tls::{ExtraRoots, RootsError};

use tollscope_evidence::{Failure, Reply, Skip};

/// Why a step could not go on: the network's doing, or ours.
#[derive(Debug)]
enum Halt {
    Failed(Failure),
    Skipped(Skip),
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<Skip> for Halt {
    fn from(skip: Skip) -> Self {
        Self::Skipped(skip)
    }
}

impl From<Halt> for Reply {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Failed(failure) => Self::Failed(failure),
            Halt::Skipped(skip) => Self::Skipped(skip),
        }
    }
}

/// Microseconds since `start`.
fn micros_since(start: tokio::time::Instant) -> u64 {
    u64::try_from(start.elapsed().as_micros()).unwrap_or(u64::MAX)
}
