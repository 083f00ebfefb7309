//! Names into addresses, with the resolver's own verdict kept when there are none.

mod names;
#[cfg(test)]
mod tests;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::OnceLock;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Either, select};
use hickory_resolver::config::{NameServerConfig, ResolveHosts, ResolverConfig, ResolverOpts};
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::net::{DnsError, NetError};
use hickory_resolver::proto::op::ResponseCode;
use hickory_resolver::proto::rr::{Name, RecordType};
use hickory_resolver::system_conf::read_system_conf;
use hickory_resolver::{Hosts, TokioResolver};
use tokio::time::{Instant, timeout_at};
use tollscope_evidence::{Cause, Failure, Phase, Skip, SkipReason};
use url::{Host, Url};

use self::names::LocalNames;
pub(crate) use self::names::absolute_name;
use crate::{Access, Halt};

/// Short enough that a lost packet is sent again within the default timeout.
const QUERY_TIMEOUT: Duration = Duration::from_secs(3);

/// How long to wait for the other address family before we start to connect without it. Some name
/// servers never answer AAAA queries.
const OTHER_FAMILY_GRACE: Duration = Duration::from_millis(200);

/// Whether a lookup may be answered from our cache.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Cache {
    #[default]
    Use,
    /// Ask the name server, and drop from the cache what its answer outdates.
    Bypass,
}

pub(crate) struct Answer<'a> {
    /// At least one, IPv4 first.
    pub addresses: Vec<IpAddr>,
    pub other_family: OtherFamily<'a>,
}

/// What became of the second of a name's two lookups.
pub(crate) enum OtherFamily<'a> {
    Answered,
    Late(BoxFuture<'a, Lookup>),
    /// It ended in this, which does not say whether there are addresses.
    Unknown(String),
}

/// The error is `None` when the name exists and has no address.
type Lookup = Result<Vec<IpAddr>, Option<NetError>>;

impl Answer<'_> {
    pub fn whole(addresses: Vec<IpAddr>) -> Self {
        Self { addresses, other_family: OtherFamily::Answered }
    }
}

impl OtherFamily<'_> {
    /// The addresses of a lookup that has ended, or with `None` has run out of time.
    pub fn of(lookup: Option<Lookup>) -> (Vec<IpAddr>, Self) {
        match lookup.unwrap_or(Err(Some(NetError::Timeout))) {
            Ok(addresses) => (addresses, Self::Answered),
            Err(error) if is_verdict(&error) => (Vec::new(), Self::Answered),
            Err(error) => (Vec::new(), Self::Unknown(describe(error.as_ref()).1)),
        }
    }
}

pub(crate) struct Dns {
    server: Option<SocketAddr>,
    /// Built on first use, so that a URL with an address in it reads no system files.
    resolver: OnceLock<Result<Resolver, String>>,
}

impl Dns {
    /// Asks `server`, or else the system's name servers after its hosts file.
    pub fn new(server: Option<SocketAddr>) -> Self {
        Self { server, resolver: OnceLock::new() }
    }

