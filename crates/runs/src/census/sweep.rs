//! A draw while it runs: the paces and the lookups that its hosts share.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::{OnceCell, Semaphore};
use tokio::time::Instant;
use tollscope_census::{Leg, Row};
use tollscope_discovery::{DnsVerdict, Host, Lookup, Read, Site};
use tollscope_evidence::{Capture, Request, Skip, SkipReason, Step, host_of};
use tollscope_net::pace::{DomainPace, HostPace, registrable_domain};
use tollscope_net::{Access, KeepAlive, now};

use super::{Surveyor, manifest_leg};
use crate::discover::reads;
use crate::probe::Fetch;

/// Enough hosts to fill a domain's rate. More would only hold connections open while they wait.
const HOSTS_OF_A_PACED_DOMAIN: usize = 32;

/// Everything runs on one thread, so cells are enough, and none is borrowed across an await.
pub(super) struct Sweep<'s> {
    surveyor: &'s Surveyor,
    domains: RefCell<HashMap<String, Rc<Domain>>>,
    hosts: RefCell<HashMap<String, Rc<Server>>>,
    /// So that a platform's name is asked once, and all its tenants get the same answer.
    lookups: RefCell<HashMap<Host, Rc<OnceCell<Lookup>>>>,
}

struct Domain {
    pace: Arc<DomainPace>,
    turns: Semaphore,
}

struct Server {
    pace: HostPace,
    has_barred_us: Cell<bool>,
}

/// Each domain's first host, then each one's second, and so on. A large domain is paced as one,
/// and would otherwise fill every slot while it waits.
pub(super) fn in_turns(hosts: &[Host]) -> Vec<&Host> {
    let mut seen = HashMap::<&str, usize>::new();
    let mut ranked: Vec<(usize, &Host)> = Vec::with_capacity(hosts.len());
    for host in hosts {
        let rank = seen.entry(registrable_domain(host.as_str())).or_default();
        ranked.push((std::mem::replace(rank, *rank + 1), host));
    }
    ranked.sort_unstable();
    ranked.into_iter().map(|(_, host)| host).collect()
}

impl<'s> Sweep<'s> {
    pub fn new(surveyor: &'s Surveyor) -> Self {
        let (domains, hosts, lookups) = Default::default();
        Self { surveyor, domains, hosts, lookups }
    }

    pub async fn row(&self, host: &Host) -> Row {
        let settings = &self.surveyor.settings;
        let mut row = Row::new(host.clone(), self.surveyor.domain_of(host));
        if settings.only != Some(Leg::Manifest) {
            row = row.with_dns(self.dns_leg(host).await);
        }
        if settings.only != Some(Leg::Dns) {
            let domain = self.domain(host.as_str());
            let _turn = domain.turns.acquire().await;
            let mut gate = Gate { sweep: self, idle: KeepAlive::default() };
            row = manifest_leg(&mut gate, &Site { host: host.clone(), port: settings.port }, row)
                .await;
        }
        row
    }

    /// The first lookup on the walk that has a record or fails.
    async fn dns_leg(&self, host: &Host) -> Option<Lookup> {
        for name in host.walk() {
            let cell = self.lookups.borrow_mut().entry(name.clone()).or_default().clone();
            let lookup = cell.get_or_init(|| reads::look_up(&self.surveyor.client, &name)).await;
            if lookup.verdict() != DnsVerdict::Absent {
                return Some(lookup.clone());
            }
        }
        None
    }

    fn domain(&self, host: &str) -> Rc<Domain> {
        let interval = self.surveyor.settings.domain_interval;
        let turns =
            if interval.is_zero() { Semaphore::MAX_PERMITS } else { HOSTS_OF_A_PACED_DOMAIN };
        let start = || {
            Rc::new(Domain { pace: DomainPace::new(interval).into(), turns: Semaphore::new(turns) })
        };
        self.domains
            .borrow_mut()
            .entry(registrable_domain(host).to_owned())
            .or_insert_with(start)
            .clone()
    }

    fn server(&self, name: &str) -> Rc<Server> {
        let start = || {
            let pause = self.surveyor.settings.host_pause;
            let pace = HostPace::new(self.domain(name).pace.clone(), pause, Instant::now());
            Rc::new(Server { pace, has_barred_us: Cell::new(false) })
        };
        self.hosts.borrow_mut().entry(name.to_owned()).or_insert_with(start).clone()
    }
}

/// Every request, a redirect's included, obeys its own host's opt-out, refusal, pace and guard.
struct Gate<'g, 's> {
    sweep: &'g Sweep<'s>,
    idle: KeepAlive,
}

impl Fetch for Gate<'_, '_> {
    async fn fetch(&mut self, step: Step, request: Request) -> Capture {
        let Surveyor { client, settings } = self.sweep.surveyor;
        if settings.opt_out.covers(&request.url) {
            let skip = Skip::new(SkipReason::OptedOut, "on the opt-out list");
            return Capture::skipped(step, request, skip, now());
        }
        let access = if settings.allow_private { Access::Any } else { Access::PublicOnly };
        let server = self.sweep.server(host_of(&request.url));
        let send = async {
            if server.has_barred_us.get() {
                return Capture::skipped(step, request, reads::turned_away(), now());
            }
            let capture = client.send(step, request, access, &mut self.idle).await;
            // Another host may redirect here. The commonest answers are spared a second reading.
            let may_be_block = !matches!(capture.reply.status(), Some(200 | 404));
            server.has_barred_us.set(may_be_block && Read::of(&capture).bars_host());
            capture
        };
        server.pace.run(send).await
    }
}
