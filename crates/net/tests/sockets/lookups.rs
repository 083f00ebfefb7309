//! The DNS cache, and telling our resolver's failure from a name's.

use std::sync::{Arc, Mutex};

use futures_util::future::join_all;
use hickory_proto::op::ResponseCode::{NXDomain, Refused, ServFail};

use super::name_server::{NameServer, Says};
use super::*;

#[tokio::test]
async fn a_fresh_lookup_passes_the_cache_and_outdates_it() {
    let server = Server::http(|_| Page::status(402)).unwrap();
    for stale in [Says::Address("127.0.0.2"), Says::Code(NXDomain)] {
        for host in ["shop.test", "alias.test"] {
            let says = Arc::new(Mutex::new(stale.clone()));
            let zone = says.clone();
            let dns = NameServer::start(move |name, _| match name {
                "alias.test" => Says::Alias("shop.test."),
                _ => zone.lock().unwrap().clone(),
            })
            .await;
            let client = client(|options| options.resolver = Some(dns.address));
            let url = server.url_on(host, "/");
            assert_eq!(get(&client, &url).await.reply.status(), None);
            *says.lock().unwrap() = Says::Address("127.0.0.1");
            assert_eq!(get(&client, &url).await.reply.status(), None, "the answer is cached");

            let mut afresh = KeepAlive::afresh();
            let fresh = client.send(Step::Request, request(&url), Access::Any, &mut afresh).await;
            assert_eq!(fresh.reply.status(), Some(402), "{host}");
            assert_eq!(get(&client, &url).await.reply.status(), Some(402), "{host}");
        }
    }
}

#[tokio::test]
async fn the_resolver_is_at_fault_only_if_a_control_fails_as_the_name_did() {
    use Says::{Address, Code, Nothing};
    for (name, control, fault) in [
        (Code(ServFail), Code(ServFail), Some(".test: SERVFAIL")),
        (Code(Refused), Code(Refused), Some(".test: REFUSED")),
        (Code(ServFail), Nothing, Some(".test: no answer in time")),
        (Nothing, Nothing, Some(".test: no answer in time")),
        (Code(ServFail), Code(NXDomain), None),
        (Code(ServFail), Code(Refused), None),
        (Nothing, Address("127.0.0.1"), None),
    ] {
        let waits = matches!(name, Nothing) || matches!(control, Nothing);
        let zone = move |asked: &str, _| {
            if asked == "a.shop.test" { name.clone() } else { control.clone() }
        };
        let dns = NameServer::start(zone).await;
        let client = client(|options| {
            options.resolver = Some(dns.address);
            options.timeout = if waits { 2 * SHORT } else { options.timeout };
        });
        let said = client.resolver_fault(&get(&client, "http://a.shop.test/").await).await;
        assert_eq!(said.is_some(), fault.is_some(), "{said:?}");
        assert!(said.unwrap_or_default().contains(fault.unwrap_or_default()));
        assert_eq!(dns.names_asked()[1].split('.').skip(1).collect::<Vec<_>>(), ["test"]);
    }
}

#[tokio::test]
async fn a_verdict_needs_no_control_and_failures_together_share_one() {
    let zone = |name: &str, _| Says::Code(if name == "gone.test" { NXDomain } else { ServFail });
    let dns = NameServer::start(zone).await;
    let client = client(|options| options.resolver = Some(dns.address));
    assert_eq!(client.resolver_fault(&get(&client, "http://gone.test/").await).await, None);
    assert_eq!(dns.names_asked().len(), 1);

    let failed = get(&client, "http://shop.test/").await;
    let faults = join_all((0..20).map(|_| client.resolver_fault(&failed))).await;
    assert!(faults.iter().all(Option::is_some));
    assert_eq!(dns.names_asked().len(), 3);
    client.resolver_fault(&failed).await;
    assert_eq!(dns.names_asked().len(), 4, "a later failure gets a new name");
}