    pub async fn resolve(
        &self,
        url: &Url,
        access: Access,
        cache: Cache,
        deadline: Instant,
    ) -> Result<Answer<'_>, Halt> {
        match url.host() {
            Some(Host::Ipv4(address)) => Ok(Answer::whole(vec![address.into()])),
            Some(Host::Ipv6(address)) => Ok(Answer::whole(vec![address.into()])),
            _ => self.look_up(url.host_str().unwrap_or_default(), access, cache, deadline).await,
        }
    }

    pub async fn look_up(
        &self,
        host: &str,
        access: Access,
        cache: Cache,
        deadline: Instant,
    ) -> Result<Answer<'_>, Halt> {
        let bare = host.trim_end_matches('.');
        if bare == "localhost" || bare.ends_with(".localhost") {
            return Ok(Answer::whole(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]));
        }
        let failure =
            |cause, what: &str| Failure::new(Phase::Dns, cause, format!("{host}: {what}"));
        let name = absolute_name(host).map_err(|why| failure(Cause::DnsError, &why))?;
        // A single label, such as a container's name, means nothing without the search list.
        let may_search = !host.contains('.') || (access == Access::Typed && !host.ends_with('.'));
        self.resolver()?.search(&name, may_search, cache, deadline).await.map_err(|error| {
            // These are about the way to our resolver, whatever name is asked.
            if let Some(error @ (NetError::Io(_) | NetError::Busy)) = error {
                let detail = format!("our resolver could not be asked for {host}: {error}");
                return Skip::new(SkipReason::OwnFault, detail).into();
            }
            let (cause, what) = describe(error.as_ref());
            failure(cause, &what).into()
        })
    }

    fn resolver(&self) -> Result<&Resolver, Skip> {
        let build = || {
            let (config, options) = settings(self.server)?;
            let hosts = self.server.is_none().then(Hosts::from_system).and_then(Result::ok);
            Resolver::new(&config, &options, hosts.unwrap_or_default())
        };
        let built = self.resolver.get_or_init(|| build().map_err(|error| error.to_string()));
        built.as_ref().map_err(|why| {
            let detail =
                format!("the system's DNS settings cannot be read ({why}); name a resolver");
            Skip::new(SkipReason::OwnFault, detail)
        })
    }
}

pub(crate) fn settings(
    server: Option<SocketAddr>,
) -> Result<(ResolverConfig, ResolverOpts), NetError> {
    let (config, mut options) = match server {
        None => read_system_conf()?,
        Some(server) => {
            let mut only = NameServerConfig::udp_and_tcp(server.ip());
            only.connections.iter_mut().for_each(|connection| connection.port = server.port());
            (ResolverConfig::from_name_servers(vec![only]), ResolverOpts::default())
        }
    };
    // `LocalNames` reads it.
    options.use_hosts_file = ResolveHosts::Never;
    options.timeout = QUERY_TIMEOUT;
    // A collector has hundreds of lookups in flight, and past this they would fail as "busy".
    options.max_active_requests = 8192;
    Ok((config, options))
}

struct Resolver {
    local: LocalNames,
    cached: TokioResolver,
    /// Clearing one name from the cache would not do: the target of its CNAME is held apart.
    uncached: TokioResolver,
}

impl Resolver {
    fn new(
        config: &ResolverConfig,
        options: &ResolverOpts,
        hosts: Hosts,
    ) -> Result<Self, NetError> {
        let with_cache_size = |size| {
            let provider = TokioRuntimeProvider::new();
            let mut builder = TokioResolver::builder_with_config(config.clone(), provider);
            *builder.options_mut() = options.clone();
            builder.options_mut().cache_size = size;
            builder.build()
        };
        Ok(Self {
            local: LocalNames::new(config, options, hosts),
            cached: with_cache_size(options.cache_size)?,
            uncached: with_cache_size(0)?,
        })
    }

