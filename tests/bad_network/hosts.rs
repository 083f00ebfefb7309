//! What each host does with a connection and a request.

use std::io::Write;
use std::sync::LazyLock;

use flate2::Compression;
use flate2::write::GzEncoder;
use tollscope_loopback::{Action, Page, Received, Script};

use crate::network::{Fault, State};
use crate::plan::{Host, Outage, Quirk};
use crate::support::paywall;

/// About 1 KB, which inflates to a megabyte of entries.
static COSTLY_BODY: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    write!(gzip, r#"{{"x402Version":2,"accepts":[{}0]}}"#, "0,".repeat(500_000)).unwrap();
    gzip.finish().unwrap()
});

/// Takes the host's first connection of a tick, if its quirk is to lose one.
pub fn intercept(state: &State, host: &Host) -> Option<Script> {
    let mut progress = state.progress();
    let quirk = host.quirks[progress.tick]?;
    let action = match quirk {
        Quirk::OneConnectionReset => Action::Reset,
        Quirk::OneConnectionSilent => Action::Hang,
        _ => return None,
    };
    if !progress.intercepted_hosts.insert(host.name.clone()) {
        return None;
    }
    state.fire(Fault::Quirk(quirk));
    Some(action.into())
}

pub fn answer(state: &State, host: &Host, request: &Received) -> Script {
    let mut progress = state.progress();
    let tick = progress.tick;
    let after_delay = |script: Script| {
        Script::from(Action::Wait(host.answer_delay))
            .then(Action::Pass(state.answers.clone()))
            .then(script)
    };
    if let Some(planted) = host.outage_in(tick) {
        state.fire(Fault::Outage(planted.outage));
        return after_delay(wall(planted.outage));
    }
    progress.healthy_requests += 1;
    let is_reused = !progress.used_connections.insert((host.name.clone(), request.connection));
    drop(progress);
    if let Some(quirk) = host.quirks[tick]
        && let Some(script) = quirky(quirk, request, is_reused)
    {
        state.fire(Fault::Quirk(quirk));
        return after_delay(script);
    }
    after_delay(healthy(host, request).into())
}

fn healthy(host: &Host, request: &Received) -> Page {
    match (&*request.method, &*request.path) {
        (_, "/robots.txt") if host.has_robots => {
            Page::status(200).body("text/plain", "User-agent: *\nDisallow: /admin\n")
        }
        (_, "/robots.txt") => Page::status(404),
        ("GET", _) if host.is_post_only => Page::status(405),
        _ => paywall(),
    }
}

fn quirky(quirk: Quirk, request: &Received, is_reused: bool) -> Option<Script> {
    let is_robots = request.path == "/robots.txt";
    Some(match quirk {
        Quirk::ReusedConnectionSilent if is_reused => Action::Hang.into(),
        Quirk::ReusedConnection408 if is_reused => {
            Script::from(Page::status(408).header("Connection", "close")).then(Action::Close)
        }
        Quirk::ClosesOnRobots if is_robots => Action::Close.into(),
        Quirk::SilentOnRobots if is_robots => Action::Hang.into(),
        Quirk::Deploy if !is_robots => Page::status(404).into(),
        Quirk::Costly if !is_robots => Page::status(402)
            .header("Content-Encoding", "gzip")
            .body("application/json", COSTLY_BODY.clone())
            .into(),
        _ => return None,
    })
}

fn wall(outage: Outage) -> Script {
    let vercel =
        Page::status(429).header("Server", "Vercel").header("x-vercel-mitigated", "challenge");
    let cloudflare = |status: u16| {
        Page::status(status).header("Server", "cloudflare").header("CF-RAY", "8f1c2d3e4a5b6c7d-FRA")
    };
    match outage {
        Outage::Vercel429 => vercel.into(),
        Outage::Vercel429WithRetryAfter => vercel.header("Retry-After", "1").into(),
        Outage::Cloudflare503 => cloudflare(503).header("cf-mitigated", "challenge").into(),
        Outage::Cloudflare403 => cloudflare(403).header("cf-mitigated", "challenge").into(),
        Outage::BadGateway => Page::status(502).body("text/html", "<h1>Bad Gateway</h1>").into(),
        Outage::Cloudflare530 => cloudflare(530).body("text/plain", "error code: 1033").into(),
        Outage::Silence => Action::Hang.into(),
        // A request gets this far only by mistake, and a quote makes that a wrong grade.
        Outage::NoSuchName
        | Outage::NameServfails
        | Outage::Refused
        | Outage::BlackHole
        | Outage::ExpiredCertificate => paywall().into(),
    }
}
