//! The long-running collector, and the commands that work beside it.
#![cfg(unix)]

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;
use tollscope_loopback::{Action, Page, Script, Server};

use crate::world::*;

fn has_row(world: &World, wanted: &str) -> bool {
    world.rows().iter().any(|row| brief(row) == wanted)
}

#[test]
fn each_tick_reads_its_lists_again_and_a_bad_one_changes_nothing() {
    let world = World::new(|_| paywall());
    world.write("opt-out.txt", "");
    let service = Background::start(&mut world.list("a/1").collector(&[
        "--every",
        "1s",
        "--host-rate",
        "0",
        "--opt-out",
        "opt-out.txt",
    ]));
    wait_until("a tick is sealed", || has_row(&world, "a/1 R14a"));

    world.write("opt-out.txt", "a.test");
    world.list("a/1 b/1");
    wait_until("the new lists are used", || {
        has_row(&world, "b/1 R14a") && has_row(&world, "a/1 R20 opted-out")
    });

    std::fs::remove_file(world.path("list.txt")).unwrap();
    for spoilt in ["a.test\nnot a host", ""] {
        world.write("opt-out.txt", spoilt);
        let before = world.rows().len();
        wait_until("two more ticks are sealed", || world.rows().len() >= before + 4);
    }
    assert_eq!(service.terminate(), Some(0));
    let last_tick = world.briefs_of(&world.rows().last().unwrap()["tick_id"]);
    assert!(last_tick.len() == 2 && last_tick[0] == "a/1 R20 opted-out", "{last_tick:?}");
    assert_eq!(world.run(&["verify"]).code, 0);
}

#[test]
fn a_catalogues_outage_is_survived_on_its_last_list_even_after_a_restart() {
    let (world, is_out) = (World::new(|_| paywall()), Arc::new(AtomicBool::new(true)));
    let (list, out) = (world.url("a/1"), is_out.clone());
    let catalogue = Server::http(move |_| match out.load(Ordering::Relaxed) {
        true => Page::status(404),
        false => Page::status(200).body("text/plain", list.clone()),
    })
    .unwrap();
    let collect =
        |path| world.run(&["collect", &catalogue.url(path), "--json", "--host-rate", "0"]);
    collect("/list").assert_refused("404");

    is_out.store(false, Ordering::Relaxed);
    assert_eq!(collect("/list").code, 0);
    is_out.store(true, Ordering::Relaxed);
    let survived = collect("/list");
    assert_eq!(world.briefs_of(&survived.only()["tick_id"]), ["a/1 R14a"]);
    let events: Vec<Value> = survived
        .stderr
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["event"].clone())
        .collect();
    assert_eq!(events, ["list-failed", "list-kept", "tick-began", "tick-sealed"]);
    collect("/another-list").assert_refused("404");
}

#[test]
fn a_block_on_a_lists_url_is_backed_off_from_and_a_route_is_asked_first_afterwards() {
    let is_walled = Arc::new(AtomicBool::new(false));
    let walled = is_walled.clone();
    let world = World::new(move |request| match request.path.as_str() {
        "/list" if walled.load(Ordering::Relaxed) => {
            Page::status(403).header("cf-mitigated", "challenge").header("Retry-After", "0")
        }
        "/list" => {
            let route = format!("http://{}/1", request.header("host").unwrap());
            Page::status(200).body("text/plain", route)
        }
        _ => paywall(),
    });
    let tick = || {
        let before = world.asked().len();
        let run = world.run(&["collect", &world.url("a/list"), "--json", "--host-rate", "0"]);
        (world.briefs_of(&run.only()["tick_id"]).join(" "), world.asked()[before..].join(", "))
    };
    assert_eq!(tick().0, "a/1 R14a");
    is_walled.store(true, Ordering::Relaxed);
    for _ in 0..2 {
        assert_eq!(tick(), ("a/1 R20 backoff".into(), "GET a/list".into()));
        assert_eq!(tick(), ("a/1 R14a".into(), "GET a/1".into()));
    }
}

#[test]
fn others_work_beside_a_tick_and_sigterm_seals_what_it_has() {
    let stalls = Arc::new(AtomicBool::new(false));
    let stall = stalls.clone();
    let world =
        World::new(move |request| match stall.load(Ordering::Relaxed) && request.path == "/2" {
            true => Script::from(Action::Hang),
            false => paywall().into(),
        });
    world.list("a/1 a/2 a/3").tick(&[]);
    stalls.store(true, Ordering::Relaxed);
    let collector =
        Background::start(&mut world.collector(&["--host-rate", "0", "--timeout", "5m"]));
    wait_until("the tick has stalled", || world.asked().len() == 7);

    Run::of(&mut world.collector(&[])).assert_refused("another collector is running");
    world.assert_sound(3);
    assert_eq!(world.run(&["history", &world.url("a/1"), "--json"]).only()["readings"], 1);
    assert_eq!(world.run(&["correct", "--all", "--reason", "A drill."]).code, 0);
    assert_eq!(world.run(&["rotate-key"]).code, 0);

    assert_eq!(collector.terminate(), Some(0));
    let last = world.rows().pop().unwrap();
    assert_eq!(
        world.briefs_of(&last["tick_id"]),
        ["a/1 R14a", "a/2 R20 interrupted", "a/3 R20 interrupted"]
    );
    assert_eq!(
        last["corrections"],
        serde_json::json!([]),
        "a correction does not reach later ticks"
    );
    assert_eq!(world.assert_sound(3)["keys"].as_array().unwrap().len(), 2);
}

