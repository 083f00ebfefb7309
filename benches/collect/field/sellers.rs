//! HTTPS hosts that answer slowly or not at all, and a collector that is pointed at them.

use std::collections::HashSet;
use std::fs;
use std::net::{Ipv4Addr, SocketAddr};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;
use tollscope_loopback::{
    Action, Authority, BlackHole, DnsAnswer, DnsServer, Page, Received, Script, Server,
};

use super::answers::answer;
use crate::Result;
use crate::measure::measure;

pub const ANSWER_MS: Range<u64> = 300..1500;

const BLACK_HOLE: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 2);

pub struct Sellers {
    binary: PathBuf,
    server: Server,
    reference: Server,
    dns: DnsServer,
    black_holes: Arc<Mutex<HashSet<String>>>,
    _black_hole: BlackHole,
    folder: TempDir,
}

pub struct Tick {
    pub began: Instant,
    pub seconds: f64,
    pub summary: Value,
    /// Those that reached the server.
    pub requests: Vec<Received>,
}

impl Tick {
    pub fn rows(&self, outcome: &str) -> usize {
        self.summary["outcomes"][outcome].as_u64().unwrap_or(0) as usize
    }

    pub fn route_requests(&self) -> impl Iterator<Item = &Received> {
        self.requests.iter().filter(|request| request.path != "/robots.txt")
    }
}

impl Sellers {
    pub fn start(binary: &Path, hosts: &[String], answer_ms: Range<u64>) -> Result<Self> {
        let (folder, authority) = (tempfile::tempdir()?, Authority::generate());
        fs::write(folder.path().join("ca.pem"), authority.pem())?;
        let identity = authority.issue_each(&hosts.iter().map(String::as_str).collect::<Vec<_>>());
        let black_holes = Arc::<Mutex<HashSet<String>>>::default();
        let holes = black_holes.clone();
        let is_black_hole = move |host: &str| holes.lock().unwrap().contains(host);
        let is_silent = is_black_hole.clone();
        let server = Server::https(&identity, move |request| {
            if is_silent(request.host()) {
                return Action::Hang.into();
            }
            let wait = Duration::from_millis(fastrand::u64(answer_ms.clone()));
            Script::from(Action::Wait(wait)).then(answer(request))
        })?;
        let dns = DnsServer::start(move |name| match is_black_hole(name) {
            true => DnsAnswer::Addresses(vec![BLACK_HOLE.into()]),
            false => DnsAnswer::loopback(),
        })?;
        Ok(Self {
            binary: binary.to_owned(),
            _black_hole: BlackHole::at(SocketAddr::from((BLACK_HOLE, server.address().port())))?,
            reference: Server::http(|_| Page::status(200))?,
            server,
            dns,
            black_holes,
            folder,
        })
    }

    /// From here on its open connections are silent, and its new ones get no answer.
    pub fn make_black_hole(&self, host: &str) {
        self.black_holes.lock().unwrap().insert(host.to_owned());
    }

    pub fn url(&self, host: &str, path: &str) -> String {
        self.server.url_on(host, path)
    }

    pub fn requests_so_far(&self) -> usize {
        self.server.requests().len()
    }

    pub fn archive(&self) -> PathBuf {
        self.folder.path().join("archive")
    }

    /// A command over the archive.
    pub fn tollscope(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(args).args(["--archive", "archive", "--json"]).current_dir(self.folder.path());
        command
    }

    pub fn tick(&self, urls: &[String], flags: &[&str]) -> Result<Tick> {
        fs::write(self.folder.path().join("targets.txt"), urls.join("\n"))?;
        let mut collect = self.tollscope(&["collect", "targets.txt", "--allow-private"]);
        collect.args(["--ca-file", "ca.pem", "--resolver", &self.dns.address().to_string()]);
        collect.args(["--reference", &self.reference.url_on("reference.test", "/")]).args(flags);
        let (earlier, began) = (self.requests_so_far(), Instant::now());
        let usage = measure(&collect)?;
        Ok(Tick {
            began,
            seconds: usage.wall,
            summary: serde_json::from_str(&usage.stdout)?,
            requests: self.server.requests().split_off(earlier),
        })
    }
}
