//! `tollscope audit`: the readiness ladder of one site or of many.

pub mod auditor;
mod sites;

use std::collections::VecDeque;
use std::panic::resume_unwind;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, anyhow, bail};
use serde::Serialize;
use tollscope_archive::Archive;
use tollscope_net::{Client, Options};
use tollscope_readiness::{Report, Rubric, Verdict};
use tollscope_report::audit::{page, terminal};
use tollscope_report::stderr;
use tollscope_runs::audit::{Audited, Auditor, Site};

use self::auditor::AuditorArgs;
use self::sites::{SiteArgs, Sites};
use crate::archive::SigningArgs;
use crate::draft::DraftFile;
use crate::exit::Exit;
use crate::network::{self, NetworkArgs};
use crate::output::Output;

/// Each holds its evidence in memory until it is reported.
const SITES_AT_ONCE: usize = 8;
/// As much as a main thread has, for the parsers that recurse.
const STACK_BYTES: usize = 8 << 20;

const EXAMPLES: &str = "\
Examples:
  tollscope audit https://shop.example.com
  tollscope audit https://api.example.com --paid /v1/report --require provable
  tollscope audit origins.txt --archive tolls --html audits.html

Exit codes: 0 audited, and --require is met; 1 it is not met; 2 bad usage or input;
3 the site gave no answer, or what --require lacks was not tested.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    sites: SiteArgs,

    /// Fail unless this headline is met: discoverable, transactable, agreeable or provable; repeatable
    #[arg(long, value_name = "LEVEL")]
    require: Vec<String>,

    /// Also write the report as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// Print the rubric as JSON, and audit nothing
    #[arg(long, conflicts_with_all = ["origins", "list"])]
    print_rubric: bool,

    #[command(flatten)]
    archive: SigningArgs,

    #[command(flatten)]
    auditor: AuditorArgs,

    #[command(flatten)]
    network: NetworkArgs,
}

#[derive(Serialize)]
struct ReportLine<'a> {
    #[serde(flatten)]
    report: &'a Report,
    entry: Option<u64>,
}

pub fn run(args: &Args, out: &mut Output) -> Result<Exit> {
    if args.print_rubric {
        let text = args.auditor.rubric()?.to_json();
        if out.is_json { out.json(&text.parse::<serde_json::Value>()?) } else { out.block(&text) }?;
        return Ok(Exit::Passed);
    }
    let auditor = Arc::new(args.auditor.build(&args.network)?);
    let options = args.network.options()?;
    let required = required(&args.require, &auditor.rubric)?;
    let Sites { mut sites, unread_rows } =
        network::runtime()?.block_on(args.sites.sites(&args.network))?;
    // Found now, and not after the audits, that the page cannot be written.
    let page_file = args.html.as_deref().map(DraftFile::beside).transpose()?;
    let archive = args.archive.create_if_named()?;
    if let Some(archive) = archive.as_ref().filter(|_| auditor.model.is_some()) {
        recall_judgements(archive, &mut sites)?;
    }

    let (mut exit, mut reports) = (Exit::Passed, Vec::new());
    let (count, mut waiting, mut running) = (sites.len(), sites.into_iter(), VecDeque::new());
    loop {
        for site in waiting.by_ref().take(SITES_AT_ONCE - running.len()) {
            running.push_back(start(auditor.clone(), options.clone(), site)?);
        }
        let Some(audit) = running.pop_front() else { break };
        let audited = audit.join().unwrap_or_else(|panic| resume_unwind(panic));
        let filed = archive.as_ref().map(|archive| file(archive, &auditor, &audited)).transpose();
        let (report, entry) = (audited.report, filed.as_ref().ok().copied().flatten());
        exit = exit.max(exit_of(&report, &required));
        match count {
            _ if out.is_json => out.json(&ReportLine { report: &report, entry }),
            1 => out.block(&terminal::report(&report, entry, out.width)),
            _ => out.line(&terminal::summary(&report, out.width)),
        }?;
        filed?;
        reports.extend(page_file.is_some().then_some(report));
    }
    page_file.map(|file| file.finish(&page::document(&reports))).transpose()?;
    if unread_rows > 0 && !required.is_empty() {
        let why = anyhow!("--require was not tested for the rows set aside ({unread_rows})");
        stderr::report_error(&why);
        exit = exit.max(Exit::CouldNotTell);
    }
    Ok(exit)
}

/// On a thread of its own, so that a page that is slow to parse runs down no other site's timeout.
fn start(auditor: Arc<Auditor>, options: Options, site: Site) -> Result<JoinHandle<Audited>> {
    let runtime = network::runtime()?;
    let audit = move || {
        let audited = runtime.block_on(auditor.audit_with(&Client::new(options), &site));
        // A lookup that timed out may still hold one of its threads.
        runtime.shutdown_background();
        audited
    };
    thread::Builder::new().stack_size(STACK_BYTES).spawn(audit).context("cannot start an audit")
}

fn file(archive: &Archive, auditor: &Auditor, audited: &Audited) -> Result<u64> {
    let entry = archive.file_audit(&audited.dossier, &auditor.rubric, &audited.report);
    Ok(entry
        .with_context(|| format!("the audit of {} was not filed", audited.report.origin))?
        .sequence())
}

fn recall_judgements(archive: &Archive, sites: &mut [Site]) -> Result<()> {
    let judgements = archive.judgements()?;
    for site in sites {
        let origin = site.url.origin().ascii_serialization();
        site.judgements
            .extend(judgements.iter().filter(|(of, _)| *of == origin).map(|(_, j)| j.clone()));
    }
    Ok(())
}

fn required(levels: &[String], rubric: &Rubric) -> Result<Vec<String>> {
    let known: Vec<&str> = rubric.headlines().iter().map(|headline| headline.id.as_str()).collect();
    let levels: Vec<String> = levels.iter().map(|level| level.trim().to_lowercase()).collect();
    match levels.iter().find(|level| !known.contains(&level.as_str())) {
        Some(unknown) => bail!("--require: {unknown:?} is not one of {}", known.join(", ")),
        None => Ok(levels),
    }
}

fn exit_of(report: &Report, required: &[String]) -> Exit {
    let was_answered = report.criterion("R3.2").is_some_and(|c| c.result != Verdict::NotTested);
    let results = report.ladder.headlines.iter().filter(|headline| required.contains(&headline.id));
    let exits = results.map(|headline| match headline.result {
        Verdict::Met => Exit::Passed,
        Verdict::NotMet => Exit::Failed,
        _ => Exit::CouldNotTell,
    });
    exits.max().unwrap_or(if was_answered { Exit::Passed } else { Exit::CouldNotTell })
}