    /// The hosts file, and then each name that this one may stand for, until one has an address.
    async fn search(
        &self,
        name: &Name,
        may_search: bool,
        cache: Cache,
        deadline: Instant,
    ) -> Result<Answer<'_>, Option<NetError>> {
        if let Some(addresses) = self.local.in_hosts_file(name) {
            return Ok(Answer::whole(addresses));
        }
        let names = if may_search { self.local.search_order(name) } else { vec![name.clone()] };
        let mut reported = None;
        for candidate in names {
            match self.both_families(&candidate, cache, deadline).await {
                Ok(answer) => return Ok(answer),
                // A later name could be another host than the one that was meant.
                Err(error @ Some(NetError::Timeout)) => return Err(reported.unwrap_or(error)),
                Err(error) if candidate == *name || !is_verdict(&error) => {
                    reported.get_or_insert(error);
                }
                Err(_) => {}
            }
        }
        Err(reported.flatten())
    }

    async fn both_families(
        &self,
        name: &Name,
        cache: Cache,
        deadline: Instant,
    ) -> Result<Answer<'_>, Option<NetError>> {
        let [v4, v6] = [RecordType::A, RecordType::AAAA]
            .map(|kind| self.one_family(name.clone(), kind, cache).boxed());
        let out_of_time = |_| Some(NetError::Timeout);
        let raced = timeout_at(deadline, select(v4, v6)).await.map_err(out_of_time)?;
        let is_v4_first = matches!(raced, Either::Left(_));
        let (first, mut other) = raced.into_inner();
        let grace = deadline.min(Instant::now() + OTHER_FAMILY_GRACE);
        let second = timeout_at(if first.is_ok() { grace } else { deadline }, &mut other).await;
        let (mut addresses, second) = match (first, second) {
            (Ok(addresses), Err(_)) => {
                return Ok(Answer { addresses, other_family: OtherFamily::Late(other) });
            }
            (Ok(addresses), Ok(second)) => (addresses, second),
            (first, Ok(Ok(addresses))) => (addresses, first),
            (Err(first), second) => {
                let second = second.map_or_else(out_of_time, |lookup| lookup.err().flatten());
                // Some name servers say NXDOMAIN or nothing to AAAA queries for names that exist.
                return Err(if is_v4_first { first.or(second) } else { second.or(first) });
            }
        };
        let (more, other_family) = OtherFamily::of(Some(second));
        addresses.extend(more);
        // Which family answered first is chance, and the record should not depend on it.
        addresses.sort_by_key(IpAddr::is_ipv6);
        Ok(Answer { addresses, other_family })
    }

    async fn one_family(&self, name: Name, kind: RecordType, cache: Cache) -> Lookup {
        let answer = match cache {
            Cache::Use => self.cached.lookup(name, kind).await,
            Cache::Bypass => self.bypass_cache(name, kind).await,
        };
        match answer {
            Ok(lookup) => {
                let found = names::addresses_in(&lookup);
                if found.is_empty() { Err(None) } else { Ok(found) }
            }
            // NXDOMAIN is also "no records found".
            Err(error) if error.is_no_records_found() && !error.is_nx_domain() => Err(None),
            Err(error) => Err(Some(error)),
        }
    }

    async fn bypass_cache(
        &self,
        name: Name,
        kind: RecordType,
    ) -> Result<hickory_resolver::lookup::Lookup, NetError> {
        let answer = self.uncached.lookup(name.clone(), kind).await;
        let aliases = match &answer {
            Ok(lookup) => lookup.answers().iter().map(|record| record.name.clone()).collect(),
            Err(NetError::Dns(DnsError::NoRecordsFound(none))) => vec![none.query.name().clone()],
            // A failure outdates nothing.
            Err(_) => return answer,
        };
        for outdated in aliases.into_iter().chain([name]) {
            self.cached.clear_lookup_cache(outdated, kind);
        }
        answer
    }
}

/// Whether the resolver has said that there is no such address.
fn is_verdict(error: &Option<NetError>) -> bool {
    error.as_ref().is_none_or(NetError::is_nx_domain)
}

pub(crate) fn describe(error: Option<&NetError>) -> (Cause, String) {
    let code =
        |wanted| matches!(error, Some(NetError::Dns(DnsError::ResponseCode(c))) if *c == wanted);
    match error {
        None => (Cause::DnsNoAddress, "no A or AAAA record".into()),
        Some(error) if error.is_nx_domain() => (Cause::DnsNxdomain, "NXDOMAIN".into()),
        Some(_) if code(ResponseCode::ServFail) => (Cause::DnsServfail, "SERVFAIL".into()),
        Some(_) if code(ResponseCode::Refused) => (Cause::DnsRefused, "REFUSED".into()),
        Some(NetError::Timeout) => (Cause::DnsTimeout, "no answer in time".into()),
        Some(other) => (Cause::DnsError, other.to_string()),
    }
}
