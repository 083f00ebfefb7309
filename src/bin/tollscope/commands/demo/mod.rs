//! `tollscope demo`: the real prober over a sample population on loopback.

mod discovery;
mod population;
mod sellers;

use std::io::Write;

use anyhow::{Context, Result};
use serde_json::json;
use tollscope::findings::Case;
use tollscope::net::{Client, ExtraRoots, Options};
use tollscope::runs::{Policy, References};
use tollscope::{Checked, Checker, Source};

use self::population::Population;
use super::{ObservationLine, check};
use crate::exit::Exit;
use crate::network;
use crate::output::Output;
use crate::render::sheet::fit;
use crate::render::style::{self, paint};
use crate::render::{curl, escape};
use crate::review::Reviewer;

const BANNER: &str = "These endpoints are a made-up sample, served on loopback for this run. The prober and the \
                      grades are the real ones, and nothing leaves this machine.";

#[derive(clap::Args)]
pub struct Args {
    /// Keep the sample running until Ctrl-C, to try other commands on it
    #[arg(long)]
    keep: bool,
}

pub fn run(args: &Args, out: &mut Output) -> Result<Exit> {
    let population = Population::start().context("cannot start the sample servers on loopback")?;
    let mut options = Options::default();
    options.resolver = Some(population.resolver());
    options.extra_roots = ExtraRoots::from_pem(&population.authority_pem)?;
    let references = References::Given(vec![population.reference()]);
    let checker = Checker::new(Client::new(options.clone()), Policy::default(), references);
    let runtime = network::runtime()?;
    let probe = |target| runtime.block_on(checker.check(target, Source::Typed));
    let results: Vec<Checked> = population.targets.iter().map(probe).collect();

    let mut ca_file =
        tempfile::Builder::new().prefix("tollscope-sample-").suffix(".pem").tempfile()?;
    ca_file.write_all(population.authority_pem.as_bytes())?;
    let path = curl::Path {
        ca_file: Some(ca_file.path().to_owned()),
        proxy: None,
        has_own_resolver: true,
    };
    if out.is_json {
        for checked in &results {
            out.json(&ObservationLine::new(&checked.observation, json!({"sample": true})))?;
        }
    } else {
        out.block(&(textwrap::fill(BANNER, out.width) + "\n"))?;
        out.block(&results.iter().map(|checked| row(checked, out.width)).collect::<String>())?;
        out.block("`tollscope check` reports on each like this:\n")?;
        let review = Reviewer::default()
            .review(Case::of_probe(&results[0].observation, &results[0].probe))?;
        out.block(&check::report(&results[0], &review, &path, out.width))?;
        runtime.block_on(discovery::show(&population, options, out))?;
    }
    if !args.keep {
        return Ok(Exit::Passed);
    }
    let flags = format!(
        "--resolver {} --ca-file {}",
        population.resolver(),
        escape::shell(&ca_file.path().to_string_lossy())
    );
    eprintln!("\nThe sample stays up until Ctrl-C. In another terminal, try:");
    eprintln!("  tollscope check {} {flags}", population.targets[1].url);
    eprintln!("  tollscope discover {} --suggest {flags}", population.authority_of("search"));
    runtime.block_on(tokio::signal::ctrl_c())?;
    Ok(Exit::Passed)
}

fn row(checked: &Checked, width: usize) -> String {
    let grade = &checked.observation.grade;
    let name = checked.target.url.host_str().unwrap_or_default();
    let prices: Vec<String> = grade.quotes.iter().map(|quote| quote.price()).collect();
    let gist =
        if prices.is_empty() { grade.rule.rule().title.to_owned() } else { prices.join(", or ") };
    let outcome = paint(style::of(grade.outcome), &format!("{:21}", grade.outcome.label()));
    format!(
        "{name:20} {outcome} {:4} {}\n",
        grade.rule,
        fit(&gist, width.saturating_sub(48).max(20))
    )
}
