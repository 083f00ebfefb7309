//! `tollscope export`: rows or captures for other tools.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tollscope_archive::export::{Exported, Filter, Format, export};
use tollscope_archive::{Archive, Error};

use crate::archive::{ArchiveArgs, PeriodArgs};
use crate::exit::Exit;
use crate::render::escape;
use crate::values;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    archive: ArchiveArgs,

    /// jsonl, csv or parquet for rows, warc for captures [default: by the ending of --out, or jsonl]
    #[arg(long, value_name = "FORMAT")]
    format: Option<Format>,

    /// Write to this file in place of standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    #[command(flatten)]
    period: PeriodArgs,

    /// Only this host; repeatable
    #[arg(long, value_name = "HOST", value_parser = values::host)]
    host: Vec<String>,
}

pub fn run(args: &Args) -> Result<Exit> {
    let archive = args.archive.open()?;
    let mut filter = Filter::default();
    filter.period = args.period.period()?;
    filter.hosts = args.host.iter().cloned().collect();
    let path = args.out.as_deref().filter(|path| *path != "-");
    let format = args.format.or(path.and_then(format_of)).unwrap_or(Format::Jsonl);
    let exported = match path {
        Some(path) => to_file(&archive, &filter, format, path)
            .with_context(|| format!("{} was not written", path.display()))?,
        None => match to_stdout(&archive, &filter, format) {
            Err(error) if reader_has_left(&error) => return Ok(Exit::Passed),
            result => result?,
        },
    };
    if exported.absent_ticks > 0 {
        eprintln!(
            "warning: ticks left out, as their captures were moved away: {}",
            exported.absent_ticks
        );
    }
    if exported.count == 0 {
        eprintln!("warning: the archive has nothing for that period and host");
    }
    Ok(Exit::Passed)
}

fn format_of(path: &Path) -> Option<Format> {
    path.file_name()?.to_str()?.rsplit('.').take(2).find_map(|ending| ending.parse().ok())
}

fn to_stdout(archive: &Archive, filter: &Filter, format: Format) -> Result<Exported> {
    if !io::stdout().is_terminal() {
        return Ok(export(archive, filter, format, BufWriter::new(io::stdout()))?);
    }
    ensure!(
        matches!(format, Format::Jsonl | Format::Csv),
        "{format} is binary; name a file with --out"
    );
    Ok(export(archive, filter, format, escape::Lines::new(io::stdout()))?)
}

fn reader_has_left(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(Error::Io { cause, .. }) if cause.kind() == ErrorKind::BrokenPipe)
}

/// A file that is there stays as it is until the new one is whole.
fn to_file(archive: &Archive, filter: &Filter, format: Format, path: &Path) -> Result<Exported> {
    if path.exists() && !path.is_file() {
        return Ok(export(archive, filter, format, BufWriter::new(File::create(path)?))?);
    }
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let (place, root) = (
        folder.canonicalize()?.join(path.file_name().unwrap_or_default()),
        archive.root().canonicalize()?,
    );
    let is_its_own = ["chain", "private", "latest-seal.json"]
        .iter()
        .any(|name| place.starts_with(root.join(name)));
    ensure!(!is_its_own, "it is among the archive's own files");
    let draft = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
    let exported = export(archive, filter, format, BufWriter::new(draft.as_file()))?;
    draft.persist(path)?;
    Ok(exported)
}
