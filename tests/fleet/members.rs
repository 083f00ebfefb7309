//! Starts the members of a fleet in a [`World`], and reads what they did.

use std::fs::{self, File};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_nats::ConnectOptions;
use serde_json::Value;
use tollscope_loopback::Received;

use crate::log::Log;
pub use crate::nats::Nats;
pub use crate::world::*;

/// A worker or a coordinator in the background.
pub struct Member {
    pub process: Background,
    log: Log,
}

impl Member {
    pub fn start(world: &World, command: &mut Command) -> Self {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        let log = world.path(&format!("member-{}.log", STARTED.fetch_add(1, Ordering::Relaxed)));
        let file = File::create(&log).unwrap();
        let child = command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        Self { process: Background(child), log: Log(log) }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log.0).unwrap()
    }

    /// Waits for a coordinator to seal, and gives its log.
    #[track_caller]
    pub fn finish(mut self) -> String {
        assert!(self.process.0.wait().unwrap().success(), "{}", self.log());
        self.log()
    }
}

/// A worker whose user agent has `name`, which starts with its vantage and may go on after a dash.
pub fn worker_command(world: &World, nats: &Nats, name: &str, flags: &[&str]) -> Command {
    let (vantage, contact) = (name.split('-').next().unwrap(), format!("mailto:{name}@a.test"));
    let mut command = world.command(&["worker", "--vantage", vantage, "--contact", &contact]);
    nats.log_in(command.args(flags), vantage);
    command
}

pub fn worker(world: &World, nats: &Nats, name: &str, flags: &[&str]) -> Member {
    Member::start(world, &mut worker_command(world, nats, name, flags))
}

/// `vantages` has spaces between them. The budget ends a test that would otherwise hang.
pub fn coordinator(world: &World, nats: &Nats, vantages: &str, flags: &[&str]) -> Member {
    let mut command = world.collector(flags);
    command.env("TOLLSCOPE_VANTAGE", vantages).env("TOLLSCOPE_BUDGET", "60s");
    Member::start(world, nats.log_in(command.env("TOLLSCOPE_LEASE", "4s"), "coordinator"))
}

/// Whether the worker or vantage of this name sent a request.
pub fn is_from(request: &Received, name: &str) -> bool {
    request.header("user-agent").is_some_and(|agent| agent.contains(&format!("mailto:{name}")))
}

pub fn asked_by(world: &World, name: &str) -> Vec<Received> {
    world.server.requests().into_iter().filter(|request| is_from(request, name)).collect()
}

/// A vantage's rows of the tick with this number, in short.
pub fn briefs(world: &World, vantage: &str, number: usize) -> Vec<String> {
    let is_wanted = |row: &&Value| {
        row["vantage"] == vantage
            && row["tick_id"].as_str().unwrap().ends_with(&format!("-{number}"))
    };
    let mut briefs: Vec<String> = world.rows().iter().filter(is_wanted).map(brief).collect();
    briefs.sort();
    briefs
}

/// Verifies the archive, and checks that each target has one row for each vantage in each tick.
#[track_caller]
pub fn assert_sound(world: &World, ticks: usize, vantages: usize, targets: usize) {
    let verified = world.run(&["verify", "--json"]);
    assert_eq!(verified.code, 0, "{}", verified.stdout);
    let rows = world.rows();
    let distinct = |fields: &[&str]| {
        let key =
            |row: &Value| fields.iter().map(|field| row[field].to_string()).collect::<String>();
        rows.iter().map(key).collect::<std::collections::HashSet<_>>().len()
    };
    let all = ["tick_id", "vantage", "endpoint_id"];
    assert_eq!(all.map(|field| distinct(&[field])), [ticks, vantages, targets]);
    assert_eq!([rows.len(), distinct(&all)], [ticks * vantages * targets; 2]);
}

/// `h0/0 h0/1 h1/0 …`
pub fn grid(hosts: usize, paths: usize) -> String {
    (0..hosts * paths).map(|n| format!("h{}/{} ", n / paths, n % paths)).collect()
}

/// Runs something with a client of the tests' own.
pub fn with_client<T>(
    nats: &Nats,
    user: &str,
    options: ConnectOptions,
    run: impl AsyncFnOnce(async_nats::Client) -> T,
) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let options = options
        .user_and_password(user.to_owned(), crate::nats::password(user))
        .add_root_certificates(nats.ca_file());
    runtime.block_on(async {
        let client = options.connect(format!("tls://127.0.0.1:{}", nats.ports[0])).await.unwrap();
        let patience = std::time::Duration::from_secs(120);
        tokio::time::timeout(patience, run(client)).await.expect("the client waits without end")
    })
}
