//! robots.txt, and what happens when it cannot be read.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU16, Ordering};
use std::time::Duration;

use tollscope_loopback::{Action, Page, Script};

use crate::world::*;

const RULES: &str = "User-agent: *\nDisallow: /\n\nUser-agent: tollscope\nDisallow: /private\n";
const RESET: u16 = 0;

/// A host whose robots.txt answers with the status that the test sets.
fn world(status: u16) -> (World, Arc<AtomicU16>) {
    let status = Arc::new(AtomicU16::new(status));
    let current = status.clone();
    let world = World::with_robots(move |request| {
        match (request.path.as_str(), current.load(Ordering::Relaxed)) {
            ("/robots.txt", RESET) => Action::Reset.into(),
            ("/robots.txt", status) => Page::status(status).body("text/plain", RULES).into(),
            _ => paywall().into(),
        }
    });
    world.list("a/paid a/private/1 a/private/2");
    (world, status)
}

const OBEYED: [&str; 3] =
    ["a/paid R14a", "a/private/1 R20 robots-disallowed", "a/private/2 R20 robots-disallowed"];

#[test]
fn our_own_group_is_obeyed_and_is_the_evidence_of_the_rows_that_it_forbids() {
    let (world, _) = world(200);
    assert_eq!(world.tick(&[]), OBEYED);
    assert_eq!(world.asked(), ["GET a/robots.txt", "GET a/paid"]);
    let tick = world.rows()[0]["tick_id"].as_str().unwrap().to_owned();
    let shown = world.run(&["history", &world.url("a/private/2"), "--raw", "--tick", &tick]).stdout;
    assert!(shown.contains("< Disallow: /private"), "{shown}");
}

#[test]
fn a_4xx_means_no_limits() {
    assert_eq!(world(403).0.tick(&[]), ["a/paid R14a", "a/private/1 R14a", "a/private/2 R14a"]);
}

#[test]
fn with_no_copy_a_failure_of_robots_txt_alone_keeps_no_route_from_being_asked() {
    for status in [RESET, 429, 503, 522] {
        let (world, _) = world(status);
        assert_eq!(world.tick(&[]), ["a/paid R14a", "a/private/1 R14a", "a/private/2 R14a"]);
        assert_eq!(world.asked()[..2], ["GET a/robots.txt", "GET a/paid"]);
        world.assert_sound(3);
    }
}

#[test]
fn with_a_copy_a_failure_changes_nothing() {
    let (world, status) = world(200);
    world.tick(&[]);
    for failure in [RESET, 503, 522, 429] {
        status.store(failure, Ordering::Relaxed);
        let before = world.asked().len();
        assert_eq!(world.tick(&[]), OBEYED);
        assert_eq!(world.asked()[before..], ["GET a/robots.txt", "GET a/paid"]);
    }
}

#[test]
fn a_host_that_fails_on_every_path_is_graded_by_one_route_and_by_the_next_in_the_next_tick() {
    let origin_error = Page::status(530).header("Server", "cloudflare");
    for (answer, grade) in [
        (Script::from(Page::status(502)), "R19"),
        (origin_error.body("text/plain", "error code: 1033").into(), "R16"),
        (Action::Reset.into(), "R3 connection-reset vantage-unchecked asked-again"),
    ] {
        let world = World::with_robots(move |_| answer.clone());
        let unread = "R20 robots-unreadable";
        assert_eq!(
            world.list("a/1 a/2").tick(&[]),
            [format!("a/1 {grade}"), format!("a/2 {unread}")]
        );
        assert!(!world.asked().contains(&"GET a/2".to_owned()));
        assert_eq!(world.tick(&[]), [format!("a/1 {unread}"), format!("a/2 {grade}")]);
        world.assert_sound(2);
    }
}

/// A host that gives `wall` on every path while the flag is set.
fn walled(wall: Page) -> (World, Arc<AtomicBool>) {
    let is_up = Arc::new(AtomicBool::new(true));
    let flag = is_up.clone();
    let world = World::with_robots(move |request| {
        Script::from(match request.path.as_str() {
            _ if flag.load(Ordering::Relaxed) => wall.clone(),
            "/robots.txt" => Page::status(404),
            _ => paywall(),
        })
    });
    world.list("a/1 a/2");
    (world, is_up)
}

