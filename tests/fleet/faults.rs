//! Members and servers that die in the middle of a tick.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use async_nats::ConnectOptions;
use futures_util::StreamExt;
use tollscope_loopback::{Action, Gate, Received, Script};

use crate::members::*;

const PACED: [&str; 2] = ["--host-rate", "5"];
const PAUSE: Duration = Duration::from_millis(200);

/// No host was asked from this vantage sooner than its pace allows, whoever held it.
#[track_caller]
fn assert_paced(world: &World, vantage: &str) {
    let mut last = HashMap::new();
    for request in asked_by(world, vantage).iter().filter(|request| request.path != "/reference") {
        let gap = last.insert(request.host().to_owned(), request.at).map(|at| request.at - at);
        assert!(gap.is_none_or(|gap| gap >= PAUSE), "{gap:?} before {request:?}");
    }
}

fn all_quoted(world: &World, vantage: &str, tick: usize) -> bool {
    briefs(world, vantage, tick).iter().all(|brief| brief.ends_with(" R14a"))
}

/// Waits until this worker is well into a tick.
fn wait_for_more_from(world: &World, name: &str) {
    let before = asked_by(world, name).len();
    wait_until("it is probing", || asked_by(world, name).len() >= before + 6);
}

fn leader_of_the_paris_queue(nats: &Nats) -> usize {
    let options = ConnectOptions::new().custom_inbox_prefix("_INBOX.coordinator");
    with_client(nats, "coordinator", options, async |client| {
        let context = async_nats::jetstream::new(client);
        let stream = context.get_stream("tollscope-paris").await.unwrap();
        assert_eq!(stream.cached_info().config.num_replicas, 3);
        let leader =
            stream.consumer_info("workers").await.unwrap().cluster.unwrap().leader.unwrap();
        leader.trim_start_matches("node-").parse().unwrap()
    })
}

