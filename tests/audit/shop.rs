//! A shop that meets every criterion but the ledger's, and whose pages a test can replace.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use tempfile::TempDir;
pub use tollscope_loopback::Page;
use tollscope_loopback::{Authority, DnsAnswer, DnsServer, Received, Script, Server};
pub use tollscope_readiness::AtrHash;

pub use crate::support::*;

pub const CONTEXT: &str = "/.well-known/legal-context.json";
pub const RECORD: &str = r#"{"atrVersion":"1","id":"one"}"#;

type Route = Arc<dyn Fn(&Received) -> Script + Send + Sync>;

pub struct Shop {
    pub server: Server,
    routes: Arc<Mutex<HashMap<String, Route>>>,
    dns: DnsServer,
    folder: TempDir,
}

pub fn html(markup: impl Into<Vec<u8>>) -> Page {
    Page::status(200).body("text/html", markup)
}

pub fn text(text: impl Into<Vec<u8>>) -> Page {
    Page::status(200).body("text/plain", text)
}

pub fn ok(json: Value) -> Page {
    Page::status(200).json(json)
}

pub fn clauses() -> String {
    "You agree to pay for what you order. ".repeat(25)
}

pub fn terms(subtitle: &str) -> String {
    format!("# Terms of Sale\n{subtitle}\n{}", clauses())
}

pub fn with_record(mut challenge: Value, h: AtrHash, link: &str) -> Page {
    let info = json!({"type": "sha256", "value": h, "legalContextUrl": link});
    challenge["extensions"] = json!({"legalContext": {"info": info}});
    Page::status(402).header("PAYMENT-REQUIRED", &STANDARD.encode(challenge.to_string()))
}

impl Shop {
    /// A site with a home page, and a 404 for all else.
    pub fn bare() -> Self {
        let (authority, routes) =
            (Authority::generate(), Arc::<Mutex<HashMap<String, Route>>>::default());
        let table = routes.clone();
        let answer = move |request: &Received| {
            let path = request.path.split('?').next().unwrap();
            let route = [&request.path, path, "*"]
                .iter()
                .find_map(|key| table.lock().unwrap().get(*key).cloned());
            route.map_or(Page::status(404).into(), |route| route(request))
        };
        let server = Server::https(&authority.issue(&["shop.test", "other.test"]), answer).unwrap();
        let zone = |name: &str| {
            if name == "gone.test" { DnsAnswer::NoSuchName } else { DnsAnswer::loopback() }
        };
        let shop = Self {
            server,
            routes,
            dns: DnsServer::start(zone).unwrap(),
            folder: tempfile::tempdir().unwrap(),
        };
        shop.write("ca.pem", authority.pem())
            .set("/", html("<title>Lantern Goods</title><p>Welcome."));
        shop
    }

    pub fn provable() -> Self {
        let shop = Self::bare();
        shop.set(
            "/products.json",
            ok(json!({"products": [{"title": "Lamp", "variants": [{"price": "9.50"}]}]})),
        )
        .pin(&terms("Version 3"))
        .set("/.well-known/x402", ok(json!({"version": 1, "resources": [shop.url("/paid")]})))
        .set(
            "/paid",
            with_record(challenge("10000"), AtrHash::of(RECORD.as_bytes()), &shop.url("/record")),
        )
        .set("/record", text(RECORD));
        shop
    }

    /// Serves these terms, and a legal context that pins them.
    pub fn pin(&self, terms: &str) -> &Self {
        let context =
            json!({"terms": self.url("/terms.md"), "atrHash": AtrHash::of(terms.as_bytes())});
        self.set(CONTEXT, ok(context)).set("/terms.md", text(terms))
    }

    pub fn set(&self, path: &str, page: impl Into<Script>) -> &Self {
        let script = page.into();
        self.answer(path, move |_| script.clone())
    }

    pub fn answer<S: Into<Script>>(
        &self,
        path: &str,
        answer: impl Fn(&Received) -> S + Send + Sync + 'static,
    ) -> &Self {
        self.routes
            .lock()
            .unwrap()
            .insert(path.to_owned(), Arc::new(move |request| answer(request).into()));
        self
    }

    pub fn url(&self, path: &str) -> String {
        self.server.url_on("shop.test", path)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.path(name), bytes).unwrap();
        self
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = tollscope(args);
        command.current_dir(self.folder.path()).env("TOLLSCOPE_CA_FILE", "ca.pem");
        command.env("TOLLSCOPE_RESOLVER", self.dns.address().to_string());
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(args))
    }

    pub fn auditor(&self, flags: &[&str]) -> Command {
        self.command(&[&["audit", &self.url("/"), "--json"], flags].concat())
    }

    #[track_caller]
    pub fn audit(&self, flags: &[&str]) -> Value {
        Run::of(&mut self.auditor(flags)).only()
    }

    /// One criterion as `result: reason`.
    #[track_caller]
    pub fn judged(&self, id: &str, flags: &[&str]) -> String {
        judged(&self.audit(flags), id)
    }

    pub fn asked(&self, path: &str) -> Vec<Received> {
        self.server.requests().into_iter().filter(|request| request.path == path).collect()
    }
}

pub fn criterion<'r>(report: &'r Value, id: &str) -> &'r Value {
    report["criteria"].as_array().unwrap().iter().find(|c| c["id"] == id).unwrap()
}

pub fn judged(report: &Value, id: &str) -> String {
    let criterion = criterion(report, id);
    format!("{}: {}", criterion["result"].as_str().unwrap(), criterion["reason"].as_str().unwrap())
}

/// The criteria with this result, with spaces between.
pub fn with_result(report: &Value, result: &str) -> String {
    let criteria = report["criteria"].as_array().unwrap().iter().filter(|c| c["result"] == result);
    criteria.map(|c| c["id"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub fn assert_is(judged: String, result: &str, words: &str) {
    assert!(judged.starts_with(&format!("{result}:")) && judged.contains(words), "{judged}");
}