#[test]
fn ticks_that_were_due_while_it_was_stopped_are_on_the_record() {
    let world = World::new(|_| paywall());
    let quotes = || world.rows().iter().filter(|row| brief(row) == "a/1 R14a").count();
    let run_past = |earlier_quotes: usize| {
        let service =
            Background::start(&mut world.collector(&["--every", "1s", "--host-rate", "0"]));
        wait_until("it has sealed a tick", || quotes() > earlier_quotes);
        assert_eq!(service.terminate(), Some(0));
    };
    world.list("a/1 b/1");
    run_past(0);
    std::thread::sleep(std::time::Duration::from_secs(3));
    run_past(quotes());
    assert!(has_row(&world, "b/1 R20 scheduler-gap"));

    let missed = world.assert_sound(2)["rows"]["missed"].as_u64().unwrap();
    assert!(missed >= 4, "{missed}");
    let history = world.run(&["history", &world.url("a/1"), "--json"]).only();
    assert!(
        history["not_probed"].as_u64().unwrap() >= missed / 2
            && history["missed"][0]["ticks"].as_u64() >= Some(2)
    );
}

#[test]
fn bad_settings_are_refused_before_any_request() {
    let world = World::new(|_| paywall());
    world.list("a/1").write("bad.txt", "a.test\nand others");
    for (flags, message) in [
        (&["--every", "1m", "--budget", "2m"][..], "--budget is longer than --every"),
        (&["--every", "10ms"], "from 1s to 30d"),
        (&["--host-rate=-1"], "expected 0, or a number"),
        (&["--vantage", "a b"], "letters, digits"),
        (&["--opt-out", "bad.txt"], "bad.txt: line 2"),
        (&["absent.txt"], "absent.txt"),
        (&["--archive", "."], "it holds other files"),
        (&["--key-file", "bad.txt"], "not a tollscope signing key"),
    ] {
        Run::of(&mut world.collector(flags)).assert_refused(message);
    }
    world.run(&["verify", "--archive", "nowhere"]).assert_refused("there is no such folder");
    assert_eq!(world.asked(), [""; 0]);
}

#[test]
fn a_failure_that_no_check_followed_is_not_the_endpoints() {
    let world = World::new(|request| {
        if request.path == "/up" { paywall().into() } else { Script::from(Action::Hang) }
    });
    let mut collector = world.list("gone/x z/x").collector(&[
        "--host-rate",
        "0",
        "--timeout",
        "5m",
        "--reference",
        &world.url("r/up"),
    ]);
    let running = Background::start(collector.env_remove("TOLLSCOPE_NO_REFERENCE"));
    let captures = world.path("archive/private/open-tick/captures.warc.zst");
    let size = || captures.metadata().map_or(0, |file| file.len());
    wait_until("the tick is under way", || world.asked().contains(&"GET z/x".to_owned()));
    let header = size();
    wait_until("the failure is on disk", || size() > header);
    drop(running);
    world.list("a/:id b/:id").tick(&[]);
    assert!(
        has_row(&world, "gone/x R20 vantage-fault via-robots"),
        "{:?}",
        world.rows().iter().map(brief).collect::<Vec<_>>()
    );
    world.assert_sound(2);
}

#[test]
fn a_list_is_not_fetched_from_a_host_that_is_being_left_alone() {
    let world = World::new(|request| match request.path.as_str() {
        "/list" => Page::status(200)
            .body("text/plain", format!("http://{}/x", request.header("host").unwrap())),
        _ => Page::status(429),
    });
    for _ in 0..2 {
        assert_eq!(world.run(&["collect", &world.url("a/list")]).code, 0);
    }
    assert_eq!(world.asked(), ["GET a/list", "GET a/robots.txt", "GET a/x"]);
    let requests = world.server.requests();
    assert!(requests[1].at - requests[0].at >= std::time::Duration::from_millis(990));
}

#[test]
fn a_damaged_state_is_named_and_collecting_goes_on_and_no_export_replaces_the_key() {
    let world = World::new(|_| paywall());
    world.list("a/x").tick(&[]);
    world
        .run(&["export", "--out", "archive/private/signing-key.json"])
        .assert_refused("an archive's own files");
    std::fs::remove_file(world.path("archive/chain/00000001/state.json.zst")).unwrap();
    let next = Run::of(&mut world.collector(&UNPACED));
    assert!(next.code == 0 && next.stderr.contains("state-lost"), "{}", next.stderr);
}
