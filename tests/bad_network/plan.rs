//! What a seed decides: the hosts, and what goes wrong in each tick.

use std::time::Duration;

use fastrand::Rng;

/// The first and the last have no fault that reaches every host.
pub const TICKS: usize = 6;
pub const LAST_TICK: usize = TICKS - 1;

/// What can befall a host that is healthy all the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quirk {
    /// Its A record comes 300 ms after an AAAA whose address refuses connections.
    LateIpv4,
    /// The same, where that address drops them.
    LateIpv4AndSilentIpv6,
    ReusedConnectionSilent,
    ReusedConnection408,
    OneConnectionReset,
    OneConnectionSilent,
    ClosesOnRobots,
    SilentOnRobots,
    /// Its POST routes are 404 for one tick.
    Deploy,
    /// It sends a small answer that is costly to read, in the ticks that call for that.
    Costly,
}

const QUIRKS: [Quirk; 8] = [
    Quirk::LateIpv4,
    Quirk::LateIpv4AndSilentIpv6,
    Quirk::ReusedConnectionSilent,
    Quirk::ReusedConnection408,
    Quirk::OneConnectionReset,
    Quirk::OneConnectionSilent,
    Quirk::ClosesOnRobots,
    Quirk::SilentOnRobots,
];

/// A real outage or wall. It covers every path of the host, and lasts to the end of the run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outage {
    NoSuchName,
    NameServfails,
    Refused,
    BlackHole,
    Silence,
    ExpiredCertificate,
    Vercel429,
    Vercel429WithRetryAfter,
    Cloudflare503,
    Cloudflare403,
    BadGateway,
    Cloudflare530,
}

impl Outage {
    pub fn precedes_request(self) -> bool {
        use Outage::{BlackHole, ExpiredCertificate, NameServfails, NoSuchName, Refused};
        matches!(self, NoSuchName | NameServfails | Refused | BlackHole | ExpiredCertificate)
    }
}

/// Each with the rule and the outcome that it must get.
const OUTAGES: [(Outage, &str, &str); 12] = [
    (Outage::NoSuchName, "R1", "unreachable"),
    (Outage::NameServfails, "R1", "unreachable"),
    (Outage::Refused, "R2", "unreachable"),
    (Outage::BlackHole, "R2", "unreachable"),
    (Outage::Silence, "R3b", "unreachable"),
    (Outage::ExpiredCertificate, "R3", "unreachable"),
    (Outage::Vercel429, "R9", "blocked_or_challenged"),
    (Outage::Vercel429WithRetryAfter, "R9", "blocked_or_challenged"),
    (Outage::Cloudflare503, "R4", "blocked_or_challenged"),
    (Outage::Cloudflare403, "R4", "blocked_or_challenged"),
    (Outage::BadGateway, "R19", "answered_no_quote"),
    (Outage::Cloudflare530, "R16", "answered_no_quote"),
];

#[derive(Debug, Clone, Copy)]
pub struct Planted {
    pub outage: Outage,
    pub from_tick: usize,
    pub rule: &'static str,
    pub outcome: &'static str,
}

#[derive(Debug, Clone)]
pub struct Host {
    pub name: String,
    pub is_https: bool,
    /// Such routes are listed by URL alone too, and answer a GET with 405.
    pub is_post_only: bool,
    pub routes: usize,
    pub has_robots: bool,
    pub listed_from: usize,
    pub dns_ttl: u32,
    pub dns_delay: Duration,
    pub answer_delay: Duration,
    pub quirks: [Option<Quirk>; TICKS],
    pub planted: Option<Planted>,
}

impl Host {
    fn random(rng: &mut Rng) -> Self {
        Self {
            name: String::new(),
            is_https: rng.bool(),
            is_post_only: rng.u8(..3) == 0,
            routes: [1, 1, 2, 3][rng.usize(..4)],
            has_robots: rng.bool(),
            listed_from: 0,
            dns_ttl: [0, 60][rng.usize(..2)],
            dns_delay: Duration::from_millis(rng.u64(..150)),
            answer_delay: Duration::from_millis(rng.u64(..200)),
            quirks: [None; TICKS],
            planted: None,
        }
    }

    pub fn outage_in(&self, tick: usize) -> Option<Planted> {
        self.planted.filter(|planted| planted.from_tick <= tick)
    }
}

/// A failure of our resolver that spares only the names that it has cached, if those.
#[derive(Debug, Clone, Copy)]
pub struct ResolverFault {
    /// It begins with this query for a healthy host, or at 0 before the references are asked.
    pub from_query: usize,
    /// `None` is the rest of the tick.
    pub lasts: Option<Duration>,
    /// Otherwise it says SERVFAIL.
    pub drops_queries: bool,
    /// Whether it still answers for the reference, and for the names that it served in this tick.
    pub has_cache: bool,
}

/// The collector's process is stopped for longer than its timeout.
#[derive(Debug, Clone, Copy)]
pub struct Pause {
    /// It begins with this request to a healthy host.
    pub from_request: usize,
    /// A second pause follows the first by a moment, and so catches the second tries.
    pub times: usize,
}

