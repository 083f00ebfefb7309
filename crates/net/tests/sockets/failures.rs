//! Each way to get no response is named by the step that failed.

use tollscope_loopback::{Authority, Identity, closed_port};

use super::*;

#[tokio::test]
async fn each_dns_verdict_is_kept() {
    for (answer, cause) in [
        (DnsAnswer::NoSuchName, Cause::DnsNxdomain),
        (DnsAnswer::ServerFailure, Cause::DnsServfail),
        (DnsAnswer::Refused, Cause::DnsRefused),
        (DnsAnswer::Addresses(Vec::new()), Cause::DnsNoAddress),
        (DnsAnswer::Silence, Cause::DnsTimeout),
    ] {
        let dns = DnsServer::start(move |_| answer.clone()).unwrap();
        let client = client(|options| {
            options.resolver = Some(dns.address());
            options.timeout = if cause == Cause::DnsTimeout { SHORT } else { options.timeout };
        });
        let capture = get(&client, "http://shop.test/").await;
        assert_eq!(failure(&capture), (Phase::Dns, cause));
        assert!(capture.timings.dns_us.is_some() && capture.timings.connect_us.is_none());
    }
}

#[tokio::test]
async fn a_closed_port_refuses() {
    let (address, _held) = closed_port().unwrap();
    let capture = get(&client(|_| {}), &format!("http://{address}/")).await;
    assert_eq!(failure(&capture), (Phase::Connect, Cause::TcpRefused));
}

/// Linux drops the packets for a listener whose queue is full, as a firewall would.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_silent_port_times_out_and_the_next_address_is_tried_beside_it() {
    let (address, socket) = closed_port().unwrap();
    let _never_accepts = socket.listen(0).unwrap();
    let _fills_the_queue = std::net::TcpStream::connect(address).unwrap();
    let capture =
        get(&client(|options| options.timeout = SHORT), &format!("http://{address}/")).await;
    assert_eq!(failure(&capture), (Phase::Connect, Cause::TcpTimeout));

    let second = std::net::SocketAddr::from(([127, 0, 0, 2], address.port()));
    let server = Server::at(second, None, |_| Page::status(402)).unwrap();
    let dns =
        DnsServer::start(move |_| DnsAnswer::Addresses(vec![address.ip(), second.ip()])).unwrap();
    let client = client(|options| options.resolver = Some(dns.address()));
    let capture = get(&client, &server.url_on("shop.test", "/")).await;
    assert_eq!((capture.reply.status(), capture.route.peer), (Some(402), Some(second)));
}

#[tokio::test]
async fn what_comes_in_place_of_a_status_line_is_named_and_kept() {
    let banner = Script::send("SSH-2.0-OpenSSH").then(Action::Hang);
    for (script, cause, received) in [
        (Action::Reset.into(), Cause::ConnectionReset, ""),
        (Action::Close.into(), Cause::ClosedWithoutAnswer, ""),
        (Action::Hang.into(), Cause::Silence, ""),
        (
            Script::send("HTTP/1.1 100 Continue\r\n\r\n"),
            Cause::Silence,
            "HTTP/1.1 100 Continue\r\n\r\n",
        ),
        (banner, Cause::NotHttp, "SSH-2.0-OpenSSH"),
    ] {
        let server = Server::raw(script).unwrap();
        let client =
            client(|o| o.timeout = if cause == Cause::Silence { SHORT } else { o.timeout });
        let capture = get(&client, &server.url("/")).await;
        assert_eq!(failure(&capture), (Phase::Exchange, cause));
        assert!(matches!(capture.reply, Reply::Failed(f) if f.received == received.as_bytes()));
    }
}

#[tokio::test]
async fn each_bad_certificate_is_named_and_gets_no_request() {
    let (authority, dns) = (Authority::generate(), loopback_dns());
    let client = trusting(&authority.pem(), &dns);
    for (identity, cause) in [
        (authority.issue_expired(&["shop.test"]), Cause::TlsCertificateExpired),
        (authority.issue(&["other.test"]), Cause::TlsCertificateWrongName),
        (Identity::self_signed(&["shop.test"], false), Cause::TlsCertificateUntrusted),
    ] {
        let server = Server::https(&identity, |_| Page::status(402)).unwrap();
        assert_eq!(
            failure(&get(&client, &server.url_on("shop.test", "/")).await),
            (Phase::Tls, cause)
        );
        assert!(server.requests().is_empty());
    }
    let server = Server::https(&authority.issue(&["127.0.0.1"]), |_| Page::status(402)).unwrap();
    let capture = get(&super::client(|_| {}), &server.url("/")).await;
    assert_eq!(failure(&capture), (Phase::Tls, Cause::TlsCertificateUntrusted));
}

