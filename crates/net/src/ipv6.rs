//! Whether our own IPv6 works. Many networks have a route for it that leads nowhere, and the
//! reference endpoints do not show that, since they answer over IPv4.

use std::net::IpAddr;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::time::Instant;
use tollscope_evidence::{Cause, Failure, Skip, SkipReason};

use crate::guard::GLOBAL_UNICAST;

/// Two of a collector's checks of the references.
const PROOF_LASTS: Duration = Duration::from_secs(60);

/// When a global IPv6 address last took a connection.
#[derive(Default)]
pub(crate) struct Ipv6Proof(Mutex<Option<Instant>>);

impl Ipv6Proof {
    pub fn note_connection(&self, peer: IpAddr) {
        if is_global_v6(&peer) {
            *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
        }
    }

    /// Why it proves nothing that these addresses took no connection, if it does not.
    pub fn doubt(&self, addresses: &[IpAddr], failure: &Failure) -> Option<Skip> {
        let has_answered = matches!(failure.cause, Cause::TcpRefused | Cause::ConnectionReset);
        let last = *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_proven = last.is_some_and(|last| last.elapsed() < PROOF_LASTS);
        if has_answered || is_proven || !addresses.iter().all(is_global_v6) {
            return None;
        }
        let why = "the host has only IPv6, and we have reached no other host over IPv6 lately";
        Some(Skip::new(SkipReason::NoLocalRoute, format!("{}; {why}", failure.detail)))
    }
}

fn is_global_v6(address: &IpAddr) -> bool {
    matches!(address, IpAddr::V6(v6) if GLOBAL_UNICAST.contains(v6))
}
