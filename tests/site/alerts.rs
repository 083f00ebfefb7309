//! Webhooks, and the collector's metrics.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use serde_json::Value;
use tollscope_loopback::{Server, closed_port};

use crate::served::*;

pub struct Receiver {
    pub server: Server,
    status: Arc<AtomicU16>,
}

impl Receiver {
    pub fn new() -> Self {
        let status = Arc::new(AtomicU16::new(200));
        let answer = status.clone();
        Self {
            server: Server::http(move |_| Page::status(answer.load(Ordering::Relaxed))).unwrap(),
            status,
        }
    }

    /// Runs a tick in a process of its own, and gives what it sent.
    pub fn tick(&self, world: &World, flags: &[&str]) -> Vec<Value> {
        let (before, url) = (self.server.requests().len(), self.server.url("/hook/sesame"));
        let flag = if flags.contains(&"slack") { "--slack-webhook" } else { "--webhook" };
        let flags: Vec<&str> = flags.iter().copied().filter(|flag| *flag != "slack").collect();
        let mut collector = world.collector(&[&UNPACED[..], &[flag, &url], &flags].concat());
        if flags.contains(&"--reference") {
            collector.env_remove("TOLLSCOPE_NO_REFERENCE");
        }
        let run = Run::of(collector.env("TOLLSCOPE_WEBHOOK_SECRET", "open"));
        assert!(run.code == 0 && !run.stderr.contains("sesame"), "{}", run.stderr);
        self.server.requests()[before..]
            .iter()
            .map(|request| serde_json::from_str(&request.body).unwrap())
            .collect()
    }

    pub fn told(&self, world: &World, flags: &[&str]) -> String {
        let brief = |alert: &Value| {
            let (data, first) = (&alert["data"], &alert["data"]["endpoints"][0]);
            format!(
                "{} {} x{}: {} > {}",
                alert["type"], data["host"], data["count"], first["from"], first["to"]
            )
            .replace('"', "")
        };
        self.tick(world, flags).iter().map(brief).collect::<Vec<_>>().join("; ")
    }
}

#[test]
fn an_outcome_is_told_once_it_has_held_and_a_price_or_a_payee_at_once() {
    let ((sellers, world), receiver) = (Sellers::with_world(), Receiver::new());
    world.list("a/1 a/2");
    let told = |page: Page| {
        sellers.set("a", page);
        receiver.told(&world, &[])
    };
    let (good, bad) = (|| quoting("10000", "0xaa"), || Page::status(500));
    assert_eq!(
        [told(good()), told(bad()), told(good()), told(bad())],
        [""; 4],
        "a blip is no news"
    );
    assert_eq!(told(Page::status(404)), "outcome.changed a.test x2: quoted > answered_no_quote");
    assert_eq!(told(bad()), "");
    std::fs::remove_file(world.path("archive/private/index-2.sqlite")).unwrap();
    assert_eq!(
        told(quoting("20000", "0xbb")),
        "price.changed a.test x2: 0.01 USDC on Base > 0.02 USDC on Base; payee.changed a.test x2: 0xaa > 0xbb"
    );
    assert_eq!(
        told(quoting("20000", "0xbb")),
        "outcome.changed a.test x2: answered_no_quote > quoted"
    );
}

#[test]
fn an_alert_outlives_a_receivers_outage_and_a_restart_and_keeps_its_id() {
    let ((sellers, world), receiver) = (Sellers::with_world(), Receiver::new());
    receiver.tick(world.list("a/1"), &[]);
    sellers.set("a", quoting("20000", "0x5a3b1e0000000000000000000000000000000402"));
    // As after a crash between a seal and its alerts.
    world.tick(&[]);
    receiver.status.store(503, Ordering::Relaxed);
    let refused = receiver.tick(&world, &[]);
    receiver.status.store(204, Ordering::Relaxed);
    assert!(refused.len() == 1 && receiver.tick(&world, &[]) == refused);
    assert!(receiver.tick(&world, &[]).is_empty());
    assert!(
        receiver
            .server
            .requests()
            .iter()
            .all(|request| request.header("webhook-id") == refused[0]["data"]["id"].as_str())
    );
}