/// The faults of our own that reach every host of a tick.
#[derive(Debug, Clone, Copy, Default)]
pub struct TickFaults {
    pub resolver: Option<ResolverFault>,
    pub pause: Option<Pause>,
    pub has_costly_answers: bool,
}

impl TickFaults {
    pub fn is_calm(&self) -> bool {
        self.resolver.is_none() && self.pause.is_none() && !self.has_costly_answers
    }
}

pub struct Plan {
    pub ticks: [TickFaults; TICKS],
    pub hosts: Vec<Host>,
}

impl Plan {
    pub fn new(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let ticks = tick_faults(seed, rng);
        let mut hosts = healthy_hosts(&ticks, rng);
        hosts.extend(planted_hosts(rng));
        rng.shuffle(&mut hosts);
        for (number, host) in hosts.iter_mut().enumerate() {
            host.name = format!("h{number:02}.test");
        }
        Self { ticks, hosts }
    }
}

/// Each kind leads one of the middle ticks. Two seeds in a row have every way for the resolver to fail.
fn tick_faults(seed: u64, rng: &mut Rng) -> [TickFaults; TICKS] {
    let mut resolver = |has_cache: bool| ResolverFault {
        from_query: if rng.u8(..6) == 0 { 0 } else { rng.usize(1..40) },
        lasts: (rng.u8(..3) > 0).then(|| Duration::from_millis(rng.u64(1000..6000))),
        drops_queries: has_cache == seed.is_multiple_of(2),
        has_cache,
    };
    let resolvers = [resolver(false), resolver(true)];
    let mut pause = || Pause { from_request: rng.usize(1..60), times: rng.usize(1..=2) };
    // The further one may share its tick with a failing resolver, which lets few requests through.
    let (pause, further_pause) = (pause(), Pause { from_request: 1, ..pause() });
    let mut ticks = [TickFaults::default(); TICKS];
    (ticks[1].resolver, ticks[2].resolver) = (Some(resolvers[0]), Some(resolvers[1]));
    ticks[3].pause = Some(pause);
    ticks[4].has_costly_answers = true;
    if rng.bool() {
        ticks[[1, 2, 4][rng.usize(..3)]].pause = Some(further_pause);
    }
    rng.shuffle(&mut ticks[1..LAST_TICK]);
    ticks
}

fn healthy_hosts(ticks: &[TickFaults; TICKS], rng: &mut Rng) -> Vec<Host> {
    let mut hosts = Vec::new();
    // Every tick has newcomers, of which the collector holds no robots.txt and no method.
    for listed_from in [0; 8].into_iter().chain((1..LAST_TICK).flat_map(|tick| [tick; 2])) {
        hosts.push(Host { listed_from, ..Host::random(rng) });
    }
    for quirk in QUIRKS {
        for (is_https, listed_from) in
            [(false, 0), (true, 0), (rng.bool(), rng.usize(1..LAST_TICK))]
        {
            let mut host = Host { is_https, listed_from, ..Host::random(rng) };
            host.quirks = host.quirks.map(|_| rng.bool().then_some(quirk));
            host.quirks[LAST_TICK] = Some(quirk);
            if quirk == Quirk::ReusedConnectionSilent {
                // Each route costs a timeout.
                host.routes = host.routes.min(2);
            }
            hosts.push(host);
        }
    }
    // Our own faults can keep such a host from being asked in its one tick, so there are two.
    for tick in (1..LAST_TICK).flat_map(|tick| [tick; 2]) {
        let mut host = Host { is_post_only: true, ..Host::random(rng) };
        host.quirks[tick] = Some(Quirk::Deploy);
        hosts.push(host);
    }
    for _ in 0..4 {
        let quirks = ticks.map(|faults| faults.has_costly_answers.then_some(Quirk::Costly));
        hosts.push(Host { quirks, routes: 1, is_post_only: false, ..Host::random(rng) });
    }
    hosts
}

/// Each outage is on one host from its first tick, and on one that has quoted.
fn planted_hosts(rng: &mut Rng) -> Vec<Host> {
    let mut hosts = Vec::new();
    for (outage, rule, outcome) in OUTAGES {
        let newcomer = if rng.bool() { 0 } else { rng.usize(1..LAST_TICK - 1) };
        for (listed_from, from_tick) in [(newcomer, newcomer), (0, rng.usize(1..LAST_TICK - 1))] {
            let planted = Some(Planted { outage, from_tick, rule, outcome });
            let mut host = Host { listed_from, planted, ..Host::random(rng) };
            host.is_https |= outage == Outage::ExpiredCertificate;
            // A wall on a route that has quoted to a knock takes both ticks to publish, and a back-off
            // may take the second. The collector's own tests have that case.
            host.is_post_only &= listed_from == from_tick || outage.precedes_request();
            if matches!(outage, Outage::BlackHole | Outage::Silence) {
                // Each route costs two timeouts.
                host.routes = 1;
            }
            hosts.push(host);
        }
    }
    hosts
}
