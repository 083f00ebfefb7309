//! The files that a draw is published as. None is made that the guard has not passed.

use std::path::{Path, PathBuf};

use tollscope_archive::{Archive, Entry, Filing, Instrument};
use tollscope_census::{ARTIFACT, Census, Unreadable, guard, series};
use tollscope_evidence::Timestamp;

use crate::census_markdown::markdown;
use crate::escape;

/// The name of the table with a row for each draw.
pub const SERIES: &str = "series.csv";
pub const REPORT: &str = "report.md";
/// The name of the folder that keeps every draw.
pub const DRAWS: &str = "draws";

/// The text of a draw's files.
pub struct Publication<'c> {
    draw: &'c Census,
    artifact: String,
    series: String,
    report: String,
}

impl<'c> Publication<'c> {
    /// Adds `draw` to `series`, which may be empty, and reports it beside the `earlier` draw.
    pub fn new(
        draw: &'c Census,
        earlier: Option<&Census>,
        series: &str,
    ) -> Result<Self, Unreadable> {
        let (artifact, series) = (artifact(draw), series::append(series, draw)?);
        guard::pass(&artifact)?;
        guard::pass(&series)?;
        Ok(Self { draw, artifact, series, report: markdown(draw, earlier) })
    }

    /// Each file's path in the folder and its text, in the order to write them.
    pub fn files(&self) -> [(PathBuf, &str); 4] {
        [
            (draw_path(self.draw.observed_at), &self.artifact),
            (ARTIFACT.into(), &self.artifact),
            (SERIES.into(), &self.series),
            (REPORT.into(), &self.report),
        ]
    }

    /// Seals the artifact and its report in an archive.
    pub fn file_in(&self, archive: &Archive) -> tollscope_archive::Result<Entry> {
        let Self { draw, artifact, report, .. } = self;
        let (subject, started_at) = (draw.frame.digest.clone(), draw.observed_at);
        let filing = Filing { instrument: Instrument::Census, subject, started_at };
        archive.file(filing, &[(ARTIFACT, artifact.as_bytes()), (REPORT, report.as_bytes())])
    }
}

pub fn artifact(draw: &Census) -> String {
    escape::json_lines(&draw.to_text())
}

/// Where in the folder the draw of this time is kept.
pub fn draw_path(observed_at: Timestamp) -> PathBuf {
    Path::new(DRAWS).join(format!("{}.json", observed_at.strftime("%Y-%m-%dT%H%M%S%.3fZ")))
}
