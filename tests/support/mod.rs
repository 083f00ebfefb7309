//! Runs the binary, and builds the answers that the tests' servers give.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use tollscope_loopback::{Page, Server};

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        Self::with_input(command, b"")
    }

    pub fn with_input(command: &mut Command, input: &[u8]) -> Self {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        Self {
            code: output.status.code().expect("an exit code, not a signal"),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    pub fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn only(&self) -> Value {
        let mut lines = self.lines();
        assert_eq!(lines.len(), 1, "stdout: {}\nstderr: {}", self.stdout, self.stderr);
        lines.remove(0)
    }

    #[track_caller]
    pub fn assert_refused(&self, message: &str) {
        assert_eq!(self.code, 2, "stdout: {}\nstderr: {}", self.stdout, self.stderr);
        assert!(self.stderr.contains(message), "{:?} is not in: {}", message, self.stderr);
    }
}

/// The binary in the fixtures folder, with none of the caller's settings. The public reference
/// endpoints are off, so that no test can reach beyond loopback.
pub fn tollscope(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tollscope"));
    command.args(args).env_clear().env("TOLLSCOPE_NO_REFERENCE", "true");
    command.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures"));
    command
}

pub fn run(args: &[&str]) -> Run {
    Run::of(&mut tollscope(args))
}

/// The observation of `check URL FLAGS --json`.
#[track_caller]
pub fn check(url: &str, flags: &[&str]) -> Value {
    run(&[&["check", "--json", url], flags].concat()).only()
}

pub fn challenge(amount: &str) -> Value {
    json!({"x402Version": 2, "accepts": [{
        "scheme": "exact", "network": "eip155:8453", "amount": amount,
        "asset": "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913",
        "payTo": "0x5a3b1e0000000000000000000000000000000402",
        "maxTimeoutSeconds": 60, "extra": {"name": "USD Coin", "version": "2"},
    }]})
}

pub fn paywall() -> Page {
    paywall_at("10000")
}

pub fn paywall_at(amount: &str) -> Page {
    let header = STANDARD.encode(challenge(amount).to_string());
    Page::status(402).header("PAYMENT-REQUIRED", &header).header("Cache-Control", "no-store")
}

pub fn finding_ids(report: &Value) -> Vec<&str> {
    report["findings"].as_array().unwrap().iter().map(|f| f["id"].as_str().unwrap()).collect()
}

/// Each request that a server got, as `METHOD path body`.
pub fn requests(server: &Server) -> Vec<String> {
    let line = |r: tollscope_loopback::Received| format!("{} {} {}", r.method, r.path, r.body);
    server.requests().into_iter().map(|request| line(request).trim_end().to_owned()).collect()
}

/// Asserts the members of an observation that `expected` names.
#[track_caller]
pub fn assert_has(observation: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(observation.get(key), Some(value), "{key} of {observation}");
    }
}
