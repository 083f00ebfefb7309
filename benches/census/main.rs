//! Both legs of a census, against curl making the two GETs alone, on nginx on loopback.
//!
//!     CURL=/path/to/curl cargo bench --bench census
//!
//! It needs nginx and GNU time. Six hosts in ten serve a document of 3 KB, one in a hundred is a
//! catch-all, and one in a hundred has a TXT record.

#[path = "../collect/curl.rs"]
mod curl;
#[allow(dead_code)]
#[path = "../collect/measure.rs"]
mod measure;
#[allow(dead_code)]
#[path = "../collect/population.rs"]
mod population;

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tollscope_discovery::{CONTROL_PATH, MANIFEST_PATH, Site};
use tollscope_loopback::DnsAnswer;

use self::measure::{Usage, measure, median};
use self::population::Population;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const SMALL: usize = 2000;
const LARGE: usize = 20_000;
const PAIRS: usize = 7;
const LARGE_PAIRS: usize = 3;

fn main() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    println!("peer: {}", curl::version()?);
    let (small, large) =
        (Bench::start(SMALL, scratch.path())?, Bench::start(LARGE, scratch.path())?);

    let pairs = (0..PAIRS).map(|_| Ok((small.census()?, small.curl()?)));
    print(&pairs.collect::<Result<Vec<_>>>()?, "curl", 1.0);
    let pairs = (0..LARGE_PAIRS).map(|_| Ok((large.census()?, small.census()?)));
    print(&pairs.collect::<Result<Vec<_>>>()?, "2000 hosts", (LARGE / SMALL) as f64);
    Ok(())
}

fn print(pairs: &[(Usage, Usage)], peer: &str, scale: f64) {
    let of = |read: fn(&Usage) -> f64| {
        [median(pairs.iter().map(|p| read(&p.0))), median(pairs.iter().map(|p| read(&p.1)))]
    };
    let ([cpu, peers_cpu], [wall, peers_wall], [peak, peers_peak]) =
        (of(|u| u.cpu), of(|u| u.wall), of(|u| u.peak_mib));
    let ratio = median(pairs.iter().map(|(ours, theirs)| ours.cpu / scale / theirs.cpu));
    println!(
        "\n{} hosts on both legs, median of {} alternating pairs",
        SMALL as f64 * scale,
        pairs.len()
    );
    println!(
        "  CPU            {cpu:.2} s, {peer} {peers_cpu:.2} s, ratio for each host {ratio:.2}"
    );
    println!("  wall time      {wall:.2} s, {peer} {peers_wall:.2} s");
    println!("  peak memory    {peak:.0} MiB, {peer} {peers_peak:.0} MiB");
}

struct Bench<'a> {
    population: Population,
    sites: Vec<Site>,
    scratch: &'a Path,
}

impl<'a> Bench<'a> {
    fn start(hosts: usize, scratch: &'a Path) -> Result<Self> {
        let population = Population::start_with(hosts, configuration, zone)?;
        let mut sites: Vec<Site> = population.targets.iter().flat_map(|url| url.parse()).collect();
        sites.dedup();
        Ok(Self { population, sites, scratch })
    }

    fn census(&self) -> Result<Usage> {
        let _ = fs::remove_dir_all(self.scratch.join("census"));
        let hosts: String = self.sites.iter().map(|site| format!("{}\n", site.host)).collect();
        fs::write(self.scratch.join("hosts.txt"), hosts)?;
        let mut run = Command::new(env!("CARGO_BIN_EXE_tollscope"));
        run.args(["census", "run", "hosts.txt", "--allow-private", "--host-rate", "0"]);
        run.args([
            "--known-positive",
            self.sites[0].host.as_str(),
            "--port",
            &self.sites[0].port.to_string(),
        ]);
        run.args(["--resolver", &self.population.resolver, "--ca-file"])
            .arg(self.population.ca_file());
        let usage = measure(run.current_dir(self.scratch))?;

        let artifact: Value =
            serde_json::from_slice(&fs::read(self.scratch.join("census/census.json"))?)?;
        let (published, hundreds) = (&artifact["published"], self.sites.len() / 100);
        let (serving, records) =
            (&published["manifest"]["serving"], &published["dns"]["conformant"]);
        assert_eq!(
            [&serving["lo"], &serving["hi"], &records["lo"], &records["hi"]],
            [60, 61, 1, 1].map(|share| json!(share * hundreds)).each_ref(),
            "the census did not do its work"
        );
        Ok(usage)
    }

    fn curl(&self) -> Result<Usage> {
        let both =
            |site: &Site| [MANIFEST_PATH, CONTROL_PATH].map(|path| site.url(path).to_string());
        let urls: Vec<String> = self.sites.iter().flat_map(both).collect();
        curl::fetch(&self.population, &urls, self.scratch)
    }
}

fn zone(name: &str) -> DnsAnswer {
    match name.strip_prefix("_x402.") {
        Some(host) if host.ends_with("00.bench.test") => {
            DnsAnswer::Txt(vec![format!("v=x402-1; wk=https://{host}{MANIFEST_PATH}")])
        }
        _ if name.starts_with('_') => DnsAnswer::NoSuchName,
        _ => DnsAnswer::loopback(),
    }
}

fn configuration(_: &[String], port: u16) -> String {
    let resource = |number| {
        let url = format!("https://$host/v1/reports/{number}");
        json!({"url": url, "method": "GET", "description": "Tides, winds and swell for one harbour."})
    };
    let document =
        json!({"x402Version": 2, "resources": (0..24).map(resource).collect::<Vec<_>>()});
    let locations = format!(
        r#"
    if ($host ~ "^s...99") {{ return 200 '{{"ok":true}}'; }}
    location = {MANIFEST_PATH} {{
      if ($host ~ "^s....[0-5]") {{ return 200 '{document}'; }}
      return 404 '{{"error":"no such route"}}';
    }}
    location / {{ return 404 '{{"error":"no such route"}}'; }}
"#
    );
    population::nginx_conf(port, "", &locations)
}
