//! Pacing and fairness, as the server's own log shows them.

use std::collections::BTreeSet;
use std::time::Duration;

use tollscope_loopback::{Action, Page, Script};

use crate::world::*;

fn shortest_gap(world: &World, is_counted: impl Fn(&str) -> bool) -> Duration {
    let times: Vec<_> =
        world.server.requests().iter().filter(|r| is_counted(r.host())).map(|r| r.at).collect();
    times.windows(2).map(|pair| pair[1] - pair[0]).min().unwrap()
}

fn routes(host: &str, count: usize) -> String {
    (0..count).map(|number| format!("{host}/{number:03} ")).collect()
}

#[test]
fn by_default_no_host_is_asked_twice_within_a_second_even_across_ticks_and_redirects() {
    let world = World::new(|request| match request.host() {
        "b.test" => Page::redirect(
            307,
            &format!("//{}/1", request.header("host").unwrap().replace("b.test", "a.test")),
        ),
        _ => paywall(),
    });
    world.list("a/1 b/1").collect(&[]);
    assert_eq!(world.list("a/1").collect(&[])["outcomes"]["quoted"], 1);
    assert_eq!(world.asked().iter().filter(|asked| asked.contains(" a/")).count(), 5);
    assert!(shortest_gap(&world, |host| host == "a.test") >= Duration::from_secs(1));
}

#[test]
fn a_reference_that_is_also_a_listed_host_keeps_that_hosts_pace() {
    let world = World::new(|_| paywall());
    let mut collector = world.list("a/1").collector(&["--reference", &world.url("a/up")]);
    assert_eq!(Run::of(collector.env_remove("TOLLSCOPE_NO_REFERENCE")).code, 0);
    assert_eq!(world.asked(), ["GET a/up", "GET a/robots.txt", "GET a/1", "GET a/up"]);
    assert!(shortest_gap(&world, |host| host == "a.test") >= Duration::from_secs(1));
}

#[test]
fn the_hosts_of_one_domain_share_its_rate() {
    let world = World::new(|_| paywall());
    world.list("a.shop/1 b.shop/1 c.shop/1 d.shop/1").collect(&[
        "--host-rate",
        "0",
        "--domain-rate",
        "10",
    ]);
    let requests = world.server.requests();
    assert_eq!(requests.len(), 8);
    // Seven intervals, less what the first request's DNS lookup may have taken.
    assert!(requests[7].at - requests[0].at >= Duration::from_millis(400));
}

#[test]
fn crawl_delay_holds_even_with_pacing_off() {
    let world = World::with_robots(|request| match request.path.as_str() {
        "/robots.txt" => {
            Page::status(200).body("text/plain", "User-agent: *\nCrawl-delay: 0.3").into()
        }
        _ => paywall().into(),
    });
    assert_eq!(world.list("a/1 a/2").tick(&[]), ["a/1 R14a", "a/2 R14a"]);
    assert!(shortest_gap(&world, |_| true) >= Duration::from_millis(300));
}

#[test]
fn a_silent_host_and_a_huge_one_delay_no_other() {
    let world = World::new(|request| match request.host() {
        "a-silent.test" => Script::from(Action::Hang),
        _ => paywall().into(),
    });
    world.list(
        &(routes("a-silent", 3) + &routes("b-huge", 900) + &routes("c", 3) + &routes("d", 3)),
    );
    let summary = world.collect(&["--host-rate", "20", "--budget", "3s", "--timeout", "5m"]);
    assert_eq!(summary["ended_early"], "budget-exhausted");
    let rows = world.briefs_of(&summary["tick_id"]);
    assert!(rows[..3].iter().all(|row| row.ends_with("R20 budget-exhausted")), "{rows:?}");
    assert!(rows[903..].iter().all(|row| row.ends_with("R14a")), "{rows:?}");
    world.assert_sound(909);
}

#[test]
fn with_one_turn_to_share_a_huge_host_gives_way() {
    let world = World::new(|_| paywall());
    world.list(&(routes("a-huge", 100) + "b/1")).tick(&["--concurrency", "1"]);
    assert!(world.asked().iter().position(|asked| asked == "GET b/1").unwrap() < 40);
}

