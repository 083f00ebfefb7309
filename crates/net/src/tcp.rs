//! Opens a TCP connection to the first of a host's addresses that takes one.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::poll_immediate;
use futures_util::stream::FuturesUnordered;
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, timeout_at};
use tollscope_evidence::{Cause, Failure, Phase, Skip, SkipReason};

use crate::Halt;
use crate::candidates::Candidates;

/// How long an address has to itself before the next is tried beside it (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);

/// An address that took no connection.
struct Miss {
    address: SocketAddr,
    error: io::Error,
    /// Our own kernel turned it down, so nothing was learnt of the host.
    is_local: bool,
}

pub(crate) async fn connect(
    candidates: &mut Candidates<'_>,
    deadline: Instant,
) -> Result<(TcpStream, SocketAddr), Halt> {
    let mut running = FuturesUnordered::new();
    let mut misses = Vec::new();
    loop {
        running.extend(candidates.take_next().map(|address| attempt(address, deadline)));
        let (has_next, expects_more) = (candidates.untried() > 0, candidates.expects_more());
        tokio::select! {
            biased;
            Some(finished) = running.next() => match finished {
                Ok(connected) => return Ok(connected),
                Err(miss) => misses.push(miss),
            },
            vetted = candidates.wait_for_more(deadline), if expects_more => vetted?,
            () = sleep(HEAD_START), if has_next => {}
            else => return Err(classify(&misses)),
        }
    }
}

async fn attempt(address: SocketAddr, deadline: Instant) -> Result<(TcpStream, SocketAddr), Miss> {
    let mut connecting = pin!(TcpStream::connect(address));
    // The same errors come from our kernel and from a distant router. Only ours come at once.
    let (result, at_once) = match poll_immediate(&mut connecting).await {
        Some(result) => (result, true),
        None => {
            let result = timeout_at(deadline, connecting).await;
            (result.unwrap_or_else(|_| Err(ErrorKind::TimedOut.into())), false)
        }
    };
    let stream = result.map_err(|error| {
        // Some systems refuse a loopback connection at once.
        let is_answer = matches!(cause_of(&error), Cause::TcpRefused | Cause::ConnectionReset);
        Miss { address, error, is_local: at_once && !is_answer }
    })?;
    // Our request is one write, so delaying it could only skew the timings.
    let _ = stream.set_nodelay(true);
    Ok((stream, address))
}

/// Of several failures the most telling wins.
///
/// Many clients have no IPv6, so what IPv4 shows stands without it. The reverse does not hold: a
/// host with a stale IPv6 address serves nearly everyone.
fn classify(misses: &[Miss]) -> Halt {
    if let Some(skip) = misses.iter().find_map(|miss| own_fault(&miss.error)) {
        return skip.into();
    }
    let describe = |miss: &Miss| match miss.is_local {
        true => format!("{}: not sent by this machine: {}", miss.address, miss.error),
        false => format!("{}: {}", miss.address, miss.error.kind()),
    };
    let detail = misses.iter().map(describe).collect::<Vec<_>>().join("; ");
    let has_v4 = misses.iter().any(|miss| miss.address.is_ipv4());
    if misses.iter().any(|miss| miss.is_local && miss.address.is_ipv4() == has_v4) {
        return Skip::new(SkipReason::NoLocalRoute, detail).into();
    }
    let by_weight = [Cause::TcpRefused, Cause::ConnectionReset, Cause::TcpTimeout, Cause::NoRoute];
    let seen = |cause: &Cause| misses.iter().any(|m| !m.is_local && cause_of(&m.error) == *cause);
    let cause = by_weight.into_iter().find(seen).unwrap_or(Cause::Unnamed);
    Failure::new(Phase::Connect, cause, detail).into()
}

fn cause_of(error: &io::Error) -> Cause {
    match error.kind() {
        ErrorKind::ConnectionRefused => Cause::TcpRefused,
        ErrorKind::TimedOut => Cause::TcpTimeout,
        ErrorKind::HostUnreachable | ErrorKind::NetworkUnreachable => Cause::NoRoute,
        _ if is_reset(error) => Cause::ConnectionReset,
        _ => Cause::Unnamed,
    }
}

pub(crate) fn is_reset(error: &io::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset};
    matches!(error.kind(), ConnectionReset | ConnectionAborted | BrokenPipe)
}

/// Out of files or of buffers, which have no `ErrorKind`.
#[cfg(unix)]
const EXHAUSTED: &[i32] = &[libc::ENFILE, libc::EMFILE, libc::ENOBUFS];
/// WSAEMFILE and WSAENOBUFS.
#[cfg(not(unix))]
const EXHAUSTED: &[i32] = &[10024, 10055];

/// The reason to give if this machine ran out of something, at whatever step.
pub(crate) fn own_fault(error: &io::Error) -> Option<Skip> {
    use ErrorKind::{AddrInUse, NetworkDown, OutOfMemory, StorageFull};
    // Some systems say "in use" when out of ports, and epoll says "full" when out of watches.
    let is_ours = matches!(error.kind(), OutOfMemory | NetworkDown | AddrInUse | StorageFull)
        || error.raw_os_error().is_some_and(|code| EXHAUSTED.contains(&code));
    is_ours.then(|| Skip::new(SkipReason::OwnFault, error.to_string()))
}

#[cfg(test)]
mod tests {
    use ErrorKind::{ConnectionRefused, NetworkUnreachable, PermissionDenied, TimedOut};

    use super::*;

    const V4: &str = "127.0.0.1:1";
    const V6: &str = "[::1]:1";

    fn remote(address: &str, error: impl Into<io::Error>) -> Miss {
        Miss { address: address.parse().unwrap(), error: error.into(), is_local: false }
    }

    fn local(address: &str, error: impl Into<io::Error>) -> Miss {
        Miss { is_local: true, ..remote(address, error) }
    }

    fn verdict(misses: &[Miss]) -> &'static str {
        match classify(misses) {
            Halt::Failed(failure) => failure.cause.as_str(),
            Halt::Skipped(skip) => skip.reason.as_str(),
        }
    }

    #[test]
    fn what_our_kernel_turns_down_says_nothing_of_the_host() {
        for (misses, expected) in [
            (vec![remote(V4, NetworkUnreachable)], "no-route"),
            (vec![remote(V6, NetworkUnreachable), remote(V4, ConnectionRefused)], "tcp-refused"),
            (vec![local(V6, NetworkUnreachable), remote(V4, TimedOut)], "tcp-timeout"),
            (vec![local(V6, NetworkUnreachable)], "no-local-route"),
            (vec![local(V4, PermissionDenied)], "no-local-route"),
            (vec![remote(V6, ConnectionRefused), local(V4, NetworkUnreachable)], "no-local-route"),
        ] {
            assert_eq!(verdict(&misses), expected);
        }
    }

    #[test]
    fn running_out_of_sockets_or_buffers_blames_nobody() {
        for &code in EXHAUSTED {
            let misses = [local(V6, io::Error::from_raw_os_error(code)), remote(V4, TimedOut)];
            assert_eq!(verdict(&misses), "own-fault");
        }
    }
}
