//! Hosts behind one TLS server and one name server, whose answers a test plants.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tempfile::TempDir;
use tollscope_discovery::MANIFEST_PATH;
use tollscope_loopback::{Authority, DnsAnswer, DnsServer, Page, Script, Server};

use crate::support::{Run, tollscope};

pub const KNOWN: &str = "known.test";

type Planted<T> = Arc<Mutex<HashMap<String, T>>>;

pub struct World {
    pub web: Server,
    pub resolver: SocketAddr,
    hosts: Vec<String>,
    pages: Planted<Script>,
    names: Planted<DnsAnswer>,
    folder: TempDir,
    _dns: DnsServer,
}

pub fn valid() -> Value {
    json!({"x402Version": 2, "kind": "resource-server"})
}

pub fn ok(body: impl ToString) -> Page {
    Page::status(200).json(body)
}

pub fn html() -> Page {
    Page::status(200).body("text/html", "<!doctype html><title>Shop</title>")
}

pub fn challenged() -> Page {
    Page::status(403).header("cf-mitigated", "challenge")
}

impl World {
    /// Each of these hosts has an address and answers 404. No other name exists.
    pub fn new(hosts: &str) -> Self {
        let hosts: Vec<&str> = hosts.split_whitespace().collect();
        let (authority, folder) = (Authority::generate(), tempfile::tempdir().unwrap());
        let (pages, names) = (Planted::<Script>::default(), Planted::<DnsAnswer>::default());
        let (served, zone) = (pages.clone(), names.clone());
        let web = Server::https(&authority.issue(&hosts), move |request| {
            let (pages, host) = (served.lock().unwrap(), request.host());
            let page = pages.get(&format!("{host}{}", request.path)).or(pages.get(host));
            page.cloned().unwrap_or(Page::status(404).into())
        });
        let dns = DnsServer::start(move |name| {
            let zone = zone.lock().unwrap();
            let wildcard = || zone.get(&format!("*.{}", name.split_once('.')?.1));
            zone.get(name).or_else(wildcard).cloned().unwrap_or(DnsAnswer::NoSuchName)
        });
        let (web, dns) = (web.unwrap(), dns.unwrap());
        let hosts = hosts.into_iter().map(str::to_owned).collect();
        let world = Self { web, resolver: dns.address(), hosts, pages, names, folder, _dns: dns };
        world.hosts.iter().for_each(|host| world.dns(host, DnsAnswer::loopback()));
        world.txt(KNOWN, &[&world.record(KNOWN)]);
        world.write("ca.pem", &authority.pem());
        world.write("hosts.txt", &world.hosts.join("\n"));
        world
    }

    /// Plants the answer to `host/path`, or with no path to every other path of the host.
    pub fn page(&self, at: &str, answer: impl Into<Script>) {
        self.pages.lock().unwrap().insert(at.to_owned(), answer.into());
    }

    pub fn manifest(&self, host: &str, answer: impl Into<Script>) {
        self.page(&format!("{host}{MANIFEST_PATH}"), answer);
    }

    pub fn dns(&self, name: &str, answer: DnsAnswer) {
        self.names.lock().unwrap().insert(name.to_owned(), answer);
    }

    pub fn txt(&self, owner: &str, records: &[&str]) {
        let records = records.iter().map(|record| (*record).to_owned()).collect();
        self.dns(&format!("_x402.{owner}"), DnsAnswer::Txt(records));
    }

    pub fn url(&self, host: &str, path: &str) -> String {
        self.web.url_on(host, path)
    }

    /// A conformant record that points at a host's well-known path.
    pub fn record(&self, host: &str) -> String {
        format!("v=x402-1; wk={}", self.url(host, MANIFEST_PATH))
    }

    /// The paths that a host was asked for.
    pub fn asked(&self, host: &str) -> Vec<String> {
        self.web.requests().into_iter().filter(|r| r.host() == host).map(|r| r.path).collect()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The binary in this world's folder, with its name server as the only one.
    pub fn command(&self, line: &str) -> Command {
        let mut command = tollscope(&line.split_whitespace().collect::<Vec<_>>());
        command.current_dir(self.folder.path()).env("TOLLSCOPE_CA_FILE", "ca.pem");
        command.env("TOLLSCOPE_RESOLVER", self.resolver.to_string());
        command.env("TOLLSCOPE_KNOWN_POSITIVE", KNOWN).env("TOLLSCOPE_HOST_RATE", "0");
        command
    }

    pub fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    pub fn on_port(&self, line: &str) -> Run {
        self.run(&format!("{line} --port {}", self.web.address().port()))
    }

    /// The artifact of a census of every host.
    #[track_caller]
    pub fn census(&self, flags: &str) -> Value {
        self.on_port(&format!("census run hosts.txt --allow-private --json {flags}")).only()
    }
}

/// The row of a host in an artifact.
#[track_caller]
pub fn row<'c>(census: &'c Value, host: &str) -> &'c Value {
    census["rows"].as_array().unwrap().iter().find(|row| row["host"] == host).unwrap()
}

/// A bound as `lo-hi`.
pub fn interval(bound: &Value) -> String {
    format!("{}-{}", bound["lo"], bound["hi"])
}
