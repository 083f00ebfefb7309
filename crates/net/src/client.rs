//! Takes a request through every step, and records what happened.

use std::net::SocketAddr;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;
use tollscope_evidence::http::Cut;
use tollscope_evidence::{
    Capture, Cause, Failure, Reply, Request, Response, Route, Skip, SkipReason, Step, Timings,
};
use url::Url;

use crate::connection::{Connection, KeepAlive};
use crate::control::Controls;
use crate::deadline::Deadline;
use crate::dial::Dialler;
use crate::exchange::Exchange;
use crate::txt::Txt;
use crate::{Access, ExtraRoots, Halt, Proxy, micros_since};

/// How long one request may take unless [`Options::timeout`] says otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// How a [`Client`] reaches the network.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// How long one request may take, from the DNS query to the last byte. One that fails on a
    /// kept-alive connection has as long again on a new one.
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
    dialler: Dialler,
    controls: Controls,
    txt: Txt,
}

/// What is learnt of a request on its way.
struct Trace {
    step: Step,
    deadline: Deadline,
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
            dialler: Dialler::new(options.resolver, options.proxy, options.extra_roots),
            controls: Controls::default(),
            txt: Txt::new(options.resolver),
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
            deadline: Deadline::after(self.timeout),
            route: Route::default(),
            timings: Timings::default(),
        };
        let result = self.deliver(&request, access, idle, &mut trace).await;
        let Trace { route, mut timings, deadline, .. } = trace;
        timings.total_us = micros_since(started);
        let reply = result.map_or_else(Reply::from, Reply::Answered);
        let reply = own_stall(&reply, &deadline).map_or(reply, Reply::Skipped);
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
        self.controls.resolver_fault(&self.dialler.dns, host, failure.cause, self.timeout).await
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
            let exchange = held.exchange(request, trace.step, &mut trace.deadline).await;
            if !may_be_stale(&exchange) {
                trace.route = held.route.clone();
                (trace.route.reused, trace.route.resent) = (true, false);
                return conclude(exchange, held, idle, trace);
            }
            trace.route.resent = true;
            trace.deadline = Deadline::after(self.timeout);
        }
        let Trace { deadline, route, timings, .. } = trace;
        let cache = idle.take_cache_rule();
        // Boxed, since a handshake's state is large and most requests reuse a connection.
        let dialling = self.dialler.dial(&request.url, access, cache, deadline, route, timings);
        let (mut fresh, slow_lookup) = Box::pin(dialling).await?;
        let exchange = fresh.exchange(request, trace.step, &mut trace.deadline).await;
        conclude(exchange, fresh, idle, trace).map_err(|halt| slow_lookup.excuse(halt))
    }
}

/// Whether a reused connection could be to blame. A server may give up on an idle one at any moment,
/// and a NAT or a balancer may forget it in silence.
fn may_be_stale(exchange: &Exchange) -> bool {
    exchange.result.as_ref().map_or(true, |response| matches!(response.status(), 408 | 421))
}

/// Our fault, if we were held up and the reply is one that a slow client would get.
fn own_stall(reply: &Reply, deadline: &Deadline) -> Option<Skip> {
    use Cause::{
        ClosedWithoutAnswer, ConnectionReset, DnsTimeout, Silence, TcpTimeout, TlsAlert, TlsClosed,
        TlsTimeout, TunnelFailed,
    };
    let lost = deadline.stall()?.as_secs_f64();
    let ending = match reply {
        Reply::Failed(failure) => match failure.cause {
            DnsTimeout | TcpTimeout | TunnelFailed | TlsTimeout | Silence => failure.cause.as_str(),
            TlsAlert | TlsClosed | ClosedWithoutAnswer | ConnectionReset => failure.cause.as_str(),
            _ => return None,
        },
        Reply::Answered(response) if response.status() == 408 => "a 408",
        Reply::Answered(response) => match response.cut()? {
            Cut::Deadline | Cut::Disconnect => "an answer that was cut short",
            _ => return None,
        },
        Reply::Skipped(_) => return None,
    };
    let detail =
        format!("we were held up for {lost:.1} s of this request, which ended in {ending}");
    Some(Skip::new(SkipReason::OwnFault, detail))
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
    exchange.result
}

/// The time to the millisecond. Finer digits would be noise in every stored row.
pub fn now() -> Timestamp {
    let exact = Timestamp::now();
    Timestamp::from_millisecond(exact.as_millisecond()).unwrap_or(exact)
}
