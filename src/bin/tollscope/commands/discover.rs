//! `tollscope discover`: resolve and diagnose one host.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use tollscope::{Discoverer, Rubric, Source};
use tollscope_discovery::Site;
use tollscope_discovery::resolution::{Report, Verdict};
use tollscope_discovery::suggest::Suggestion;
use tollscope_net::Client;
use tollscope_report::{discovery, escape, stderr};

use super::census::destination;
use crate::network::{self, NetworkArgs};
use crate::{Exit, Output, draft};

const EXAMPLES: &str = "\
Examples:
  tollscope discover api.example.com
  tollscope discover api.example.com --suggest --out x402.json

Exit codes: 0 it can be found, 1 it cannot, 2 bad usage, 3 could not tell.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A host, HOST:PORT, or an https URL on it
    // Text, so that clap's message for a bad value cannot repeat a password.
    host: String,

    /// The HTTPS port [default: the host's own, or 443]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    port: Option<u16>,

    /// Write a TXT record and a manifest that validate, from what the host already serves
    #[arg(long)]
    suggest: bool,

    /// Save the suggested manifest here. A file with other content is never replaced
    #[arg(long, value_name = "FILE", requires = "suggest")]
    out: Option<PathBuf>,

    #[command(flatten)]
    network: NetworkArgs,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    report: &'a Report,
    suggestion: Option<&'a Suggestion>,
}

pub fn run(args: &Args, out: &mut Output) -> Result<Exit> {
    let mut site: Site = args.host.parse()?;
    site.port = args.port.unwrap_or(site.port);
    let (client, policy) =
        (Client::new(args.network.options()?), args.network.policy(Rubric::LATEST));
    let mut discoverer = Discoverer::new(client, policy, args.network.references());
    discoverer.opt_out = args.network.opt_out()?;
    let runtime = network::runtime()?;
    let found = runtime.block_on(discoverer.discover(&site, Source::Typed));
    let suggest = || runtime.block_on(discoverer.suggest(&found, Source::Typed));
    let suggestion = args.suggest.then(suggest).flatten();

    let mut blocks = discovery::report(&found.report, out.width);
    blocks.extend(suggestion.iter().map(|suggestion| discovery::suggestion(suggestion, out.width)));
    let line = Line { report: &found.report, suggestion: suggestion.as_ref() };
    out.show(&line, |_| blocks.join("\n"))?;
    if args.suggest && suggestion.is_none() {
        stderr::warn("no suggestion: the host's manifest could not be read, and may be a good one");
    }
    if let Some((path, suggestion)) = args.out.as_ref().zip(suggestion) {
        // An earlier suggestion cannot be told from a manifest that its owner has worked on.
        let manifest = escape::json_lines(&suggestion.manifest);
        destination::may_replace(path, "this suggestion", |held| held == manifest)?;
        draft::save(path, &manifest)?;
    }
    Ok(match found.report.verdict {
        Verdict::Discoverable | Verdict::Inherited => Exit::Passed,
        Verdict::Invalid | Verdict::NoRecord => Exit::Failed,
        Verdict::Uninformative | Verdict::Unreachable => Exit::CouldNotTell,
    })
}
