//! Asking again before a failure is published, and telling our failures from the endpoint's.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use serde_json::Value;
use tollscope_loopback::{Action, DnsAnswer, Page, Received, Script, Server};

use crate::world::*;

fn healthy(request: &Received) -> Script {
    if request.path == "/robots.txt" { Page::status(404) } else { paywall() }.into()
}

fn exchanges(world: &World, short: &str) -> Vec<Value> {
    let raw = world.run(&["history", &world.url(short), "--raw", "--json"]).only();
    let all = raw["exchanges"].as_array().unwrap().iter();
    all.filter(|exchange| exchange["step"] != "reference").cloned().collect()
}

/// Resets the first request on a new connection that `applies` takes.
fn one_reset(applies: fn(&Received) -> bool, answer: fn(&Received) -> Page) -> World {
    let has_reset = AtomicBool::new(false);
    World::with_robots(move |request| match request.path.as_str() {
        _ if applies(request) && !has_reset.swap(true, Ordering::Relaxed) => Action::Reset.into(),
        "/robots.txt" => Page::status(404).header("Connection", "close").into(),
        _ => answer(request).header("Connection", "close").into(),
    })
}

#[test]
fn one_failure_is_not_published_and_both_tries_are_kept() {
    let world = one_reset(|request| request.path == "/1", |_| paywall());
    assert_eq!(world.list("a/1 a/2").tick(&[]), ["a/1 R14a asked-again", "a/2 R14a"]);
    assert_eq!(exchanges(&world, "a/1").len(), 2);
    assert_eq!(world.assert_sound(2)["rows"]["identical"], 2);
}

#[test]
fn a_lost_knock_does_not_leave_the_guessed_get_to_stand() {
    let post_only = |r: &Received| if r.method == "POST" { paywall() } else { Page::status(405) };
    let world = one_reset(|request| request.method == "POST", post_only);
    assert_eq!(world.list("a/1").tick(&[]), ["a/1 R14a asked-again"]);
    assert_eq!(world.tick(&[]), ["a/1 R14a"]);
}

#[test]
fn a_lookup_that_fails_now_and_then_is_made_again() {
    let queries = AtomicUsize::new(0);
    let world = World::with_zone(healthy, move |_| match queries.fetch_add(1, Ordering::Relaxed) {
        0..4 => DnsAnswer::ServerFailure,
        _ => DnsAnswer::loopback(),
    });
    assert_eq!(world.list("a/1").tick(&[]), ["a/1 R14a"]);
}

#[test]
fn a_name_that_alone_fails_is_published_and_a_resolver_that_fails_is_not() {
    let reference = Server::http(|_| Page::status(204)).unwrap();
    let tick = |zone: fn(&str) -> DnsAnswer| {
        let world = World::with_zone(healthy, zone);
        let rows = world.list("a/1").tick(&["--reference", &reference.url_on("up.test", "/")]);
        world.assert_sound(1);
        rows
    };
    assert_eq!(
        tick(|name| if name == "a.test" {
            DnsAnswer::ServerFailure
        } else {
            DnsAnswer::loopback()
        }),
        ["a/1 R1 dns-servfail vantage-checked asked-again via-robots"]
    );
    // It still knows the reference, as it would from its own cache.
    assert_eq!(
        tick(|name| if name == "up.test" {
            DnsAnswer::loopback()
        } else {
            DnsAnswer::ServerFailure
        }),
        ["a/1 R20 vantage-fault"]
    );
}

#[test]
fn an_outage_of_ours_between_two_regular_checks_blames_nobody() {
    // It begins with the request for a/1, and ends once a check has met it.
    let is_cut_off = Arc::new(AtomicBool::new(false));
    let flag = is_cut_off.clone();
    let reference = Server::http(move |_| match flag.swap(false, Ordering::Relaxed) {
        true => Script::from(Action::Reset),
        false => Page::status(204).into(),
    });
    let world = World::new(move |_| {
        is_cut_off.store(true, Ordering::Relaxed);
        Action::Reset
    });
    let reference = reference.unwrap();
    assert_eq!(
        world.list("a/1").tick(&["--reference", &reference.url("/")]),
        ["a/1 R20 vantage-fault"]
    );
    world.assert_sound(1);
}

