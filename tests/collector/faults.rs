//! Crashes, bad disks and clocks that jump.
#![cfg(unix)]

use std::collections::HashMap;
use std::process::Command;
use std::time::Duration;

use tollscope_archive::Digest;
use tollscope_loopback::{Action, Page, Script};

use crate::world::*;

/// The same command, after a line of shell.
fn in_shell(shell: &[&str], before: &str, command: &Command, after: &str) -> Command {
    let mut wrapped = Command::new(shell[0]);
    wrapped.args(&shell[1..]).args(["-c", &format!("{before}\n\"$@\"\n{after}"), "sh"]);
    wrapped
        .arg(command.get_program())
        .args(command.get_args())
        .current_dir(command.get_current_dir().unwrap());
    wrapped.env_clear().env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
    wrapped.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    wrapped
}

/// Answers that do not compress, so that a tick writes many frames.
fn bulky_world(targets: usize) -> World {
    let world = World::new(|request| {
        let noise = (0..1500)
            .map(|line| Digest::of(format!("{}{line}", request.path).as_bytes()).to_string());
        // A body that names a challenge is stored whole.
        paywall().body("text/plain", noise.collect::<String>() + " x402Version")
    });
    world
        .list(&(0..targets).map(|number| format!("h{}/{number} ", number % 4)).collect::<String>());
    world
}

/// Each row is either what the server gave, for a request that it really got, or says why it is not.
fn assert_nothing_is_invented(world: &World, reason: &str) {
    let mut unclaimed: HashMap<String, usize> = HashMap::new();
    world
        .asked()
        .into_iter()
        .for_each(|asked| *unclaimed.entry(asked[4..].to_owned()).or_default() += 1);
    for row in world.rows().iter().map(brief) {
        match row.split_once(' ').unwrap() {
            (short, "R14a") => {
                *unclaimed
                    .get_mut(short)
                    .filter(|left| **left > 0)
                    .expect("a request for the row") -= 1
            }
            (_, grade) => assert_eq!(grade, format!("R20 {reason}")),
        }
    }
}

#[test]
fn sigkill_at_any_moment_loses_no_sealed_row_and_invents_none() {
    let world = bulky_world(48);
    let whole_tick = Duration::from_millis(world.collect(&UNPACED)["elapsed_ms"].as_u64().unwrap());
    let mut sealed = world.rows();
    for round in 0..24u8 {
        // Seeded moments, from the start of the process to past the end of its tick.
        let share =
            f64::from(Digest::of(&[round]).to_string().bytes().fold(0u8, u8::wrapping_add)) / 200.0;
        let collector = Background::start(&mut world.collector(&UNPACED));
        std::thread::sleep(whole_tick.mul_f64(share));
        drop(collector);
        assert_eq!(world.run(&["verify"]).code, 0, "round {round}");
        let now = world.rows();
        assert_eq!(now[..sealed.len()], sealed, "round {round}");
        sealed = now;
    }
    assert_eq!(world.collect(&UNPACED)["outcomes"]["quoted"], 48);
    world.assert_sound(48);
    assert_nothing_is_invented(&world, "interrupted");
    assert!(world.rows().iter().any(|row| row["rule"] == "R20"), "no kill fell within a tick");
}

#[test]
fn a_back_off_survives_a_kill_in_the_tick_that_learnt_it() {
    let world = World::new(|request| match request.host() {
        "limited.test" => Page::status(429).into(),
        _ => Script::from(Action::Hang),
    });
    let collector = Background::start(&mut world.list("limited/1 stalled/1").collector(&[
        "--host-rate",
        "0",
        "--concurrency",
        "1",
    ]));
    wait_until("the second host is asked", || world.asked().len() == 4);
    drop(collector);
    assert_eq!(world.list("limited/1").tick(&[]), ["limited/1 R20 backoff"]);
    assert_eq!(
        world.briefs_of(&world.rows()[0]["tick_id"]),
        ["limited/1 R9 retry-after-absent", "stalled/1 R20 interrupted"]
    );
}

#[test]
fn a_write_that_fails_ends_the_tick_and_says_so_in_its_rows() {
    let world = bulky_world(48);
    // Writes past this size of file fail, as on a disk with a bad spot.
    let limited = Run::of(&mut in_shell(
        &["bash"],
        "trap '' XFSZ; ulimit -f 800",
        &world.collector(&UNPACED),
        "",
    ));
    assert!(
        limited.stderr.contains("write-failed") && limited.stderr.contains("captures.warc.zst"),
        "{}",
        limited.stderr
    );
    let summary = limited.only();
    assert_eq!(summary["ended_early"], "archive-write-failed");
    assert!(summary["outcomes"]["quoted"].as_u64() > Some(0) && world.asked().len() < 48);

    assert_eq!(world.collect(&UNPACED)["outcomes"]["quoted"], 48);
    world.assert_sound(48);
    assert_nothing_is_invented(&world, "archive-write-failed");
}

