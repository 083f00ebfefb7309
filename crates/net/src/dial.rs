//! Opens a connection: resolve, vet, connect, TLS.

use std::net::SocketAddr;
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::time::{Instant, timeout_at};
use tollscope_evidence::{Cause, Failure, Route, Skip, SkipReason, Timings, TlsSession};
use url::Url;

use crate::candidates::Candidates;
use crate::connection::{Connection, Stream};
use crate::deadline::Deadline;
use crate::dns::{Answer, Cache, Dns};
use crate::ipv6::Ipv6Proof;
use crate::tls::{NoSession, Tls, TlsStream, wide_hello};
use crate::{Access, ExtraRoots, Halt, Proxy, micros_since, tcp};

pub(crate) struct Dialler {
    pub dns: Dns,
    proxy: Option<Proxy>,
    tls: Tls,
    ipv6: Ipv6Proof,
}

/// How long the lookup took, if that left the host too little of the timeout.
pub(crate) struct SlowLookup(Option<Duration>);

impl SlowLookup {
    pub fn excuse(&self, halt: Halt) -> Halt {
        use Cause::{Silence, TcpTimeout, TlsTimeout, TunnelFailed};
        match (self.0, halt) {
            (
                Some(took),
                Halt::Failed(Failure {
                    cause: cause @ (TcpTimeout | TunnelFailed | TlsTimeout | Silence),
                    ..
                }),
            ) => {
                let took = took.as_secs_f64();
                let detail = format!("the lookup took {took:.1} s, and the rest ended in {cause}");
                Skip::new(SkipReason::DnsInconclusive, detail).into()
            }
            (_, halt) => halt,
        }
    }
}

impl Dialler {
    pub fn new(resolver: Option<SocketAddr>, proxy: Option<Proxy>, roots: ExtraRoots) -> Self {
        Self { dns: Dns::new(resolver), proxy, tls: Tls::new(roots), ipv6: Ipv6Proof::default() }
    }

    /// The only place where a connection is opened, and always to an address that was just vetted.
    pub async fn dial(
        &self,
        url: &Url,
        access: Access,
        cache: Cache,
        deadline: &mut Deadline,
        route: &mut Route,
        timings: &mut Timings,
    ) -> Result<(Connection, SlowLookup), Halt> {
        let (began, end) = (Instant::now(), deadline.at);
        let answer = deadline.watch(self.dns.resolve(url, access, cache, end)).await;
        timings.dns_us = url.domain().map(|_| micros_since(began));
        let answer = answer?;
        route.addresses.clone_from(&answer.addresses);
        let mut candidates = Candidates::vetted(answer, began, url, access)?;

        route.proxied = self.proxy.is_some();
        let began = Instant::now();
        let connected = deadline.watch(self.connect(&mut candidates, end)).await;
        timings.connect_us = Some(micros_since(began));
        route.addresses = candidates.addresses;
        let slow =
            SlowLookup(Some(candidates.lookup_took).filter(|took| deadline.is_spent_by(*took)));
        let (socket, peer) = connected.map_err(|halt| slow.excuse(halt))?;
        route.peer = Some(peer);

        let stream = if url.scheme() == "https" {
            let began = Instant::now();
            let secured = deadline.watch(self.secure(socket, peer, url, end)).await;
            timings.tls_us = Some(micros_since(began));
            let (stream, session) = secured.map_err(|halt| slow.excuse(halt))?;
            route.tls = Some(session);
            Stream::Tls(Box::new(stream))
        } else {
            Stream::Plain(socket)
        };
        Ok((Connection { origin: url.origin(), route: route.clone(), stream }, slow))
    }

    async fn connect(
        &self,
        candidates: &mut Candidates<'_>,
        deadline: Instant,
    ) -> Result<(TcpStream, SocketAddr), Halt> {
        let connected = match &self.proxy {
            Some(proxy) => proxy.tunnel(&self.dns, candidates, deadline).await,
            None => tcp::connect(candidates, deadline).await,
        };
        match &connected {
            Ok((_, peer)) => self.ipv6.note_connection(peer.ip()),
            Err(Halt::Failed(failure)) => {
                let of_ipv6 = || self.ipv6.doubt(&candidates.addresses, failure);
                if let Some(doubt) = candidates.doubt(failure).or_else(of_ipv6) {
                    return Err(doubt.into());
                }
            }
            Err(Halt::Skipped(_)) => {}
        }
        connected
    }

    async fn secure(
        &self,
        socket: TcpStream,
        peer: SocketAddr,
        url: &Url,
        deadline: Instant,
    ) -> Result<(TlsStream, TlsSession), Halt> {
        let refusal = match self.tls.handshake(socket, url, deadline).await {
            Ok(secured) => return Ok(secured),
            Err(NoSession::Halted(halt)) => return Err(halt),
            Err(NoSession::HelloRefused(failure)) => failure,
        };
        // The peer was vetted for the first connection.
        let only_peer = Answer::whole(vec![peer.ip()]);
        let mut only_peer = Candidates::vetted(only_peer, Instant::now(), url, Access::Any)?;
        let limit = match self.connect(&mut only_peer, deadline).await {
            Ok((socket, _)) => {
                let name = url.domain().map(|name| name.trim_end_matches('.'));
                let asking = wide_hello::ask(socket, name, refusal.cause);
                timeout_at(deadline, asking).await.ok().flatten()
            }
            Err(Halt::Skipped(ours)) => Some(ours),
            Err(Halt::Failed(_)) => None,
        };
        Err(limit.map_or(refusal.into(), Halt::Skipped))
    }
}
