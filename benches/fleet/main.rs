//! A fleet against one machine: the CPU that it adds, and how it scales with its workers.
//!
//!     cargo bench --bench fleet [-- cpu scale]
//!
//! It needs Linux, nats-server, nginx and GNU time.

#[path = "../../tests/fleet/log.rs"]
mod log;
#[allow(dead_code, reason = "shared with the collector's benchmark")]
#[path = "../collect/measure.rs"]
mod measure;
#[allow(dead_code, reason = "shared with the fleet's tests")]
#[path = "../../tests/fleet/nats.rs"]
mod nats;
#[allow(dead_code, reason = "shared with the collector's benchmark")]
#[path = "../collect/population.rs"]
mod population;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;

use serde_json::{Value, json};
use tollscope_loopback::{Action, DnsAnswer, DnsServer, Page, Script, Server};

use self::measure::{Usage, measure, median};
use self::nats::Nats;
use self::population::Population;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const PAIRS: usize = 5;
const SLOW_HOSTS: usize = 256;
const SLOW_CONCURRENCY: usize = 8;

fn main() -> Result<()> {
    let wants = |part: &str| {
        let mut chosen = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).peekable();
        chosen.peek().is_none() || chosen.any(|arg| arg == part)
    };
    let (scratch, nats) = (tempfile::tempdir()?, Nats::as_documented(3));
    let bench = |targets: &[String], network: &[&str]| -> Result<Bench<'_>> {
        fs::write(scratch.path().join("targets.txt"), targets.join("\n"))?;
        let network = network.iter().map(|&flag| flag.to_owned()).collect();
        Ok(Bench { folder: scratch.path().to_owned(), nats: &nats, network })
    };
    if wants("cpu") {
        let population = Population::start(2000)?;
        let (ca, targets) = (population.ca_file().display().to_string(), &population.targets);
        let network =
            ["--resolver", &population.resolver, "--ca-file", &ca, "--reference", &targets[0]];
        bench(targets, &network)?.cpu(targets.len())?;
    }
    if wants("scale") {
        let slow = Server::http(|request| {
            let page = Page::status(if request.path == "/robots.txt" { 404 } else { 200 });
            Script::from(Action::Wait(Duration::from_millis(700))).then(page)
        })?;
        let reference = Server::http(|_| Page::status(200))?;
        let dns = DnsServer::start(|_| DnsAnswer::loopback())?;
        let targets: Vec<_> =
            (0..SLOW_HOSTS).map(|n| slow.url_on(&format!("h{n}.test"), "/")).collect();
        let network =
            ["--resolver", &dns.address().to_string(), "--reference", &reference.url("/")];
        bench(&targets, &network)?.scale()?;
    }
    Ok(())
}

struct Bench<'a> {
    folder: PathBuf,
    nats: &'a Nats,
    network: Vec<String>,
}

struct Workers(Vec<Child>);

impl Drop for Workers {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|child| drop(child.kill().and_then(|()| child.wait())));
    }
}

/// The user and system seconds that these processes have used so far.
fn cpu_of(processes: &[Child]) -> Result<f64> {
    let seconds = |process: &Child| {
        let stat = fs::read_to_string(format!("/proc/{}/stat", process.id()))?;
        let fields = stat.rsplit(") ").next().unwrap_or_default().split(' ');
        Ok(fields.skip(11).take(2).flat_map(str::parse::<f64>).sum::<f64>() / 100.0)
    };
    processes.iter().map(seconds).sum()
}

impl Bench<'_> {
    fn cpu(&self, targets: usize) -> Result<()> {
        let mut pairs = Vec::new();
        for _ in 0..PAIRS {
            let (local, local_grades) = (measure(&self.collect())?.cpu, self.grades()?);
            let (workers, before) = (self.workers(2, 128)?, cpu_of(&self.nats.servers)?);
            let coordinator = self.fleet_tick()?.cpu;
            pairs.push([
                local,
                coordinator,
                cpu_of(&workers.0)?,
                cpu_of(&self.nats.servers)? - before,
            ]);
            assert_eq!(local_grades.len(), targets);
            assert!(self.grades()? == local_grades, "the fleet's grades are not the local tick's");
        }
        let of = |read: fn(&[f64; 4]) -> f64| median(pairs.iter().map(read));
        println!("\n{targets} targets with equal grades, median of {PAIRS} alternating pairs");
        println!("  a local tick       {:.2} s of CPU", of(|p| p[0]));
        println!(
            "  the coordinator    {:.2} s\n  two workers        {:.2} s",
            of(|p| p[1]),
            of(|p| p[2])
        );
        println!("  three NATS servers {:.2} s", of(|p| p[3]));
        println!("  ratio              {:.2}", of(|p| (p[1] + p[2] + p[3]) / p[0]));
        Ok(())
    }

    fn scale(&self) -> Result<()> {
        let time = |count| {
            let _workers = self.workers(count, SLOW_CONCURRENCY)?;
            let usage = self.fleet_tick()?;
            let summary: Value = serde_json::from_str(&usage.stdout)?;
            assert_eq!(summary["outcomes"]["answered_no_quote"], SLOW_HOSTS, "{summary}");
            Result::Ok(usage.wall)
        };
        // In this order, the time to make the queue counts against the four.
        let (four, one) = (time(4)?, time(1)?);
        println!(
            "\n{SLOW_HOSTS} hosts that answer after 700 ms, {SLOW_CONCURRENCY} at once for each worker"
        );
        println!("  one worker {one:.1} s, four workers {four:.1} s, ratio {:.2}", one / four);
        Ok(())
    }

    fn tollscope(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tollscope"));
        command.args(args).current_dir(&self.folder);
        command
    }

    /// A first tick, into a new archive.
    fn collect(&self) -> Command {
        let _ = fs::remove_dir_all(self.folder.join("archive"));
        let mut collect =
            self.tollscope(&["collect", "targets.txt", "--archive", "archive", "--json"]);
        collect
            .args(["--host-rate", "0", "--vantage", "paris", "--allow-private"])
            .args(&self.network);
        collect
    }

    fn fleet_tick(&self) -> Result<Usage> {
        measure(self.nats.log_in(&mut self.collect(), "coordinator"))
    }

    fn workers(&self, count: usize, concurrency: usize) -> Result<Workers> {
        let mut worker = self.tollscope(&["worker", "--vantage", "paris", "--allow-private"]);
        worker.args(["--concurrency", &concurrency.to_string()]).args(&self.network);
        self.nats
            .log_in(&mut worker, "paris")
            .stderr(File::create(self.folder.join("workers.log"))?);
        Ok(Workers((0..count).map(|_| worker.spawn()).collect::<std::io::Result<_>>()?))
    }

    fn grades(&self) -> Result<Vec<String>> {
        let rows =
            self.tollscope(&["export", "--archive", "archive", "--format", "jsonl"]).output()?;
        let grade = |line: &str| {
            let row: Value = serde_json::from_str(line)?;
            Ok(json!([row["url"], row["rule"], row["sub_codes"], row["quotes"]]).to_string())
        };
        let mut grades =
            String::from_utf8(rows.stdout)?.lines().map(grade).collect::<Result<Vec<_>>>()?;
        grades.sort();
        Ok(grades)
    }
}
