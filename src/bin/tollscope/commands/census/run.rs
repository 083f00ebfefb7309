//! `tollscope census run`.

use std::path::PathBuf;

use anyhow::Result;
use tollscope_census::{ARTIFACT, Leg};
use tollscope_collector::Notice;
use tollscope_net::Client;
use tollscope_report::census;
use tollscope_report::census_files::{REPORT, SERIES};
use tollscope_runs::census::{Settings, Surveyor};
use tollscope_session::Pace;

use super::folder::Folder;
use super::frame::{FrameArgs, read_suffix_list};
use super::guard;
use crate::archive::SigningArgs;
use crate::commands::collect::log::Log;
use crate::network::{self, NetworkArgs};
use crate::pace::PaceArgs;
use crate::{Exit, Output};

const EXAMPLES: &str = "\
Examples:
  tollscope census run bazaar --contact https://example.com/probes
  tollscope census run census/census.json --leg dns     # the same frame again, on one leg

Exit codes: 0 the draw is written, 2 bad input or the guard refused, 3 no known-positive was seen.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("archive", |flag| flag.help("File the draw in this archive too")))]
pub struct Args {
    #[command(flatten)]
    frame: FrameArgs,

    /// The folder for census.json, series.csv, report.md and every earlier draw
    #[arg(long, value_name = "DIR", default_value = "census")]
    out: PathBuf,

    /// Which legs to run
    #[arg(long, value_name = "LEG", default_value = "both", value_parser = ["both", "dns", "manifest"])]
    leg: String,

    /// The HTTPS port of every host
    #[arg(long, value_name = "N", default_value = "443", value_parser = clap::value_parser!(u16).range(1..))]
    port: u16,

    /// Group hosts into domains by this public suffix list, in place of the built-in one
    #[arg(long, value_name = "FILE")]
    psl: Option<PathBuf>,

    #[command(flatten)]
    archive: SigningArgs,

    #[command(flatten)]
    pace: PaceArgs,

    #[command(flatten)]
    network: NetworkArgs,
}

pub fn run(args: &Args, out: &mut Output) -> Result<Exit> {
    let settings = settings(args)?;
    let asks_hosts = settings.only != Some(Leg::Dns);
    let surveyor = Surveyor::new(Client::new(args.network.options()?), settings);
    // Whatever would stop the draw from being written is found before any host is asked.
    guard::trust()?;
    let folder = Folder::open(&args.out)?;
    let (runtime, log) = (network::runtime()?, Log::new());
    let loaded = runtime.block_on(args.frame.load(&surveyor, &log))?;
    if let Some(port) = loaded.listed_ports.iter().find(|port| asks_hosts && **port != args.port) {
        let message = format!("a listed URL has port {port}, and --port is {}", args.port);
        log.warn("other-port", &message);
    }
    let Some(seen) = runtime.block_on(args.frame.known_positive(&surveyor)) else {
        return Ok(Exit::CouldNotTell);
    };
    let archive = args.archive.create_if_named()?;
    folder.prepare()?;

    log.begin("census", loaded.frame.hosts);
    let progress = |done| log.notice(Notice::Progress(done));
    let draw = runtime.block_on(surveyor.draw(loaded.frame, seen, progress));
    log.clear_progress();

    let publication = folder.publish(&draw)?;
    let mut sheet = census::sheet(&draw, out.width);
    for name in [ARTIFACT, SERIES, REPORT] {
        sheet.whole("wrote", &args.out.join(name).display().to_string());
    }
    if let Some(archive) = archive {
        let entry = publication.file_in(&archive)?;
        sheet.whole("filed", &format!("entry {}, seal {}", entry.sequence(), entry.digest));
    }
    out.show(&draw, |_| sheet.finish())?;
    Ok(Exit::Passed)
}

fn settings(args: &Args) -> Result<Settings> {
    let (host_pause, domain_interval) = args.pace.intervals();
    Ok(Settings {
        only: args.leg.parse().ok(),
        port: args.port,
        suffix_list: args.psl.as_deref().map(read_suffix_list).transpose()?,
        allow_private: args.network.allow_private,
        pace: Pace { host_pause: Some(host_pause), domain_interval },
        concurrency: args.pace.concurrency(),
        opt_out: args.network.opt_out()?,
    })
}