#[test]
fn what_the_budget_cuts_goes_first_until_all_have_had_their_turn() {
    // Each run answers three probes and stalls on the fourth.

    let counter = std::sync::atomic::AtomicUsize::new(0);
    let world =
        World::new(move |_| match counter.fetch_add(1, std::sync::atomic::Ordering::Relaxed) % 4 {
            3 => Script::from(Action::Hang),
            _ => paywall().into(),
        });
    world.list(&(routes("a", 5) + &routes("b", 2) + &routes("c", 1)));
    let quoted_in_a_tick = || {
        let rows = world.tick(&["--concurrency", "1", "--budget", "1500ms"]);
        rows.iter()
            .filter_map(|row| row.strip_suffix(" R14a").map(str::to_owned))
            .collect::<BTreeSet<_>>()
    };
    assert_eq!(Vec::from_iter(quoted_in_a_tick()), ["a/000", "a/001", "a/002"]);
    assert_eq!(Vec::from_iter(quoted_in_a_tick()), ["b/000", "b/001", "c/000"]);
    assert_eq!(Vec::from_iter(quoted_in_a_tick()), ["a/000", "a/003", "a/004"]);
    world.assert_sound(8);
}

/// Hosts named `slow` ask for this many seconds between requests.
fn with_crawl_delay(seconds: u32) -> World {
    World::with_robots(move |request| {
        let to_slow =
            format!("//{}/1", request.header("host").unwrap().replace("a.test", "slow.test"));
        match (request.host().starts_with("slow"), request.path.as_str()) {
            (true, "/robots.txt") => Page::status(200)
                .body("text/plain", format!("User-agent: *\nCrawl-delay: {seconds}")),
            (false, "/robots.txt") => Page::status(404),
            (false, "/away") => Page::redirect(302, &to_slow),
            _ => paywall(),
        }
        .into()
    })
}

#[test]
fn a_host_that_rests_gives_up_its_turn_and_its_rest_outlasts_the_tick() {
    let world = with_crawl_delay(3);
    world.list("slow/1 z/1").tick(&["--concurrency", "1"]);
    assert_eq!(world.asked(), ["GET slow/robots.txt", "GET z/robots.txt", "GET z/1", "GET slow/1"]);
    assert_eq!(world.tick(&[]), ["slow/1 R14a", "z/1 R14a"]);
    assert!(shortest_gap(&world, |host| host == "slow.test") >= Duration::from_secs(3));
}

#[test]
fn a_crawl_delay_of_a_day_lets_one_route_be_asked_and_holds_up_nothing() {
    let world = with_crawl_delay(86_400);
    assert_eq!(
        world.list("slow/1 slow/2").tick(&[]),
        ["slow/1 R14a", "slow/2 R20 budget-exhausted"]
    );
    assert_eq!(
        world.list("a/away a/here slow/1").tick(&[]),
        ["a/away R20 budget-exhausted redirected", "a/here R14a", "slow/1 R20 budget-exhausted"]
    );
    assert_eq!(world.asked().iter().filter(|asked| asked.contains("slow/")).count(), 2);
}

#[test]
fn dead_tenants_keep_no_other_from_the_domains_rate() {
    let world = World::with_robots(|request| match request.path.as_str() {
        _ if request.host().starts_with("dead") => Action::Hang.into(),
        "/robots.txt" => Page::status(404).into(),
        _ => paywall().into(),
    });
    let dead: String = (0..40).map(|n| format!("dead{n}.shop/1 ")).collect();
    world.list(&(dead + "well.shop/1"));
    let flags = ["--host-rate", "0", "--domain-rate", "200", "--timeout", "5m"];
    let _collector = Background::start(&mut world.collector(&flags));
    wait_until("the last tenant is asked", || {
        world.asked().contains(&"GET well.shop/1".to_owned())
    });
}

#[test]
fn a_host_that_goes_silent_costs_three_routes_and_the_others_go_first_in_the_next_tick() {
    let world = World::new(|_| Action::Hang);
    world.list(&routes("a", 50));
    let silent_in_a_tick = || {
        let rows = world.tick(&["--timeout", "500ms"]);
        assert_eq!(
            rows.iter().filter(|row| row.ends_with("R20 host-silent")).count(),
            47,
            "{rows:?}"
        );
        let silent = rows.iter().filter(|row| row.contains("R3b silence"));
        silent.map(|row| row[..5].to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(silent_in_a_tick(), ["a/000", "a/001", "a/049"]);
    assert_eq!(silent_in_a_tick(), ["a/001", "a/002", "a/003"]);
}

#[test]
fn a_run_of_slow_routes_does_not_cost_a_host_its_others() {
    let world = World::new(|request| match request.path.as_str() {
        "/000" | "/001" | "/002" => Script::from(Action::Hang),
        _ => paywall().into(),
    });
    let rows = world.list(&routes("a", 8)).tick(&["--timeout", "500ms"]);
    assert!(rows[3..].iter().all(|row| row.contains("R14a")), "{rows:?}");
}
