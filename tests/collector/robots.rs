//! robots.txt, and what happens when it cannot be read.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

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
fn with_no_copy_a_failure_is_tried_once_more_and_then_stands_for_the_host() {
    for (status, expected, requests) in [
        (RESET, "R3 connection-reset via-robots", 2),
        (522, "R16 via-robots", 2),
        (503, "R20 robots-unreadable", 2),
        (429, "R20 robots-unreadable", 1),
    ] {
        let (world, _) = world(status);
        let rows: Vec<String> =
            world.tick(&[]).iter().map(|row| row.replace(" vantage-unchecked", "")).collect();
        assert!(rows[0].ends_with(expected) && rows.len() == 3, "{rows:?}");
        assert_eq!(world.asked(), vec!["GET a/robots.txt"; requests]);
        world.assert_sound(3);
    }
}

#[test]
fn with_a_copy_a_failure_changes_nothing_but_a_429_still_backs_off() {
    let (world, status) = world(200);
    world.tick(&[]);
    for failure in [RESET, 503, 522] {
        status.store(failure, Ordering::Relaxed);
        let before = world.asked().len();
        assert_eq!(world.tick(&[]), OBEYED);
        assert_eq!(world.asked()[before..], ["GET a/robots.txt", "GET a/paid"]);
    }
    status.store(429, Ordering::Relaxed);
    assert_eq!(world.tick(&[])[0], "a/paid R20 backoff");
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
