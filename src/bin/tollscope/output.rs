//! Standard output and standard error.

use std::fs::File;
use std::io::{ErrorKind, Stdout, Write};
use std::path::{Path, PathBuf};

use anstream::AutoStream;
use anyhow::{Context, Result, ensure};
use clap::ColorChoice;
use serde::Serialize;
use tempfile::NamedTempFile;

use crate::render::{escape, style};

/// Wide enough for an address and its label, and narrow enough to read.
const DEFAULT_WIDTH: usize = 100;
const MIN_WIDTH: usize = 40;

pub struct Output {
    pub is_json: bool,
    pub width: usize,
    stream: AutoStream<Stdout>,
    has_printed: bool,
}

impl Output {
    pub fn new(is_json: bool, color: ColorChoice) -> Self {
        let choice = match color {
            ColorChoice::Auto => anstream::ColorChoice::Auto,
            ColorChoice::Always => anstream::ColorChoice::Always,
            ColorChoice::Never => anstream::ColorChoice::Never,
        };
        choice.write_global();
        let columns = terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| width.0);
        let width = columns.map_or(DEFAULT_WIDTH, usize::from).clamp(MIN_WIDTH, DEFAULT_WIDTH);
        Self { is_json, width, stream: AutoStream::auto(std::io::stdout()), has_printed: false }
    }

    /// Prints text that ends in a line feed, a blank line apart from the last.
    pub fn block(&mut self, text: &str) -> Result<()> {
        let gap = if std::mem::replace(&mut self.has_printed, true) { "\n" } else { "" };
        self.write(&format!("{gap}{text}"))
    }

    /// Prints one row of a table that comes row by row.
    pub fn line(&mut self, text: &str) -> Result<()> {
        self.has_printed = true;
        self.write(text)
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        self.write(&(escape::json(serde_json::to_string(value)?) + "\n"))
    }

    /// A reader that has left, as `head` does, is no error and must not change the exit code.
    fn write(&mut self, text: &str) -> Result<()> {
        match self.stream.write_all(text.as_bytes()).and_then(|()| self.stream.flush()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            result => result.context("cannot write to standard output"),
        }
    }
}

/// A file to be written. One that is there stays as it is until the new one is whole.
pub struct DraftFile {
    path: PathBuf,
    /// `None` for a device or a pipe, which cannot be replaced.
    draft: Option<NamedTempFile>,
}

impl DraftFile {
    pub fn beside(path: &Path) -> Result<Self> {
        ensure!(!path.is_dir(), "{} is a folder", path.display());
        let folder = Path::new(".").join(path.parent().unwrap_or(path));
        let make = || tempfile::Builder::new().make_in(&folder, |name| File::create_new(name));
        let draft = (!path.exists() || path.is_file()).then(make).transpose();
        Ok(Self {
            path: path.to_owned(),
            draft: draft.with_context(|| format!("cannot write {}", path.display()))?,
        })
    }

    pub fn finish(self, text: &str) -> Result<()> {
        let written = match self.draft {
            Some(mut draft) => draft
                .write_all(text.as_bytes())
                .and_then(|()| Ok(draft.persist(&self.path).map(drop)?)),
            None => std::fs::write(&self.path, text),
        };
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }
}

/// Replaces a file in one step, so that a crash leaves the old one or the new.
pub fn save(path: &Path, text: &str) -> Result<()> {
    DraftFile::beside(path)?.finish(text)
}

/// The same for a JSON document, indented.
pub fn save_json(path: &Path, value: &impl Serialize) -> Result<()> {
    save(path, &escape::json_lines(&serde_json::to_string_pretty(value)?))
}

pub fn report_error(error: &anyhow::Error) {
    let message = escape::terminal(&format!("{error:#}"));
    anstream::eprintln!("{} {message}", style::paint(style::BAD, "error:"));
}
