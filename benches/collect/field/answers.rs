//! What the field's sellers answer. Whatever a real server makes anew for each request is random.
//!
//! The shares of each kind of answer are assumptions, not the result of a survey.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::time::SystemTime;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use fastrand::Rng;
use serde_json::json;
use tollscope_loopback::{Page, Received};

use crate::population::{USDC, offer, payee};

/// The start of the path of a route that costs nothing and sends 200 KB.
pub const FREE: &str = "/free/";

const WORDS: &str = "address agent balance chain chart company convert crawl daily data domain \
    email extract feed forecast gas history holder image index latest lookup market metric news \
    page pool price profile quote rank rate report risk score search sentiment signal summary swap \
    text token trade translate trend verify video wallet weather yield";

/// The same numbers whenever it is given the same key.
pub fn rng_for(key: impl Hash) -> Rng {
    Rng::with_seed(BuildHasherDefault::<DefaultHasher>::default().hash_one(key))
}

pub fn words(rng: &mut Rng, count: usize, between: &str) -> String {
    let all: Vec<&str> = WORDS.split(' ').collect();
    (0..count).map(|_| all[rng.usize(..all.len())]).collect::<Vec<_>>().join(between)
}

fn fresh_bytes(count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    Rng::new().fill(&mut bytes);
    bytes
}

fn fresh_base64(bytes: usize) -> String {
    URL_SAFE_NO_PAD.encode(fresh_bytes(bytes))
}

pub fn answer(request: &Received) -> Page {
    let (host, path) = (request.host(), &*request.path);
    let page = if path == "/robots.txt" {
        robots(host)
    } else if path.starts_with(FREE) {
        Page::status(200).json(format!(r#"{{"image":"{}"}}"#, fresh_base64(150_000)))
    } else {
        challenge(host, path)
    };
    behind_cdn(page, host)
}

fn robots(host: &str) -> Page {
    let mut rng = rng_for(("robots", host));
    match rng.u8(..100) {
        0..35 => Page::status(404).json(json!({"error": "Not found"})),
        35..60 => Page::status(404).body("text/html", "<!DOCTYPE html><pre>Cannot GET</pre>"),
        60..75 => {
            let rules = format!("User-agent: *\nAllow: /\nSitemap: https://{host}/sitemap.xml\n");
            Page::status(200).body("text/plain", rules)
        }
        // One that a CDN manages for its customers: a long notice, and a list of crawlers.
        75..87 => {
            let mut shared = rng_for("managed");
            let mut text: String =
                (0..20).map(|_| format!("# {}\n", words(&mut shared, 10, " "))).collect();
            for _ in 0..10 {
                text += &format!("User-agent: {}bot\nDisallow: /\n\n", words(&mut shared, 1, ""));
            }
            Page::status(200).body("text/plain", text + "User-agent: *\nDisallow: /admin/\n")
        }
        // An app that serves its home page for every path.
        87..96 => {
            let page = format!("<!DOCTYPE html><title>{host}</title>{}", words(&mut rng, 600, " "));
            Page::status(200).body("text/html", page)
        }
        96..98 => Page::status(401).json(json!({"error": "Unauthorized"})),
        _ => challenge(host, "/robots.txt"),
    }
}

/// Seven hosts in ten speak x402 version 2, two version 1, and one MPP. Each sends a fresh nonce.
fn challenge(host: &str, path: &str) -> Page {
    let mut rng = rng_for((host, path));
    let (url, description) = (format!("https://{host}{path}"), words(&mut rng, 12, " "));
    let amount = (1000 * rng.u32(1..50)).to_string();
    let (nonce, mut offer) = (fresh_base64(16), offer(&payee(host)));
    offer["amount"] = json!(amount);
    let page = Page::status(402).header("Cache-Control", "no-store");
    match rng_for(("rail", host)).u8(..10) {
        0..7 => {
            let example = json!({words(&mut rng, 1, ""): words(&mut rng, 2, " ")});
            let challenge = json!({
                "x402Version": 2, "error": "Payment required", "accepts": [offer],
                "resource": {"url": url, "description": description, "mimeType": "application/json"},
                "extensions": {
                    "bazaar": {"info": {
                        "input": {"type": "http", "method": "GET"},
                        "output": {"type": "json", "example": example},
                    }},
                    "sign-in-with-x": {"info": {"domain": host, "nonce": nonce}},
                },
            });
            page.header("PAYMENT-REQUIRED", &STANDARD.encode(challenge.to_string())).json("{}")
        }
        7..9 => {
            (offer["network"], offer["maxAmountRequired"]) =
                (json!("base"), offer["amount"].take());
            (offer["resource"], offer["description"]) = (json!(url), json!(description));
            page.json(json!({"x402Version": 1, "accepts": [offer], "nonce": nonce}))
        }
        _ => {
            let charge = json!({"amount": amount, "currency": USDC, "recipient": payee(host)});
            let charge = URL_SAFE_NO_PAD.encode(charge.to_string());
            let header = format!(
                r#"Payment id="{nonce}", realm="{host}", method="evm", intent="charge", request="{charge}""#
            );
            page.header("WWW-Authenticate", &header).json(json!({"challengeId": nonce}))
        }
    }
}

/// Half of the hosts have headers like Cloudflare's, three in ten like Vercel's, and the rest a
/// request id alone.
fn behind_cdn(page: Page, host: &str) -> Page {
    let page = page
        .header("Date", &httpdate::fmt_http_date(SystemTime::now()))
        .header("Connection", "keep-alive")
        .header("Access-Control-Allow-Origin", "*");
    match rng_for(("cdn", host)).u8(..10) {
        0..5 => {
            let endpoint = format!("https://reports.cdn.test/v4?s={}", fresh_base64(72));
            let report_to =
                json!({"group": "nel", "max_age": 604800, "endpoints": [{"url": endpoint}]});
            page.header("Server", "cloudflare")
                .header("CF-RAY", &format!("{:016x}-FRA", fastrand::u64(..)))
                .header("cf-cache-status", "DYNAMIC")
                .header("Report-To", &report_to.to_string())
                .header("NEL", r#"{"report_to":"nel","success_fraction":0.0,"max_age":604800}"#)
                .header("alt-svc", r#"h3=":443"; ma=86400"#)
        }
        5..8 => page
            .header("Server", "Vercel")
            .header("X-Vercel-Id", &format!("fra1::iad1::{:024x}", fastrand::u128(..1 << 96)))
            .header("X-Vercel-Cache", "MISS")
            .header("Strict-Transport-Security", "max-age=63072000"),
        _ => page
            .header("Server", "nginx")
            .header("X-Request-Id", &format!("{:032x}", fastrand::u128(..))),
    }
}
