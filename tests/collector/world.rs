//! One server that answers for every `*.test` host, a list of its URLs, and an archive.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;
use tollscope_loopback::{DnsAnswer, DnsServer, Page, Received, Script, Server};

pub use crate::support::*;

pub const UNPACED: [&str; 2] = ["--host-rate", "0"];

pub struct World {
    pub server: Server,
    dns: DnsServer,
    folder: TempDir,
}

impl World {
    /// No host has a robots.txt.
    pub fn new<S: Into<Script>>(answer: impl Fn(&Received) -> S + Send + Sync + 'static) -> Self {
        Self::with_robots(move |request| match request.path.as_str() {
            "/robots.txt" => Page::status(404).into(),
            _ => answer(request).into(),
        })
    }

    pub fn with_robots(answer: impl Fn(&Received) -> Script + Send + Sync + 'static) -> Self {
        Self::with_zone(answer, |name| match name {
            "gone.test" => DnsAnswer::NoSuchName,
            _ if name.ends_with(".test") => DnsAnswer::loopback(),
            _ => DnsAnswer::Refused,
        })
    }

    pub fn with_zone(
        answer: impl Fn(&Received) -> Script + Send + Sync + 'static,
        zone: impl Fn(&str) -> DnsAnswer + Send + 'static,
    ) -> Self {
        let (server, dns) = (Server::http(answer).unwrap(), DnsServer::start(zone).unwrap());
        Self { server, dns, folder: tempfile::tempdir().unwrap() }
    }

    /// `a/x` is the path `/x` on `a.test`.
    pub fn url(&self, short: &str) -> String {
        let (host, path) = short.split_once('/').unwrap();
        self.server.url_on(&format!("{host}.test"), &format!("/{path}"))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        // In one step, since a running collector may be about to read it.
        fs::write(self.path("draft"), text).unwrap();
        fs::rename(self.path("draft"), self.path(name)).unwrap();
    }

    /// Sets the list, from short URLs with spaces between. `POST:a/x` states a method.
    pub fn list(&self, shorts: &str) -> &Self {
        let line =
            |short: &str| match short.split_once(':').filter(|(method, _)| !method.contains('/')) {
                Some((method, short)) => format!("{method} {}\n", self.url(short)),
                None => self.url(short) + "\n",
            };
        self.write("list.txt", &shorts.split_whitespace().map(line).collect::<String>());
        self
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = tollscope(args);
        command.current_dir(self.folder.path()).env("TOLLSCOPE_ARCHIVE", "archive");
        command
            .env("TOLLSCOPE_RESOLVER", self.dns.address().to_string())
            .env("TOLLSCOPE_ALLOW_PRIVATE", "true");
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(args))
    }

    pub fn collector(&self, flags: &[&str]) -> Command {
        self.command(&[&["collect", "list.txt", "--json"], flags].concat())
    }

    /// Runs a tick with these flags, and gives its summary.
    #[track_caller]
    pub fn collect(&self, flags: &[&str]) -> Value {
        let run = Run::of(&mut self.collector(flags));
        assert_eq!(run.code, 0, "{}", run.stderr);
        run.only()
    }

    /// Runs an unpaced tick, and gives its rows in short, as [`brief`] does.
    #[track_caller]
    pub fn tick(&self, flags: &[&str]) -> Vec<String> {
        self.briefs_of(&self.collect(&[&UNPACED, flags].concat())["tick_id"])
    }

    pub fn briefs_of(&self, tick_id: &Value) -> Vec<String> {
        let mut briefs: Vec<String> =
            self.rows().iter().filter(|row| row["tick_id"] == *tick_id).map(brief).collect();
        briefs.sort();
        briefs
    }

    pub fn rows(&self) -> Vec<Value> {
        self.run(&["export", "--format", "jsonl"]).lines()
    }

    /// Each request so far, as `METHOD a/x`.
    pub fn asked(&self) -> Vec<String> {
        let short =
            |r: &Received| format!("{} {}{}", r.method, r.host().trim_end_matches(".test"), r.path);
        self.server.requests().iter().map(short).collect()
    }

    /// Verifies the archive, and checks that each tick has one row for each of this many targets.
    #[track_caller]
    pub fn assert_sound(&self, targets: usize) -> Value {
        let verified = self.run(&["verify", "--json"]);
        assert_eq!(verified.code, 0, "{}", verified.stdout);
        let rows = self.rows();
        let distinct =
            |key: fn(&Value) -> String| rows.iter().map(key).collect::<HashSet<_>>().len();
        assert_eq!(distinct(|row| format!("{}{}", row["tick_id"], row["endpoint_id"])), rows.len());
        assert_eq!(distinct(|row| row["tick_id"].to_string()) * targets, rows.len());
        verified.only()
    }
}

/// A row as `a/x R20 backoff`.
pub fn brief(row: &Value) -> String {
    let url: tollscope_evidence::Url = row["url"].as_str().unwrap().parse().unwrap();
    let codes = row["sub_codes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|code| format!(" {}", code.as_str().unwrap()));
    let withheld = if row["published"] == true { "" } else { " (withheld)" };
    let host = url.host_str().unwrap().trim_end_matches(".test");
    format!(
        "{host}{} {}{}{withheld}",
        url.path(),
        row["rule"].as_str().unwrap(),
        codes.collect::<String>()
    )
}

/// A collector that is killed when the test ends, however it ends.
pub struct Background(pub Child);

impl Background {
    pub fn start(command: &mut Command) -> Self {
        Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }

    /// Sends SIGTERM, and gives the exit code.
    #[cfg(unix)]
    pub fn terminate(mut self) -> Option<i32> {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill {}", self.0.id())])
                .status()
                .unwrap()
                .success()
        );
        self.0.wait().unwrap().code()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for item in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (item.path(), to.join(item.file_name()));
        if from.is_dir() { copy_folder(&from, &to) } else { fs::copy(from, to).map(drop).unwrap() }
    }
}