#[test]
fn a_host_that_stops_taking_connections_costs_one_route_and_robots_txt() {
    let has_moved = Arc::new(AtomicBool::new(false));
    let flag = has_moved.clone();
    let world = World::with_zone(healthy, move |_| match flag.load(Ordering::Relaxed) {
        // Only 127.0.0.1 has the server.
        true => DnsAnswer::Addresses(vec![Ipv4Addr::new(127, 0, 0, 2).into()]),
        false => DnsAnswer::loopback(),
    });
    world.list("a/1 a/2 a/3").tick(&[]);
    has_moved.store(true, Ordering::Relaxed);
    let refused = "R2 tcp-refused vantage-unchecked asked-again";
    assert_eq!(
        world.tick(&[]),
        [
            format!("a/1 {refused}"),
            format!("a/2 {refused} via-robots"),
            format!("a/3 {refused} via-robots")
        ]
    );
    assert_eq!([exchanges(&world, "a/1").len(), exchanges(&world, "a/3").len()], [2, 2]);
    world.assert_sound(3);
}

#[test]
fn a_crawl_delay_of_a_day_still_leaves_room_for_the_whole_of_one_probe() {
    let world = World::with_robots(|request| match (request.path.as_str(), &*request.method) {
        ("/robots.txt", _) => {
            Page::status(200).body("text/plain", "User-agent: *\nCrawl-delay: 86400").into()
        }
        ("/drops", _) => Action::Reset.into(),
        ("/moved", _) => Page::redirect(307, "/post").into(),
        (_, "GET") => Page::status(405).into(),
        _ => paywall().into(),
    });
    assert_eq!(
        world.list("a/drops a/next b/moved").tick(&[]),
        [
            "a/drops R3 connection-reset vantage-unchecked asked-again",
            "a/next R20 budget-exhausted",
            "b/moved R14a redirected"
        ]
    );
}

#[test]
fn a_redirect_to_a_dead_host_fails_for_itself() {
    let world = World::new(|_| Page::redirect(307, "http://gone.test/x"));
    assert_eq!(
        world.list("a/1").tick(&[]),
        ["a/1 R1 dns-nxdomain vantage-unchecked redirected asked-again"]
    );
}

#[test]
fn a_wall_or_an_outage_on_a_route_that_only_a_knock_quotes_is_published_within_two_ticks() {
    for (trouble, grade) in [
        (Script::from(Page::status(429).header("Retry-After", "0")), "a/1 R9 retry-after"),
        (Page::status(503).into(), "a/1 R19"),
        (Action::Reset.into(), "a/1 R3 connection-reset vantage-unchecked asked-again"),
    ] {
        let is_troubled = Arc::new(AtomicBool::new(false));
        let flag = is_troubled.clone();
        let world = World::new(move |request| match request.method.as_str() {
            _ if flag.load(Ordering::Relaxed) => trouble.clone(),
            "POST" => paywall().into(),
            _ => Page::status(405).into(),
        });
        world.list("a/1");
        let [before, first, second, after] = [false, true, true, false].map(|now| {
            is_troubled.store(now, Ordering::Relaxed);
            world.tick(&[]).remove(0)
        });
        assert!(first.ends_with("(withheld)"), "{first}");
        assert_eq!([before, second, after], ["a/1 R14a", grade, "a/1 R14a"]);
    }
}

#[test]
fn a_route_that_gives_no_response_after_a_back_off_does_not_keep_robots_txt_unread() {
    let asked = AtomicUsize::new(0);
    let world = World::with_robots(move |request| match asked.fetch_add(1, Ordering::Relaxed) {
        0 | 1 => Page::status(429).header("Retry-After", "0").into(),
        _ if request.path == "/robots.txt" => {
            Page::status(200).body("text/plain", "User-agent: *\nDisallow: /").into()
        }
        _ => Action::Reset.into(),
    });
    world.list("a/1 a/2").tick(&[]);
    assert_eq!(world.tick(&[])[0], "a/1 R20 robots-disallowed");
}
