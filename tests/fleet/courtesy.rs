//! Politeness and the address guard, across workers.

use std::collections::HashSet;
use std::time::Duration;

use tollscope_loopback::Page;

use crate::members::*;

#[test]
#[ignore = "needs nats-server"]
fn the_shards_of_a_domain_keep_to_its_rate_between_them() {
    let (world, nats) = (World::new(|_| paywall()), Nats::as_documented(1));
    world.list(&(0..70).map(|n| format!("h{n}.big/x ")).collect::<String>());
    let workers = ["paris-1", "paris-2"].map(|name| worker(&world, &nats, name, &[]));
    coordinator(&world, &nats, "paris", &["--host-rate", "0", "--domain-rate", "25"]).finish();

    assert_sound(&world, 1, 1, 70);
    let returned =
        || workers.iter().map(|w| w.log().matches("shard-returned").count()).sum::<usize>();
    wait_until("the domain was split in three", || returned() == 3);
    let asked = world.server.requests();
    assert_eq!(asked.len(), 140);
    // Each of the three may start one request just as a stretch begins.
    assert!(asked.windows(51 + 3).all(|run| run[53].at - run[0].at > Duration::from_millis(1900)));
}

#[test]
#[ignore = "needs nats-server"]
fn hosts_that_are_seen_to_redirect_to_another_share_its_worker_and_its_pace() {
    let world = World::new(|request| match request.host() {
        "hub.test" => paywall(),
        _ => {
            let (_, port) = request.header("host").unwrap().split_once(':').unwrap();
            Page::redirect(302, &format!("http://hub.test:{port}/x"))
        }
    });
    let nats = Nats::as_documented(1);
    world.list("a/x b/x c/x hub/x");
    let _workers = ["paris-1", "paris-2"].map(|name| worker(&world, &nats, name, &[]));
    let tick = || coordinator(&world, &nats, "paris", &["--host-rate", "5"]).finish();
    tick();
    let before = world.server.requests().len();
    tick();

    let mut asked = world.server.requests().split_off(before);
    asked.retain(|request| request.host() == "hub.test");
    assert_eq!(asked.len(), 5);
    assert_eq!(asked.iter().map(|r| r.header("user-agent")).collect::<HashSet<_>>().len(), 1);
    assert!(asked.windows(2).all(|pair| pair[1].at - pair[0].at >= Duration::from_millis(200)));
}

#[test]
#[ignore = "needs nats-server"]
fn a_workers_shards_share_the_pace_and_the_back_off_of_a_host_that_they_are_led_to() {
    let world = World::new(|request| match request.host() {
        "hub.test" => Page::status(429),
        _ => {
            let (_, port) = request.header("host").unwrap().split_once(':').unwrap();
            Page::redirect(302, &format!("http://hub.test:{port}/x"))
        }
    });
    let nats = Nats::as_documented(1);
    world.list(&grid(8, 1));
    let _worker = worker(&world, &nats, "paris", &[]);
    coordinator(&world, &nats, "paris", &["--host-rate", "5"]).finish();

    let mut asked = world.server.requests();
    asked.retain(|request| request.host() == "hub.test");
    assert_eq!(asked.iter().filter(|request| request.path == "/x").count(), 1);
    assert!(asked.windows(2).all(|pair| pair[1].at - pair[0].at >= Duration::from_millis(200)));
}

#[test]
#[ignore = "needs nats-server"]
fn a_coordinator_cannot_lift_a_workers_own_guards() {
    let (world, nats) = (World::new(|_| paywall()), Nats::as_documented(1));
    world.list("a/x DELETE:b/x");
    let mut guarded = worker_command(&world, &nats, "paris", &[]);
    let _worker = Member::start(&world, guarded.env_remove("TOLLSCOPE_ALLOW_PRIVATE"));
    coordinator(&world, &nats, "paris", &["--allow-unsafe-methods"]).finish();

    assert_eq!(briefs(&world, "paris", 1), ["a/x R20 private-address", "b/x R20 unsafe-method"]);
    assert_eq!(world.asked(), [""; 0]);
}
