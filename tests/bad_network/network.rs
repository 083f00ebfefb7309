//! The servers that act out a plan, and the record of which faults really fired.

use std::collections::{BTreeSet, HashSet};
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use tollscope_loopback::{Authority, BlackHole, DnsServer, Gate, Identity, Page, Server};

use crate::plan::{Host, Outage, Plan, Quirk};
use crate::{hosts, resolver};

/// The resolver moves a host to one of these addresses, where its port behaves as the name says.
pub const BLACK_HOLE: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 2);
pub const REFUSING: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 3);
pub const EXPIRED: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 4);

pub const REFERENCE: &str = "reference.test";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Resolver { has_cache: bool },
    Pause,
    Quirk(Quirk),
    Outage(Outage),
}

/// What the servers have seen of the tick under way.
#[derive(Default)]
pub struct Progress {
    pub tick: usize,
    pub healthy_queries: usize,
    pub healthy_requests: usize,
    pub resolver_failed_at: Option<Instant>,
    pub names_served: HashSet<String>,
    /// By host and number.
    pub used_connections: HashSet<(String, usize)>,
    pub intercepted_hosts: HashSet<String>,
}

pub struct State {
    pub plan: Plan,
    /// Shut while the collector is paused. As for a suspended machine, answers arrive only later.
    pub answers: Gate,
    progress: Mutex<Progress>,
    fired: Mutex<BTreeSet<Fault>>,
}

impl State {
    pub fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap()
    }

    pub fn host(&self, name: &str) -> Option<&Host> {
        self.plan.hosts.iter().find(|host| host.name == name)
    }

    pub fn fire(&self, fault: Fault) {
        self.fired.lock().unwrap().insert(fault);
    }

    pub fn has_fired(&self, fault: Fault) -> bool {
        self.fired.lock().unwrap().contains(&fault)
    }
}

/// One host's servers. Each has a thread of its own, so that no host is slow because of another.
struct Site {
    server: Server,
    _black_hole: Option<BlackHole>,
    _expired: Option<Server>,
}

impl Site {
    fn start(state: &Arc<State>, authority: &Authority, host: &Host) -> Self {
        let serve = |address: (Ipv4Addr, u16), identity: Option<Identity>| {
            let (state, host) = (state.clone(), host.clone());
            let answer = move |request: &_| hosts::answer(&state, &host, request);
            Server::at(address.into(), identity.as_ref(), answer).unwrap()
        };
        let identity = host.is_https.then(|| authority.issue(&[&host.name]));
        let server = serve((Ipv4Addr::LOCALHOST, 0), identity);
        let (port, outage) = (server.address().port(), host.planted.map(|planted| planted.outage));
        let has_black_hole = outage == Some(Outage::BlackHole)
            || host.quirks.contains(&Some(Quirk::LateIpv4AndSilentIpv6));
        let (state, own) = (state.clone(), host.clone());
        Self {
            server: server.intercept(move || hosts::intercept(&state, &own)),
            _black_hole: has_black_hole.then(|| BlackHole::at((BLACK_HOLE, port).into()).unwrap()),
            _expired: (outage == Some(Outage::ExpiredCertificate))
                .then(|| serve((EXPIRED, port), Some(authority.issue_expired(&[&host.name])))),
        }
    }
}

pub struct Network {
    pub state: Arc<State>,
    pub authority: Authority,
    pub dns: DnsServer,
    pub reference: Server,
    /// In the order of the plan's hosts.
    sites: Vec<Site>,
}

impl Network {
    pub fn start(plan: Plan) -> Self {
        rlimit::increase_nofile_limit(8192).unwrap();
        let (answers, progress, fired) = Default::default();
        let state = Arc::new(State { plan, answers, progress, fired });
        state.answers.open();
        let (authority, zone) = (Authority::generate(), state.clone());
        let site = |host| Site::start(&state, &authority, host);
        Self {
            sites: state.plan.hosts.iter().map(site).collect(),
            dns: DnsServer::replying(move |query| resolver::reply(&zone, query)).unwrap(),
            reference: Server::http(|_| Page::status(200)).unwrap(),
            authority,
            state,
        }
    }

    pub fn begin_tick(&self, tick: usize) {
        *self.state.progress() = Progress { tick, ..Progress::default() };
    }

    pub fn urls_listed_in(&self, tick: usize) -> Vec<String> {
        let mut urls = Vec::new();
        for (host, site) in self.state.plan.hosts.iter().zip(&self.sites) {
            if host.listed_from <= tick {
                let url = |route| site.server.url_on(&host.name, &format!("/{route}"));
                urls.extend((0..host.routes).map(url));
            }
        }
        urls
    }
}
