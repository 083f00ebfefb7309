//! A coordinator and its workers, run as their operators run them.
//!
//! The tests that need `nats-server` are ignored unless asked for: `cargo test --test fleet -- --ignored`.

mod access;
mod courtesy;
mod faults;
mod lines;
mod log;
mod members;
mod nats;
#[allow(dead_code, reason = "shared with the site's suite")]
#[path = "../site/served.rs"]
mod served;
#[allow(dead_code, reason = "shared with the other suites")]
#[path = "../support/mod.rs"]
mod support;
mod vantages;
#[allow(dead_code, reason = "shared with the collector's suite")]
#[path = "../collector/world.rs"]
mod world;
