//! A whole collector on a bad network. It must blame no healthy host for a failure of our own, and
//! must still publish real outages and walls.
//!
//! A seed fixes the hosts and the faults, though not the order in which packets arrive.
//! `BAD_NETWORK_SEEDS=7` or `BAD_NETWORK_SEEDS=10..40` runs others.
#![cfg(target_os = "linux")]

mod checks;
mod collector;
mod hosts;
mod network;
mod plan;
mod resolver;
#[allow(dead_code, reason = "shared with the other suites")]
#[path = "../support/mod.rs"]
mod support;

use std::ops::Range;

use self::collector::Collector;
use self::network::Network;
use self::plan::{Plan, TICKS};

const SEEDS: Range<u64> = 0..3;

/// A run mostly waits for timeouts.
const RUNS_AT_ONCE: usize = 3;

#[test]
fn no_healthy_host_is_blamed_and_no_outage_or_wall_is_missed() {
    let seeds: Vec<u64> = chosen_seeds().collect();
    assert!(!seeds.is_empty(), "BAD_NETWORK_SEEDS is an empty range");
    let mut failures = Vec::new();
    for batch in seeds.chunks(RUNS_AT_ONCE) {
        std::thread::scope(|scope| {
            let runs: Vec<_> = batch.iter().map(|&seed| scope.spawn(move || run(seed))).collect();
            failures.extend(runs.into_iter().filter_map(|run| run.join().unwrap().err()));
        });
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n\n"));
}

fn chosen_seeds() -> Range<u64> {
    let Ok(text) = std::env::var("BAD_NETWORK_SEEDS") else { return SEEDS };
    let number = |text: &str| text.parse::<u64>().expect("BAD_NETWORK_SEEDS is like 7 or 10..40");
    match text.split_once("..") {
        Some((start, end)) => number(start)..number(end),
        None => number(&text)..number(&text) + 1,
    }
}

fn run(seed: u64) -> Result<(), String> {
    let network = Network::start(Plan::new(seed));
    let mut collector = Collector::new(&network);
    (0..TICKS).for_each(|tick| collector.run_tick(tick));
    let record = collector.record();
    println!("seed {seed}: {}", checks::summary(&network.state, &record));
    let problems = checks::problems(&network.state, &record);
    if problems.is_empty() {
        return Ok(());
    }
    let ticks = network.state.plan.ticks.iter().enumerate();
    let ticks: String =
        ticks.map(|(tick, faults)| format!("  tick {tick}: {faults:?}\n")).collect();
    Err(format!(
        "BAD_NETWORK_SEEDS={seed}, with its archive kept in {}\n{ticks}{}",
        collector.keep_folder().display(),
        problems.join("\n")
    ))
}