#[test]
#[ignore = "needs nats-server"]
fn every_target_keeps_one_row_when_a_worker_a_server_and_the_coordinator_are_killed() {
    // While the gate is shut no shard can end, so each worker gets some, however late it draws.
    let gate = Gate::default();
    let pass = Script::from(Action::Pass(gate.clone()));
    let world = World::new(move |request| match request.path.as_str() {
        "/4" => pass.clone().then(paywall()),
        _ => paywall().into(),
    });
    let mut nats = Nats::as_documented(3);
    world.list(&grid(10, 5));
    let reference = world.url("reference/reference");
    let few_hosts = ["--concurrency", "2", "--timeout", "60s", "--reference", &reference];
    let start = |nats: &Nats, name| worker(&world, nats, name, &few_hosts);
    let flags = [&PACED[..], &["--reference", &reference]].concat();
    let tick = |nats: &Nats| coordinator(&world, nats, "paris lima", &flags);
    let tick_held_in = |nats: &Nats, names: &[&str]| {
        gate.shut();
        let (began, running) = (Instant::now(), tick(nats));
        let is_held = |request: &Received| request.path == "/4" && request.at > began;
        let has_come = |name: &&str| asked_by(&world, name).iter().any(is_held);
        wait_until("they are in the middle of a shard", || names.iter().all(has_come));
        running
    };
    let doomed = start(&nats, "paris-1");
    let mut workers = Vec::from(["paris-2", "lima-1", "lima-2"].map(|name| start(&nats, name)));

    let first = tick_held_in(&nats, &["paris-1"]);
    drop(doomed);
    gate.open();
    workers.push(start(&nats, "paris-3"));
    let log = first.finish();
    assert!(log.contains("is taken back from the silent"), "{log}");

    let second = tick_held_in(&nats, &["paris", "lima"]);
    nats.kill(leader_of_the_paris_queue(&nats));
    assert!(!second.log().contains("tick-sealed"));
    gate.open();
    second.finish();

    drop(tick_held_in(&nats, &["paris", "lima"]));
    gate.open();
    let log = tick(&nats).finish();
    assert_eq!(log.matches("tick-recovered").count(), 2, "{log}");

    assert_sound(&world, 4, 2, 50);
    for vantage in ["paris", "lima"] {
        assert_eq!([1, 2, 3, 4].map(|n| all_quoted(&world, vantage, n)), [true, true, false, true]);
        assert!(briefs(&world, vantage, 3).iter().any(|brief| brief.ends_with("R20 interrupted")));
        assert_paced(&world, vantage);
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_queue_that_loses_its_tickets_is_filled_again() {
    let (world, mut nats) = (World::new(|_| paywall()), Nats::as_documented(1));
    world.list(&grid(4, 5));
    let _worker = worker(&world, &nats, "paris", &["--concurrency", "1"]);
    let tick = coordinator(&world, &nats, "paris", &PACED);
    wait_for_more_from(&world, "paris");
    nats.restart_with_no_data(0);
    tick.finish();
    assert_sound(&world, 1, 1, 20);
    assert!(all_quoted(&world, "paris", 1));
    assert_paced(&world, "paris");
}

/// A queue that is electing its leader drops a pull without a word. The test stands in for one.
#[test]
#[ignore = "needs nats-server"]
fn a_worker_pulls_again_while_it_still_waits_for_a_pull_that_got_no_answer() {
    let (world, nats) = (World::new(|_| paywall()), Nats::with_users(""));
    world.list("a/x");
    let worker = worker(&world, &nats, "paris", &[]);
    coordinator(&world, &nats, "paris", &UNPACED).finish();
    with_client(&nats, "anyone", ConnectOptions::new(), async |client| {
        async_nats::jetstream::new(client.clone()).delete_stream("tollscope-paris").await.unwrap();
        let pulls = client.subscribe("$JS.API.CONSUMER.MSG.NEXT.tollscope-paris.workers").await;
        let mut inboxes = pulls.unwrap().map(|pull| pull.reply.unwrap()).take(6);
        let mut earlier = inboxes.next().await.unwrap();
        while let Some(later) = inboxes.next().await {
            client.publish(std::mem::replace(&mut earlier, later), "late".into()).await.unwrap();
            if worker.log().contains("a ticket is dropped") {
                return;
            }
        }
        panic!("it had given up on each pull before it sent the next");
    });
}

#[cfg(unix)]
#[test]
#[ignore = "needs nats-server"]
fn members_that_are_told_to_stop_lose_nothing_that_was_asked() {
    let (world, nats) = (World::new(|_| paywall()), Nats::as_documented(1));
    world.list(&grid(1, 200));
    let leaving = worker(&world, &nats, "paris-1", &[]);
    let tick = coordinator(&world, &nats, "paris", &[&PACED[..], &["--lease", "60s"]].concat());
    wait_for_more_from(&world, "paris-1");
    let _staying = worker(&world, &nats, "paris-2", &[]);
    assert_eq!(leaving.process.terminate(), Some(0));
    wait_for_more_from(&world, "paris-2");
    assert_eq!(tick.process.terminate(), Some(0));

    assert_sound(&world, 1, 1, 200);
    let rows = briefs(&world, "paris", 1);
    let count = |ending: &str| rows.iter().filter(|brief| brief.ends_with(ending)).count();
    let probes = world.asked().iter().filter(|asked| !asked.ends_with("robots.txt")).count();
    assert_eq!([count("R14a"), count("R20 interrupted")], [probes, 200 - probes]);
    assert_paced(&world, "paris");
}

#[test]
#[ignore = "needs nats-server"]
fn what_no_worker_returns_is_r20_and_so_is_what_the_budget_cuts() {
    let (world, nats) = (World::new(|_| paywall()), Nats::as_documented(1));
    world.list(&grid(1, 100));
    let _worker = worker(&world, &nats, "paris", &[]);
    let flags = [&PACED[..], &["--budget", "8s"]].concat();
    let log = coordinator(&world, &nats, "paris lima", &flags).finish();

    assert_sound(&world, 1, 2, 100);
    assert!(log.contains("lima: no worker is taking shards"), "{log}");
    assert!(briefs(&world, "lima", 1).iter().all(|brief| brief.ends_with("R20 not-returned")));
    let paris = briefs(&world, "paris", 1);
    let mut grades: Vec<_> = paris.iter().map(|brief| brief.split_once(' ').unwrap().1).collect();
    grades.sort_unstable();
    grades.dedup();
    assert_eq!(grades, ["R14a", "R20 budget-exhausted"]);
}

#[test]
#[ignore = "needs nats-server"]
fn every_vantage_misses_the_same_ticks_while_no_coordinator_runs() {
    let (world, nats) = (World::new(|_| paywall()), Nats::as_documented(1));
    world.list("a/x");
    let _workers = ["paris", "lima"].map(|name| worker(&world, &nats, name, &[]));
    for _ in 0..2 {
        let flags = ["--host-rate", "0", "--every", "1s", "--budget", "1s", "--lease", "2s"];
        let service = coordinator(&world, &nats, "paris lima", &flags);
        wait_until("two ticks are sealed", || service.log().matches("tick-sealed").count() >= 4);
        drop(service);
        std::thread::sleep(Duration::from_secs(2));
    }
    coordinator(&world, &nats, "paris lima", &[]).finish();

    let missed = |vantage: &str| -> Vec<_> {
        let rows = world.rows().into_iter().filter(|row| row["vantage"] == vantage);
        rows.filter(|row| row["sub_codes"][0] == "scheduler-gap")
            .map(|r| r["tick_id"].clone())
            .collect()
    };
    assert!(!missed("paris").is_empty());
    assert_eq!(missed("paris"), missed("lima"));
    assert_eq!(world.run(&["verify"]).code, 0);
}