#[test]
fn a_wall_in_front_of_robots_txt_is_seen_on_a_listed_route() {
    for (wall, grade) in [
        (Page::status(429).header("x-vercel-mitigated", "challenge"), "a/1 R9"),
        (Page::status(503).header("cf-mitigated", "challenge"), "a/1 R4"),
    ] {
        let (world, _) = walled(wall);
        let rows = world.tick(&[]);
        assert!(rows[0].starts_with(grade) && rows[1] == "a/2 R20 backoff", "{rows:?}");
        world.tick(&[]);
        assert_eq!(world.asked(), ["GET a/robots.txt", "GET a/1"]);
    }
}

#[test]
fn a_new_wall_is_a_change_and_its_retry_after_is_kept() {
    let (world, is_up) = walled(Page::status(429).header("Retry-After", "1"));
    is_up.store(false, Ordering::Relaxed);
    world.tick(&[]);
    is_up.store(true, Ordering::Relaxed);
    assert_eq!(world.tick(&[]), ["a/1 R9 retry-after", "a/2 R20 backoff"]);
    let requests = world.server.requests();
    assert!(requests[4].at - requests[3].at >= Duration::from_secs(1));
    let history = world.run(&["history", &world.url("a/1"), "--json"]).stdout;
    assert!(history.contains("blocked_or_challenged"), "{history}");
}

#[test]
fn the_first_request_after_a_back_off_is_to_a_listed_route() {
    let (world, is_up) = walled(Page::status(429).header("Retry-After", "0"));
    world.tick(&[]);
    assert_eq!(world.tick(&[]), ["a/1 R20 backoff", "a/2 R9 retry-after"]);
    is_up.store(false, Ordering::Relaxed);
    assert_eq!(world.tick(&[]), ["a/1 R14a", "a/2 R14a"]);
    let asked = world.asked().join(" ").replace("GET a/", "");
    assert_eq!(asked, "robots.txt 1 2 1 robots.txt 2");
}

#[test]
fn a_long_retry_after_on_robots_txt_is_left_to_a_later_tick() {
    for status in [429, 503] {
        let (world, _) = walled(Page::status(status).header("Retry-After", "3600"));
        for _ in 0..2 {
            assert_eq!(world.tick(&[]), ["a/1 R20 backoff", "a/2 R20 backoff"]);
        }
        assert_eq!(world.asked(), ["GET a/robots.txt"]);
    }
}

#[test]
fn a_large_file_is_remembered_by_the_rules_that_touch_listed_paths() {
    let rule = |n: u64| format!("Disallow: /{:x}\n", n.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let large = RULES.to_owned() + &(1..15_000).map(rule).collect::<String>();
    let asked = AtomicBool::new(false);
    let world = World::with_robots(move |request| {
        Script::from(match request.path.as_str() {
            "/robots.txt" if asked.swap(true, Ordering::Relaxed) => Page::status(503),
            "/robots.txt" => Page::status(200).body("text/plain", large.clone()),
            _ => paywall(),
        })
    });
    world.list("a/paid a/private/1 a/private/2");
    assert_eq!([world.tick(&[]), world.tick(&[])], [OBEYED; 2]);
    let state = std::fs::metadata(world.path("archive/chain/00000001/state.json.zst")).unwrap();
    assert!(state.len() < 1000, "{} bytes", state.len());
}

#[test]
fn only_on_a_crowded_domain_does_a_copy_spare_the_next_tick_its_request() {
    let world = World::new(|_| paywall());
    let tenants: String = (0..100).map(|n| format!("t{n}.big/1 ")).collect();
    world.list(&(tenants + "own/1"));
    let robots_requests = || {
        let before = world.asked().len();
        assert_eq!(world.tick(&["--domain-rate", "1000"]).len(), 101);
        world.asked()[before..].iter().filter(|asked| asked.ends_with("robots.txt")).count()
    };
    assert_eq!([robots_requests(), robots_requests()], [101, 1]);
}

#[test]
fn a_rule_near_the_end_of_a_500_kib_file_is_read_through_a_redirect() {
    let long = format!("{}User-agent: *\nDisallow: /private", "# padding\n".repeat(51_000));
    let world = World::with_robots(move |request| {
        Script::from(match request.path.as_str() {
            "/robots.txt" => Page::redirect(301, "/rules"),
            "/rules" => Page::status(200).body("text/plain", long.clone()),
            _ => paywall(),
        })
    });
    assert_eq!(world.list("a/paid a/private/1 a/private/2").tick(&[]), OBEYED);
    world.assert_sound(3);
}
