//! Opens a TCP connection to the first of a host's addresses that takes one.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout_at};
use tollscope_evidence::{Cause, Failure, Phase, Skip, SkipReason};

use crate::Halt;

/// How long an address has to itself before the next is tried beside it (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);

/// A name can list any number of addresses, and each try is a packet to a stranger.
const MAX_ADDRESSES: usize = 8;

pub(crate) async fn connect(
    addresses: &[SocketAddr],
    deadline: Instant,
) -> Result<(TcpStream, SocketAddr), Halt> {
    let mut waiting = alternate_families(addresses).into_iter();
    let mut running = FuturesUnordered::new();
    let mut errors = Vec::new();
    loop {
        running.extend(waiting.next().map(|address| async move {
            let attempt = timeout_at(deadline, TcpStream::connect(address)).await;
            (address, attempt.unwrap_or_else(|_| Err(ErrorKind::TimedOut.into())))
        }));
        let finished = match waiting.len() {
            0 => Ok(running.next().await),
            _ => tokio::time::timeout(HEAD_START, running.next()).await,
        };
        match finished {
            Ok(Some((address, Ok(stream)))) => {
                // Our request is one write, so delaying it could only skew the timings.
                let _ = stream.set_nodelay(true);
                return Ok((stream, address));
            }
            Ok(Some((address, Err(error)))) => errors.push((address, error)),
            Ok(None) => return Err(classify(&errors)),
            Err(_) => {}
        }
    }
}

/// IPv6 first, then IPv4, and so on in turn.
pub(crate) fn alternate_families(addresses: &[SocketAddr]) -> Vec<SocketAddr> {
    let (v6, v4): (Vec<SocketAddr>, Vec<SocketAddr>) = addresses.iter().partition(|a| a.is_ipv6());
    let pairs = (0..addresses.len()).flat_map(|index| [v6.get(index), v4.get(index)]);
    pairs.flatten().copied().take(MAX_ADDRESSES).collect()
}

/// Of several failures the most telling wins: having no IPv6 route says less than a refusal.
fn classify(errors: &[(SocketAddr, io::Error)]) -> Halt {
    if let Some((_, error)) = errors.iter().find(|(_, error)| is_own_fault(error)) {
        return Skip::new(SkipReason::OwnFault, error.to_string()).into();
    }
    let by_weight = [Cause::TcpRefused, Cause::ConnectionReset, Cause::TcpTimeout, Cause::NoRoute];
    let seen = |cause: &Cause| errors.iter().any(|(_, error)| cause_of(error) == *cause);
    let cause = by_weight.into_iter().find(seen).unwrap_or(Cause::Unnamed);
    let each: Vec<_> =
        errors.iter().map(|(address, e)| format!("{address}: {}", e.kind())).collect();
    Failure::new(Phase::Connect, cause, each.join("; ")).into()
}

fn cause_of(error: &io::Error) -> Cause {
    match error.kind() {
        ErrorKind::ConnectionRefused => Cause::TcpRefused,
        ErrorKind::TimedOut => Cause::TcpTimeout,
        ErrorKind::HostUnreachable
        | ErrorKind::NetworkUnreachable
        | ErrorKind::AddrNotAvailable => Cause::NoRoute,
        _ if is_reset(error) => Cause::ConnectionReset,
        _ => Cause::Unnamed,
    }
}

pub(crate) fn is_reset(error: &io::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset};
    matches!(error.kind(), ConnectionReset | ConnectionAborted | BrokenPipe)
}

/// Whether this machine ran out of something, which must not be blamed on an endpoint.
pub(crate) fn is_own_fault(error: &io::Error) -> bool {
    // ENFILE and EMFILE have no `ErrorKind`, and the same numbers on every Unix.
    let out_of_files = cfg!(unix) && matches!(error.raw_os_error(), Some(23 | 24));
    out_of_files || matches!(error.kind(), ErrorKind::OutOfMemory | ErrorKind::NetworkDown)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn halt(errors: Vec<io::Error>) -> Halt {
        let address = SocketAddr::from(([127, 0, 0, 1], 1));
        classify(&errors.into_iter().map(|error| (address, error)).collect::<Vec<_>>())
    }

    #[test]
    fn a_missing_route_counts_only_when_nothing_else_was_learnt() {
        let no_route = || io::Error::from(ErrorKind::NetworkUnreachable);
        let mixed = halt(vec![no_route(), ErrorKind::ConnectionRefused.into()]);
        assert!(matches!(mixed, Halt::Failed(f) if f.cause == Cause::TcpRefused));
        assert!(matches!(halt(vec![no_route()]), Halt::Failed(f) if f.cause == Cause::NoRoute));
    }

    #[test]
    #[cfg(unix)]
    fn running_out_of_sockets_blames_nobody() {
        let halt = halt(vec![ErrorKind::TimedOut.into(), io::Error::from_raw_os_error(24)]);
        assert!(matches!(halt, Halt::Skipped(skip) if skip.reason == SkipReason::OwnFault));
    }

    #[test]
    fn families_alternate() {
        let parse = |list: &str| list.split(' ').map(|a| a.parse().unwrap()).collect::<Vec<_>>();
        let ordered = alternate_families(&parse("127.0.0.1:1 127.0.0.2:1 127.0.0.3:1 [::1]:1"));
        assert_eq!(ordered, parse("[::1]:1 127.0.0.1:1 127.0.0.2:1 127.0.0.3:1"));
    }
}
