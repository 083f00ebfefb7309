//! `--pins` and `--archive` on `check` and `grade`.

use std::fs;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;
use tollscope_loopback::{Page, Server, closed_port};

use crate::support::*;

fn seller() -> (Server, Arc<Mutex<&'static str>>) {
    let price = Arc::new(Mutex::new("10000"));
    let asked = price.clone();
    (Server::http(move |_| paywall_at(&asked.lock().unwrap())).unwrap(), price)
}

#[test]
fn pins_move_only_when_told_to() {
    let ((server, price), folder) = (seller(), tempfile::tempdir().unwrap());
    let (url, file) = (server.url("/a"), folder.path().join("pins.toml"));
    let args = ["check", "--json", &url, "--pins", file.to_str().unwrap()];
    let update = || run(&[&args[..], &["--update-pins"]].concat());
    run(&args).assert_refused("cannot read");
    let added = update().only()["pins_updated"]["added"].clone();
    assert_eq!((added.as_array().unwrap().len(), &added[0]["max_amount"]), (1, &json!("10000")));
    assert_eq!((run(&args).code, &run(&args).only()["pins"]["allowed"]), (0, &json!(true)));

    let before = fs::read(&file).unwrap();
    *price.lock().unwrap() = "20000";
    let refused = run(&[&args[..], &["--fail-on", "never"]].concat());
    assert_has(&refused.only()["pins"], json!({"allowed": false, "reason": "price-over-ceiling"}));
    assert!(finding_ids(&refused.only()).contains(&"price-changed"));
    assert_eq!((refused.code, fs::read(&file).unwrap()), (1, before));
    assert_eq!((update().code, run(&args).code), (0, 0));

    let before = fs::read(&file).unwrap();
    *price.lock().unwrap() = "0.5";
    assert_eq!((update().code, fs::read(&file).unwrap()), (1, before));
}

#[test]
fn no_answer_is_never_allowed() {
    let (closed, _held) = closed_port().unwrap();
    let silent = run(&["check", "--json", &format!("http://{closed}/"), "--pins", "pins.toml"]);
    assert_eq!((silent.code, &silent.only()["pins"]["allowed"]), (3, &json!(false)));
}

#[test]
fn a_held_response_is_checked_against_the_url_that_the_user_gives() {
    let reason = |flags: &[&str]| {
        let graded =
            run(&[&["grade", "--json", "x402.http", "--pins", "pins.toml"], flags].concat());
        (graded.code, graded.only()["pins"]["reason"].clone())
    };
    assert_eq!(reason(&["--url", "https://api.example.com/tides?day=2"]), (0, json!(null)));
    assert_eq!(reason(&["--url", "https://api.example.com/maps"]), (1, json!("payee-not-pinned")));
    assert_eq!(reason(&["--url", "https://api.example.org/tides"]), (1, json!("not-pinned")));
    assert_eq!(reason(&[]), (1, json!("url-unknown")));
}

#[test]
fn an_archive_says_how_long_the_price_and_the_payee_have_stood() {
    let ((server, price), folder) = (seller(), tempfile::tempdir().unwrap());
    let (url, list, archive) =
        (server.url("/a"), folder.path().join("list.txt"), folder.path().join("tolls"));
    let (list, archive) = (list.to_str().unwrap(), archive.to_str().unwrap());
    fs::write(list, &url).unwrap();
    for amount in ["5000", "10000", "10000"] {
        *price.lock().unwrap() = amount;
        let tick =
            run(&["collect", list, "--archive", archive, "--allow-private", "--host-rate", "0"]);
        assert_eq!(tick.code, 0, "{}", tick.stderr);
    }
    let standing = &check(&url, &["--archive", archive])["standing"];
    assert_eq!([&standing["price"]["readings"], &standing["payee"]["readings"]], [2, 3]);

    *price.lock().unwrap() = "7000";
    let shown = run(&["check", &url, "--archive", archive]).stdout;
    assert!(
        shown.contains("This price is new.") && shown.contains("info[price-changed]"),
        "{shown}"
    );
}

#[test]
fn a_token_from_the_users_file_is_priced_in_every_report() {
    const TOKEN: &str = "0x2222222222222222222222222222222222222222";
    let mut offered = challenge("10000");
    offered["accepts"][0]["asset"] = json!(TOKEN);
    let encoded = STANDARD.encode(offered.to_string());
    let server =
        Server::http(move |_| Page::status(402).header("Payment-Required", &encoded)).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let (tokens, pins) = (folder.path().join("tokens.toml"), folder.path().join("pins.toml"));
    let entry =
        format!("Network = 'base'\r\nAddress = '{TOKEN}'\r\nSymbol = 'TIDE'\r\nDecimals = 3");
    fs::write(&tokens, format!("\u{FEFF}format = 1\r\n[[Token]]\r\n{entry}")).unwrap();
    let (url, tokens, pins) = (server.url("/a"), tokens.to_str().unwrap(), pins.to_str().unwrap());

    assert!(run(&["check", &url]).stdout.contains("10000 atomic units of 0x2222"));
    let shown = run(&["check", &url, "--tokens", tokens, "--pins", pins, "--update-pins"]).stdout;
    assert_eq!(shown.matches("10 TIDE on Base").count(), 2, "the quote and its pin: {shown}");
    let report =
        run(&["doctor", "--json", &url, "--tokens", tokens, "--skip", "discovery,readiness"])
            .only();
    assert_eq!(report["routes"][0]["prices"], json!(["10 TIDE on Base"]));
}
