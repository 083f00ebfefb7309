//! `tollscope check` against curl on one loopback URL, process start included.
//!
//!     cargo bench --bench check        # CURL=/path/to/curl picks the peer

use std::error::Error;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tollscope_evidence::saved;
use tollscope_loopback::{Authority, Page, Server};

const PAIRS: usize = 300;

fn main() -> Result<(), Box<dyn Error>> {
    let fixture = saved::read(include_bytes!("../tests/fixtures/x402.http"), None)?;
    let header = fixture[0].reply.response().and_then(|r| r.head().first("payment-required"));
    let page = Page::status(402)
        .header("PAYMENT-REQUIRED", &header.ok_or("no challenge")?.text())
        .json("{}");
    let answer = move |_: &_| page.clone();

    let (authority, ca_file) = (Authority::generate(), tempfile::NamedTempFile::new()?);
    std::fs::write(&ca_file, authority.pem())?;
    let plain = Server::http(answer.clone())?;
    let secure = Server::https(&authority.issue(&["127.0.0.1"]), answer)?;
    let curl_program = std::env::var("CURL").unwrap_or_else(|_| "curl".to_owned());
    let version = Command::new(&curl_program).arg("--version").output()?.stdout;
    println!("peer: {}", String::from_utf8_lossy(&version).split(" (").next().unwrap_or_default());
    println!("{PAIRS} alternating pairs; median wall time\n");

    for (name, server) in [("http", &plain), ("https", &secure)] {
        let mut ours = Command::new(env!("CARGO_BIN_EXE_tollscope"));
        ours.args(["check", "--no-reference", &server.url("/"), "--ca-file"]).arg(ca_file.path());
        let mut curl = Command::new(&curl_program);
        curl.args(["-si", "--noproxy", "*", &server.url("/"), "--cacert"]).arg(ca_file.path());

        let (mut our_times, mut curl_times) = (Vec::new(), Vec::new());
        for _ in 0..PAIRS {
            our_times.push(time(&mut ours)?);
            curl_times.push(time(&mut curl)?);
        }
        assert_eq!(server.requests().len(), 2 * PAIRS, "each run made its one request");
        let (ours, curls) = (median_millis(our_times), median_millis(curl_times));
        println!(
            "{name:5}  tollscope {ours:6.2} ms   curl {curls:6.2} ms   ratio {:.2}",
            ours / curls
        );
    }
    Ok(())
}

fn time(command: &mut Command) -> Result<Duration, Box<dyn Error>> {
    let started = Instant::now();
    let status = command.stdout(Stdio::null()).status()?;
    if status.success() {
        Ok(started.elapsed())
    } else {
        Err(format!("{command:?}: {status}").into())
    }
}

fn median_millis(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1000.0
}
