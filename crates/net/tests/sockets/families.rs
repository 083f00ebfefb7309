//! One address family is late, lost or unanswered, and the other takes no connection.

use std::net::IpAddr;

use hickory_proto::op::ResponseCode::{NXDomain, ServFail};
use hickory_proto::rr::RecordType::{self, A, AAAA};
use tollscope_loopback::closed_port;

use super::name_server::{NameServer, Says};
use super::*;

/// For each family, an address that reaches a server on 127.0.0.1 and one that does not. The IPv6
/// ones are mapped, so that the machine needs no IPv6 loopback.
fn address(kind: RecordType, is_served: bool) -> &'static str {
    match (kind, is_served) {
        (A, true) => "127.0.0.1",
        (A, false) => "127.0.0.2",
        (_, true) => "::ffff:127.0.0.1",
        (_, false) => "::ffff:127.0.0.2",
    }
}

/// Answers queries of one kind as `says` does, and the others with an address that is not served.
async fn zone(kind: RecordType, mut says: impl FnMut() -> Says + Send + 'static) -> NameServer {
    NameServer::start(
        move |_, asked| {
            if asked == kind { says() } else { Says::Address(address(asked, false)) }
        },
    )
    .await
}

fn late(says: Says) -> Says {
    Says::After(Duration::from_millis(600), Box::new(says))
}

#[tokio::test]
async fn a_late_or_lost_answer_joins_the_addresses_to_try() {
    let server = Server::http(|_| Page::status(402)).unwrap();
    let url = server.url_on("shop.test", "/");
    for kind in [A, AAAA] {
        let served = move || Says::Address(address(kind, true));
        let mut first = Some(Says::Nothing);
        let lost_once = zone(kind, move || first.take().unwrap_or(served())).await;
        for dns in [zone(kind, move || late(served())).await, lost_once] {
            let capture = get(&client(|options| options.resolver = Some(dns.address)), &url).await;
            assert_eq!(capture.reply.status(), Some(402), "{kind}: {:?}", capture.reply);
            let both = [A, AAAA].map(|each| address(each, each == kind).parse::<IpAddr>().unwrap());
            assert_eq!(capture.route.addresses, both);
        }
    }
}

#[tokio::test]
async fn a_late_answer_is_tried_through_a_proxy_too() {
    let server = Server::http(|_| Page::status(402)).unwrap();
    let proxy = Server::http(|request| match request.path.starts_with('[') {
        true => Page::status(503).into(),
        false => Script::from(Action::Tunnel),
    })
    .unwrap();
    let dns = zone(A, || late(Says::Address(address(A, true)))).await;
    let client = client(|options| {
        options.resolver = Some(dns.address);
        options.proxy = Some(proxy.url("").parse().unwrap());
    });
    assert_eq!(get(&client, &server.url_on("shop.test", "/")).await.reply.status(), Some(402));
}

#[tokio::test]
async fn a_refusal_stands_only_once_the_lookup_of_ipv4_addresses_has_a_verdict() {
    let (closed, _held) = closed_port().unwrap();
    let url = format!("http://shop.test:{}/", closed.port());
    for kind in [A, AAAA] {
        let ask = async |says: Says, timeout| {
            let dns = zone(kind, move || says.clone()).await;
            get(&client(|o| (o.resolver, o.timeout) = (Some(dns.address), timeout)), &url).await
        };
        for verdict in [Says::Address(address(kind, true)), Says::Code(NXDomain)] {
            let capture = ask(late(verdict), 50 * SHORT).await;
            assert_eq!(failure(&capture), (Phase::Connect, Cause::TcpRefused));
        }
        for none in [Says::Code(ServFail), late(Says::Code(ServFail)), Says::Nothing] {
            let capture = ask(none, 4 * SHORT).await;
            if kind == A {
                assert_eq!(skip_reason(&capture), SkipReason::DnsInconclusive);
            } else {
                assert_eq!(failure(&capture), (Phase::Connect, Cause::TcpRefused));
            }
        }
    }
}

#[tokio::test]
async fn nxdomain_for_aaaa_is_no_verdict_on_a_name_whose_a_lookup_failed() {
    let zone =
        |_: &str, kind| if kind == A { late(Says::Code(ServFail)) } else { Says::Code(NXDomain) };
    let dns = NameServer::start(zone).await;
    let client = client(|options| options.resolver = Some(dns.address));
    assert_eq!(failure(&get(&client, "http://shop.test/").await).1, Cause::DnsServfail);
}

#[tokio::test]
async fn a_host_is_not_blamed_for_the_time_that_its_lookup_took() {
    let server = Server::raw(Action::Hang).unwrap();
    let slow = Says::After(Duration::from_millis(2100), Box::new(Says::Address("127.0.0.1")));
    let dns = NameServer::start(move |_, _| slow.clone()).await;
    let client = client(|o| (o.resolver, o.timeout) = (Some(dns.address), Duration::from_secs(4)));
    let capture = get(&client, &server.url_on("shop.test", "/")).await;
    assert_eq!(skip_reason(&capture), SkipReason::DnsInconclusive);
}

/// The proxy plays the whole network, and opens no connection of its own.
#[tokio::test]
async fn an_ipv6_only_host_is_blamed_only_once_our_ipv6_has_worked() {
    let proxy = Server::http(|request| match request.path.as_str() {
        "[2001:db8::1]:80" => Script::send("HTTP/1.1 200 OK\r\n\r\n"),
        "/" => Page::status(402).into(),
        _ => Page::status(504).into(),
    })
    .unwrap();
    let client = client(|options| options.proxy = Some(proxy.url("").parse().unwrap()));
    let silent = "http://[2001:db8::2]/";
    assert_eq!(skip_reason(&get(&client, silent).await), SkipReason::NoLocalRoute);
    assert_eq!(get(&client, "http://[2001:db8::1]/").await.reply.status(), Some(402));
    assert_eq!(failure(&get(&client, silent).await).1, Cause::TunnelFailed);

    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(61)).await;
    tokio::time::resume();
    assert_eq!(skip_reason(&get(&client, silent).await), SkipReason::NoLocalRoute);
}
