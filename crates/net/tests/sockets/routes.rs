//! The path that a request takes: address families, TLS, the guard and a proxy.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use tokio::io::AsyncReadExt;
use tollscope_loopback::{Authority, closed_port};
use tollscope_net::RootsError;

use super::*;

#[tokio::test]
async fn https_keeps_the_exact_bytes_and_times_each_phase() {
    const WIRE: &str = "HTTP/1.1 402 Pay\r\nb: 1\r\nA:  2\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n";
    let (authority, dns) = (Authority::generate(), loopback_dns());
    let server = Server::https(&authority.issue(&["shop.test"]), |_| Script::send(WIRE)).unwrap();
    let capture = get(&trusting(&authority.pem(), &dns), &server.url_on("shop.test", "/a?b")).await;

    assert_eq!(capture.reply.response().unwrap().raw(), WIRE.as_bytes());
    assert_eq!(capture.route.peer, Some(server.address()));
    assert_eq!(capture.route.tls.unwrap().group, "X25519");
    let t = capture.timings;
    let phases = [t.dns_us, t.connect_us, t.tls_us, t.wait_us, t.receive_us].map(Option::unwrap);
    assert!(phases.iter().sum::<u64>() <= t.total_us);
    assert_eq!(server.requests()[0].path, "/a?b");
}

/// Servers such as nginx take the first group that they have, and P-384 costs them far more.
#[tokio::test]
async fn the_hello_offers_x25519_before_the_nist_curves() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}/", listener.local_addr().unwrap());
    let read_hello = async move {
        let (mut socket, _) = listener.accept().await.unwrap();
        let mut record_head = [0; 5];
        socket.read_exact(&mut record_head).await.unwrap();
        let mut hello = vec![0; u16::from_be_bytes([record_head[3], record_head[4]]).into()];
        socket.read_exact(&mut hello).await.unwrap();
        hello
    };
    let client = client(|_| {});
    let (hello, _) = tokio::join!(read_hello, get(&client, &url));
    let mlkem_x25519_p256_p384_p521 = [0, 10, 0x11, 0xEC, 0, 0x1D, 0, 0x17, 0, 0x18, 0, 0x19];
    assert!(hello.windows(12).any(|window| window == mlkem_x25519_p256_p384_p521));
}

#[tokio::test]
async fn either_family_stands_in_for_the_other() {
    let both = vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
    let dns = DnsServer::start(move |_| DnsAnswer::Addresses(both.clone())).unwrap();
    let client = client(|options| options.resolver = Some(dns.address()));

    let v4 = Server::http(|_| Page::status(402)).unwrap();
    assert_eq!(get(&client, &v4.url_on("shop.test", "/")).await.route.peer, Some(v4.address()));

    let Ok(v6) =
        Server::at(SocketAddr::from((Ipv6Addr::LOCALHOST, 0)), None, |_| Page::status(402))
    else {
        return eprintln!("this machine has no IPv6 loopback; only the IPv4 half ran");
    };
    assert_eq!(get(&client, &v6.url_on("shop.test", "/")).await.route.peer, Some(v6.address()));
    assert_eq!(get(&client, &v6.url("/")).await.reply.status(), Some(402));
}

#[tokio::test]
async fn an_unanswered_aaaa_query_does_not_cost_the_request() {
    let dns = DnsServer::start(|_| DnsAnswer::OnlyIpv4(Ipv4Addr::LOCALHOST)).unwrap();
    let server = Server::http(|_| Page::status(402)).unwrap();
    let client =
        client(|options| (options.resolver, options.timeout) = (Some(dns.address()), 4 * SHORT));
    assert_eq!(get(&client, &server.url_on("shop.test", "/")).await.reply.status(), Some(402));
}

