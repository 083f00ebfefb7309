//! The hosts file and the search list, from settings of the test's own.

use tollscope_loopback::{DnsAnswer, DnsServer};

use super::*;

fn parse(list: &str) -> Vec<IpAddr> {
    list.split(' ').map(|address| address.parse().unwrap()).collect()
}

/// The addresses, or the cause of the failure, on a machine that searches two domains.
async fn look_up(host: &str, access: Access, ndots: usize) -> Result<Vec<IpAddr>, Cause> {
    let server = DnsServer::start(|name| match name {
        "shop.test" | "pay.test" => DnsAnswer::Addresses(parse("127.0.0.1 ::1")),
        "pay.test.cluster.test" => DnsAnswer::Addresses(parse("127.0.0.2")),
        "api.prod.cluster.test" | "db.team.test" => DnsAnswer::Addresses(parse("127.0.0.3")),
        "lame.prod.team.test" => DnsAnswer::ServerFailure,
        _ => DnsAnswer::NoSuchName,
    })
    .unwrap();
    let (mut config, mut options) = settings(Some(server.address())).unwrap();
    for domain in ["team.test", "cluster.test"] {
        config.add_search(Name::from_ascii(domain).unwrap());
    }
    options.ndots = ndots;
    let mut hosts = Hosts::default();
    hosts.read_hosts_conf(&b"127.0.0.9 Shop.test # staging\n127.0.0.9 shop.test\n"[..]).unwrap();
    let resolver = Ok(Resolver::new(&config, &options, hosts).unwrap());
    let dns = Dns { server: None, resolver: OnceLock::from(resolver) };
    match dns.look_up(host, access, Cache::Use, Instant::now() + Duration::from_secs(30)).await {
        Ok(Answer { mut addresses, other_family }) => {
            if let OtherFamily::Late(late) = other_family {
                addresses.extend(late.await.unwrap_or_default());
            }
            addresses.sort();
            Ok(addresses)
        }
        Err(Halt::Failed(failure)) => Err(failure.cause),
        Err(Halt::Skipped(skip)) => panic!("{skip:?}"),
    }
}

#[tokio::test]
async fn a_name_in_the_hosts_file_gets_no_address_from_dns() {
    for (access, ndots) in [(Access::PublicOnly, 1), (Access::Typed, 5)] {
        assert_eq!(look_up("shop.test", access, ndots).await, Ok(parse("127.0.0.9")));
    }
}

#[tokio::test]
async fn only_a_typed_name_with_dots_goes_through_the_search_list() {
    for (host, access, ndots, expected) in [
        ("api.prod", Access::Typed, 5, Ok("127.0.0.3")),
        ("api.prod", Access::Typed, 1, Ok("127.0.0.3")),
        ("api.prod.", Access::Typed, 5, Err(Cause::DnsNxdomain)),
        ("api.prod", Access::Any, 5, Err(Cause::DnsNxdomain)),
        ("api.prod", Access::PublicOnly, 5, Err(Cause::DnsNxdomain)),
        ("db", Access::Any, 1, Ok("127.0.0.3")),
        ("pay.test", Access::Typed, 1, Ok("127.0.0.1 ::1")),
        ("pay.test", Access::Typed, 2, Ok("127.0.0.2")),
        ("lame.prod", Access::Typed, 5, Err(Cause::DnsServfail)),
        ("lame.prod", Access::Typed, 1, Err(Cause::DnsNxdomain)),
    ] {
        let found = look_up(host, access, ndots).await;
        assert_eq!(found, expected.map(parse), "{host} {access:?} {ndots}");
    }
}
