//! Takes a request through every step, and records what happened.

use std::net::SocketAddr;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;
use tollscope_evidence::{
    Capture, Cause, Failure, Phase, Reply, Request, Response, Route, Step, Timings,
};
use url::Url;

use crate::connection::{self, Connection, KeepAlive, Stream};
use crate::control::Controls;
use crate::dns::{Cache, Dns};
use crate::exchange::Exchange;
use crate::tls::Tls;
use crate::txt::Txt;
use crate::{Access, ExtraRoots, Halt, Proxy, micros_since, tcp};

/// How long one request may take unless [`Options::timeout`] says otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// How a [`Client`] reaches the network.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// How long one request may take, from the DNS query to the last byte.
    pub timeout: Duration,
    /// The name server to ask in place of the system's.
    pub resolver: Option<SocketAddr>,
    /// Certificates to trust beside the built-in roots.
    pub extra_roots: ExtraRoots,
    /// The proxy to tunnel through. Proxy variables in the environment are not read.
    pub proxy: Option<Proxy>,
    /// Where an operator can learn who is probing. It goes into the user agent.
    pub contact: Option<Url>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            timeout: DEFAULT_TIMEOUT,
            resolver: None,
            extra_roots: ExtraRoots::default(),
            proxy: None,
            contact: None,
        }
    }
}

/// Sends requests and captures them. It needs a Tokio runtime with I/O and time enabled.
pub struct Client {
    timeout: Duration,
    user_agent: String,
    proxy: Option<Proxy>,
    dns: Dns,
    controls: Controls,
    txt: Txt,
    tls: Tls,
}

/// What is learnt of a request on its way.
struct Trace {
    step: Step,
    deadline: Instant,
    route: Route,
    timings: Timings,
}

impl Client {
    /// A client. Nothing is read or opened until the first request.
    pub fn new(options: Options) -> Self {
        let product = concat!("tollscope/", env!("CARGO_PKG_VERSION"));
        Self {
            timeout: options.timeout,
            user_agent: options
                .contact
                .map_or(product.to_owned(), |url| format!("{product} (+{url})")),
            proxy: options.proxy,
            dns: Dns::new(options.resolver),
            controls: Controls::default(),
            txt: Txt::new(options.resolver),
            tls: Tls::new(options.extra_roots),
        }
    }

    /// How long one request may take.
    #[doc(hidden)]
    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// Sends one request under our user agent. Every way that this can end is a capture.
    #[doc(hidden)]
    pub async fn send(
        &self,
        step: Step,
        request: Request,
        access: Access,
        idle: &mut KeepAlive,
    ) -> Capture {
        let request = request.with_header("User-Agent", &self.user_agent);
        let (started_at, started) = (now(), Instant::now());
        let mut trace = Trace {
            step,
            deadline: started + self.timeout,
            route: Route::default(),
            timings: Timings::default(),
        };
        let result = self.deliver(&request, access, idle, &mut trace).await;
        let Trace { route, mut timings, .. } = trace;
        timings.total_us = micros_since(started);
        let reply = result.map_or_else(Reply::from, Reply::Answered);
        Capture::new(step, request, reply, started_at).traced(route, timings)
    }

    /// The TXT records at a name, sorted, each with its strings joined.
    ///
    /// NXDOMAIN and an answer with no TXT record give none. Whatever is not an answer is a failure.
    #[doc(hidden)]
    pub async fn txt(&self, name: &str) -> Result<Vec<String>, Failure> {
        self.txt.records(name, Instant::now() + self.timeout).await
    }

    /// Why our resolver, and not the name, is to blame for a failed lookup, if it is.
    ///
    /// Only a failure that gave no verdict on the name is looked into, with one more query.
    #[doc(hidden)]
    pub async fn resolver_fault(&self, failed: &Capture) -> Option<String> {
        let Reply::Failed(failure) = &failed.reply else { return None };
        let host = failed.request.url.domain()?;
        self.controls.resolver_fault(&self.dns, host, failure.cause, self.timeout).await
    }

    async fn deliver(
        &self,
        request: &Request,
        access: Access,
        idle: &mut KeepAlive,
        trace: &mut Trace,
    ) -> Result<Response, Halt> {
        let held = idle.take_for(&request.url);
        if let Some(mut held) = held.filter(|held| access.vet(&held.route.addresses).is_ok()) {
            let exchange = held.exchange(request, trace.step, trace.deadline).await;
            if !met_a_closing_connection(&exchange) {
                trace.route = held.route.clone();
                (trace.route.reused, trace.route.resent) = (true, false);
                return conclude(exchange, held, idle, trace);
            }
            trace.route.resent = true;
        }
        // Boxed, since a handshake's state is large and most requests reuse a connection.
        let mut fresh =
            Box::pin(self.dial(&request.url, access, idle.take_cache_rule(), trace)).await?;
        let exchange = fresh.exchange(request, trace.step, trace.deadline).await;
        conclude(exchange, fresh, idle, trace)
    }

    /// The only place where a connection is opened, and always to an address that was just vetted.
    async fn dial(
        &self,
        url: &Url,
        access: Access,
        cache: Cache,
        trace: &mut Trace,
    ) -> Result<Connection, Halt> {
        let Trace { deadline, route, timings, .. } = trace;

        let (resolved, took) = timed(connection::resolve(&self.dns, url, cache, *deadline)).await;
        timings.dns_us = url.domain().map(|_| took);
        route.addresses = resolved?;
        access.vet(&route.addresses)?;

        let addresses = connection::with_port(&route.addresses, url);
        route.proxied = self.proxy.is_some();
        let (connected, took) = match &self.proxy {
            Some(proxy) => timed(proxy.tunnel(&self.dns, &addresses, *deadline)).await,
            None => timed(tcp::connect(&addresses, *deadline)).await,
        };
        timings.connect_us = Some(took);
        let (socket, peer) = connected?;
        route.peer = Some(peer);

        let stream = if url.scheme() == "https" {
            let (secured, took) = timed(self.tls.handshake(socket, url, *deadline)).await;
            timings.tls_us = Some(took);
            let (stream, session) = secured?;
            route.tls = Some(session);
            Stream::Tls(Box::new(stream))
        } else {
            Stream::Plain(socket)
        };
        Ok(Connection { origin: url.origin(), route: route.clone(), stream })
    }
}

/// A server may close an idle connection at any moment, which is no failure of the endpoint.
fn met_a_closing_connection(exchange: &Exchange) -> bool {
    exchange.result.as_ref().is_err_and(|failure| {
        let closed = matches!(failure.cause, Cause::ClosedWithoutAnswer | Cause::ConnectionReset);
        closed && failure.phase == Phase::Exchange && failure.received.is_empty()
    })
}

fn conclude(
    exchange: Exchange,
    connection: Connection,
    idle: &mut KeepAlive,
    trace: &mut Trace,
) -> Result<Response, Halt> {
    trace.timings.wait_us = Some(exchange.wait_us);
    trace.timings.receive_us = exchange.receive_us;
    if exchange.leaves_connection_open {
        idle.hold(connection);
    }
    Ok(exchange.result?)
}

/// The time to the millisecond. Finer digits would be noise in every stored row.
pub fn now() -> Timestamp {
    let exact = Timestamp::now();
    Timestamp::from_millisecond(exact.as_millisecond()).unwrap_or(exact)
}

async fn timed<T>(step: impl Future<Output = T>) -> (T, u64) {
    let started = Instant::now();
    (step.await, micros_since(started))
}
