//! What the collector will not send, when it backs off, and whom it blames.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use tollscope_loopback::{Action, Gate, Page, Script, Server, closed_port};

use crate::world::*;

#[test]
fn a_tick_gives_each_target_one_row_and_a_tally_that_adds_up() {
    let world = World::new(|request| match request.path.as_str() {
        "/paid" => paywall(),
        "/form" => Page::status(422),
        _ => Page::status(200),
    });
    let summary = world.list("a/paid a/free b/paid POST:b/form a/paid").collect(&UNPACED);
    assert_has(
        &summary,
        json!({"targets": 4, "withheld": 1, "ended_early": null, "vantage": "local"}),
    );
    assert_has(
        &summary["outcomes"],
        json!({"quoted": 2, "answered_no_quote": 1, "unreachable": 0}),
    );
    assert_eq!(
        world.briefs_of(&summary["tick_id"]),
        ["a/free R19", "a/paid R14a", "b/form R19 (withheld)", "b/paid R14a"]
    );

    world.tick(&[]);
    assert_eq!(world.assert_sound(4)["rows"]["identical"], 8);
    let has_list =
        |entry| world.path(&format!("archive/chain/0000000{entry}/list.jsonl.zst")).exists();
    assert_eq!([has_list(1), has_list(2)], [true, false], "a list is stored once");
}

#[test]
fn a_long_body_is_stored_cut_unless_it_is_evidence() {
    let noise: String =
        (0..20_000u64).map(|n| format!("{:x}", n.wrapping_mul(0x9e37_79b9_7f4a_7c15))).collect();
    let world =
        World::with_robots(move |_| Page::status(200).body("text/html", noise.clone()).into());
    assert_eq!(
        world.list("a/1 a/2").tick(&[]),
        ["a/1 R19 body-shortened", "a/2 R19 body-shortened"]
    );
    let captures = std::fs::metadata(world.path("archive/chain/00000001/captures.warc.zst"));
    assert!(captures.unwrap().len() < 16 * 1024);
    assert_eq!(world.assert_sound(2)["rows"]["identical"], 2);
}

#[test]
fn each_reason_known_beforehand_has_its_sub_code_and_costs_no_request() {
    let world = World::new(|_| paywall());
    let rows = [
        json!({"url": world.url("shy/a")}),
        json!({"url": world.url("soon/a"), "live_from": "2999-01-01"}),
        json!({"url": world.url("shop/users/:id")}),
        json!({"url": world.url("shop/remove"), "method": "DELETE"}),
        json!({"url": world.url("shop/form"), "method": "POST"}),
    ];
    world.write("list.txt", &rows.map(|row| format!("{row}\n")).concat());
    world.write("opt-out.txt", "shy.test\n");
    assert_eq!(
        world.tick(&["--opt-out", "opt-out.txt", "--no-knock"]),
        [
            "shop/form R20 no-body",
            "shop/remove R20 unsafe-method",
            "shop/users/:id R20 url-template",
            "shy/a R20 opted-out",
            "soon/a R20 not-yet-live",
        ]
    );
    assert_eq!(
        world.list("PUT:shop/item").tick(&["--allow-unsafe-methods"]),
        ["shop/item R20 no-body"]
    );

    let guarded =
        Run::of(world.list("a/x").collector(&[]).env("TOLLSCOPE_ALLOW_PRIVATE", "false")).only();
    assert_eq!(world.briefs_of(&guarded["tick_id"]), ["a/x R20 private-address"]);
    assert_eq!(world.asked(), [""; 0]);
}

#[test]
fn our_own_proxys_failure_blames_nobody() {
    let (world, (proxy, _held)) = (World::new(|_| paywall()), closed_port().unwrap());
    assert_eq!(
        world.list("a/x").tick(&["--proxy", &format!("http://{proxy}")]),
        ["a/x R20 proxy-fault"]
    );
}

#[test]
#[cfg(target_os = "linux")]
fn running_out_of_sockets_is_our_own_fault() {
    let gate = Gate::default();
    let pass = Script::from(Action::Pass(gate.clone()));
    let world = World::new(move |_| pass.clone().then(paywall().header("Connection", "close")));
    world.list("a/1 a/2 a/3");
    let mut collector = Background::start(&mut world.collector(&UNPACED));
    let limit_files = |limit: &str| {
        let pid = format!("--pid={}", collector.0.id());
        assert!(
            Command::new("prlimit")
                .args([&pid, &format!("--nofile={limit}:")])
                .status()
                .unwrap()
                .success()
        );
    };
    wait_until("the first probe is under way", || world.asked().len() == 2);
    limit_files("3");
    gate.open();
    // With no files it cannot seal either, so the next run does.
    assert_eq!(collector.0.wait().unwrap().code(), Some(1));
    world.tick(&[]);
    let first_tick = world.briefs_of(&world.rows()[0]["tick_id"]);
    assert_eq!(first_tick, ["a/1 R14a", "a/2 R20 own-fault", "a/3 R20 own-fault"]);
}

