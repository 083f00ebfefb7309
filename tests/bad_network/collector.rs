//! Runs the binary, and reads back all that it published.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;
use tollscope_evidence::Url;
use tollscope_loopback::{Page, Server};

use crate::network::{Fault, Network, REFERENCE};
use crate::plan::Pause;
use crate::support::{Run, tollscope};

/// The sub-codes with which an R20 row blames our own side.
pub const OUR_FAULTS: [&str; 3] = ["vantage-fault", "own-fault", "dns-inconclusive"];

const TIMEOUT: Duration = Duration::from_secs(2);
const LONGER_TIMEOUTS: [Duration; 2] = [Duration::from_secs(6), Duration::from_secs(15)];
const MOMENT: Duration = Duration::from_millis(40);

pub struct Collector<'n> {
    network: &'n Network,
    webhook: Server,
    folder: TempDir,
    /// The id of each tick that was run, and its place in the plan.
    ticks: Vec<(Value, usize)>,
}

/// A row, a change or an alert: something that was said of one route in one tick.
pub struct Statement {
    pub host: String,
    pub url: String,
    pub tick: usize,
    pub json: Value,
}

pub struct Record {
    pub rows: Vec<Statement>,
    pub changes: Vec<Statement>,
    pub alerts: Vec<Statement>,
    pub verify: Run,
}

impl<'n> Collector<'n> {
    pub fn new(network: &'n Network) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("ca.pem"), network.authority.pem()).unwrap();
        let webhook = Server::http(|_| Page::status(200)).unwrap();
        Self { network, webhook, folder, ticks: Vec::new() }
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = tollscope(args);
        command.current_dir(self.folder.path()).env("TOLLSCOPE_ARCHIVE", "archive");
        command
    }

    /// A calm tick is run again, with a longer timeout, if a busy machine made the collector doubt itself.
    pub fn run_tick(&mut self, tick: usize) {
        let is_calm = self.network.state.plan.ticks[tick].is_calm();
        for timeout in [TIMEOUT].into_iter().chain(LONGER_TIMEOUTS) {
            let summary = self.collect(tick, timeout);
            self.ticks.push((summary["tick_id"].clone(), tick));
            let blames_us = summary["rules"].get("R0").is_some()
                || OUR_FAULTS.iter().any(|code| summary["not_probed"].get(code).is_some());
            if !(is_calm && blames_us) {
                return;
            }
        }
    }

    fn collect(&self, tick: usize, timeout: Duration) -> Value {
        let (network, file) = (self.network, |name: &str| self.folder.path().join(name));
        let urls = network.urls_listed_in(tick);
        fs::write(file("list.txt"), urls.join("\n")).unwrap();

        let mut collect = self.command(&["collect", "list.txt", "--json", "--allow-private"]);
        collect
            .args(["--host-rate", "20", "--budget", "2m", "--ca-file", "ca.pem"])
            .args(["--timeout", &format!("{}ms", timeout.as_millis())])
            .args(["--resolver", &network.dns.address().to_string()])
            .args(["--reference", &network.reference.url_on(REFERENCE, "/")])
            // So that a single false reading is enough for an alert.
            .args(["--webhook", &self.webhook.url("/"), "--alert-after", "1"])
            .env("TOLLSCOPE_WEBHOOK_SECRET", "a secret of the test's own making")
            .env_remove("TOLLSCOPE_NO_REFERENCE")
            .stdout(File::create(file("summary.json")).unwrap())
            .stderr(File::create(file(&format!("tick-{tick}.log"))).unwrap());
        network.begin_tick(tick);
        let mut child = collect.spawn().unwrap();
        if let Some(pause) = network.state.plan.ticks[tick].pause {
            self.pause(&mut child, pause);
        }
        let status = child.wait().unwrap();
        let read = |name: &str| fs::read_to_string(file(name)).unwrap();
        assert!(status.success(), "{status}: {}", read(&format!("tick-{tick}.log")));
        let summary: Value = serde_json::from_str(&read("summary.json")).unwrap();
        assert_eq!(summary["targets"], urls.len());
        summary
    }

    fn pause(&self, child: &mut Child, pause: Pause) {
        let state = &self.network.state;
        while state.progress().healthy_requests < pause.from_request {
            if child.try_wait().unwrap().is_some() {
                return;
            }
            sleep(Duration::from_millis(2));
        }
        // The child is not waited for meanwhile, so its id cannot pass to another process.
        let signal = |name: &str| {
            let kill = format!("kill -{name} {}", child.id());
            assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        };
        for _ in 0..pause.times {
            state.answers.shut();
            signal("STOP");
            sleep(TIMEOUT + 5 * MOMENT);
            let status = fs::read_to_string(format!("/proc/{}/status", child.id()));
            signal("CONT");
            if status.unwrap().contains("T (stopped)") {
                state.fire(Fault::Pause);
            }
            sleep(MOMENT);
            state.answers.open();
            sleep(4 * MOMENT);
        }
    }

    pub fn record(&self) -> Record {
        let lines = |args: &[&str]| {
            let run = Run::of(&mut self.command(args));
            assert_eq!(run.code, 0, "{args:?}: {}", run.stderr);
            run.lines()
        };
        let rows = lines(&["export", "--format", "jsonl"]);
        let rows =
            rows.iter().map(|row| self.statement(&row["url"], &row["tick_id"], row)).collect();
        let mut changes = Vec::new();
        for host in &self.network.state.plan.hosts {
            for history in lines(&["history", &host.name, "--json"]) {
                for change in history["changes"].as_array().unwrap() {
                    changes.push(self.statement(&history["url"], &change["tick_id"], change));
                }
            }
        }
        let mut alerts = Vec::new();
        for request in self.webhook.requests() {
            let alert = &serde_json::from_str::<Value>(&request.body).unwrap()["data"];
            for endpoint in alert["endpoints"].as_array().unwrap() {
                alerts.push(self.statement(&endpoint["url"], &alert["tick_id"], endpoint));
            }
        }
        Record { rows, changes, alerts, verify: Run::of(&mut self.command(&["verify"])) }
    }

    fn statement(&self, url: &Value, tick_id: &Value, json: &Value) -> Statement {
        let url: Url = url.as_str().unwrap().parse().unwrap();
        Statement {
            host: url.host_str().unwrap().to_owned(),
            url: url.to_string(),
            tick: self.ticks.iter().find(|(id, _)| id == tick_id).expect("one of our ticks").1,
            json: json.clone(),
        }
    }

    pub fn keep_folder(self) -> PathBuf {
        self.folder.keep()
    }
}
