//! Our resolver: what it says of each name, and when it fails.

use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use tollscope_loopback::{DnsAnswer, DnsQuery, DnsReply};

use crate::network::{BLACK_HOLE, EXPIRED, Fault, REFERENCE, REFUSING, State};
use crate::plan::{Host, Outage, Quirk};

const REFERENCE_TTL: u32 = 3600;
const LATE: Duration = Duration::from_millis(300);

pub fn reply(state: &State, query: DnsQuery) -> DnsReply {
    let (host, mut progress) = (state.host(query.name), state.progress());
    let tick = progress.tick;
    let is_healthy = host.is_some_and(|host| host.outage_in(tick).is_none());
    progress.healthy_queries += usize::from(is_healthy);

    if let Some(fault) = state.plan.ticks[tick].resolver
        && progress.healthy_queries >= fault.from_query
    {
        // One that begins before the references must not be over before any host is looked up.
        if is_healthy {
            progress.resolver_failed_at.get_or_insert_with(Instant::now);
        }
        let age = progress.resolver_failed_at.map_or(Duration::ZERO, |at| at.elapsed());
        let is_cached = query.name == REFERENCE || progress.names_served.contains(query.name);
        if fault.lasts.is_none_or(|lasts| age < lasts) && !(fault.has_cache && is_cached) {
            if is_healthy {
                state.fire(Fault::Resolver { has_cache: fault.has_cache });
            }
            let failure =
                if fault.drops_queries { DnsAnswer::Silence } else { DnsAnswer::ServerFailure };
            return failure.into();
        }
    }

    match host {
        Some(host) => {
            progress.names_served.insert(host.name.clone());
            records(state, host, tick, query)
        }
        None if query.name == REFERENCE => {
            DnsReply { ttl: REFERENCE_TTL, ..DnsAnswer::loopback().into() }
        }
        None => DnsAnswer::NoSuchName.into(),
    }
}

fn records(state: &State, host: &Host, tick: usize, query: DnsQuery) -> DnsReply {
    let usual =
        DnsReply { answer: DnsAnswer::loopback(), ttl: host.dns_ttl, delay: host.dns_delay };
    if let Some(planted) = host.outage_in(tick) {
        let at = |address: Ipv4Addr| DnsAnswer::Addresses(vec![address.into()]);
        let answer = match planted.outage {
            Outage::NoSuchName => DnsAnswer::NoSuchName,
            Outage::NameServfails => DnsAnswer::ServerFailure,
            Outage::Refused => at(REFUSING),
            Outage::BlackHole => at(BLACK_HOLE),
            Outage::ExpiredCertificate => at(EXPIRED),
            _ => return usual,
        };
        state.fire(Fault::Outage(planted.outage));
        return DnsReply { answer, ..usual };
    }
    let (quirk, unusable) = match host.quirks[tick] {
        Some(quirk @ Quirk::LateIpv4) => (quirk, REFUSING),
        Some(quirk @ Quirk::LateIpv4AndSilentIpv6) => (quirk, BLACK_HOLE),
        _ => return usual,
    };
    state.fire(Fault::Quirk(quirk));
    // A mapped address stands in for a vantage with no IPv6 route, and stays on loopback.
    let addresses = vec![Ipv4Addr::LOCALHOST.into(), unusable.to_ipv6_mapped().into()];
    let delay = if query.is_for_ipv4 { LATE } else { Duration::ZERO };
    DnsReply { answer: DnsAnswer::Addresses(addresses), delay, ..usual }
}
