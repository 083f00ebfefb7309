//! How much a tick gets done at the default pace and timeout, judged by the server's own log.

use std::fmt::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::sellers::{ANSWER_MS, Sellers, Tick};
use super::{BLACK_HOLE_EVERY, Setup};
use crate::Result;

/// The default `--domain-rate`.
const POLITE_LIMIT: f64 = 20.0;
const DEFAULT_BUDGET_MINUTES: f64 = 50.0;
const HUGE_HOST_ROUTES: usize = 60_000;

#[derive(Clone, Copy)]
pub enum Order {
    Mixed,
    BlackHolesFirst,
}

/// Two ticks over the tenants of one registrable domain, each with one route.
pub fn crowd(setup: &Setup, order: Order) -> Result<String> {
    let hosts: Vec<_> = (0..setup.scaled(3000)).map(|n| format!("t{n:05}.crowd.test")).collect();
    let sellers = Sellers::start(setup.binary, &hosts, ANSWER_MS)?;
    let holes = hosts.len() / BLACK_HOLE_EVERY;
    let (step, placed) = match order {
        Order::Mixed => (BLACK_HOLE_EVERY, "spread among them"),
        Order::BlackHolesFirst => (1, "sorting first"),
    };
    hosts.iter().step_by(step).take(holes).for_each(|host| sellers.make_black_hole(host));
    let urls: Vec<_> = hosts.iter().map(|host| sellers.url(host, "/api/quote")).collect();
    let healthy = hosts.len() - holes;

    let mut lines = format!(
        "{} tenants of one domain, with {holes} black holes {placed}\n  \
         (rates are from the collector's start to its last request to a healthy tenant)",
        hosts.len()
    );
    for name in ["first tick ", "second tick"] {
        let tick = sellers.tick(&urls, &[])?;
        let last = tick.route_requests().last().ok_or("no route was asked")?;
        let seconds = (last.at - tick.began).as_secs_f64();
        let rate = |count: usize| {
            let rate = count as f64 / seconds;
            format!("{rate:.1} a second, {:.0}% of the limit", 100.0 * rate / POLITE_LIMIT)
        };
        write!(
            lines,
            "\n  {name}  requests      {}: {}, and at most {} in any second\n               \
             tenants read  {} of {healthy} healthy: {}\n               \
             whole tick    {:.0} s, with {} rows unreachable",
            tick.requests.len(),
            rate(tick.requests.len()),
            most_in_a_second(&tick),
            tick.rows("quoted"),
            rate(tick.rows("quoted")),
            tick.seconds,
            tick.rows("unreachable"),
        )?;
    }
    Ok(lines)
}

fn most_in_a_second(tick: &Tick) -> usize {
    let within_a_second = |start: usize| {
        let end = tick.requests[start].at + Duration::from_secs(1);
        tick.requests[start..].partition_point(|request| request.at < end)
    };
    (0..tick.requests.len()).map(within_a_second).max().unwrap_or(0)
}

fn one_host(setup: &Setup, host: &str, routes: usize) -> Result<(Sellers, Vec<String>)> {
    let sellers = Sellers::start(setup.binary, &[host.to_owned()], ANSWER_MS)?;
    let urls = (0..routes).map(|n| sellers.url(host, &format!("/api/item/{n}"))).collect();
    Ok((sellers, urls))
}

/// The rate at which a huge host's routes are read, over a short budget.
pub fn coverage(setup: &Setup) -> Result<String> {
    let (sellers, urls) = one_host(setup, "huge.test", HUGE_HOST_ROUTES)?;
    let budget = setup.scaled(480).max(30);
    let tick = sellers.tick(&urls, &["--budget", &format!("{budget}s")])?;
    let times: Vec<Instant> = tick.route_requests().map(|request| request.at).collect();
    let [first, .., last] = times[..] else { return Err("under two routes were asked".into()) };
    // The budget can end while the last request is in flight.
    assert!(times.len() - tick.rows("quoted") <= 1, "a request made no row: {}", tick.summary);
    let a_minute = 60.0 * (times.len() - 1) as f64 / (last - first).as_secs_f64();
    let a_tick = a_minute * DEFAULT_BUDGET_MINUTES;
    Ok(format!(
        "a host of {HUGE_HOST_ROUTES} routes: {} rows in a budget of {budget} s\n  \
         {a_minute:.1} rows a minute, so {a_tick:.0} in the default budget, and {:.0} ticks for one pass",
        tick.rows("quoted"),
        (HUGE_HOST_ROUTES as f64 / a_tick).ceil()
    ))
}

/// A host stops answering in the middle of one tick, and is still a black hole in the next.
pub fn black_hole(setup: &Setup) -> Result<String> {
    const HOST: &str = "fading.test";
    let (sellers, urls) = one_host(setup, HOST, 500)?;
    let budget = setup.scaled(240).max(60);
    let flags = ["--budget", &format!("{budget}s")];
    let has_ended = AtomicBool::new(false);
    let (first, turned) = std::thread::scope(|scope| {
        let turning = scope.spawn(|| {
            while sellers.requests_so_far() < 5 && !has_ended.load(Ordering::Relaxed) {
                std::thread::sleep(Duration::from_millis(50));
            }
            sellers.make_black_hole(HOST);
            Instant::now()
        });
        let tick = sellers.tick(&urls, &flags);
        has_ended.store(true, Ordering::Relaxed);
        (tick, turning.join().expect("it does not panic"))
    });
    let (first, second) = (first?, sellers.tick(&urls, &flags)?);
    let describe = |tick: &Tick, since: Instant| {
        format!(
            "{:.0} s{}: {} rows quoted, {} unreachable, not probed {}",
            tick.seconds - (since - tick.began).as_secs_f64(),
            if tick.seconds >= budget as f64 { ", to the end of its budget" } else { "" },
            tick.rows("quoted"),
            tick.rows("unreachable"),
            tick.summary["not_probed"],
        )
    };
    Ok(format!(
        "a host of {} routes turns black hole, with a budget of {budget} s\n  \
         that tick goes on for  {}\n  the next one takes     {}",
        urls.len(),
        describe(&first, turned),
        describe(&second, second.began)
    ))
}