#[tokio::test]
async fn a_chain_that_has_just_passed_still_needs_the_right_name() {
    let (authority, dns) = (Authority::generate(), loopback_dns());
    let client = trusting(&authority.pem(), &dns);
    let server = Server::https(&authority.issue(&["shop.test"]), |_| Page::status(402)).unwrap();
    for _ in 0..3 {
        assert_eq!(get(&client, &server.url_on("shop.test", "/")).await.reply.status(), Some(402));
        let other = get(&client, &server.url_on("other.test", "/")).await;
        assert_eq!(failure(&other).1, Cause::TlsCertificateWrongName);
    }
}

#[tokio::test]
async fn a_listed_self_signed_certificate_is_trusted_for_its_own_names_and_dates() {
    let dns = loopback_dns();
    let ask = async |host: &str, expired| {
        let identity = Identity::self_signed(&["shop.test"], expired);
        let server = Server::https(&identity, |_| Page::status(402)).unwrap();
        get(&trusting(identity.pem(), &dns), &server.url_on(host, "/")).await
    };
    assert_eq!(ask("shop.test", false).await.reply.status(), Some(402));
    assert_eq!(failure(&ask("other.test", false).await).1, Cause::TlsCertificateWrongName);
    assert_eq!(failure(&ask("shop.test", true).await).1, Cause::TlsCertificateExpired);
}

#[tokio::test]
async fn each_broken_handshake_is_named() {
    let alert = |code| Script::send([0x15, 3, 3, 0, 2, 2, code]).then(Action::Close);
    for (script, cause) in [
        (Page::status(400).into(), Cause::TlsProtocol),
        (alert(40), Cause::TlsAlert),
        (alert(70), Cause::TlsIncompatible),
        (Action::Close.into(), Cause::TlsClosed),
        (Action::Reset.into(), Cause::ConnectionReset),
        (Action::Hang.into(), Cause::TlsTimeout),
    ] {
        let server = Server::raw(script).unwrap();
        let client =
            client(|o| o.timeout = if cause == Cause::TlsTimeout { SHORT } else { o.timeout });
        let capture = get(&client, &format!("https://{}/", server.address())).await;
        assert_eq!(failure(&capture), (Phase::Tls, cause));
    }
}

/// Some servers hang up on a hello that they cannot use. So does one that is restarting.
#[tokio::test]
async fn a_hang_up_is_our_limit_only_if_a_wider_hello_gets_a_cipher_that_we_lack() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    let (cbc, gcm) = ([0xC0, 0x13], [0xC0, 0x2F]);
    for (version, suite, is_ours) in
        [([3, 3], cbc, true), ([3, 3], gcm, false), ([3, 1], cbc, false)]
    {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("https://{}/", listener.local_addr().unwrap());
        let hello =
            [&[22, 3, 3, 0, 42, 2, 0, 0, 38][..], &version, &[0; 33], &suite, &[0]].concat();
        tokio::spawn(async move {
            for answer in [&[][..], &hello] {
                let (mut socket, _) = listener.accept().await.unwrap();
                socket.write_all(answer).await.unwrap();
                socket.shutdown().await.unwrap();
                let _ = socket.read_to_end(&mut Vec::new()).await;
            }
        });
        let capture = get(&client(|_| {}), &url).await;
        if is_ours {
            assert_eq!(skip_reason(&capture), SkipReason::TlsUnsupported);
        } else {
            assert_eq!(failure(&capture), (Phase::Tls, Cause::TlsClosed));
        }
    }
}

#[tokio::test]
async fn a_label_with_a_hyphen_at_its_edge_resolves_and_is_our_limit_in_tls() {
    let (authority, dns) = (Authority::generate(), loopback_dns());
    let client = trusting(&authority.pem(), &dns);
    let plain = Server::http(|_| Page::status(402)).unwrap();
    let secure = Server::https(&authority.issue(&["*.shop.test"]), |_| Page::status(402)).unwrap();
    for host in ["-ab.shop.test", "ab-.shop.test"] {
        assert_eq!(get(&client, &plain.url_on(host, "/")).await.reply.status(), Some(402));
        let capture = get(&client, &secure.url_on(host, "/")).await;
        assert_eq!(skip_reason(&capture), SkipReason::TlsUnsupported);
    }
}