#[tokio::test]
async fn the_guard_stops_every_spelling_of_loopback_before_a_connection() {
    let (server, dns) = (Server::http(|_| Page::status(402)).unwrap(), loopback_dns());
    let client = client(|options| options.resolver = Some(dns.address()));
    let mut idle = KeepAlive::default();
    client.send(Step::Request, request(&server.url("/allowed")), Access::Any, &mut idle).await;
    for host in
        ["127.0.0.1", "localhost", "shop.test", "0x7f.1", "2130706433", "[::ffff:127.0.0.1]"]
    {
        let capture = client
            .send(Step::Request, request(&server.url_on(host, "/")), Access::PublicOnly, &mut idle)
            .await;
        assert_eq!(skip_reason(&capture), SkipReason::PrivateAddress, "{host}");
        assert_eq!(capture.timings.connect_us, None);
    }
    assert_eq!(server.requests().len(), 1);
}

#[tokio::test]
async fn a_proxy_is_asked_for_the_vetted_address_and_alone_gets_its_password() {
    let (authority, dns) = (Authority::generate(), loopback_dns());
    let server = Server::https(&authority.issue(&["shop.test"]), |_| Page::status(402)).unwrap();
    let proxy = Server::http(|_| Action::Tunnel).unwrap();
    let client = client(|options| {
        options.extra_roots = ExtraRoots::from_pem(&authority.pem()).unwrap();
        options.resolver = Some(dns.address());
        options.proxy = Some(format!("http://me:p%40ss@{}", proxy.address()).parse().unwrap());
    });
    let url = server.url_on("shop.test", "/");
    let capture = get(&client, &url).await;
    assert_eq!((capture.reply.status(), capture.route.proxied), (Some(402), true));

    let connect = &proxy.requests()[0];
    assert_eq!((&*connect.method, &connect.path), ("CONNECT", &server.address().to_string()));
    assert_eq!(connect.header("proxy-authorization"), Some("Basic bWU6cEBzcw=="));
    assert_eq!(server.requests()[0].header("proxy-authorization"), None);

    let guarded = client
        .send(Step::Request, request(&url), Access::PublicOnly, &mut KeepAlive::default())
        .await;
    assert_eq!((skip_reason(&guarded), proxy.requests().len()), (SkipReason::PrivateAddress, 1));
}

#[tokio::test]
async fn a_proxys_own_fault_is_not_blamed_on_the_endpoint() {
    let (closed, _held) = closed_port().unwrap();
    let through = async |proxy: SocketAddr| {
        let client = client(|options| {
            options.proxy = Some(format!("http://me:secret@{proxy}").parse().unwrap())
        });
        get(&client, &format!("http://{closed}/")).await
    };
    let refusing = Server::http(|_| Page::status(407)).unwrap();
    for proxy in [closed, refusing.address()] {
        let capture = through(proxy).await;
        assert_eq!(skip_reason(&capture), SkipReason::ProxyFault);
        assert!(!format!("{capture:?}").contains("secret"));
    }
    let working = Server::http(|_| Action::Tunnel).unwrap();
    assert_eq!(failure(&through(working.address()).await), (Phase::Connect, Cause::TunnelFailed));
}

#[test]
fn roots_are_read_from_pem_as_people_paste_it() {
    let pem = Authority::generate().pem();
    assert!(ExtraRoots::from_pem(&format!("My CA\r\n  {}", pem.replace('\n', " \r\n  "))).is_ok());
    let joined = [pem.trim_end(), &pem.replace('\n', "\\n"), "\u{FEFF}", &pem].concat();
    assert_eq!(ExtraRoots::from_pem(&joined).unwrap().certificates().count(), 3);
    assert_eq!(ExtraRoots::from_pem("hello").unwrap_err(), RootsError::None);
    for second in [&pem[..200], &pem[1..], &pem.replace(" CERT", " TRUSTED CERT")] {
        let error = ExtraRoots::from_pem(&format!("{pem}{second}")).unwrap_err();
        assert!(matches!(error, RootsError::Broken { number: 2, .. }), "{error}");
    }
}