#[test]
fn a_rate_limit_or_a_block_leaves_the_host_alone_across_ticks() {
    let world = World::new(|request| match request.host() {
        "limited.test" => Page::status(429).header("Retry-After", "3600"),
        "walled.test" => Page::status(403).header("cf-mitigated", "challenge"),
        _ => paywall(),
    });
    world.list("limited/1 limited/2 open/1 walled/1 walled/2");
    assert_eq!(
        world.tick(&[]),
        [
            "limited/1 R9 retry-after",
            "limited/2 R20 backoff",
            "open/1 R14a",
            "walled/1 R4",
            "walled/2 R20 backoff",
        ]
    );
    std::fs::remove_file(world.path("archive/private/index-2.sqlite")).unwrap();
    let before = world.asked().len();
    assert_eq!(world.tick(&[]).iter().filter(|row| row.ends_with("backoff")).count(), 4);
    assert_eq!(world.asked()[before..], ["GET open/robots.txt", "GET open/1"]);
}

#[test]
fn when_the_wait_is_over_the_host_goes_on_from_where_it_stopped() {
    let asked = AtomicUsize::new(0);
    let world = World::new(move |_| match asked.fetch_add(1, Ordering::Relaxed) {
        1 => Page::status(429).header("Retry-After", "0"),
        _ => paywall(),
    });
    assert_eq!(
        world.list("a/1 a/2 a/3").tick(&[]),
        ["a/1 R14a", "a/2 R9 retry-after", "a/3 R20 backoff"]
    );
    assert_eq!(world.tick(&[]), ["a/1 R14a", "a/2 R14a", "a/3 R14a"]);
    assert_eq!(world.asked()[3..], ["GET a/3", "GET a/robots.txt", "GET a/1", "GET a/2"]);
}

#[test]
fn a_legal_block_or_a_406_backs_off_only_that_endpoint() {
    let world = World::new(|request| request.path[1..].parse().map_or(paywall(), Page::status));
    assert_eq!(
        world.list("a/406 a/451 a/paid").tick(&[]),
        ["a/406 R11", "a/451 R10", "a/paid R14a"]
    );
    assert_eq!(world.tick(&[]), ["a/406 R20 backoff", "a/451 R20 backoff", "a/paid R14a"]);
}

#[test]
fn a_knocks_rate_limit_counts_although_the_knock_is_not_graded() {
    let world =
        World::new(|request| Page::status(if request.method == "POST" { 429 } else { 404 }));
    assert_eq!(world.list("a/1 a/2").tick(&[]), ["a/1 R19 method-guessed", "a/2 R20 backoff"]);
}

#[test]
fn the_method_that_quoted_is_remembered_and_a_failed_knock_is_not_repeated() {
    let moved = Arc::new(AtomicUsize::new(0));
    let paid_method = moved.clone();
    let world = World::new(move |request| {
        let is_paid = request.path == "/paid"
            && request.method == ["POST", "GET"][paid_method.load(Ordering::Relaxed)];
        if is_paid { paywall() } else { Page::status(404) }
    });
    let requests_of_a_tick = || {
        let before = world.asked().len();
        assert_eq!(world.tick(&[]), ["a/none R19 method-guessed", "a/paid R14a"]);
        world.asked()[before + 1..].join(", ")
    };
    world.list("a/none a/paid");
    assert_eq!(requests_of_a_tick(), "GET a/none, POST a/none, GET a/paid, POST a/paid");
    assert_eq!(requests_of_a_tick(), "GET a/none, POST a/paid");
    moved.store(1, Ordering::Relaxed);
    assert_eq!(requests_of_a_tick(), "GET a/none, POST a/paid, GET a/paid");
    assert_eq!(requests_of_a_tick(), "GET a/none, GET a/paid");
    world.assert_sound(2);
}

