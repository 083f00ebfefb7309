//! The pure half of discovery: text and captures in, verdicts out.

mod manifest;
mod properties;
mod suggest;
mod txt;

use tollscope_discovery::Host;

fn host(name: &str) -> Host {
    name.parse().unwrap()
}