#[test]
fn an_alert_that_is_rejected_rests_and_is_kept() {
    let ((sellers, world), receiver) = (Sellers::with_world(), Receiver::new());
    receiver.tick(world.list("a/1"), &[]);
    receiver.status.store(400, Ordering::Relaxed);
    let hook = receiver.server.url("/hook/sesame");
    let mut service = world.collector(&["--host-rate", "0", "--every", "1s", "--webhook", &hook]);
    let service = Background::start(service.env("TOLLSCOPE_WEBHOOK_SECRET", "open"));
    let bodies = || receiver.server.requests().into_iter().map(|request| request.body);
    for (amount, words) in [("20000", "0.02 USDC"), ("30000", "0.03 USDC")] {
        sellers.set("a", quoting(amount, "0x5a3b1e0000000000000000000000000000000402"));
        wait_until("the new price is told", || bodies().any(|body| body.contains(words)));
    }
    drop(service);
    assert_eq!(bodies().count(), 2);

    receiver.status.store(200, Ordering::Relaxed);
    assert_eq!(receiver.tick(&world, &[]).len(), 2);
}

#[test]
fn our_own_failure_a_withheld_knock_and_a_new_rubric_raise_nothing() {
    let ((sellers, world), receiver) = (Sellers::with_world(), Receiver::new());
    let (closed, _held) = closed_port().unwrap();
    receiver.tick(world.list("a/1 POST:b/1"), &[]);
    sellers.set("a", Page::status(500)).set("b", Page::status(400));
    assert_eq!(
        receiver.told(&world, &["--alert-after", "1", "--reference", &format!("http://{closed}/")]),
        ""
    );
    assert_eq!(receiver.told(&world, &["--alert-after", "1", "--rubric", "6"]), "");
    Run::of(&mut world.collector(&["--webhook", &world.url("a/")]))
        .assert_refused("set TOLLSCOPE_WEBHOOK_SECRET");
}

#[test]
fn a_blip_before_the_first_run_is_no_baseline_and_a_repeated_url_is_one_receiver() {
    let ((sellers, world), receiver) = (Sellers::with_world(), Receiver::new());
    world.list("a/1").tick(&[]);
    sellers.set("a", Page::status(500));
    world.tick(&[]);
    sellers.set("a", quoting("20000", "0x5a3b1e0000000000000000000000000000000402"));
    let again = ["--webhook", &receiver.server.url("/hook/sesame")];
    let told = [receiver.told(&world, &again), receiver.told(&world, &again)];
    assert_eq!(told, ["price.changed a.test x1: 0.01 USDC on Base > 0.02 USDC on Base", ""]);
}

#[test]
fn among_many_offers_only_the_payee_that_changed_is_named() {
    let ((sellers, world), receiver) = (Sellers::with_world(), Receiver::new());
    let told = |last: &str| {
        let mut challenge = challenge("10000");
        let offer = |payee: &str| {
            let mut offer = challenge["accepts"][0].clone();
            offer["payTo"] = payee.into();
            offer
        };
        challenge["accepts"] = ["0xaa", "0xbb", "0xcc", last].map(offer).into();
        sellers.set("a", Page::status(402).body("application/json", challenge.to_string()));
        receiver.told(world.list("a/1"), &[])
    };
    told("0xdd");
    assert_eq!(
        told("0xee"),
        "payee.changed a.test x1: 0xdd (and 3 unchanged) > 0xee (and 3 unchanged)"
    );
}

#[test]
fn a_servers_text_cannot_mention_anyone_in_slack() {
    let ((sellers, world), receiver) = (Sellers::with_world(), Receiver::new());
    receiver.tick(world.list("a/1"), &["slack"]);
    sellers.set("a", quoting("10000", "\u{202e}<!channel>\n<https://a.test|pay & go>"));
    let sent = receiver.tick(&world, &["slack"]).remove(0);
    assert!(
        sent["text"]
            .as_str()
            .unwrap()
            .ends_with("→ \\u202e&lt;!channel&gt; &lt;https://a.test|pay &amp; go&gt;"),
        "{sent}"
    );
    assert_eq!(sent["mrkdwn"], false);
}

#[test]
fn a_running_collector_serves_its_metrics() {
    let (_, world) = Sellers::with_world();
    let mut command =
        world.list("a/1 b/:id").collector(&["--every", "1h", "--metrics-listen", "127.0.0.1:0"]);
    let mut collector =
        Background(command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap());
    let line = BufReader::new(collector.0.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    let address =
        serde_json::from_str::<Value>(&line).unwrap()["address"].as_str().unwrap().to_owned();
    let metrics = || ask(&address, "GET /metrics", "", "").text().into_owned();
    wait_until("the tick is counted", || {
        metrics().contains("tollscope_last_tick_rows{outcome=\"quoted\",vantage=\"local\"} 1")
    });
    assert_shows(
        &metrics(),
        &[
            "not_probed_rows{reason=\"url-template\",vantage=\"local\"} 1",
            "events_total{event=\"tick-sealed\"} 1",
        ],
    );
}