#[test]
fn one_tick_of_404_does_not_make_us_forget_the_method_that_quoted() {
    let is_deploying = Arc::new(AtomicUsize::new(0));
    let flag = is_deploying.clone();
    let world = World::new(move |request| match request.method.as_str() {
        _ if flag.load(Ordering::Relaxed) == 1 => Page::status(404),
        "POST" => paywall(),
        _ => Page::status(405),
    });
    world.list("a/1");
    let ticks = [0, 1, 1, 0].map(|now| {
        is_deploying.store(now, Ordering::Relaxed);
        world.tick(&[]).remove(0)
    });
    assert_eq!(ticks, ["a/1 R14a", "a/1 R19 method-guessed", "a/1 R19 method-guessed", "a/1 R14a"]);
}

#[test]
fn an_outage_neither_costs_a_knock_its_next_try_nor_publishes_our_guess() {
    let knocks = AtomicUsize::new(0);
    let world = World::new(move |request| match request.method.as_str() {
        "POST" if matches!(knocks.fetch_add(1, Ordering::Relaxed), 0 | 2 | 3) => Page::status(503),
        "POST" => paywall(),
        _ => Page::status(405),
    });
    world.list("a/1").tick(&[]);
    assert_eq!(world.tick(&[]), ["a/1 R14a"]);
    for _ in 0..2 {
        assert!(world.tick(&[])[0].ends_with("(withheld)"));
    }
    assert_eq!(world.tick(&[]), ["a/1 R14a"]);
}

#[test]
fn a_redirect_obeys_the_host_that_it_leads_to() {
    let world = World::with_robots(|request| {
        let port = request.header("host").unwrap().rsplit(':').next().unwrap();
        Script::from(match (request.host(), request.path.as_str()) {
            ("closed.test", "/robots.txt") => {
                Page::status(200).body("text/plain", "User-agent: *\nDisallow: /")
            }
            (_, "/robots.txt") => Page::status(404),
            ("front.test", path) => {
                Page::redirect(307, &format!("http://{}.test:{port}/x", &path[2..]))
            }
            ("limited.test", _) => Page::status(429),
            _ => paywall(),
        })
    });
    world.write("opt-out.txt", "shy.test");
    world.list("front/1closed front/2shy front/3limited front/4limited front/5open");
    assert_eq!(
        world.tick(&["--opt-out", "opt-out.txt"]),
        [
            "front/1closed R20 robots-disallowed redirected",
            "front/2shy R20 opted-out redirected",
            "front/3limited R9 retry-after-absent redirected",
            "front/4limited R20 backoff redirected",
            "front/5open R14a redirected",
        ]
    );
    let elsewhere: Vec<_> =
        world.asked().into_iter().filter(|asked| !asked.contains("front")).collect();
    assert_eq!(
        elsewhere,
        [
            "GET closed/robots.txt",
            "GET limited/robots.txt",
            "GET limited/x",
            "GET open/robots.txt",
            "GET open/x"
        ]
    );
    world.assert_sound(5);
}

fn with_a_reference_that_answers(checks: usize) -> (World, Vec<String>) {
    let asked = AtomicUsize::new(0);
    let answer = move |_: &_| {
        if asked.fetch_add(1, Ordering::Relaxed) < checks {
            Page::status(204).into()
        } else {
            Script::from(Action::Reset)
        }
    };
    let (reference, world) = (Server::http(answer).unwrap(), World::new(|_| paywall()));
    let briefs = world.list("a/x a/:id gone/x").tick(&["--reference", &reference.url("/")]);
    assert_eq!(reference.requests().len(), 2, "at both ends of the tick");
    world.assert_sound(3);
    (world, briefs)
}

#[test]
fn a_failure_is_the_endpoints_only_between_two_good_checks() {
    let (world, briefs) = with_a_reference_that_answers(2);
    assert_eq!(
        briefs,
        [
            "a/:id R20 url-template",
            "a/x R14a",
            "gone/x R1 dns-nxdomain vantage-checked asked-again via-robots"
        ]
    );
    let raw = world.run(&["history", &world.url("gone/x"), "--raw", "--json"]).only();
    let steps: Vec<_> =
        raw["exchanges"].as_array().unwrap().iter().map(|exchange| &exchange["step"]).collect();
    assert_eq!(steps, ["reference", "robots", "robots"]);

    let (_, briefs) = with_a_reference_that_answers(1);
    assert_eq!(
        briefs,
        ["a/:id R20 url-template", "a/x R14a", "gone/x R20 vantage-fault via-robots"]
    );
}

#[test]
fn when_every_check_fails_no_row_is_a_claim() {
    let (_, briefs) = with_a_reference_that_answers(0);
    assert!(briefs.iter().all(|row| row.contains(" R0 vantage-failed")), "{briefs:?}");
}
