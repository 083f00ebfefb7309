//! What a skewed population adds to an archive, tick after tick.

use std::fmt::Write;

use fastrand::Rng;

use super::answers::{FREE, words};
use super::sellers::{ANSWER_MS, Sellers};
use super::{BLACK_HOLE_EVERY, Setup};
use crate::measure::measure;
use crate::{Result, folder_bytes};

const TICKS: usize = 4;
const FREE_PERCENT: usize = 3;
const CHURN_PERCENT: usize = 1;

/// At the field's own speed, the largest host would take most of an hour for each tick.
const SPEED_UP: u64 = 20;

struct Route {
    host: usize,
    is_free: bool,
    path: String,
}

impl Route {
    fn new(host: usize, is_free: bool, rng: &mut Rng) -> Self {
        let start = if is_free { FREE } else { "/api/v1/" };
        let path = format!("{start}{}/{:06x}", words(rng, 2, "/"), rng.u32(..1 << 24));
        Self { host, is_free, path }
    }
}

/// Sizes follow Zipf's law, so three hosts in four have one or two routes.
fn skewed_routes(hosts: usize, rng: &mut Rng) -> Vec<Route> {
    let size = |host: usize| (hosts * 3 / 4 / (host + 1)).max(1);
    let mut owners: Vec<_> = (0..hosts).flat_map(|host| vec![host; size(host)]).collect();
    rng.shuffle(&mut owners);
    let free = owners.len() * FREE_PERCENT / 100;
    owners.into_iter().enumerate().map(|(n, host)| Route::new(host, n < free, rng)).collect()
}

/// None of the largest hosts is one.
fn is_black_hole(host: usize) -> bool {
    (host + 1).is_multiple_of(BLACK_HOLE_EVERY)
}

pub fn growth(setup: &Setup) -> Result<String> {
    let mut rng = Rng::with_seed(402);
    let hosts: Vec<_> = (0..setup.scaled(2000))
        .map(|n| format!("api.{}{n}.test", words(&mut rng, 2, "")))
        .collect();
    let answer_ms = ANSWER_MS.start / SPEED_UP..ANSWER_MS.end / SPEED_UP;
    let sellers = Sellers::start(setup.binary, &hosts, answer_ms)?;
    (0..hosts.len()).filter(|&n| is_black_hole(n)).for_each(|n| sellers.make_black_hole(&hosts[n]));
    let mut routes = skewed_routes(hosts.len(), &mut rng);
    let rows = routes.len();
    let reachable = |is_free: bool| {
        routes.iter().filter(|route| route.is_free == is_free && !is_black_hole(route.host)).count()
    };
    let (paid, free) = (reachable(false), reachable(true));

    let mut sizes = vec![[0.0; 2]];
    for _ in 0..TICKS {
        let mut urls: Vec<_> =
            routes.iter().map(|r| sellers.url(&hosts[r.host], &r.path)).collect();
        urls.sort();
        let tick = sellers.tick(&urls, &["--host-rate", "0"])?;
        // A row that was not probed costs next to nothing.
        let read = [tick.rows("quoted"), tick.rows("answered_no_quote")];
        assert_eq!(read, [paid, free], "the tick did not do its work: {}", tick.summary);
        // A reader brings the index up to date.
        measure(&sellers.tollscope(&["history", &urls[0]]))?;
        let size = |folder| folder_bytes(&sellers.archive().join(folder));
        sizes.push([size("chain")? as f64, size("private")? as f64]);
        for n in rng.choose_multiple(0..rows, rows * CHURN_PERCENT / 100) {
            routes[n] = Route::new(routes[n].host, routes[n].is_free, &mut rng);
        }
    }
    measure(&sellers.tollscope(&["verify"]))?;

    let mut lines = format!(
        "{rows} routes on {} hosts, the largest with {}: {paid} paid, {free} free, {} in black holes\n  \
         (pace off, answers {SPEED_UP} times as fast, {CHURN_PERCENT}% of the list replaced in each tick)\n  \
         bytes a row      chain   index    both",
        hosts.len(),
        routes.iter().filter(|route| route.host == 0).count(),
        rows - paid - free,
    );
    for (name, from, to) in [("first tick".into(), 0, 1), (format!("ticks 2 to {TICKS}"), 1, TICKS)]
    {
        let [chain, index] =
            [0, 1].map(|part| (sizes[to][part] - sizes[from][part]) / (rows * (to - from)) as f64);
        write!(lines, "\n  {name:14}{chain:8.0}{index:8.0}{:8.0}", chain + index)?;
    }
    Ok(lines)
}
