//! The peer.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::Result;
use crate::measure::{Usage, measure};
use crate::population::{Logged, Population};

fn command() -> Command {
    Command::new(std::env::var("CURL").unwrap_or_else(|_| "curl".to_owned()))
}

pub fn version() -> Result<String> {
    let banner = String::from_utf8(command().arg("--version").output()?.stdout)?;
    Ok(banner.split(" (").next().unwrap_or_default().to_owned())
}

/// curl at its best: HTTP/2, one connection a host, nothing kept, and no DNS to do.
pub fn fetch(population: &Population, urls: &[String], scratch: &Path) -> Result<Usage> {
    let entries: String = urls.iter().map(|url| format!("url={url}\noutput=/dev/null\n")).collect();
    fs::write(scratch.join("curl.cfg"), entries)?;
    let mut curl = command();
    curl.args(["-s", "--parallel", "--parallel-max", "100", "--noproxy", "*", "-K", "curl.cfg"]);
    curl.args(["--connect-to", &format!("::{}:", population.address()?), "--cacert"]);
    let before = population.log()?.len();
    let usage = measure(curl.arg(population.ca_file()).current_dir(scratch))?;
    let log = population.log()?.split_off(before);
    let [hosts, connections] = [|r: &Logged| r.host.clone(), |r: &Logged| r.connection.clone()]
        .map(|key| log.iter().map(key).collect::<HashSet<_>>().len());
    assert_eq!((log.len(), connections), (urls.len(), hosts), "curl's requests and connections");
    Ok(usage)
}
