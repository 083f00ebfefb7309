//! The commands that add one record to an archive: `correct`, `offload` and `rotate-key`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;
use tollscope_archive::{Correction, Entry, Record};
use tollscope_evidence::Timestamp;
use tollscope_index::history::{Subject, endpoint_ids};
use tollscope_report::sheet::Sheet;
use tollscope_report::style::GOOD;

use crate::archive::{PeriodArgs, SigningArgs};
use crate::{Exit, Output, values};

const CORRECT_EXAMPLE: &str = "\
Example:
  tollscope correct https://api.example.com/render --archive tolls --to 2026-09-03 \\
      --reason 'Rubric 5 did not read the MPP request; this endpoint was quoting.'

A correction is sealed and cannot be taken back, only followed by another.";

#[derive(clap::Args)]
#[command(after_help = CORRECT_EXAMPLE)]
pub struct CorrectArgs {
    /// The endpoints, by URL or id, or a host for all of its endpoints
    #[arg(value_name = "URL", required_unless_present = "all", value_parser = values::subject)]
    subjects: Vec<Subject>,

    /// Every endpoint
    #[arg(long, conflicts_with = "subjects")]
    all: bool,

    /// What was wrong with their rows
    #[arg(long, value_name = "TEXT", value_parser = values::statement)]
    reason: String,

    #[command(flatten)]
    archive: SigningArgs,

    #[command(flatten)]
    period: PeriodArgs,
}

pub fn correct(args: &CorrectArgs, out: &mut Output) -> Result<Exit> {
    let (archive, period) = (args.archive.open()?, args.period.period()?);
    let mut endpoints = BTreeSet::new();
    for (subject, ids) in args.subjects.iter().zip(endpoint_ids(&archive, &args.subjects)?) {
        ensure!(!ids.is_empty(), "the archive has no row for {subject}");
        endpoints.extend(ids);
    }
    let last_tick = archive.last_where(|entry| entry.has_rows_in(period))?;
    ensure!(last_tick.is_some(), "the archive has no tick in that period");
    let scope =
        if args.all { "every endpoint" } else { &format!("endpoints: {}", endpoints.len()) };
    let endpoints = (!args.all).then_some(endpoints);
    let correction = Correction { endpoints, period, reason: args.reason.clone() };
    report(&archive.correct(correction)?, &format!("a correction ({scope})"), out)
}

#[derive(clap::Args)]
pub struct OffloadArgs {
    /// Move the captures of the ticks before this day (UTC) or time
    #[arg(long, value_name = "WHEN", value_parser = values::start_of)]
    before: Timestamp,

    /// The folder to move them to. Copying its content back into the archive restores them
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// Where a reader can ask for them; goes on the record
    #[arg(long, value_name = "TEXT", value_parser = values::statement)]
    note: Option<String>,

    #[command(flatten)]
    archive: SigningArgs,
}

pub fn offload(args: &OffloadArgs, out: &mut Output) -> Result<Exit> {
    let entry = args.archive.open()?.offload(args.before, &args.out, args.note.clone())?;
    let Some(entry @ Entry { record: Record::Offload(moved), .. }) = &entry else {
        let words = "No tick before then has captures here, so nothing was moved.\n";
        out.show(&json!({"entry": null, "seal": null, "record": null}), |_| words.to_owned())?;
        return Ok(Exit::Passed);
    };
    let (folder, ticks) = (args.out.display(), moved.entries.len());
    report(entry, &format!("the move of captures to {folder} (ticks: {ticks})"), out)
}

pub fn rotate_key(args: &SigningArgs, out: &mut Output) -> Result<Exit> {
    let entry = args.open()?.rotate_key()?;
    report(&entry, &format!("the change to key {}", entry.next_key()), out)
}

fn report(entry: &Entry, what: &str, out: &mut Output) -> Result<Exit> {
    let mut sheet = Sheet::new(GOOD, "Sealed", what, out.width);
    sheet.whole("seal", &entry.digest.to_string());
    sheet.whole("stored", &format!("entry {}", entry.sequence()));
    let json = json!({"entry": entry.sequence(), "seal": entry.digest, "record": entry.record});
    out.show(&json, |_| sheet.finish())?;
    Ok(Exit::Passed)
}