#[test]
#[ignore = "needs the right to mount a small disk"]
fn a_disk_that_fills_at_any_point_is_recovered_from_once_it_has_room() {
    for kib in [4, 12, 24, 32, 64, 600, 1100, 1220, 1240, 1260, 1300] {
        let world = bulky_world(24);
        let mount =
            format!("mkdir archive && mount -t tmpfs -o size={kib}k small archive || exit 77");
        let full = Run::of(&mut in_shell(
            &["unshare", "-rm", "bash"],
            &mount,
            &world.collector(&UNPACED),
            "code=$?; cp -a archive roomy; exit $code",
        ));
        assert!(
            full.code == 0 || (full.code == 1 && full.stderr.contains("No space left")),
            "{kib}: {}",
            full.stderr
        );
        std::fs::rename(world.path("roomy"), world.path("archive")).unwrap();

        assert_eq!(world.collect(&UNPACED)["outcomes"]["quoted"], 24, "{kib}");
        world.assert_sound(24);
        assert_nothing_is_invented(&world, "archive-write-failed");
    }
}

#[test]
fn an_open_tick_that_cannot_be_read_is_set_aside_and_collecting_goes_on() {
    let world = World::new(|_| Action::Hang);
    let collector = Background::start(&mut world.list("a/1").collector(&UNPACED));
    wait_until("the tick is under way", || world.asked().len() == 2);
    drop(collector);
    std::fs::write(world.path("archive/private/open-tick.json"), "{").unwrap();
    let next = Run::of(&mut world.list("a/:id").collector(&UNPACED));
    assert!(next.code == 0 && next.stderr.contains("tick-set-aside"), "{}", next.stderr);
    world.assert_sound(1);
}

#[test]
#[ignore = "needs LIBFAKETIME, the path of libfaketime"]
fn a_clock_that_jumps_breaks_no_tick_and_no_back_off() {
    let folder = tempfile::tempdir().unwrap();
    let clock = folder.path().join("clock");
    let jump = clock.clone();
    let world = World::new(move |request| {
        if let Some(offset) = request.path.strip_prefix("/jump") {
            std::fs::write(jump.with_extension("new"), offset).unwrap();
            std::fs::rename(jump.with_extension("new"), &jump).unwrap();
        }
        if request.host() == "limited.test" {
            Page::status(429).header("Retry-After", "7200")
        } else {
            paywall()
        }
    });
    let tick = |offset: &str, list: &str| {
        std::fs::write(&clock, offset).unwrap();
        let mut collector = world.list(list).collector(&["--host-rate", "0", "--concurrency", "1"]);
        collector.env("LD_PRELOAD", std::env::var_os("LIBFAKETIME").expect("LIBFAKETIME is set"));
        collector
            .env("FAKETIME_TIMESTAMP_FILE", &clock)
            .env("FAKETIME_NO_CACHE", "1")
            .env("DONT_FAKE_MONOTONIC", "1");
        world.briefs_of(&Run::of(&mut collector).only()["tick_id"]).join(", ")
    };
    let (asked, spared) = ("limited/1 R9 retry-after", "limited/1 R20 backoff");
    // Ten years on within a tick: the budget is not spent, and the wait is not ten years.
    assert_eq!(tick("+0", "a/jump+10y limited/1"), format!("a/jump+10y R14a, {asked}"));
    assert_eq!(tick("+0", "a/1 limited/1"), format!("a/1 R14a, {spared}"));
    // Ten years back within a tick: the wait still holds in the next.
    assert_eq!(tick("+3h", "a/jump-10y limited/1"), format!("a/jump-10y R14a, {asked}"));
    assert_eq!(tick("+4h", "a/1 limited/1"), format!("a/1 R14a, {spared}"));
    assert_eq!(tick("-1y", "a/1 limited/1"), format!("a/1 R14a, {spared}"));
    assert_eq!(world.assert_sound(2)["ticks"], 5);
    assert!(
        world.rows().iter().any(|row| row["observed_at"].as_str() > Some("2035")),
        "the clock did not jump"
    );
}
