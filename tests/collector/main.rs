//! `collect` and the commands over its archive, run as their users run them.

mod courtesy;
mod faults;
mod reading;
mod retries;
mod robots;
mod scheduling;
mod service;
#[allow(dead_code, reason = "shared with the other suite")]
#[path = "../support/mod.rs"]
mod support;
mod world;
