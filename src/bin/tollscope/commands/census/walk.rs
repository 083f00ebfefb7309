//! `tollscope census walk`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use tollscope_census::walk::{ARTIFACT, Walk};
use tollscope_net::Client;
use tollscope_report::census;
use tollscope_runs::ListSource;
use tollscope_runs::census::{Settings, Surveyor};

use super::destination;
use super::frame::{FrameArgs, read_suffix_list};
use crate::commands::collect::log::Log;
use crate::commands::targets;
use crate::network::{self, NetworkArgs};
use crate::{Exit, Output, draft};

const EXAMPLES: &str = "\
Examples:
  tollscope census walk bazaar --psl public_suffix_list.dat --out walk.json
  tollscope census walk hosts.txt --psl public_suffix_list.dat --offline

No host is contacted. Exit codes: 0 measured, 2 bad input, 3 no known-positive was seen.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    frame: FrameArgs,

    /// The public suffix list, whose digest goes into the artifact (required)
    // Optional to clap, so that a setting can supply it.
    #[arg(long, value_name = "FILE")]
    psl: Option<PathBuf>,

    /// Give the exact figures alone, with no network
    #[arg(long)]
    offline: bool,

    /// Save the artifact here
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    #[command(flatten)]
    network: NetworkArgs,
}

pub fn run(args: &Args, out: &mut Output) -> Result<Exit> {
    let psl = args.psl.as_deref().context(
        "name a public suffix list with --psl FILE; the list changes weekly, so a walk pins one",
    )?;
    let list = read_suffix_list(psl)?;
    args.out.iter().try_for_each(|path| destination::may_replace_artifact(path, ARTIFACT))?;
    let is_remote = targets::sources(&args.frame.lists)?.iter().any(ListSource::is_remote);
    ensure!(!(args.offline && is_remote), "--offline cannot download a list; give a file");
    let settings = Settings {
        allow_private: args.network.allow_private,
        opt_out: args.network.opt_out()?,
        ..Settings::default()
    };
    let surveyor = Surveyor::new(Client::new(args.network.options()?), settings);
    let runtime = network::runtime()?;
    let loaded = runtime.block_on(args.frame.load(&surveyor, &Log::new()))?;
    let mut walk = Walk::measure(loaded.frame, &list);
    if !args.offline {
        let Some(seen) = runtime.block_on(args.frame.known_positive(&surveyor)) else {
            return Ok(Exit::CouldNotTell);
        };
        runtime.block_on(surveyor.ask_suffixes(&mut walk, seen));
    }
    out.show(&walk, |width| census::walk(&walk, width))?;
    if let Some(path) = &args.out {
        tollscope_census::guard::pass(&serde_json::to_string(&walk)?)
            .context("nothing was written")?;
        draft::save_json(path, &walk)?;
    }
    Ok(Exit::Passed)
}
