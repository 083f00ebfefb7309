//! The network layer against real sockets on loopback.

#![expect(clippy::disallowed_methods, reason = "it drives the client itself")]

mod bounds;
mod failures;
mod families;
mod lookups;
mod name_server;
#[cfg(target_os = "linux")]
mod no_route;
mod reuse;
mod routes;
mod stalls;

use std::time::Duration;

use tollscope_evidence::{Capture, Cause, Method, Phase, Reply, Request, SkipReason, Step};
use tollscope_loopback::{Action, DnsAnswer, DnsServer, Page, Script, Server};
use tollscope_net::{Access, Client, ExtraRoots, KeepAlive, Options};

/// For tests that wait for the deadline.
const SHORT: Duration = Duration::from_millis(600);

fn client(adjust: impl FnOnce(&mut Options)) -> Client {
    let mut options = Options::default();
    options.timeout = Duration::from_secs(30);
    adjust(&mut options);
    Client::new(options)
}

fn trusting(pem: &str, dns: &DnsServer) -> Client {
    client(|options| {
        options.extra_roots = ExtraRoots::from_pem(pem).unwrap();
        options.resolver = Some(dns.address());
    })
}

fn loopback_dns() -> DnsServer {
    DnsServer::start(|_| DnsAnswer::loopback()).unwrap()
}

fn request(url: &str) -> Request {
    Request::new(Method::Get, url.parse().unwrap())
}

async fn get(client: &Client, url: &str) -> Capture {
    client.send(Step::Request, request(url), Access::Any, &mut KeepAlive::default()).await
}

#[track_caller]
fn failure(capture: &Capture) -> (Phase, Cause) {
    match &capture.reply {
        Reply::Failed(failure) => (failure.phase, failure.cause),
        other => panic!("expected a failure, got {other:?}"),
    }
}

#[track_caller]
fn skip_reason(capture: &Capture) -> SkipReason {
    match &capture.reply {
        Reply::Skipped(skip) => skip.reason,
        other => panic!("expected a skip, got {other:?}"),
    }
}
