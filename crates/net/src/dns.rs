//! Names into addresses, with the resolver's own verdict kept when there are none.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::pin::pin;
use std::sync::OnceLock;
use std::time::Duration;

use futures_util::future::{Either, select};
use hickory_resolver::TokioResolver;
use hickory_resolver::config::{NameServerConfig, ResolveHosts, ResolverConfig, ResolverOpts};
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::net::{DnsError, NetError};
use hickory_resolver::proto::op::ResponseCode;
use hickory_resolver::proto::rr::{Name, RecordType};
use hickory_resolver::system_conf::read_system_conf;
use tokio::time::{Instant, timeout, timeout_at};
use tollscope_evidence::{Cause, Failure, Phase, Skip, SkipReason};

use crate::{Halt, tcp};

/// Short enough that a lost packet is sent again within the default timeout.
const QUERY_TIMEOUT: Duration = Duration::from_secs(3);

/// How long to wait for the other address family once one has answered. Some name servers
/// never answer AAAA queries.
const OTHER_FAMILY_GRACE: Duration = Duration::from_millis(200);

/// Whether a lookup may be answered from our cache.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Cache {
    #[default]
    Use,
    /// Ask the name server, and drop from the cache what its answer outdates.
    Bypass,
}

pub(crate) struct Dns {
    server: Option<SocketAddr>,
    /// Built on first use, so that a URL with an address in it reads no system files.
    resolver: OnceLock<Result<Resolvers, String>>,
}

struct Resolvers {
    cached: TokioResolver,
    /// Clearing one name from the cache would not do: the target of its CNAME is held apart.
    uncached: TokioResolver,
}

impl Dns {
    /// Asks `server`, or else the system's name servers after its hosts file.
    pub fn new(server: Option<SocketAddr>) -> Self {
        Self { server, resolver: OnceLock::new() }
    }

    /// At least one address.
    pub async fn addresses(
        &self,
        host: &str,
        cache: Cache,
        deadline: Instant,
    ) -> Result<Vec<IpAddr>, Halt> {
        let bare = host.trim_end_matches('.');
        if bare == "localhost" || bare.ends_with(".localhost") {
            return Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
        }
        let failure =
            |cause, what: &str| Failure::new(Phase::Dns, cause, format!("{host}: {what}"));
        let mut name =
            Name::from_ascii(host).map_err(|e| failure(Cause::DnsError, &e.to_string()))?;
        // Only a single label, such as a container's name, goes through the search list.
        name.set_fqdn(host.contains('.'));
        match timeout_at(deadline, both_families(self.resolver()?, &name, cache)).await {
            Ok(Ok(addresses)) => Ok(addresses),
            Ok(Err(Some(NetError::Io(error)))) if tcp::is_own_fault(&error) => {
                Err(Skip::new(SkipReason::OwnFault, error.to_string()).into())
            }
            Ok(Err(error)) => {
                let (cause, what) = describe(error.as_ref());
                Err(failure(cause, &what).into())
            }
            Err(_) => Err(failure(Cause::DnsTimeout, "no answer in time").into()),
        }
    }

    fn resolver(&self) -> Result<&Resolvers, Skip> {
        let built = self.resolver.get_or_init(|| build(self.server).map_err(|e| e.to_string()));
        built.as_ref().map_err(|why| {
            let detail =
                format!("the system's DNS settings cannot be read ({why}); name a resolver");
            Skip::new(SkipReason::OwnFault, detail)
        })
    }
}

fn build(server: Option<SocketAddr>) -> Result<Resolvers, NetError> {
    let (config, options) = settings(server)?;
    let with_cache_size = |size| {
        let provider = TokioRuntimeProvider::new();
        let mut builder = TokioResolver::builder_with_config(config.clone(), provider);
        *builder.options_mut() = options.clone();
        builder.options_mut().cache_size = size;
        builder.build()
    };
    Ok(Resolvers { cached: with_cache_size(options.cache_size)?, uncached: with_cache_size(0)? })
}

pub(crate) fn settings(
    server: Option<SocketAddr>,
) -> Result<(ResolverConfig, ResolverOpts), NetError> {
    let (config, mut options) = match server {
        None => read_system_conf()?,
        Some(server) => {
            let mut only = NameServerConfig::udp_and_tcp(server.ip());
            only.connections.iter_mut().for_each(|connection| connection.port = server.port());
            let mut options = ResolverOpts::default();
            options.use_hosts_file = ResolveHosts::Never;
            (ResolverConfig::from_name_servers(vec![only]), options)
        }
    };
    options.timeout = QUERY_TIMEOUT;
    // A collector has hundreds of lookups in flight, and past this they would fail as "busy".
    options.max_active_requests = 8192;
    Ok((config, options))
}

/// The error is `None` when the name exists and has no address.
type Lookup = Result<Vec<IpAddr>, Option<NetError>>;

async fn both_families(resolver: &Resolvers, name: &Name, cache: Cache) -> Lookup {
    let v4 = pin!(one_family(resolver, name, RecordType::A, cache));
    let v6 = pin!(one_family(resolver, name, RecordType::AAAA, cache));
    let (Either::Left((first, other)) | Either::Right((first, other))) = select(v4, v6).await;
    match first {
        Ok(mut addresses) => {
            addresses
                .extend(timeout(OTHER_FAMILY_GRACE, other).await.into_iter().flatten().flatten());
            // Which family answered first is chance, and the record should not depend on it.
            addresses.sort_by_key(IpAddr::is_ipv6);
            Ok(addresses)
        }
        Err(first) => other.await.map_err(|second| first.or(second)),
    }
}

async fn one_family(resolvers: &Resolvers, name: &Name, kind: RecordType, cache: Cache) -> Lookup {
    let resolver = if cache == Cache::Use { &resolvers.cached } else { &resolvers.uncached };
    let answer = resolver.lookup(name.clone(), kind).await;
    if cache == Cache::Bypass {
        let aliases = match &answer {
            Ok(lookup) => Some(lookup.answers().iter().map(|r| r.name.clone()).collect()),
            Err(NetError::Dns(DnsError::NoRecordsFound(none))) => {
                Some(vec![none.query.name().clone()])
            }
            // No answer outdates nothing.
            Err(_) => None,
        };
        for outdated in
            aliases.into_iter().flat_map(|all: Vec<_>| all.into_iter().chain([name.clone()]))
        {
            resolvers.cached.clear_lookup_cache(outdated, kind);
        }
    }
    match answer {
        Ok(lookup) => {
            let found: Vec<_> = lookup.answers().iter().filter_map(|r| r.data.ip_addr()).collect();
            if found.is_empty() { Err(None) } else { Ok(found) }
        }
        // NXDOMAIN is also "no records found".
        Err(error) if error.is_no_records_found() && !error.is_nx_domain() => Err(None),
        Err(error) => Err(Some(error)),
    }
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
