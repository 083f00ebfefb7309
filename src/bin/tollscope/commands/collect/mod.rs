//! `tollscope collect`: one tick, or one for each period.

mod log;
mod service;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tollscope::Rubric;
use tollscope::net::Client;
use tollscope::runs::ListSource;
use tollscope::runs::collect::{Collector, Limits};

use self::log::Log;
use self::service::Service;
use super::targets;
use crate::archive::SigningArgs;
use crate::exit::Exit;
use crate::network::{self, NetworkArgs};
use crate::output::Output;
use crate::values;

const DEFAULT_DOMAIN_RATE: f64 = 20.0;

/// A host that is being asked can hold this many sockets: two for DNS, or one for each family.
const SOCKETS_FOR_A_HOST: u64 = 3;
const SPARE_FILES: u64 = 64;

const EXAMPLES: &str = "\
Examples:
  tollscope collect endpoints.txt --archive tolls
  tollscope collect bazaar mpp --archive tolls --every 1h --contact https://example.com/probes

Exit codes: 0 the tick is sealed, 1 it could not be, 2 bad input or another collector is running.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files or URLs in any list format; bazaar and mpp are the public catalogues, - is standard input
    #[arg(value_name = "LIST", required = true)]
    lists: Vec<String>,

    #[command(flatten)]
    archive: SigningArgs,

    /// Keep running, and begin a tick this often
    #[arg(long, value_name = "TIME", value_parser = values::period)]
    every: Option<Duration>,

    /// How long a tick may probe [default: 50m, or five sixths of --every]
    #[arg(long, value_name = "TIME", value_parser = values::budget)]
    budget: Option<Duration>,

    /// Requests a second to one host. 0 turns pacing off, for servers of your own
    #[arg(long, value_name = "N", default_value = "1", value_parser = values::rate)]
    host_rate: f64,

    /// Requests a second to one registrable domain [default: 20, or --host-rate if that is more]
    #[arg(long, value_name = "N", value_parser = values::rate)]
    domain_rate: Option<f64>,

    /// How many hosts to ask at once
    #[arg(long, value_name = "N", default_value = "256", value_parser = clap::value_parser!(u16).range(1..=4096))]
    concurrency: u16,

    /// Hosts and URLs never to probe, one a line; read again for each tick
    #[arg(long, value_name = "FILE")]
    opt_out: Option<PathBuf>,

    /// The name of the place that probes from
    #[arg(long, value_name = "NAME", default_value = "local", value_parser = values::vantage)]
    vantage: String,

    /// The version of the rubric, 2 to 7
    #[arg(long, value_name = "N", default_value_t = Rubric::LATEST)]
    rubric: Rubric,

    #[command(flatten)]
    network: NetworkArgs,
}

pub fn run(args: &Args, out: &mut Output) -> Result<Exit> {
    let sources = targets::sources(&args.lists)?;
    let rereads_stdin = args.every.is_some() && sources.iter().any(ListSource::is_stdin);
    ensure!(
        !rereads_stdin,
        "--every reads its lists again for each tick, so none can be standard input"
    );
    // Found before an archive and its key are made.
    for source in &sources {
        if let ListSource::File(path) = source {
            path.metadata().with_context(|| format!("{source}: cannot read it"))?;
        }
    }
    let (client, limits) = (Client::new(args.network.options()?), limits(args)?);
    let collector = Collector::new(args.archive.create()?, client, &args.vantage, limits)?;
    let service = Service { collector, sources, opt_out: args.opt_out.clone(), log: Log::new() };
    network::runtime()?.block_on(service.run(out))?;
    Ok(Exit::Passed)
}

fn limits(args: &Args) -> Result<Limits> {
    let mut limits = Limits::default();
    limits.policy = args.network.policy(args.rubric);
    limits.references = args.network.references();
    limits.every = args.every;
    limits.budget = args.budget.or(args.every.map(|every| every * 5 / 6)).unwrap_or(limits.budget);
    ensure!(
        args.every.is_none_or(|every| limits.budget <= every),
        "--budget is longer than --every"
    );

    let interval =
        |rate: f64| if rate == 0.0 { Duration::ZERO } else { Duration::from_secs_f64(1.0 / rate) };
    let usual_domain_rate =
        if args.host_rate == 0.0 { 0.0 } else { args.host_rate.max(DEFAULT_DOMAIN_RATE) };
    limits.host_pause = interval(args.host_rate);
    limits.domain_interval = interval(args.domain_rate.unwrap_or(usual_domain_rate));

    // Fewer hosts at once are better than rows lost to a lack of sockets.
    let wanted = u64::from(args.concurrency) * SOCKETS_FOR_A_HOST + SPARE_FILES;
    let granted = rlimit::increase_nofile_limit(wanted).unwrap_or(wanted).min(wanted);
    limits.concurrency = (granted.saturating_sub(SPARE_FILES) / SOCKETS_FOR_A_HOST).max(1) as usize;
    Ok(limits)
}
