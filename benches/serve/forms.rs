//! `/healthz` and the server's memory while costly forms are posted to `/doctor`, all at once.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::sync::Barrier;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use tollscope_archive::Archive;

use crate::{Result, Server};

const AT_ONCE: usize = 24;
/// Between two checks of `/healthz`, idle or not.
const PAUSE: Duration = Duration::from_millis(5);
const IDLE_SAMPLES: usize = 400;
/// The forms are posted again until there are this many samples under load.
const MIN_SAMPLES: usize = 400;
/// Just under the limits on a form and on a decoded body.
const FORM_BYTES: usize = 1_040_000;
const BODY_BYTES: usize = 1_040_000;

/// The items, as a JSON array of at most so many bytes.
fn array_of(bytes: usize, item: impl Fn(usize) -> String) -> String {
    let mut room = bytes;
    let fits = |item: &String| room.checked_sub(item.len() + 1).map(|left| room = left).is_some();
    format!("[{}]", (0..).map(item).take_while(fits).collect::<Vec<_>>().join(","))
}

fn accepts(bytes: usize, offer: impl Fn(usize) -> String) -> String {
    format!(r#"{{"x402Version":2,"accepts":{}}}"#, array_of(bytes, offer))
}

fn offer(number: usize) -> String {
    format!(r#"{{"scheme":"exact","network":"base","amount":"{number}","payTo":"0xa"}}"#)
}

/// A challenge whose schema has the most patterns that are run, each as large as can be compiled.
fn patterns() -> String {
    let property = |n: usize| {
        (
            format!("input{}", "s".repeat(n)),
            json!({"pattern": format!(r"^\p{{L}}{{{}}}$", 170 + n)}),
        )
    };
    let schema = json!({"properties": (0..32).map(property).collect::<serde_json::Map<_, _>>()});
    let info = json!({"input": {"type": "http", "method": "GET"}});
    let offer: Value = serde_json::from_str(&offer(1)).expect("JSON");
    json!({"x402Version": 2, "accepts": [offer], "extensions": {"bazaar": {"info": info, "schema": schema}}}).to_string()
}

/// A HAR file that gives this body in gzip, as many times as `grade` would read or a form can hold.
fn har(body: &str, is_one_chain: bool) -> Result<String> {
    let mut packed = GzEncoder::new(Vec::new(), flate2::Compression::best());
    packed.write_all(body.as_bytes())?;
    let text = STANDARD.encode(packed.finish()?);
    let entry = |number: usize| {
        let headers = json!([
            {"name": "Content-Encoding", "value": "gzip"},
            {"name": "Content-Type", "value": "application/json"},
            {"name": "Location", "value": format!("/{}", number + 1)},
        ]);
        let content = json!({"encoding": "base64", "text": text});
        let response = json!({"status": if is_one_chain { 302 } else { 402 }, "headers": headers, "content": content});
        json!({"request": {"url": format!("https://a.test/{number}")}, "response": response})
    };
    let count = (FORM_BYTES / form(&entry(999).to_string()).len()).min(125);
    Ok(json!({"log": {"entries": (0..count).map(entry).collect::<Vec<_>>()}}).to_string())
}

/// Only what must be is escaped, so that the most fits.
fn form(pasted: &str) -> String {
    format!("response={}", pasted.replace('%', "%25").replace('&', "%26").replace('+', "%2B"))
}

fn cases() -> Result<Vec<(&'static str, String)>> {
    let plain = |body: String| {
        format!("HTTP/1.1 402 Payment Required\nContent-Type: application/json\n\n{body}")
    };
    let pasted = [
        ("HAR, gzip, accepts of zeros", har(&accepts(BODY_BYTES, |_| "0".into()), false)?),
        ("HAR, gzip, accepts of {}", har(&accepts(BODY_BYTES, |_| "{}".into()), false)?),
        ("HAR, gzip, distinct offers", har(&accepts(BODY_BYTES, offer), false)?),
        ("HAR, gzip, one chain of redirects", har(&" ".repeat(BODY_BYTES), true)?),
        ("HAR, gzip, costly schema patterns", har(&patterns(), false)?),
        ("plain, accepts of {}", plain(accepts(FORM_BYTES, |_| "{}".into()))),
        ("plain, distinct offers", plain(accepts(FORM_BYTES, offer))),
        ("plain, quotation marks", plain("\"".repeat(FORM_BYTES))),
        ("plain, interim responses", "HTTP/1.1 100\n\n".repeat(FORM_BYTES / 14)),
    ];
    let forms = pasted.into_iter().map(|(name, pasted)| (name, form(&pasted)));
    Ok(forms.chain([("empty fields", "a&".repeat(FORM_BYTES / 2))]).collect())
}

/// Gives the status.
fn exchange(address: &str, request: &[u8]) -> Result<u16> {
    let (mut socket, mut answer) = (TcpStream::connect(address)?, Vec::new());
    socket.write_all(request)?;
    socket.read_to_end(&mut answer)?;
    Ok(str::from_utf8(answer.get(9..12).ok_or("no answer")?)?.parse()?)
}

/// In milliseconds, on a new connection, as a load balancer asks.
fn time_health(address: &str) -> Result<f64> {
    std::thread::sleep(PAUSE);
    let began = Instant::now();
    match exchange(address, b"GET /healthz HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n")? {
        200 => Ok(began.elapsed().as_secs_f64() * 1000.0),
        status => Err(format!("/healthz answered {status}").into()),
    }
}

/// Posts the form from every sender at once, and times `/healthz` until the last has its answer.
fn round(address: &str, request: &[u8], times: &mut Vec<f64>) -> Result<Vec<u16>> {
    let start = Barrier::new(AT_ONCE + 1);
    std::thread::scope(|threads| {
        let send = || {
            start.wait();
            exchange(address, request)
        };
        let senders: Vec<_> = (0..AT_ONCE).map(|_| threads.spawn(send)).collect();
        start.wait();
        while !senders.iter().all(|sender| sender.is_finished()) {
            times.push(time_health(address)?);
        }
        senders.into_iter().map(|sender| sender.join().map_err(|_| "a sender panicked")?).collect()
    })
}

/// The median, the 99th percentile and the longest.
fn ranks(mut times: Vec<f64>) -> [f64; 3] {
    times.sort_by(f64::total_cmp);
    [50, 99, 100].map(|rank| times[(times.len() - 1) * rank / 100])
}

/// Each case has a server of its own. `only` picks the cases whose names hold it.
pub fn run(binary: &Path, only: &str) -> Result<()> {
    let folder = tempfile::tempdir()?;
    Archive::create(folder.path(), None)?;
    println!("{AT_ONCE} forms at once. /healthz in ms: median, 99th percentile, longest");
    println!(
        "{:34} {:>20} {:>23} {:>14} {:>5} {:>9}  refused as busy",
        "", "idle", "under load", "ratio", "MiB", "s a round"
    );
    for (name, form) in cases()?.into_iter().filter(|(name, _)| name.contains(only)) {
        let server = Server::start(binary, folder.path(), 0)?;
        let address = server.url.trim_start_matches("http://");
        let head = "POST /doctor HTTP/1.1\r\nHost: a\r\nConnection: close\r\nContent-Length";
        let request = format!("{head}: {}\r\n\r\n{form}", form.len());
        let idle = ranks((0..IDLE_SAMPLES).map(|_| time_health(address)).collect::<Result<_>>()?);
        let (mut times, mut statuses, began) = (Vec::new(), Vec::new(), Instant::now());
        while times.len() < MIN_SAMPLES && began.elapsed() < Duration::from_secs(10) {
            statuses.extend(round(address, request.as_bytes(), &mut times)?);
        }
        if let Some(status) = statuses.iter().find(|status| ![200, 400, 503].contains(*status)) {
            return Err(format!("{name}: a form was answered with {status}").into());
        }
        let seconds = began.elapsed().as_secs_f64() / (statuses.len() / AT_ONCE) as f64;
        let (loaded, busy) =
            (ranks(times), statuses.iter().filter(|status| **status == 503).count());
        println!(
            "{name:34} {:6.2} {:6.2} {:6.2} {:7.2} {:7.2} {:7.2} {:6.1} {:7.1} {:5} {seconds:9.2}  {busy} of {}",
            idle[0],
            idle[1],
            idle[2],
            loaded[0],
            loaded[1],
            loaded[2],
            loaded[0] / idle[0],
            loaded[1] / idle[1],
            server.peak_mib()?,
            statuses.len(),
        );
    }
    Ok(())
}
